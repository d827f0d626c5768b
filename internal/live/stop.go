package live

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/jsonval"
	"bridle/internal/proc"
	"bridle/internal/report"
	"bridle/internal/taskfile"
	"bridle/internal/text"
	"bridle/internal/workflow"
)

const (
	// maxReason keeps what an agent is sent back with short. The report has the rest.
	maxReason = 6000
	// maxIdleSteps bounds the steps that one stop takes through nodes that need no work.
	maxIdleSteps = 25
)

// Stop decides whether an agent may end its turn. The file is a task, a workflow or bridle.yaml;
// a relative one is looked for from the agent's directory upward, and an empty one by its usual names.
func (s *Service) Stop(ctx context.Context, stop Stop, file string) (Answer, error) {
	// Checks written for agent-harness set its guard when they start an agent.
	if s.bystander(stop) || proc.Getenv(s.Env, "AGENT_HARNESS_HOOK_ACTIVE") == "1" {
		return Answer{}, nil
	}
	names := []string{file}
	if file == "" {
		names = slices.Concat([]string{workflowFile}, taskFiles())
	}
	path := taskfile.Find(stop.Dir, names...)
	switch {
	case path == "" && file != "":
		return Answer{Note: fmt.Sprintf("Bridle found no %s at or above %s, so it checked nothing.", file, stop.Dir)}, nil
	case path == "", filepath.IsAbs(file) && !worksIn(stop.Dir, taskfile.Root(path)):
		return Answer{}, nil
	}
	root := taskfile.Root(path)
	relative, _ := filepath.Rel(root, path)
	g := gate{memory: taskfile.NotePath(root, "stop-"+report.Slug(relative)), names: []string{filepath.Base(path)}}
	if taskfile.IsWorkflow(path) {
		return s.stopInWorkflow(ctx, stop, g, path)
	}
	t, err := s.Open(path, nil)
	if _, none := errors.AsType[*NoChecksError](err); none && isSettings(path) {
		return Answer{}, nil
	} else if err != nil {
		return g.pass(ctx, stop, func() finding { return trouble(err) })
	}
	g.names = append(g.names, artifactPaths(t.artifacts)...)
	return g.pass(ctx, stop, func() finding { return s.lookAtTask(ctx, t) })
}

// trouble is a finding too: an agent that broke the task file is not done.
func trouble(err error) finding {
	cause := "Bridle could not run the checks: " + text.Line(err.Error(), 1500)
	return finding{reason: cause + "\nIf you caused this, undo it. Otherwise tell the user.", note: cause, place: "trouble", progress: cause}
}

func (s *Service) lookAtTask(ctx context.Context, t *Task) finding {
	done, err := s.Check(ctx, t, Filing{})
	if err != nil {
		return trouble(err)
	} else if done.Passed {
		return finding{}
	}
	brief, view := text.Clip(report.Brief(done.Checks), maxReason), "Full report: "+ViewCommand(done.Path)+" --failed-only"
	found := finding{note: done.Summary.Headline() + ". " + view, place: "checks"}
	found.progress, _ = taskfile.Fingerprint(t.root, brief, artifactPaths(t.artifacts))
	ask := "The work is not acceptable yet. Fix the work, not the checks, and then finish again."
	if report.NeedsPerson(done.Checks) {
		ask, found.person, found.place = needsUser, true, brief
	}
	found.reason = strings.Join([]string{done.Summary.Headline() + ". " + ask, brief, view}, "\n")
	return found
}

const needsUser = "Only the user can supply what is missing. Ask them for it, then stop."

func (s *Service) stopInWorkflow(ctx context.Context, stop Stop, g gate, path string) (Answer, error) {
	f, err := s.OpenFlow(path, "", "")
	if err != nil {
		return g.pass(ctx, stop, func() finding { return trouble(err) })
	}
	f.Manner.ToAgent = true
	g.names = append(g.names, artifactPaths(f.DeclaredArtifacts())...)
	return g.pass(ctx, stop, func() finding { return s.lookAtWorkflow(ctx, f) })
}

