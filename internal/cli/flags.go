package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bridle/internal/agent"
	"bridle/internal/config"
)

// settingAnnotation marks the flags that stand for a setting.
const settingAnnotation = "setting"

// noSettingsFile marks the commands that do not read bridle.yaml.
const noSettingsFile = "no-settings-file"

// publishes marks the commands that have the flags of the github settings.
const publishes = "publishes"

// settingsFlags adds the flags of the named settings, or of all. The name "check" adds --check.
func settingsFlags(cmd *cobra.Command, names ...string) {
	wanted := func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }
	for _, option := range config.Options() {
		own := option.Command == "" || option.Command == cmd.Name() || option.Command == config.Publishing && cmd.Annotations[publishes] != ""
		if option.Flag == "" || !wanted(option.Flag) || !own {
			continue
		}
		usage := option.Usage
		if option.Flag == "branch" && !wanted("agent") { // the command starts no work, so it makes no branch
			usage = "the branch `NAME` that the run lands on"
		}
		if option.Default != "" && !option.Switch {
			usage += " (default " + option.Default + ")"
		}
		if option.Switch {
			cmd.Flags().Bool(option.Flag, false, usage)
		} else {
			cmd.Flags().StringP(option.Flag, option.Short, "", usage)
		}
		if choices := flagChoices(option); choices != nil {
			_ = cmd.RegisterFlagCompletionFunc(option.Flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
		_ = cmd.Flags().SetAnnotation(option.Flag, settingAnnotation, []string{option.Key}) // the flag exists
	}
	if wanted("orchestrated") {
		cmd.Flags().StringArray("approved-project-hook", nil, "in one-parent mode, trust the project's hook `FILE=BLOB`; repeatable")
	}
	if wanted("check") {
		cmd.Flags().StringArray("check", nil, "a `SHELL` command that must pass after every task; repeatable (default: detected)")
	}
}

func flagChoices(option config.Option) []string {
	if option.Flag == "agent" {
		return agent.Names()
	}
	return option.Choices
}

func givenFlags(cmd *cobra.Command) config.Flags {
	flags := config.Flags{Values: map[string]string{}, NoFile: cmd.Annotations[noSettingsFile] != ""}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Annotations[settingAnnotation] != nil {
			flags.Values[flag.Name] = flag.Value.String()
		} else if list, ok := flag.Value.(pflag.SliceValue); ok && flag.Name == "check" {
			flags.Checks = list.GetSlice()
		} else if ok && flag.Name == "approved-project-hook" {
			flags.ApprovedHooks = list.GetSlice()
		}
	})
	return flags
}

// completeTask offers the ids of the list's tasks.
func (a *app) completeTask(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var ids []cobra.Completion
	if project, err := a.openLast(cmd); err == nil {
		if board, err := project.Board(); err == nil {
			for _, entry := range board.Entries {
				ids = append(ids, cobra.CompletionWithDesc(line(entry.ID), line(entry.Title)))
			}
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
