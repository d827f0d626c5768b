package compat

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"bridle/internal/agent/hookwire"
	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/live"
	"bridle/internal/taskfile"
	"bridle/internal/text"
	"bridle/internal/workflow"
)

// payloadWait is short because a script that calls step may leave stdin open and silent.
const payloadWait = 300 * time.Millisecond

func harnessManner(root string) live.Manner {
	return live.Manner{
		Tool: AgentHarnessName, OneAtATime: true,
		View: func(slot taskfile.Slot) string {
			dir := filepath.Dir(slot.Path)
			if dir == filepath.Join(root, live.HarnessReports) {
				dir = live.HarnessReports
			}
			return viewCommand(slot.ID) + dirFlag(dir, slot)
		},
		Hook: func(r workflow.StepResult) workflow.Hook {
			if r.After.Over() {
				return workflow.Hook{SystemMessage: fmt.Sprintf("Agent harness workflow %s.", r.After.Status)}
			}
			return workflow.Block(r.Message)
		},
	}
}

func (h *harness) validate() (int, error) {
	w, findings, err := taskfile.LoadWorkflow(h.get("task"))
	if err != nil {
		return 0, err
	}
	h.print(findings.Text(), jsonval.Of(findings.For(w)).Object()...)
	if !findings.Valid() {
		return exitFailed, nil
	}
	return 0, nil
}

func (h *harness) flow() (*live.Flow, error) {
	w, err := live.LoadValid(h.get("task"))
	if err != nil {
		return nil, err
	}
	return &live.Flow{
		Workflow: w, Manner: harnessManner(w.Root),
		State:   taskfile.StateFile(taskfile.Under(w.Root, cmp.Or(h.given["state"], w.Defaults.StatePath, live.HarnessState))),
		Reports: taskfile.Under(w.Root, cmp.Or(h.given["report-dir"], w.Defaults.ReportDir, live.HarnessReports)),
	}, nil
}

func (h *harness) step() (int, error) {
	if h.has("hook-json") {
		return h.stepAsHook()
	}
	f, err := h.flow()
	if invalid, ok := errors.AsType[*live.InvalidError](err); ok {
		h.printJSON(invalid.Findings)
		return exitUsage, nil
	} else if err != nil {
		return 0, err
	}
	done, err := h.service.Step(h.ctx, f, h.get("node"), h.get("report-id"))
	if err != nil {
		return 0, err
	}
	if !done.Before.Over() && done.After.Status == workflow.StatusCompleted {
		done.Message = done.Report.Hook.SystemMessage
	}
	h.print(done.Message, done.JSON(len(done.Nodes) > 0)...)
	if done.After.Status == workflow.StatusFailed || done.NotActive {
		return exitFailed, nil
	}
	return 0, nil
}

// stepAsHook blocks until the workflow is over. If an agent's payload is on stdin, the blocks
// are bounded as those of `bridle hook stop` are.
func (h *harness) stepAsHook() (int, error) {
	payload := hookwire.ReadWithin(h.service.Stdin, payloadWait)
	h.service.Stdin = nil
	stop := live.StopOf(payload, live.DefaultBlocks)
	f, err := h.flow()
	if err != nil {
		return h.blockOnError(stop, payload != hookwire.Payload{}, err)
	}
	if payload == (hookwire.Payload{}) {
		done, err := h.service.Step(h.ctx, f, h.get("node"), h.get("report-id"))
		if err == nil {
			h.printJSON(done.Report.Hook)
		}
		return 0, err
	}
	f.Manner.ToAgent = true
	answer, done, err := h.service.StopAfterStep(h.ctx, stop, f, h.get("node"), h.get("report-id"))
	if err != nil {
		return 0, err
	} else if done != nil && done.After.Over() {
		answer.Note = done.Report.Hook.SystemMessage
	}
	h.printAnswer(answer)
	return 0, nil
}

func (h *harness) blockOnError(stop live.Stop, bounded bool, cause error) (code int, err error) {
	answer := live.Answer{Reason: "The workflow cannot be stepped: " + cause.Error()}
	if bounded {
		state := taskfile.Under(taskfile.Root(h.get("task")), h.get("state"))
		answer, err = h.service.StopOnError(h.ctx, stop, taskfile.StateFile(state), cause)
	}
	h.printAnswer(answer)
	if answer.Reason == "" { // Agent CLIs take exit code 2 for a block, whatever is printed.
		return 0, err
	}
	return exitUsage, err
}

func (h *harness) printAnswer(answer live.Answer) {
	if answer.Reason != "" {
		h.printJSON(workflow.Block(answer.Reason))
		return
	}
	h.printJSON(workflow.Hook{SystemMessage: cmp.Or(answer.Note, "This agent is not working on the workflow.")})
}

// stateFile also looks for the default file further up, so that commands work from a subdirectory.
func (h *harness) stateFile() taskfile.StateFile {
	path := h.get("state")
	if !h.has("state") {
		path = cmp.Or(taskfile.Find(".", path), path)
	}
	return taskfile.StateFile(taskfile.Abs(path))
}

func (h *harness) show(view func(workflow.Voice, *workflow.State) live.Shown) (int, error) {
	return h.finish(live.Look(h.stateFile(), harnessManner(""), view))
}

func (h *harness) finish(shown live.Shown, err error) (int, error) {
	if err == nil {
		h.print(shown.Text, shown.JSON...)
	}
	return 0, err
}

func (h *harness) status() (int, error)  { return h.show(live.ShowStatus) }
func (h *harness) history() (int, error) { return h.show(live.ShowHistory) }
func (h *harness) options() (int, error) { return h.show(live.ShowOptions) }

func (h *harness) choose() (int, error) {
	if _, err := h.stateFile().Read(); err != nil {
		return 0, err
	}
	shown, err := h.service.Choose(h.ctx, h.stateFile(), harnessManner(""), h.operand, h.get("reason"))
	if err != nil && fault.KindOf(err) != fault.Failed {
		line := text.Line(err.Error(), 2000)
		fmt.Fprintln(h.stdout, strings.ToUpper(line[:1])+line[1:])
		return exitFailed, nil
	}
	return h.finish(shown, err)
}

func (h *harness) decide(verdict workflow.Verdict) (int, error) {
	return h.finish(h.service.Decide(h.ctx, h.stateFile(), h.operand, verdict, h.get("reason")))
}

func (h *harness) cancel() (int, error) {
	return h.finish(h.service.Cancel(h.ctx, h.stateFile(), h.get("reason")))
}

func (h *harness) reset() (int, error) {
	return h.finish(h.service.Reset(h.ctx, h.stateFile(), h.operand, h.get("reason")))
}
