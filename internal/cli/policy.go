package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) newPolicy() *cobra.Command {
	check := &cobra.Command{
		Use:     "check -- 'COMMAND LINE'",
		Short:   "Say whether an agent may run a command line; exits 0 if so, and 1 if not",
		Example: "  bridle policy check -- 'bash -c \"git push\"'",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := a.open(cmd)
			if err != nil {
				return err
			}
			decision := project.Allows(strings.Join(args, " "))
			err = a.show(decision, func() {
				if decision.Allowed {
					a.printf("allowed\n")
				} else {
					a.printf("%s\n", decision)
				}
			})
			if err == nil && !decision.Allowed {
				return errSaid
			}
			return err
		},
	}
	settingsFlags(check, "profile")
	return parent("policy", "Ask what the command policy lets an agent run", check)
}
