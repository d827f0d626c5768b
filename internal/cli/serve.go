package cli

import (
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/text"
	"bridle/internal/web"
)

// viewerFlags adds the flags that choose what `watch` and `serve` show.
func viewerFlags(cmd *cobra.Command, run *int64) {
	settingsFlags(cmd, "tasks", "branch")
	cmd.Flags().Int64Var(run, "run", 0, "show the run with this `NUMBER` (default: the latest)")
}

// openViewer also reads the run, so that a wrong number or a damaged ledger is refused at once.
func (a *app) openViewer(cmd *cobra.Command, run int64) (*engine.Viewer, *engine.View, error) {
	project, err := a.open(cmd)
	if err != nil {
		return nil, nil, err
	}
	viewer := project.Viewer()
	view, err := viewer.View(run)
	return viewer, view, err
}

func (a *app) newServe() *cobra.Command {
	var port uint16
	var run int64
	var export string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a dashboard of the runs, or write one run as an HTML file",
		Long: "Serves a dashboard on this machine alone, and prints its address, which holds a new token at every start.\n" +
			"Whoever has that address can accept work. Stop it with Ctrl-C; runs go on without it.",
		Example: "  bridle serve\n  bridle serve --export last-night.html",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			viewer, _, err := a.openViewer(cmd, run)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("export") {
				return a.export(cmd, viewer, run, export)
			}
			server, err := web.Listen(viewer, int(port))
			if err != nil {
				return err
			}
			address := server.Address(run)
			a.notef("The dashboard is at this address until you press Ctrl-C:")
			if err := a.show(map[string]string{"url": address}, func() { a.printf("%s\n", address) }); err != nil {
				return err
			}
			return server.Serve(cmd.Context())
		},
	}
	viewerFlags(cmd, &run)
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this `PORT` of 127.0.0.1 (default: any free one)")
	cmd.Flags().StringVar(&export, "export", "", "write the run to `FILE` as one HTML page, and exit")
	return cmd
}

func (a *app) export(cmd *cobra.Command, viewer *engine.Viewer, run int64, file string) error {
	if file == "" {
		return fault.Input("--export needs a file").Try("name one, as in --export last-night.html")
	}
	export, err := web.NewExport(cmd.Context(), viewer, run)
	if err != nil {
		return err
	}
	if export.Run == 0 {
		return fault.Refuse("there is no run to export").Try("start one with `bridle run`")
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(a.project.Dir, file)
	}
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return fault.Input("%s is not a regular file", file).Try("give --export the name of a file")
	}
	if err := renameio.WriteFile(file, export.HTML, 0o644); err != nil {
		return fault.Input("write %s: %w", file, err).Try("give --export a file in a folder that you can write to")
	}
	if export.LeftOut > 0 {
		a.notef("warning: there was no room for the attempts of %s; they are on its board all the same", text.Count(export.LeftOut, "task"))
	}
	return a.show(struct {
		File string `json:"file"`
		*web.Export
	}{file, export}, func() { a.printf("Wrote run %d to %s\n", export.Run, file) })
}
