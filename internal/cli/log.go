package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/ledger"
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
			switch {
			case err != nil:
				return err
			case !options.diff && !options.raw:
				return a.tell(cmd.Context(), project, args, options.follow)
			case len(args) == 0:
				return fault.Input("--diff and --raw are about one task").Try("name it, as in `bridle log T001 --diff`")
			}
			return a.dump(project, args[0], options)
		},
	}
	settingsFlags(cmd, "tasks", "branch")
	cmd.Flags().BoolVarP(&options.follow, "follow", "f", false, "go on until the run ends")
	cmd.Flags().BoolVar(&options.diff, "diff", false, "print the task's change instead")
	cmd.Flags().BoolVar(&options.raw, "raw", false, "print the task's prompts and transcripts instead")
	return cmd
}

func (a *app) tell(ctx context.Context, project *engine.Project, ids []string, follow bool) error {
	for told := 0; ; {
		events, live, err := project.LastEvents()
		if err == nil && len(ids) > 0 {
			var history *engine.History
			if history, err = project.History(ids[0]); err == nil {
				events = history.Events
			}
		}
		if err != nil {
			return err
		}
		if len(events) == 0 && (!follow || !live) {
			a.notef("nothing has happened yet")
		}
		for _, event := range events[min(told, len(events)):] {
			a.tellEvent(*event, len(ids) > 0)
		}
		if told = len(events); !follow || !live {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(500 * time.Millisecond):
		}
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
	if inFull && event.Log != "" && event.Kind != ledger.Stage {
		a.printf("%slog: %s\n", indent, event.Log)
	}
}

func (a *app) dump(project *engine.Project, id string, options logOptions) error {
	history, err := project.History(id)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error {
		if options.diff {
			return project.WriteDiff(w, history.Entry)
		}
		return writeTranscripts(w, history.Calls)
	}
	if a.json {
		var all strings.Builder
		if err := write(&all); err != nil {
			return err
		}
		return writeJSON(a.stdout, struct {
			Task string `json:"task"`
			Text string `json:"text"`
		}{history.ID, all.String()}, "  ")
	}
	out := &plainWriter{to: a.stdout}
	return errors.Join(write(out), out.Close())
}

func writeTranscripts(w io.Writer, calls []*ledger.Call) error {
	for _, call := range calls {
		for _, file := range []string{engine.PromptFile(call), call.Log} {
			content, err := os.ReadFile(file)
			if err != nil {
				content = []byte("(no longer there)")
			}
			if _, err := io.WriteString(w, "==> "+file+"\n"+string(content)+"\n"); err != nil {
				return err
			}
		}
	}
	return nil
}