// lookAtWorkflow steps once for the work that was just done, and then on through nodes that need
// none, so that no turn of the agent is spent on them.
func (s *Service) lookAtWorkflow(ctx context.Context, f *Flow) finding {
	state, err := f.start(ctx)
	if err != nil {
		return trouble(err)
	}
	var said []string
	var results []report.Result
	unread := false
	for n := range maxIdleSteps {
		need, edited := state.Agenda(f.Workflow).Need, state.Source != f.Source
		if need != workflow.NeedsStep && (n > 0 || need != workflow.NeedsWork && !edited) {
			break
		}
		stepped, err := s.Step(ctx, f, "", "")
		if err != nil {
			return trouble(err)
		}
		state, results, said = stepped.After, stepped.Results(), append(said, stepped.Notice, stepped.Message)
		unread = unread || slices.ContainsFunc(stepped.Nodes, func(n workflow.NodeReport) bool { return n.Transition != nil && n.Transition.Prompt.Truthy() })
	}
	found := f.find(state, results, f.Manner.Voice(f.State).Standing(f.Workflow, state))
	if found.reason != "" {
		found.reason = text.Clip(uniqueLines(append(said, found.reason)), maxReason)
	} else if state.Over() {
		found.note = uniqueLines(said)
	}
	if f.Defaults.StopBetweenNodes && !unread && state.Status == workflow.StatusRunning {
		return finding{note: found.note}
	}
	return found
}

// find says what a workflow's state means for an agent that would be sent back with reason.
func (f *Flow) find(state *workflow.State, results []report.Result, reason string) finding {
	if state.Over() {
		return finding{}
	}
	toUser := f.Manner.Voice(f.State)
	toUser.ToAgent = false
	found := finding{reason: reason, note: toUser.Standing(f.Workflow, state), place: strings.Join(state.Active, " ")}
	agenda := state.Agenda(f.Workflow)
	for _, a := range agenda.Work {
		found.place += " " + a.Address
	}
	if pending := state.Pending(); pending != nil {
		found.place = "choice at " + pending.Address
	}
	brief := report.Brief(results)
	found.progress, _ = taskfile.Fingerprint(f.Root, found.place+brief, artifactPaths(f.DeclaredArtifacts()))
	if agenda.Need == workflow.NeedsPerson {
		found.person, found.place = true, found.note+string(jsonval.Of(state.LastStep))
	} else if state.Status == workflow.StatusFailed && report.NeedsPerson(results) {
		found.person, found.place, found.reason = true, brief, reason+"\n"+needsUser
	}
	return found
}

// uniqueLines joins messages without saying anything twice.
func uniqueLines(messages []string) string {
	all := ""
	for _, message := range messages {
		var fresh []string
		for line := range strings.SplitSeq(message, "\n") {
			if line != "" && (strings.HasPrefix(line, " ") || !strings.Contains("\n"+all, "\n"+line+"\n")) {
				fresh = append(fresh, line+"\n")
			}
		}
		all += strings.Join(fresh, "")
	}
	return strings.TrimSpace(all)
}

// StopAfterStep takes one step for a stop, as a hook that was written around the step command
// does, and holds the answer to the same bounds as [Service.Stop]. The step is nil if none was taken.
func (s *Service) StopAfterStep(ctx context.Context, stop Stop, f *Flow, only, reportID string) (Answer, *Stepped, error) {
	if s.bystander(stop) {
		return Answer{}, nil, nil
	}
	var stepped *Stepped
	g := gate{memory: f.State.Note("stop"), names: append(artifactPaths(f.DeclaredArtifacts()), filepath.Base(f.Source.Path))}
	answer, err := g.pass(ctx, stop, func() finding {
		done, err := s.Step(ctx, f, only, reportID)
		if err != nil {
			return trouble(err)
		}
		stepped = &done
		return f.find(done.After, done.Results(), done.Message)
	})
	return answer, stepped, err
}

// StopOnError answers a stop when the workflow could not be loaded.
func (s *Service) StopOnError(ctx context.Context, stop Stop, state taskfile.StateFile, cause error) (Answer, error) {
	if s.bystander(stop) {
		return Answer{}, nil
	}
	return gate{memory: state.Note("stop")}.pass(ctx, stop, func() finding { return trouble(cause) })
}
