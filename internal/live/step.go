package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"bridle/internal/check"
	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/report"
	"bridle/internal/taskfile"
	"bridle/internal/workflow"
)

// cancelPoll is how often running work looks for a cancel.
const cancelPoll = 200 * time.Millisecond

// A Flow is a valid workflow together with the places of its state and reports.
type Flow struct {
	*workflow.Workflow
	State   taskfile.StateFile
	Reports string
	Manner  Manner
}

// A Manner is how a command line words and orders a step.
type Manner struct {
	// Tool is what comes before a verb in a hint.
	Tool string
	// View returns the command that shows a report.
	View func(taskfile.Slot) string
	// Hook returns the hook answer that is kept in the report.
	Hook                          func(workflow.StepResult) workflow.Hook
	OneAtATime, ToAgent, Findings bool
}

// Voice returns the voice for messages about a state file.
func (m Manner) Voice(state taskfile.StateFile) workflow.Voice {
	return workflow.Voice{Tool: m.Tool, StatePath: string(state), ToAgent: m.ToAgent, Findings: m.Findings}
}

// An InvalidError is a workflow that has errors.
type InvalidError struct {
	Path string
	workflow.Findings
}

func (e *InvalidError) Error() string {
	var all []string
	for _, f := range e.Errors {
		all = append(all, f.String())
	}
	return e.Path + " is not a valid workflow: " + strings.Join(all, "; ")
}

// LoadValid loads a workflow. If it has errors, the result wraps an [InvalidError].
func LoadValid(path string) (*workflow.Workflow, error) {
	w, findings, err := taskfile.LoadWorkflow(path)
	if err == nil && !findings.Valid() {
		return nil, fault.Input("%w", &InvalidError{w.Source.Path, findings})
	}
	return w, err
}

// Stepped is a step and the report that it left.
type Stepped struct {
	workflow.StepResult
	Report     workflow.Report
	ReportPath string
	// AwaitsPerson is set if nothing but a person can move the workflow on.
	AwaitsPerson bool
}

// JSON returns the step for a program to read, with or without its state's path and its nodes.
func (s Stepped) JSON(full bool) jsonval.Object {
	o := jsonval.Object{}.With("report_id", s.Report.ID).With("report_path", s.ReportPath)
	if full {
		o = o.With("state_path", s.Report.StatePath).With("state", s.After.Compact()).With("nodes", s.Nodes)
	}
	return o.With("state", s.After.Compact()).With("hook", s.Report.Hook).With("message", s.Message)
}

// start returns the state, which it creates if this is the first step.
func (f *Flow) start(ctx context.Context) (*workflow.State, error) {
	return f.State.Update(ctx, workflow.NewState(f.Workflow, time.Now()), func(state *workflow.State) error {
		if state.WorkflowID != "" && state.WorkflowID != f.ID {
			return fault.Input("%s is the state of the workflow %q, not of %q", f.State, state.WorkflowID, f.ID).
				Try("give this one its own with --state, or delete that file")
		}
		return nil
	})
}

var errOvertaken = errors.New("the state changed during the step")

// Step steps the active nodes, or only one of them, and writes a report.
//
// Checks run with the state unlocked. If someone changes it meanwhile, the step is worked out
// again from their change, with the results that are already in. So no cancel or decision is lost.
func (s *Service) Step(ctx context.Context, f *Flow, only, reportID string) (Stepped, error) {
	slot, err := taskfile.Reserve(f.Reports, reportID, f.ID, time.Now())
	if err != nil {
		return Stepped{}, err
	}
	defer slot.Release()
	if taskfile.SameFile(slot.Path, string(f.State)) {
		return Stepped{}, fault.Input("the report would overwrite %s", f.State).Try("use another --report-id")
	}
	unlock, err := f.State.LockSteps(ctx)
	if err != nil {
		return Stepped{}, err
	}
	defer unlock()
	opts := workflow.StepOptions{Only: only, OneAtATime: f.Manner.OneAtATime, Voice: f.Manner.Voice(f.State)}
	opts.Voice.View = f.Manner.View(slot)
	w := &world{service: s, flow: f, seen: map[string][]report.Result{}}
	if s.crew != nil {
		w.timeout = s.crew.Settings.CheckTimeout
	}
	result, err := w.step(ctx, opts)
	for errors.Is(err, errOvertaken) {
		result, err = w.step(ctx, opts)
	}
	if err != nil {
		return Stepped{}, err
	}
	if result.Notice != "" {
		fmt.Fprintln(s.Progress, result.Notice)
	}
	written := result.Report(f.Workflow, slot.ID, string(f.State), time.Now(), f.Manner.Hook(result))
	return Stepped{result, written, slot.Path, result.After.Agenda(f.Workflow).Need == workflow.NeedsPerson}, slot.Write(written)
}

