package cli

import (
	"cmp"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"bridle/internal/agent"
	"bridle/internal/agent/hookwire"
	"bridle/internal/fault"
	"bridle/internal/hook"
	"bridle/internal/live"
	"bridle/internal/proc"
	"bridle/internal/taskfile"
)

func (a *app) newHook() *cobra.Command {
	return parent("hook", "Keep a live agent working until the checks pass", a.newHookStop(), a.newHookInstall())
}

func stopFlags(cmd *cobra.Command, opts *hook.StopOptions) {
	cmd.Flags().StringVar(&opts.File, "task", "", "hold the agent to this task or workflow `FILE` (default: the nearest)")
	cmd.Flags().IntVar(&opts.MaxBlocks, "max-blocks", live.DefaultBlocks, "send the agent back `N` times at most")
}

func dialects(names []string) (known []hookwire.Dialect, err error) {
	for _, name := range names {
		if !hookwire.Dialect(name).Known() {
			return nil, fault.Input("%q has no Stop hook that Bridle knows", name).Try("use codex, claude, copilot or gemini")
		}
		known = append(known, hookwire.Dialect(name))
	}
	return known, nil
}

func (a *app) newHookStop() *cobra.Command {
	var opts hook.StopOptions
	var name string
	cmd := &cobra.Command{
		Use:   "stop [AGENT]",
		Short: "Answer an agent's Stop hook: run the checks, and send it back if they fail",
		Long: "Reads the hook's payload on stdin. `bridle hook install` sets it up.\n\n" +
			"It exits 0 with its answer on stdout, or 1 if it could not answer; never 2, which would block without end.",
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if name != "" {
				args = append(args, name)
			}
			named, err := dialects(args)
			service, entering := a.enter(cmd, &inPlace{}, nil)
			if err = cmp.Or(err, entering); err == nil {
				opts.Dialect = cmp.Or(named...)
				err = hook.Stop(cmd.Context(), service, opts, a.stdin, a.stdout)
			}
			return asHookFailure(err)
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		a.started = true
		return asHookFailure(err)
	})
	stopFlags(cmd, &opts)
	cmd.Flags().StringVar(&name, "agent", "", "answer in the format of the agent `NAME` (default: told from the payload)")
	return cmd
}

// asHookFailure keeps an error from exit code 2, which agent CLIs take for a block.
func asHookFailure(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Failed, "hook stop: %w", err)
}

func (a *app) newHookInstall() *cobra.Command {
	var in hook.Installation
	var names []string
	cmd := &cobra.Command{
		Use:       "install [AGENT]...",
		Short:     "Add the Stop hook to the settings of the agents named, or of those installed",
		Example:   "  bridle hook install\n  bridle hook install codex claude --task tasks/notes.json",
		ValidArgs: []cobra.Completion{"codex", "claude", "copilot", "gemini"},
		RunE: func(cmd *cobra.Command, args []string) error {
			agents, err := a.prepareInstall(cmd, &in, append(args, names...))
			if err != nil {
				return err
			}
			all, err := hook.InstallAll(in, agents, a.env)
			if err != nil {
				return err
			}
			return a.show(all, func() { a.printInstalled(in, all) })
		},
	}
	stopFlags(cmd, &in.StopOptions)
	flags := cmd.Flags()
	flags.StringSliceVar(&names, "agent", nil, "install for the agent `NAME`; repeatable")
	flags.BoolVar(&in.ForUser, "user", false, "use your own settings, for every project")
	flags.BoolVar(&in.Remove, "remove", false, "take the hook out")
	flags.BoolVar(&in.DryRun, "dry-run", false, "say what would change, and write nothing")
	return cmd
}

func (a *app) prepareInstall(cmd *cobra.Command, in *hook.Installation, names []string) ([]hookwire.Dialect, error) {
	if _, err := a.enter(cmd, &inPlace{}, nil); err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = slices.DeleteFunc(agent.Installed(a.env), func(name string) bool { return !hookwire.Dialect(name).Known() })
	}
	switch {
	case len(names) == 0:
		return nil, fault.Refuse("no agent with a Stop hook is on PATH").Try("name one: codex, claude, copilot or gemini")
	case in.MaxBlocks < 1:
		return nil, fault.Input("--max-blocks: %d is too few", in.MaxBlocks).Try("use a whole number of at least 1")
	case in.File != "" && !in.Remove && !taskfile.IsFile(in.File):
		return nil, fault.Input("--task: there is no file %s", in.File).Try("name a task or workflow file")
	}
	in.File = live.Typed(in.File)
	// A bare name keeps a settings file fit to commit, but only if it leads to this program.
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if in.Program = self; taskfile.SameFile(self, onPath(a.env, "bridle")) {
		in.Program = "bridle"
	}
	return dialects(names)
}

func onPath(env []string, name string) string {
	path, _ := proc.LookPath(env, name)
	return path
}

func (a *app) printInstalled(in hook.Installation, all []hook.Installed) {
	for _, done := range all {
		did := "installed in"
		switch {
		case !done.Changed:
			did = "nothing to change in"
		case in.DryRun:
			did = "would change"
		case in.Remove:
			did = "removed from"
		}
		a.printf("%s: %s %s\n", done.Agent, did, done.Path)
		if done.Note != "" {
			a.printf("  %s\n", done.Note)
		}
	}
}
