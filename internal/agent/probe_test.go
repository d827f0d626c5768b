package agent_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bridle/internal/agent"
	model "bridle/internal/agent/agenttest"
	"bridle/internal/fault"
)

func (r *rig) probe(mode agent.ProbeMode) (agent.ProbeResult, string) {
	r.Helper()
	var progress strings.Builder
	result, err := agent.Probe(r.Context(), agent.ProbeOptions{
		Mode: mode, Billing: agent.AICredits, Env: r.Env, Self: r.request().Self, Progress: &progress})
	if err != nil {
		r.Fatal(err)
	}
	r.Logf("%+v %+v %+v", result, result.ProbeFlags, result.ProbeEvents)
	return result, progress.String()
}

func TestProbeCallsNoModelUnlessLive(t *testing.T) {
	r := newRig(t, "copilot")
	if dry, _ := r.probe(agent.ProbeDry); dry.Verdict != agent.ProbeDryRun || dry.CopilotExecuted {
		t.Error("want a dry run that starts nothing")
	}
	if checked, _ := r.probe(agent.ProbePreflight); checked.Verdict != agent.ProbePass || checked.Version == "" || checked.ModelExecuted {
		t.Error("want a pass and a version")
	}
	if left, _ := filepath.Glob(filepath.Join(r.Tmp, "bridle-probe-*")); len(r.Seen()) != 0 || left != nil {
		t.Errorf("%d model calls, and left %v", len(r.Seen()), left)
	}
}

func TestLiveProbeSeesTheSubagentStartAndStop(t *testing.T) {
	r := newRig(t, "copilot")
	r.Play(delegating("task", map[string]any{"name": "w", "description": "Probe", "agent_type": "hook-probe-worker"}, model.Text("READY")))
	result, progress := r.probe(agent.ProbeLive)
	if result.Verdict != agent.ProbePass || len(result.WorkerHash) != 16 || !result.SameParentSession || progress != "LIVE_PROBE_START\n" {
		t.Errorf("want a pass; progress was %q", progress)
	}
	r.wantNoFile(result.Fixture)
}

func TestLiveProbeFailsAndKeepsItsFilesWhenNoHookRuns(t *testing.T) {
	r := newRig(t, "copilot")
	result, progress := r.probe(agent.ProbeLive)
	if result.Verdict != agent.ProbeFail || !slices.Equal(result.Reasons, []string{"NOT_ONE_START_THEN_ONE_STOP"}) {
		t.Error("want a failure for want of events")
	}
	if _, err := os.Stat(filepath.Join(result.Fixture, "copilot-output.log")); err != nil || !strings.Contains(progress, result.Fixture) {
		t.Errorf("log: %v; progress: %q", err, progress)
	}
}

func TestProbeRefusesBeforeSpending(t *testing.T) {
	for _, options := range []agent.ProbeOptions{{Mode: agent.ProbeLive}, {Billing: "free"}, {Timeout: time.Second}, {Timeout: time.Hour}} {
		if _, err := agent.Probe(t.Context(), options); fault.KindOf(err) != fault.BadInput {
			t.Errorf("%+v: %v", options, err)
		}
	}
	env := standIn(t, "copilot", `echo "copilot 0.0.1 --prompt --agent"`)
	result, err := agent.Probe(t.Context(), agent.ProbeOptions{Mode: agent.ProbeLive, Billing: agent.AICredits, Env: env})
	if err != nil || result.Verdict != agent.ProbeBlocked || result.ModelExecuted || !slices.Contains(result.MissingFlags, "--max-ai-credits") {
		t.Errorf("with an old Copilot: %+v, %v", result, err)
	}
}
