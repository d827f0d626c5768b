package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"bridle/internal/text"
)

// printf writes a result as plain text.
func (a *app) printf(format string, args ...any) {
	fmt.Fprint(a.stdout, text.Plain(fmt.Sprintf(a.ownCommands(format), args...)))
}

// notef writes a remark that is no part of the result.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, text.Line(fmt.Sprintf(format, args...), 2000))
}

// show prints a result: as JSON under --json, and otherwise through plain.
func (a *app) show(result any, plain func()) error {
	if a.json {
		return writeJSON(a.stdout, result, "  ")
	}
	plain()
	return nil
}

// writeJSON also escapes the control characters that JSON allows bare.
func writeJSON(w io.Writer, value any, indent string) error {
	var encoded, escaped bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	_, err := escaped.WriteTo(w)
	return err
}

// table prints rows in columns, each cell on one line.
func (a *app) table(indent string, rows [][]string) {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = text.Line(cell, 400)
		}
		fmt.Fprintln(columns, indent+strings.Join(cells, "\t"))
	}
	columns.Flush()
	for row := range strings.Lines(out.String()) {
		a.printf("%s\n", strings.TrimRight(row, " \n"))
	}
}

// line shortens a title for a list.
func line(s string) string { return text.Line(s, 90) }

func indented(s, indent string) string {
	return indent + strings.ReplaceAll(strings.TrimRight(s, "\n"), "\n", "\n"+indent) + "\n"
}

// A plainWriter passes on whole lines with their control characters taken out.
type plainWriter struct {
	to      io.Writer
	pending []byte
}

func (w *plainWriter) Write(p []byte) (int, error) {
	const longestLine = 1 << 20
	w.pending = append(w.pending, p...)
	end := bytes.LastIndexByte(w.pending, '\n') + 1
	if len(w.pending) > longestLine {
		end = len(w.pending)
	}
	_, err := io.WriteString(w.to, text.Plain(string(w.pending[:end])))
	w.pending = append(w.pending[:0], w.pending[end:]...)
	return len(p), err
}

func (w *plainWriter) Close() error {
	if len(w.pending) == 0 {
		return nil
	}
	_, err := w.Write([]byte("\n"))
	return err
}

func (a *app) section(title string, rows [][]string) {
	if len(rows) > 0 {
		a.printf("\n%s:\n", title)
		a.table("  ", rows)
	}
}

func rowsOf[T any](items []T, row func(T) []string) (rows [][]string) {
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return rows
}

// A verdict is what validation found in one file or folder.
type verdict struct {
	path               string
	problems, warnings []string
}

// showVerdicts fails if there is any problem.
func (a *app) showVerdicts(result any, verdicts []verdict) error {
	err := a.show(result, func() {
		for _, v := range verdicts {
			word := "valid  "
			if len(v.problems) > 0 {
				word = "invalid"
			}
			a.printf("%s  %s\n", word, text.Line(v.path, 400))
			for _, problem := range v.problems {
				a.printf("  %s\n", text.Line(problem, 600))
			}
			for _, warning := range v.warnings {
				a.printf("  warning: %s\n", text.Line(warning, 600))
			}
		}
	})
	for _, v := range verdicts {
		if err == nil && len(v.problems) > 0 {
			return errSaid
		}
	}
	return err
}
