package cli

import (
	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
)

// publishing is the part of `bridle run` that goes on to a pull request.
type publishing struct {
	engine.PublishOptions
	wanted bool
}

func (p *publishing) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&p.wanted, "publish", false, "then push the branch, and take a draft pull request to PR_READY")
	remoteFlags(cmd, &p.PublishOptions)
}

// asked reports whether the run is to publish, and rejects the flags that mean nothing otherwise.
func (p *publishing) asked(cmd *cobra.Command) (bool, error) {
	if !p.wanted && (cmd.Flags().Changed("repo") || cmd.Flags().Changed("expected-head")) {
		return false, fault.Input("--repo and --expected-head are for publishing").Try("add --publish")
	}
	return p.wanted, nil
}

// runAndPublish checks access first, and publishes only once all that was selected is done.
func (a *app) runAndPublish(cmd *cobra.Command, project *engine.Project, options engine.Options, publish engine.PublishOptions, dryRun bool) error {
	publication, err := project.PlanPublication(cmd.Context(), publish, a.reportWaits)
	if err != nil {
		return err
	}
	if dryRun {
		if err = a.dryRun(project, options); err == nil {
			a.notef("then it would push the branch, and take a draft pull request for %s of %s to PR_READY", publication.Base, publication.Repository)
		}
		return err
	}
	err = a.follow(options.Preflight, func(report func(ledger.Event)) (*engine.Summary, error) {
		return project.Run(cmd.Context(), options, report)
	})
	if err != nil || options.Preflight {
		return err
	}
	return a.deliver(func(report func(ledger.Event)) (*engine.IssueStanding, error) {
		return publication.Publish(cmd.Context(), options.Reset, report)
	})
}