// A world is the outside, as one step sees it. It keeps the first error, which voids the step.
type world struct {
	service *Service
	flow    *Flow
	timeout time.Duration
	ctx     context.Context
	err     error
	// seen holds the results of the nodes that have run, by address.
	seen map[string][]report.Result
}

func (w *world) step(ctx context.Context, opts workflow.StepOptions) (workflow.StepResult, error) {
	before, err := w.flow.start(ctx)
	if err != nil {
		return workflow.StepResult{}, err
	}
	watched, stop := w.flow.untilCancelled(ctx)
	defer stop()
	w.ctx, w.err = watched, nil
	result := workflow.Step(w.flow.Workflow, before, w, opts)
	if w.err != nil {
		return result, cmp.Or(context.Cause(watched), w.err)
	}
	_, err = w.flow.State.Update(ctx, nil, func(now *workflow.State) error {
		if jsonval.Of(now) != jsonval.Of(before) {
			return errOvertaken
		}
		*now = *result.After
		return nil
	})
	return result, err
}

// untilCancelled returns a context that ends, with errOvertaken, when the workflow is cancelled.
func (f *Flow) untilCancelled(ctx context.Context) (context.Context, func()) {
	watched, cancel := context.WithCancelCause(ctx)
	go func() {
		for tick := time.Tick(cancelPoll); ; {
			select {
			case <-watched.Done():
				return
			case <-tick:
			}
			if state, err := f.State.Read(); err == nil && state.Status == workflow.StatusCancelled {
				cancel(errOvertaken)
			}
		}
	}()
	return watched, func() { cancel(nil) }
}

func (w *world) Now() time.Time { return time.Now() }

func (w *world) Inspect(root string, a report.Artifact) report.Found {
	return taskfile.Inspect(root, a)
}

func (w *world) Check(v workflow.Visit) []report.Result {
	results, seen := w.seen[v.Address]
	if !seen && w.err == nil && len(v.Node.Checks) > 0 {
		if results, w.err = w.service.run(w.ctx, w.batch(v)); w.err == nil {
			w.seen[v.Address] = results
		}
	}
	return results
}

func (w *world) Route(v workflow.Visit, options []workflow.Option) (out report.Output) {
	b := w.batch(v)
	b.input = b.input.With("options", options).With("results", append([]report.Result{}, w.seen[v.Address]...))
	router := check.Check{Name: "router", Entry: v.Node.Raw.At("decision_policy")}.Speaking(v.Node.Policy.Command)
	w.err = cmp.Or(w.err, w.service.inPlace(b, router, func(at check.Place) (err error) {
		out, err = check.Exchange(w.ctx, router, b.root, at)
		return err
	}))
	return out
}

func (w *world) batch(v workflow.Visit) batch {
	flow, n := v.Workflow, v.Node
	task := jsonval.Object{}.With("id", flow.ID+":"+n.ID).With("description", cmp.Or(n.Title, n.ID)).With("checks", append([]jsonval.Value{}, n.Checks...)).
		With("workflow_id", flow.ID).With("workflow_version", flow.Version).With("node_id", n.ID)
	input := jsonval.Object{}.With("task_path", flow.Source.Path).With("task", task).
		With("workflow", flow.Raw).With("state", v.State).With("node", n.Raw).With("artifacts", v.State.Artifacts)
	return batch{root: flow.Root, timeout: w.timeout, entries: taskfile.ReadEntries(n.Checks), artifacts: flow.ArtifactsOf(n), input: input}
}
