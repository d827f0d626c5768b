package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/fault"
	"bridle/internal/live"
	"bridle/internal/taskfile"
)

// inPlace holds the flags of commands that run checks in the user's own directory.
type inPlace struct {
	file, timeout string
	filing        live.Filing
	service       live.Service
}

// fileFlag lets the file be given as --task, as agent-harness took it.
func (o *inPlace) fileFlag(cmd *cobra.Command, what string) {
	cmd.Flags().StringVar(&o.file, "task", "", "the "+what+" `FILE` (default: the nearest)")
}

func (o *inPlace) checkFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVarP(&o.service.Jobs, "jobs", "j", 0, "run up to `N` checks at once (default: only those marked parallel)")
	flags.StringVar(&o.timeout, "timeout", "", "stop a check that has no timeout of its own after this `TIME`: seconds, or as in 5m")
	flags.BoolVar(&o.service.NoCache, "no-cache", false, "run checks even if their files have not changed since they passed")
	flags.StringVar(&o.filing.Dir, "report-dir", "", "write reports to `DIR` (default .bridle/reports)")
	flags.BoolVar(&o.service.ResetSpend, "reset", false, "count spending limits from zero")
}

func (o *inPlace) reportIDFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.filing.ID, "report-id", "", "call the report `ID` (default: the time and the task's id)")
}

// enter goes to the command's directory, since paths are relative to it, and returns the service.
// The first of files, if there is one, is the file.
func (a *app) enter(cmd *cobra.Command, o *inPlace, files []string) (*live.Service, error) {
	dir, err := a.dir()
	if err != nil {
		return nil, err
	}
	if len(files) > 0 && o.file != "" {
		return nil, fault.Input("the file is given twice").Try("leave out --task")
	} else if len(files) > 0 {
		o.file = files[0]
	}
	s, valid := &o.service, true
	if o.timeout != "" {
		s.Timeout, valid = taskfile.ParseTimeout(o.timeout)
	}
	if !valid {
		return nil, fault.Input("--timeout: %q is not a length of time", o.timeout).Try("give seconds, or a duration such as 5m")
	} else if s.Jobs < 1 && cmd.Flags().Changed("jobs") {
		return nil, fault.Input("-j: %d is not a number of checks", s.Jobs).Try("use a whole number of at least 1")
	}
	s.Env, s.Progress, s.Flags = a.env, a.stderr, givenFlags(cmd)
	return s, os.Chdir(dir)
}

func (a *app) newCheck() *cobra.Command {
	var o inPlace
	var only []string
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Run the checks of task.json or bridle.yaml in place, and write a report",
		Long: "Runs checks on the files as they are, and lands nothing. No repository is needed.\n\n" +
			"Exit codes: 0 nothing blocks; 1 a check or an artifact does; 2 bad usage or input.",
		Example: "  bridle check\n  bridle check tasks/notes.json -j 4",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			service, err := a.enter(cmd, &o, args)
			if err != nil {
				return err
			}
			task, err := service.Open(o.file, only)
			if err != nil {
				return err
			}
			for _, key := range task.Misspelt {
				a.notef("warning: %s", line(key.String()))
			}
			done, err := service.Check(cmd.Context(), task, live.Filing{Dir: live.Typed(o.filing.Dir), ID: o.filing.ID})
			if err == nil {
				err = a.show(done, func() { a.printChecked(done) })
			}
			if err == nil && !done.Passed {
				return errSaid
			}
			return err
		},
	}
	o.fileFlag(cmd, "task")
	o.checkFlags(cmd)
	o.reportIDFlag(cmd)
	cmd.Flags().StringArrayVar(&only, "only", nil, "run only the check `NAME`; repeatable")
	cmd.Flags().StringArray("check", nil, "run this `SHELL` command in place of the checks of any file; repeatable")
	settingsFlags(cmd, "agent", "agent-cmd", "model", "sandbox")
	return cmd
}

func (a *app) printChecked(done live.Checked) {
	const reasonsShown = 3
	lines := []string{done.Summary.Headline()}
	for _, result := range done.Checks {
		if !result.Passed {
			lines = append(lines, result.Explain(reasonsShown))
		}
	}
	a.printf("%s\nreport_id: %s\nreport_path: %s\n", strings.Join(lines, "\n"), done.ID, done.Path)
	if done.Summary.Failed > 0 {
		a.printf("\nNext:\n  %s --failed-only\n", live.ViewCommand(done.Path))
	}
}
