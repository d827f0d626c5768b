package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/text"
)

func (a *app) newDoctor() *cobra.Command {
	var install, yes bool
	var probe probeFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Look at git, the agents, the sandbox, the list and the checks, and say how to mend them",
		Long: "Says what would stop or weaken a run, each with its cure. It calls no model and runs no check; `bridle run --preflight`\n" +
			"runs the checks. Only `--probe --live` makes a paid call.\n\n" +
			"Exit codes: 0 no problem, though there may be warnings; 2 bad usage; 4 a problem, or a probe that did not pass.",
		Example: "  bridle doctor\n  bridle doctor --install\n  bridle doctor --probe --preflight",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := needsFlag(cmd, "install", "yes"); err != nil {
				return err
			}
			if err := needsFlag(cmd, "probe", "preflight", "live", "billing-mode", "model", "timeout-sec", "keep"); err != nil {
				return err
			}
			if probe.wanted {
				return a.probe(cmd, probe, install)
			}
			return a.doctor(cmd, install, yes)
		},
	}
	settingsFlags(cmd, "tasks", "agent", "agent-cmd", "check", "sandbox")
	cmd.Flags().BoolVar(&install, "install", false, "offer to install the missing tools: all, none or a selection")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "with --install, install them all without asking")
	probe.register(cmd)
	return cmd
}

// needsFlag refuses flags that mean nothing without another.
func needsFlag(cmd *cobra.Command, needed string, dependants ...string) error {
	for _, name := range dependants {
		if cmd.Flags().Changed(name) && !cmd.Flags().Changed(needed) {
			return fault.Input("--%s is an option of --%s", name, needed).Try("add --%s, or leave it out", needed)
		}
	}
	return nil
}

func (a *app) doctor(cmd *cobra.Command, install, yes bool) error {
	dir, err := a.dir()
	if err != nil {
		return err
	}
	checkup, err := engine.Doctor(cmd.Context(), dir, givenFlags(cmd), a.env)
	if err != nil {
		return err
	}
	var uninstalled error
	if install && len(checkup.Missing) == 0 {
		a.notef("there is nothing that Bridle can install here")
	} else if install {
		uninstalled = a.install(cmd.Context(), checkup.Missing, yes)
		if checkup, err = engine.Doctor(cmd.Context(), dir, givenFlags(cmd), a.env); err != nil {
			return err
		}
	}
	err = cmp.Or(a.show(checkup, func() { a.printCheckup(checkup) }), uninstalled)
	if err == nil && !checkup.OK {
		return fault.Refuse("%w", errSaid)
	}
	return err
}

func (a *app) printCheckup(checkup *engine.Checkup) {
	var rows [][]string
	counts := map[engine.Health]int{}
	for _, s := range checkup.Symptoms {
		counts[s.Health]++
		if rows = append(rows, []string{string(s.Health), s.Subject, s.Detail}); s.Cure != "" {
			rows = append(rows, []string{"", "", "cure: " + s.Cure})
		}
	}
	a.table("", rows)
	a.printf("\n%s, %s.\n", text.Count(counts[engine.Problem], "problem"), text.Count(counts[engine.Warning], "warning"))
	if len(checkup.Missing) > 0 {
		a.printf("`bridle doctor --install` offers %s.\n", text.List(toolNames(checkup.Missing), 10))
	}
}

func toolNames(tools []engine.Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

func (a *app) install(ctx context.Context, tools []engine.Tool, yes bool) error {
	terminal := terminalOf(a.stdin)
	for _, tool := range tools {
		a.notef("missing %s: %s", tool.Name, tool.Command)
	}
	if !yes && terminal == nil {
		return fault.Refuse("nothing was installed, as there is no terminal to ask on").Try("add --yes to run the commands above")
	}
	if !yes {
		tools = a.chooseTools(ctx, tools)
	}
	var failed error
	for _, tool := range tools {
		a.notef("installing %s", tool.Name)
		failed = errors.Join(failed, tool.Install(ctx, a.env, terminal, a.stderr))
	}
	return failed
}

func (a *app) chooseTools(ctx context.Context, tools []engine.Tool) (chosen []engine.Tool) {
	// The end of input and an interrupt must not pass for the default, which is yes.
	choice := func(question string) string {
		typed, err := a.ask(ctx, question)
		if err != nil || typed.cut {
			return "n"
		}
		return strings.ToLower(typed.text)
	}
	switch choice("Install all, none, or select? [A/n/s]") {
	case "", "a", "all", "y", "yes":
		return tools
	case "s", "select":
		for _, tool := range tools {
			if answer := choice("Install " + tool.Name + "? [Y/n]"); answer == "" || answer == "y" || answer == "yes" {
				chosen = append(chosen, tool)
			}
		}
	}
	return chosen
}
