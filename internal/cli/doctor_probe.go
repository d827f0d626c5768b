package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"bridle/internal/agent"
	"bridle/internal/fault"
)

type probeFlags struct {
	wanted, preflight, live, keep bool
	billing, model                string
	seconds                       int
}

func (p *probeFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&p.wanted, "probe", false, "find out whether Copilot calls its subagent hooks; alone, it only builds the fixture. Prints JSON")
	flags.BoolVar(&p.preflight, "preflight", false, "with --probe, read Copilot's version and help")
	flags.BoolVar(&p.live, "live", false, "with --probe, make one paid call")
	flags.StringVar(&p.billing, "billing-mode", "", "how the live call is billed: `MODE` is ai_credits or legacy_premium_requests")
	flags.StringVar(&p.model, "model", "", "the model `NAME` of the live call")
	flags.IntVar(&p.seconds, "timeout-sec", 120, "stop the live call after `N` seconds, from 10 to 180")
	flags.BoolVar(&p.keep, "keep", false, "keep the probe's files")
}

func (a *app) probe(cmd *cobra.Command, flags probeFlags, install bool) error {
	options := agent.ProbeOptions{
		Billing: agent.BillingMode(flags.billing), Model: flags.model, Timeout: time.Duration(flags.seconds) * time.Second,
		Keep: flags.keep, Env: a.env, Progress: a.stderr,
	}
	switch {
	case install:
		return fault.Input("--probe and --install are separate jobs").Try("give one of them")
	case flags.preflight && flags.live:
		return fault.Input("--preflight makes no call, and --live makes a paid one").Try("give one of them")
	case flags.seconds == 0:
		return fault.Input("--timeout-sec is 0").Try("give one from 10 to 180 seconds")
	case flags.preflight:
		options.Mode = agent.ProbePreflight
	case flags.live:
		options.Mode = agent.ProbeLive
	}
	var err error
	if options.Self, err = os.Executable(); err != nil {
		return fault.Refuse("find this program, for the hooks to call: %w", err)
	}
	result, err := agent.Probe(cmd.Context(), options)
	switch {
	case fault.KindOf(err) == fault.BadInput, errors.Is(err, context.Canceled):
		return err
	case err != nil:
		return fault.Refuse("%w", err)
	}
	if err := writeJSON(a.stdout, result, "  "); err != nil || result.OK() {
		return err
	}
	return fault.Refuse("%w", errSaid)
}
