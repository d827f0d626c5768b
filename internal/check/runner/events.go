package runner

import (
	"encoding/json"
	"slices"
	"strings"

	"bridle/internal/evidence"
)

type eventKind string

const (
	// A test, or with no name a whole file, has begun. If the runner dies, that is what it died of.
	eventRunning eventKind = "running"
	eventTest    eventKind = "test"
	// A file has ended.
	eventDone   eventKind = "done"
	eventBroken eventKind = "broken"
	// The runner found no tests, and fails for it.
	eventNoTests eventKind = "no_tests"
	// The runner fails for a reason that belongs to no test or file.
	eventError eventKind = "error"
	eventEnd   eventKind = "end"
)

// An event is one line of JSON from the Python or JavaScript hooks.
type event struct {
	Kind    eventKind        `json:"event"`
	File    string           `json:"file"`
	Name    string           `json:"name"`
	Parent  string           `json:"parent"`
	Outcome evidence.Outcome `json:"outcome"`
	Message string           `json:"message"`
	Exit    int              `json:"exit"`
}

type events struct {
	*report
	running []identity
	ended   bool
}

func newEvents(in *reading) parser { return &events{report: in.report("", 1)} }

func (p *events) line(line string) {
	var e event
	if json.Unmarshal([]byte(line), &e) != nil {
		return
	}
	id := identity{p.in.file(e.File), e.Name}
	for logged := range strings.SplitSeq(e.Message, "\n") {
		p.in.quote(logged)
	}
	p.running = slices.DeleteFunc(p.running, func(other identity) bool { return other == id })
	switch e.Kind {
	case eventRunning:
		const workerLimit = 256
		if len(p.running) < workerLimit {
			p.running = append(p.running, id)
		}
	case eventTest:
		if weight(e.Outcome) >= 0 {
			p.add(evidence.Test{Suite: id.suite, Name: e.Name, Parent: e.Parent, Outcome: e.Outcome}, e.Message)
		}
	case eventBroken:
		p.addBroken(id.suite, e.Message)
	case eventNoTests:
		p.noTests = true
	case eventError:
		p.unexplained = true
	case eventEnd:
		p.ended, p.exits = true, []int{e.Exit}
	case eventDone:
	}
}

func (p *events) reports() []*report {
	if p.ended {
		exitedZero := p.exits[0] == 0
		p.noTests = p.noTests && !exitedZero
		p.unexplained = p.unexplained || !exitedZero && !p.failing() && !p.noTests && len(p.running) == 0
		if exitedZero {
			return []*report{p.report}
		}
	}
	if p.in.failed {
		p.unexplained = p.unexplained || !p.ended
		for _, id := range p.running {
			if id.name != "" {
				p.add(evidence.Test{Suite: id.suite, Name: id.name, Outcome: evidence.Failed}, "the test did not finish")
			}
			p.addBroken(id.suite, "")
		}
		return []*report{p.report}
	}
	for _, id := range p.running {
		if id.name != "" && !p.ended {
			p.addUnfinished(id.suite, id.name)
		}
	}
	return []*report{p.report}
}
