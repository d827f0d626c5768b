package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"bridle/internal/kit"
	"bridle/internal/scaffold"
	"bridle/internal/skill"
	"bridle/internal/text"
)

func (a *app) newSkill() *cobra.Command {
	return parent("skill", "Create, validate, list and install Agent Skills", a.newSkillNew(), a.newSkillValidate(), a.newSkillList(), a.newSkillInstall())
}

// placeFlag adds --user, and returns the means to read it.
func placeFlag(cmd *cobra.Command) func() scaffold.Place {
	user := cmd.Flags().Bool("user", false, "put it under your home directory, for every project")
	return func() scaffold.Place {
		if *user {
			return scaffold.ForUser
		}
		return scaffold.InProject
	}
}

func (a *app) newSkillNew() *cobra.Command {
	cmd := &cobra.Command{Use: "new NAME", Short: "Start a skill of your own", Args: cobra.ExactArgs(1)}
	place := placeFlag(cmd)
	description := cmd.Flags().String("description", "", "the `TEXT` that says what it does, and when to use it")
	dir := cmd.Flags().String("path", "", "make its folder in `DIR` (default: beside the other skills, or .agents/skills)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		project, err := a.open(cmd)
		if err != nil {
			return err
		}
		folder, err := scaffold.NewSkill(project, args[0], *description, *dir, place())
		if err != nil {
			return err
		}
		return a.show(skill.Read(folder), func() {
			a.printf("Created %s\nFill it in, then: bridle skill validate %s\n", filepath.Join(folder, skill.FileName), text.ShellWord(folder))
		})
	}
	return cmd
}

func (a *app) newSkillValidate() *cobra.Command {
	return &cobra.Command{
		Use:   "validate [PATH | NAME]...",
		Short: "Hold skills to the Agent Skills standard (default: the project's)",
		Long:  "Takes a skill's folder, a folder of skills, or an installed skill's name. Exits 1 if any is invalid.",
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := a.open(cmd)
			if err != nil {
				return err
			}
			skills, err := scaffold.FindSkills(project, args)
			if err != nil {
				return err
			}
			var verdicts []verdict
			for _, s := range skills {
				verdicts = append(verdicts, verdict{s.Path, s.Problems, s.Warnings})
			}
			return a.showVerdicts(skills, verdicts)
		},
	}
}

func (a *app) newSkillList() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the project's skills, your own, and those that Bridle bundles",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.open(cmd)
			if err != nil {
				return err
			}
			skills := scaffold.Skills(project)
			var rows [][]string
			for _, s := range skills {
				where, about := string(s.Place), s.Description
				if s.Path != "" {
					where = filepath.Dir(s.Path)
				}
				if len(s.Problems) > 0 {
					about = "invalid: " + s.Problems[0]
				}
				rows = append(rows, []string{s.Name, where, line(about)})
			}
			return a.show(skills, func() { a.table("", rows) })
		},
	}
}

func (a *app) newSkillInstall() *cobra.Command {
	var names []string
	cmd := &cobra.Command{Use: "install NAME...", Short: "Copy a bundled skill into the project, or for your user", Args: cobra.MinimumNArgs(1)}
	place := placeFlag(cmd)
	toolsFlag(cmd, &names)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		project, err := a.open(cmd)
		if err != nil {
			return err
		}
		tools, err := kit.Tools(names...)
		if err != nil {
			return err
		}
		written, err := scaffold.InstallSkills(project, args, tools, place())
		if err != nil {
			return err
		}
		return a.show(written, func() {
			for _, folder := range written.Created {
				a.printf("Installed %s\n", folder)
			}
			for _, folder := range written.Kept {
				a.printf("Kept your %s; remove it to install afresh\n", folder)
			}
		})
	}
	return cmd
}
