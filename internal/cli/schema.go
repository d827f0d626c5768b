package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bridle/internal/config"
	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/notify"
	"bridle/internal/rounds"
	"bridle/internal/schema"
	"bridle/internal/task"
)

// Schemas returns every published schema. docs/schemas holds a copy of each.
func Schemas() []schema.Document {
	return append([]schema.Document{
		{Name: "settings", Title: "Bridle's settings: bridle.yaml", Build: config.Schema},
		{Name: "event", Title: "One line of `bridle run --json` or `bridle log --json`", Build: outputSchema[ledger.Event]},
		{Name: "receipt", Title: "A receipt: the git note on a landed commit", Build: outputSchema[land.Receipt]},
		{Name: "notification", Title: "What notify.webhook is posted, and notify.command reads", Build: outputSchema[notify.Notice]},
	}, rounds.Schemas()...)
}

func outputSchema[T any]() *schema.Schema {
	return schema.Of[T](
		schema.Enum(task.Pending, task.Running, task.Done, task.Failed, task.Blocked, task.Waiting, task.Skipped),
		schema.Enum(evidence.Proven, evidence.Reviewed, evidence.Checked, evidence.Attested, evidence.Unproven),
	)
}

func (a *app) newSchema() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "schema [NAME]",
		Short: "Print the JSON Schema of bridle.yaml, events, receipts or a build's files",
		Long:  "Prints a JSON Schema, or with no name lists them. With --out it writes them as NAME.schema.json.",
		Args:  cobra.MaximumNArgs(1), ValidArgs: schemaNames(),
		RunE: func(_ *cobra.Command, args []string) error {
			documents := Schemas()
			if len(args) == 1 {
				at := slices.Index(schemaNames(), args[0])
				if at < 0 {
					return fault.Input("there is no schema %q", args[0]).Try("use one of %s", strings.Join(schemaNames(), ", "))
				}
				if documents = documents[at : at+1]; out == "" {
					return writeJSON(a.stdout, documents[0].Schema(), "  ")
				}
			}
			return a.listSchemas(documents, out)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write the files into `DIR`")
	return cmd
}

func schemaNames() (names []string) {
	for _, document := range Schemas() {
		names = append(names, document.Name)
	}
	return names
}

// listSchemas also writes their files, unless out is empty.
func (a *app) listSchemas(documents []schema.Document, out string) error {
	type listed struct {
		Name  string `json:"name"`
		Title string `json:"title"`
		File  string `json:"file,omitempty"`
	}
	var list []listed
	for _, document := range documents {
		entry := listed{Name: document.Name, Title: document.Title}
		if out != "" {
			entry.File = filepath.Join(out, document.File())
			if err := a.writeSchema(document, entry.File); err != nil {
				return fault.Input("%w", err).Try("give --out a directory that can be written")
			}
		}
		list = append(list, entry)
	}
	return a.show(list, func() {
		a.table("", rowsOf(list, func(l listed) []string { return []string{l.Name, l.Title, l.File} }))
	})
}

func (a *app) writeSchema(document schema.Document, file string) error {
	dir, err := a.dir()
	if err != nil {
		return err
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(dir, file)
	}
	data, err := document.Encode()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o644)
}
