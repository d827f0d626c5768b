package live

import (
	"context"
	"fmt"

	"bridle/internal/jsonval"
	"bridle/internal/taskfile"
	"bridle/internal/workflow"
)

// workflowOf returns the workflow that a state was last stepped with. It is nil if that is not
// recorded or no longer valid; every decision can be made from the state alone.
func workflowOf(state *workflow.State) *workflow.Workflow {
	if state.Source.Path == "" {
		return nil
	}
	w, err := LoadValid(state.Source.Path)
	if err != nil || w.ID != state.WorkflowID {
		return nil
	}
	return w
}

// Shown is the result of a command, for a person and for a program. Both command lines print it as it is.
type Shown struct {
	Text string
	JSON jsonval.Object
}

func shown(statePath, text string, members ...jsonval.Member) Shown {
	return Shown{text, append(jsonval.Object{jsonval.Field("state_path", statePath)}, members...)}
}

// Look reads a state and shows one view of it.
func Look(file taskfile.StateFile, manner Manner, view func(workflow.Voice, *workflow.State) Shown) (Shown, error) {
	state, err := file.Read()
	if err != nil {
		return Shown{}, err
	}
	return view(manner.Voice(file), state), nil
}

// ShowStatus shows where every node stands.
func ShowStatus(v workflow.Voice, state *workflow.State) Shown {
	return shown(v.StatePath, v.Status(state), jsonval.Field("state", state))
}

// ShowHistory shows every event.
func ShowHistory(v workflow.Voice, state *workflow.State) Shown {
	return shown(v.StatePath, state.HistoryText(), jsonval.Field("history", state.History))
}

// ShowOptions shows the pending choice.
func ShowOptions(v workflow.Voice, state *workflow.State) Shown {
	pending, text := state.Pending(), "No pending choice."
	if pending != nil {
		text = v.Choice(pending)
	}
	return shown(v.StatePath, text, jsonval.Field("choice", pending))
}

// change updates a state under its lock. What is shown ends with the state that results.
func change(ctx context.Context, file taskfile.StateFile, apply func(*workflow.Workflow, *workflow.State) (Shown, error)) (Shown, error) {
	var own Shown
	state, err := file.Update(ctx, nil, func(state *workflow.State) (err error) {
		own, err = apply(workflowOf(state), state)
		return err
	})
	if err != nil {
		return Shown{}, err
	}
	return shown(string(file), own.Text, own.JSON.With("state", state.Compact())...), nil
}

// Choose takes an option of the pending choice.
func (s *Service) Choose(ctx context.Context, file taskfile.StateFile, manner Manner, option, reason string) (Shown, error) {
	return change(ctx, file, func(w *workflow.Workflow, state *workflow.State) (Shown, error) {
		chosen, err := state.Choose(w, option, s.act(reason), manner.Voice(file))
		return Shown{chosen.Message, jsonval.Object{}.With("node_id", chosen.NodeID).With("transition", chosen.Transition)}, err
	})
}

// Decide records an approval or a rejection, and who gave it.
func (s *Service) Decide(ctx context.Context, file taskfile.StateFile, node string, verdict workflow.Verdict, reason string) (Shown, error) {
	return change(ctx, file, func(w *workflow.Workflow, state *workflow.State) (Shown, error) {
		text := fmt.Sprintf("Node '%s' %s. The next step acts on it.", node, verdict)
		return Shown{text, jsonval.Object{}.With("node_id", node).With("decision", verdict)}, state.Decide(w, node, verdict, s.act(reason))
	})
}

// Cancel ends a workflow at once. A step that is under way stops its checks.
func (s *Service) Cancel(ctx context.Context, file taskfile.StateFile, reason string) (Shown, error) {
	return change(ctx, file, func(_ *workflow.Workflow, state *workflow.State) (Shown, error) {
		state.Cancel(s.act(reason))
		return Shown{Text: "Workflow cancelled: " + string(file)}, nil
	})
}

// Reset makes a node active again.
func (s *Service) Reset(ctx context.Context, file taskfile.StateFile, node, reason string) (Shown, error) {
	return change(ctx, file, func(w *workflow.Workflow, state *workflow.State) (Shown, error) {
		return Shown{Text: fmt.Sprintf("Node '%s' was reset, and is active.", node)}, state.Reset(w, node, s.act(reason))
	})
}
