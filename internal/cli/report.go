package cli

import (
	"github.com/spf13/cobra"

	"bridle/internal/live"
	"bridle/internal/report"
	"bridle/internal/taskfile"
)

func (a *app) newReport() *cobra.Command {
	var o inPlace
	var query report.Query
	cmd := &cobra.Command{
		Use:     "report [ID | PATH]",
		Short:   "Page a report of checks, by default the newest",
		Example: "  bridle report --failed-only\n  bridle report latest --check spelling --page 2",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if _, err := a.enter(cmd, &o, args); err != nil {
				return err
			}
			path, err := live.FindReport(o.file, o.filing.Dir)
			if err != nil {
				return err
			}
			stored, err := taskfile.ReadReport(path)
			if err != nil {
				return err
			}
			page := report.Paginate(stored, path, query)
			return a.show(page, func() { a.printf("%s", page.Text(query, live.ViewCommand(path), "")) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.filing.Dir, "report-dir", "", "look for the report in `DIR`")
	flags.IntVar(&query.Page, "page", 1, "show page `N`")
	flags.IntVar(&query.Size, "page-size", 5, "show `N` items a page")
	flags.BoolVar(&query.FailedOnly, "failed-only", false, "leave out checks that passed")
	flags.StringVar(&query.Check, "check", "", "show only the check `NAME`")
	return cmd
}
