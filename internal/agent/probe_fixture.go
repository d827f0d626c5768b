package agent

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"bridle/internal/agent/hookwire"
	"bridle/internal/proc"
	"bridle/internal/repo"
)

//go:embed probe_fixture
var probeAgents embed.FS

const probeWorker = "hook-probe-worker"

func (p *probe) repository() string { return filepath.Join(p.result.Fixture, "repo") }
func (p *probe) eventLog() string   { return filepath.Join(p.result.Fixture, "events.jsonl") }

// buildFixture makes a repository with two agents, and hooks that log their starts and stops.
func (p *probe) buildFixture() (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("build the probe's fixture: %w", err)
		}
	}()
	agents, err := fs.Sub(probeAgents, "probe_fixture")
	if err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(p.repository(), ".github", "agents"), agents); err != nil {
		return err
	}
	logging := func(name string, event hookwire.Event) injectedHook {
		return injectedHook{name: name, command: hookLine(p.Self, event, hookwire.Copilot, p.eventLog()), timeout: hookTimeout}
	}
	hooks, err := json.Marshal(copilotHooks([]injectedHook{
		logging("subagentStart", hookwire.SubagentStart), logging("subagentStop", hookwire.SubagentStop)}))
	if err != nil {
		return err
	}
	if err := writePrivately(filepath.Join(p.repository(), ".github", "hooks", "probe.json"), hooks); err != nil {
		return err
	}
	return repo.Init(p.repository(), []string{"PATH=" + proc.Getenv(p.Env, "PATH")}, "Bridle probe", "probe@localhost", "Start the probe")
}

func (p *probe) sightings() []hookwire.Sighting {
	var seen []hookwire.Sighting
	data, _ := readSideFile(p.eventLog()) // If no hook ran there is no log, which the verdict reports.
	_, _ = (&lineWriter{each: func(line []byte) {
		if sighting, ok := decode[hookwire.Sighting](line); ok {
			seen = append(seen, sighting)
		}
	}}).Write(data)
	return seen
}

// judgeProbe wants exit 0, and one start and then one ordinary stop of the worker, in one session in dir.
func judgeProbe(result proc.Result, seen []hookwire.Sighting, dir string) (events *ProbeEvents, reasons []string) {
	events = &ProbeEvents{ExitCode: result.Code, Count: len(seen)}
	need := func(holds bool, reason string) bool {
		if !holds {
			reasons = append(reasons, reason)
		}
		return holds
	}
	need(result.Ending != proc.TimedOut, "TIMED_OUT")
	need(result.Ending != proc.Cancelled, "INTERRUPTED")
	need(result.Code == 0, "COPILOT_EXIT_NONZERO")
	worker := slices.DeleteFunc(slices.Clone(seen), func(s hookwire.Sighting) bool { return s.Name != probeWorker })
	for _, s := range worker {
		if s.Event == hookwire.SubagentStart {
			events.WorkerStarts++
		} else {
			events.WorkerStops++
		}
	}
	if !need(events.WorkerStarts == 1 && events.WorkerStops == 1 && worker[0].Event == hookwire.SubagentStart, "NOT_ONE_START_THEN_ONE_STOP") {
		return events, reasons
	}
	start, stop := worker[0], worker[1]
	events.WorkerHash = stop.AgentHash
	events.SameParentSession = need(start.SessionHash != "" && start.SessionHash == stop.SessionHash, "PARENT_SESSION_DIFFERS")
	need(resolved(start.Dir) == dir && resolved(stop.Dir) == dir, "WRONG_DIRECTORY")
	need(stop.AgentHash != "", "AGENT_ID_MISSING")
	need(stop.StopReason == "end_turn", "STOP_REASON_NOT_END_TURN")
	return events, reasons
}
