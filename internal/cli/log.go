package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/task"
	"bridle/internal/text"
)

type logOptions struct{ follow, diff, raw bool }

func (a *app) newLog() *cobra.Command {
	var options logOptions
	cmd := &cobra.Command{
		Use:   "log [ID]",
		Short: "Tell what happened in the last run, or to one task",
		Args:  cobra.MaximumNArgs(1), ValidArgsFunction: a.completeTask,
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := a.openLast(cmd)
			switch story := !options.diff && !options.raw; {
			case err != nil:
				return err
			case story && len(args) == 0:
				return a.tellRun(cmd.Context(), project, options.follow)
			case story:
				return a.tellTask(cmd.Context(), project, args[0], options.follow)
			case len(args) == 0:
				return fault.Input("--diff and --raw are about one task").Try("name it, as in `bridle log T001 --diff`")
			}
			return a.dump(cmd.Context(), project, args[0], options)
		},
	}
	settingsFlags(cmd, "tasks", "branch")
	cmd.Flags().BoolVarP(&options.follow, "follow", "f", false, "go on until the run ends, or the task comes to rest")
	cmd.Flags().BoolVar(&options.diff, "diff", false, "print the task's change instead")
	cmd.Flags().BoolVar(&options.raw, "raw", false, "print the task's prompts and transcripts instead")
	return cmd
}

// poll repeats a look for as long as it says that there is more to come, or until an interrupt.
func poll(ctx context.Context, look func() (more bool, err error)) error {
	for {
		if more, err := look(); err != nil || !more {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func (a *app) tellRun(ctx context.Context, project *engine.Project, follow bool) error {
	reader, err := project.LastEvents()
	if err != nil {
		return err
	}
	story := storyteller{app: a}
	return poll(ctx, func() (bool, error) {
		events, live, err := reader.Next()
		if err == nil {
			story.tell(events, follow && live)
		}
		return follow && live, err
	})
}

// underWay returns a task's history, and whether a run that is at work may still add to it.
func underWay(project *engine.Project, id string) (*engine.History, bool, error) {
	live, err := project.RunIsLive()
	if err != nil {
		return nil, false, err
	}
	history, err := project.History(id)
	if err != nil {
		return nil, false, err
	}
	// A task's status changes a moment before its last event is stored.
	told := len(history.Events) == 0 || slices.ContainsFunc(history.Events[max(len(history.Events)-3, 0):], func(e *ledger.Event) bool { return e.Kind == ledger.TaskFinished })
	return history, live && (history.Status == task.Pending || history.Status == task.Running || !told), nil
}

// tellTask begins with what the task is, and ends with where it stands.
func (a *app) tellTask(ctx context.Context, project *engine.Project, id string, follow bool) error {
	story, begun := storyteller{app: a, inFull: true}, false
	return poll(ctx, func() (bool, error) {
		history, more, err := underWay(project, id)
		if err != nil {
			return false, err
		}
		if more = more && follow; !begun && !a.json {
			a.printf("Task %s: %s\n\n", line(history.ID), text.Line(history.Title, 600))
		}
		begun = true
		if story.tell(history.Events[min(story.told, len(history.Events)):], more); !more && !a.json {
			a.printEnding(history)
		}
		return more, nil
	})
}

func (a *app) printEnding(h *engine.History) {
	word, cause, next := a.explain(h.Entry)
	if h.Commit != "" {
		word += fmt.Sprintf(", as commit %.8s", h.Commit)
	}
	if h.Attempts > 0 {
		word += ", after " + text.Count(h.Attempts, "attempt")
	}
	if cause != "" {
		word += ": " + text.Line(cause, 600)
	}
	verb := "is"
	if h.Status == task.Failed {
		verb = "has"
	}
	a.printf("\nIt %s %s\n", verb, word)
	if spent := h.Usage.String(); spent != "" {
		a.printf("Spent: %s\n", spent)
	}
	if h.Next != "" {
		a.printf("Next: %s\n", text.Line(next, 300))
	}
}

// A storyteller prints events and counts them, with the date wherever that is not clear.
type storyteller struct {
	*app
	inFull bool
	told   int
	day    string
}

func (s *storyteller) tell(events []*ledger.Event, more bool) {
	const date = "Monday 2 January 2006"
	if s.told += len(events); s.told == 0 && !more {
		s.notef("nothing has happened yet")
	}
	for _, event := range events {
		day := event.Time.Local().Format(date)
		if !s.json && day != cmp.Or(s.day, time.Now().Format(date)) {
			s.printf("%s\n", day)
		}
		s.day = day
		s.tellEvent(*event, s.inFull)
	}
}

func (a *app) tellEvent(event ledger.Event, inFull bool) {
	if a.json {
		_ = writeJSON(a.stdout, event, "") // a closed pipe ends the process
		return
	}
	if event.Kind == ledger.Stage && event.Role == "" {
		return
	}
	writeEvent(a.stdout, event)
	const indent = "           "
	if inFull && strings.TrimSpace(event.Detail) != "" {
		a.printf("%s", indented(text.Clip(event.Detail, 4000), indent+"| "))
	}
	if inFull && event.Report != nil {
		for _, finding := range event.Report.Findings {
			a.printf("%s- %s\n", indent, text.Line(strings.TrimPrefix(finding.Severity+" "+finding.File+": ", " : ")+finding.Message, 600))
		}
	}
	if inFull && event.Log != "" && event.Kind != ledger.Stage {
		a.printf("%slog: %s\n", indent, event.Log)
	}
}

// dump prints a task's change or its transcripts. Followed, transcripts come as they grow, and the change at the end.
func (a *app) dump(ctx context.Context, project *engine.Project, id string, options logOptions) error {
	var all strings.Builder
	var out io.Writer = &all
	plain := &plainWriter{to: a.stdout}
	if !a.json {
		out = plain
	}
	copied := transcripts{}
	err := poll(ctx, func() (bool, error) {
		history, more, err := underWay(project, id)
		if err != nil {
			return false, err
		}
		id, more = history.ID, more && options.follow
		switch {
		case options.diff && more:
		case options.diff:
			err = project.WriteDiff(out, history.Entry)
		case len(history.Calls) == 0 && !more:
			a.notef("no agent has been called for task %s", history.ID)
		default:
			err = copied.write(out, history.Calls)
		}
		return more, err
	})
	if err != nil || !a.json {
		return errors.Join(err, plain.Close())
	}
	return writeJSON(a.stdout, struct {
		Task string `json:"task"`
		Text string `json:"text"`
	}{id, all.String()}, "  ")
}

// transcripts holds how much of each file has been written.
type transcripts map[string]int

func (t transcripts) write(w io.Writer, calls []*ledger.Call) error {
	for _, call := range calls {
		for _, file := range []string{engine.PromptFile(call), call.Log} {
			content, err := os.ReadFile(file)
			if err != nil {
				content = []byte("(no longer there)")
			}
			from, begun := t[file]
			fresh := string(content[min(from, len(content)):])
			if !begun {
				fresh = "==> " + file + "\n" + fresh
			}
			if !begun && len(t) > 0 {
				fresh = "\n" + fresh
			}
			t[file] = max(from, len(content))
			if _, err := io.WriteString(w, fresh); err != nil {
				return err
			}
		}
	}
	return nil
}
