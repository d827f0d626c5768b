package fleet

import (
	"log/slog"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// A run that is under way when the workers are upgraded is replayed by the new code. So these histories are never
// recorded again; `go test ./e2e/fleet -record NAME` adds more.
func TestRecordedHistoriesReplay(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.json")
	if len(files) == 0 {
		t.Fatal("no histories")
	}
	replay := func(code func(workflow.Context, course) (course, error), file string) error {
		replayer := worker.NewWorkflowReplayer()
		replayer.RegisterWorkflowWithOptions(code, workflow.RegisterOptions{Name: runWorkflow})
		return replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), file)
	}
	for _, file := range files {
		if err := replay(conduct, file); err != nil {
			t.Errorf("%s: %v", file, err)
		}
		otherIDs := func(ctx workflow.Context, run course) (course, error) {
			run.Activities++
			return conduct(ctx, run)
		}
		if replay(otherIDs, file) == nil {
			t.Errorf("%s also replays against code that asks for other activities", file)
		}
	}
}
