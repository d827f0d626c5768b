package live

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bridle/internal/agent/hookwire"
	"bridle/internal/proc"
	"bridle/internal/report"
	"bridle/internal/taskfile"
)

const (
	// DefaultBlocks stays under the eight in a row after which some CLIs ignore a hook in silence.
	DefaultBlocks = 5
	// claimTime is how long a session that was sent back keeps other sessions out of the loop.
	claimTime = 15 * time.Minute
	// sessionMemory is how long the blocks of an idle session are remembered.
	sessionMemory = 7 * 24 * time.Hour
)

// A Stop is an agent that wants to end its turn.
type Stop struct {
	Session, Dir string
	// Transcript is the path of the session's record, if the CLI gives one.
	Transcript string
	Subagent   bool
	// SentBack is set if a hook has already blocked this turn.
	SentBack bool
	// MaxBlocks is how often the agent may be sent back for one task, or to one place in a workflow.
	MaxBlocks int
}

// StopOf returns the stop that a hook's payload describes.
func StopOf(p hookwire.Payload, maxBlocks int) Stop {
	return Stop{p.Session, taskfile.Abs(p.Dir), p.Transcript, p.Subagent != "" || p.Event == "SubagentStop", p.SentBack, maxBlocks}
}

// An Answer either sends the agent back with a reason, or lets it stop, perhaps with a note for the user.
type Answer struct{ Reason, Note string }

// A finding is what stands between an agent and the end of its turn. With no reason, nothing does.
type finding struct {
	// reason is for the agent, and note for the user when the agent is let go.
	reason, note string
	// place is what blocks are counted for, or which wait this is.
	place string
	// person is set if only a person can move things on.
	person bool
	// progress changes whenever the work or its failures do.
	progress string
}

// A gate remembers, for one task or workflow, who was sent back and how often.
type gate struct {
	memory string
	// names are the files that show that a session has been working on this.
	names []string
}

type gateMemory struct {
	Owner    string              `json:"owner"`
	Sessions map[string]*visitor `json:"sessions"`
}

type visitor struct {
	Seen   time.Time      `json:"seen"`
	Blocks map[string]int `json:"blocks"`
	// Told is the wait for a person that the agent has been told of.
	Told string `json:"told,omitempty"`
	// GaveUp is the progress at which the agent ran out of blocks.
	GaveUp string `json:"gave_up,omitempty"`
}

func artifactPaths(artifacts []report.Artifact) (paths []string) {
	for _, a := range artifacts {
		if a.Path != "" {
			paths = append(paths, a.Path)
		}
	}
	return paths
}

// bystander reports whether a stop is none of the hook's business, wherever it happens: that of
// a subagent, of an agent that Bridle launched, or of one that a check started.
func (s *Service) bystander(stop Stop) bool {
	return stop.Subagent || s.launched() || proc.Getenv(s.Env, insideCheck) != ""
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// worksIn reports whether an agent in dir is inside the project at root, or in the same checkout.
func worksIn(dir, root string) bool {
	around := slices.Collect(taskfile.Upward(resolved(root)))
	for at := range taskfile.Upward(resolved(dir)) {
		if at == around[0] || taskfile.IsRepository(at) && slices.Contains(around, at) {
			return true
		}
	}
	return false
}

// pass runs look for a stop that concerns this gate, and answers it.
func (g gate) pass(ctx context.Context, stop Stop, look func() finding) (Answer, error) {
	if g.heldByAnother(stop) {
		return Answer{Note: "Bridle is holding another session to these checks, so it let this one stop."}, nil
	}
	found := look()
	unlock, err := taskfile.Lock(ctx, g.memory)
	if err != nil {
		return Answer{}, err
	}
	defer unlock()
	memory := taskfile.Recall[gateMemory](g.memory)
	answer := memory.answer(stop, found)
	return answer, taskfile.Remember(g.memory, memory)
}

func (g gate) heldByAnother(stop Stop) bool {
	memory := taskfile.Recall[gateMemory](g.memory)
	owner := memory.Sessions[memory.Owner]
	if stop.Session == "" || memory.Owner == "" || memory.Owner == stop.Session || owner == nil || time.Since(owner.Seen) > claimTime {
		return false
	}
	transcript := taskfile.Tail(stop.Transcript, 8<<20)
	return !slices.ContainsFunc(g.names, func(name string) bool { return strings.Contains(transcript, name) })
}

// waits is the place at which being told of a wait is counted.
const waits = "\x00waits"

func (m *gateMemory) answer(stop Stop, found finding) Answer {
	if m.Sessions == nil {
		m.Sessions = map[string]*visitor{}
	}
	maps.DeleteFunc(m.Sessions, func(_ string, v *visitor) bool {
		return v == nil || v.Blocks == nil || time.Since(v.Seen) > sessionMemory
	})
	v := m.Sessions[stop.Session]
	// An agent that ran out of blocks starts afresh in a later turn, if it has touched the work.
	if v == nil || found.reason == "" || v.GaveUp != "" && v.GaveUp != found.progress && !stop.SentBack {
		v = &visitor{Blocks: map[string]int{}}
		m.Sessions[stop.Session] = v
	}
	told := v.Told
	v.Seen, v.Told, m.Owner = time.Now(), "", stop.Session
	switch {
	case found.reason == "":
		m.Owner = ""
		return Answer{Note: found.note}
	case found.person:
		if v.Told = found.place; told == found.place {
			clear(v.Blocks) // Whatever comes next, a person has asked for it.
			return Answer{Note: found.note}
		}
		// A wait that is worded anew at every stop must not hold the agent either.
		if v.Blocks[waits]++; v.Blocks[waits] > max(stop.MaxBlocks, 1) {
			return Answer{Note: found.note}
		}
	case v.Blocks[found.place] >= stop.MaxBlocks:
		v.GaveUp, m.Owner = found.progress, ""
		return Answer{Note: fmt.Sprintf("Bridle let the agent stop after sending it back %d times. The work is NOT accepted.\n%s", stop.MaxBlocks, found.note)}
	default:
		v.Blocks[found.place]++
	}
	return Answer{Reason: found.reason}
}
