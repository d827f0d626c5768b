package fleet

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"bridle/internal/engine"
)

// rehearsal runs the workflow on the SDK's clock, which skips waits. One function stands in for every activity.
func rehearsal(answer func(name string, ask request) (result, error)) *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.RegisterWorkflowWithOptions(conduct, workflow.RegisterOptions{Name: runWorkflow})
	for _, name := range []string{openActivity, surveyActivity, attemptActivity, landActivity, concludeActivity} {
		env.RegisterActivityWithOptions(func(_ context.Context, ask request) (result, error) { return answer(name, ask) }, activity.RegisterOptions{Name: name})
	}
	return env
}

func newCourse(jobs int) course {
	return course{charter: charter{Jobs: jobs, Heartbeat: time.Minute, History: usualHistory}}
}

func TestARunGivesUpOnARemoteAfterThirteenMinutes(t *testing.T) {
	env := rehearsal(func(string, request) (result, error) { return result{}, errors.New("no route to the remote") })
	env.ExecuteWorkflow(runWorkflow, newCourse(1))
	var run course
	if err := env.GetWorkflowResult(&run); err != nil {
		t.Fatal(err)
	}
	if took := run.Ended.Sub(run.Started).Round(time.Minute); took != 13*time.Minute || !strings.Contains(run.Stopped.Message, "10 tries: no route to the remote") {
		t.Errorf("after %s: %+v", took, run.Stopped)
	}
}

// held returns a run whose tasks all wait an hour for their agent before they can land.
func held(jobs, tasks int, start time.Time) course {
	run := newCourse(jobs)
	run.Started, run.Pauses = start, map[engine.Route]time.Time{"claude": start.Add(time.Hour)}
	for i := range tasks {
		run.Seats = append(run.Seats, &seat{Handover: engine.Handover{Key: strconv.Itoa(i), Due: engine.Landing, Agent: "claude", Launches: true}})
	}
	return run
}

func TestNoTaskStartsWhileTooManyWaitToLand(t *testing.T) {
	for waiting, want := range map[int]string{6: "Survey 2", 7: "Survey 1", 8: "Land 0"} {
		first := make(chan string, 1)
		env := rehearsal(func(name string, ask request) (result, error) {
			select {
			case first <- name + " " + strconv.Itoa(ask.Most):
			default:
			}
			return result{}, nil
		})
		env.ExecuteWorkflow(runWorkflow, held(2, waiting, env.Now()))
		if got := <-first; got != want || env.GetWorkflowError() != nil {
			t.Errorf("with %d waiting, first %q (%v), want %q", waiting, got, env.GetWorkflowError(), want)
		}
	}
}

func TestARunContinuesAsNewBeforeTemporalsLimitOnUpdates(t *testing.T) {
	for pleas, want := range map[int]bool{maxPleas: false, maxPleas + 1: true} {
		env := rehearsal(func(string, request) (result, error) { return result{}, nil })
		env.RegisterDelayedCallback(func() {
			for i := range pleas {
				env.UpdateWorkflowNoRejection(permitUpdate, strconv.Itoa(i), t, plea{})
			}
		}, time.Minute)
		env.ExecuteWorkflow(runWorkflow, held(1, 1, env.Now()))
		if err := env.GetWorkflowError(); workflow.IsContinueAsNewError(err) != want {
			t.Errorf("after %d updates: %v", pleas, err)
		}
	}
}
