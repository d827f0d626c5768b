package engine

import (
	"fmt"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A Range is the commits of some landed tasks.
type Range struct {
	// Range is as git takes it. It has no start where the first task made the repository's first commit.
	Range string `json:"range"`
	Tasks int    `json:"tasks"`
}

// rangeOf takes entries in the order in which they landed. It is nil for none, or if git has pruned them.
func (p *Project) rangeOf(landed []*Entry) *Range {
	if len(landed) == 0 || p.Repo == nil {
		return nil
	}
	first, last := landed[0].Commit, landed[len(landed)-1].Commit
	if kept, err := p.Repo.Resolve(first); err != nil || kept.ID == "" {
		return nil
	}
	r := &Range{Range: fmt.Sprintf("%.8s", last), Tasks: len(landed)}
	if parent, _ := p.Repo.Resolve(first + "^"); parent.ID != "" {
		r.Range = fmt.Sprintf("%.8s..%s", parent.ID, r.Range)
	}
	return r
}

// lead says what Bridle has landed of the list, what has not gone through, and why the last run stopped.
func (s *Summary) lead() string {
	line := fmt.Sprintf("%d landed", s.Counts[task.Done]-s.Levels[evidence.Unproven])
	if proven := s.Levels[evidence.Proven]; proven > 0 {
		line += fmt.Sprintf(" (%d proven)", proven)
	}
	needed, need := s.Counts[task.Waiting]+s.Counts[task.Blocked], "need you"
	if needed == 1 {
		need = "needs you"
	}
	line += counted(
		tally{needed, need}, tally{s.Counts[task.Failed], "failed"}, tally{s.Held, "held"},
		tally{s.Counts[task.Running], "running"}, tally{s.Counts[task.Pending] - s.Held, "pending"},
	)
	switch {
	case s.Running:
		return line + "; a run is at work"
	case s.Counts[task.Done]+s.Counts[task.Skipped] == s.Total && s.Stopped == "":
		return line + "; nothing is left to do"
	}
	return withStop(line, s.Stopped)
}

type tally struct {
	count int
	word  string
}

func counted(tallies ...tally) (words string) {
	for _, t := range tallies {
		if t.count > 0 {
			words += fmt.Sprintf(", %d %s", t.count, t.word)
		}
	}
	return words
}

// Interrupted is the reason that a run stores when it is cancelled.
const Interrupted = "interrupted"

// killed stands for the reason of a run that did not live to give one.
const killed = "the run was killed"

// withStop adds to a line, in a few words, the reason that a run stored for ending early.
func withStop(line, stopped string) string {
	cause, _, _ := strings.Cut(stopped, "; ")
	switch detail, atLimit := strings.CutPrefix(cause, ErrLimit.Error()+": "); {
	case cause == "":
		return line
	case atLimit:
		return line + "; stopped at " + limitIn(detail)
	case cause == killed, cause == Interrupted:
		return line + "; " + cause
	}
	return line + "; stopped: " + text.Line(cause, 100)
}

// limitIn names the limit that the words of an [ErrLimit] are about.
func limitIn(detail string) string {
	for _, limit := range [][2]string{
		{"limits.cost_usd", "cost"}, {"limits.prompts", "prompt"}, {"limits.tokens", "token"}, {"limits.ai_credits", "AI credit"},
		{"limits.premium_requests", "premium request"}, {"--max-iterations", "iteration"}, {"it is past", "time"},
	} {
		if strings.Contains(detail, limit[0]) {
			return "the " + limit[1] + " limit"
		}
	}
	return "a limit"
}
