package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"bridle/internal/evidence"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
)

// A Summary is where a list stands: what landed, what did not and why, and what it cost.
type Summary struct {
	ledger.Scope
	// Lead is the morning's news in one line. [Project.Status] alone fills it in, and the last run's times.
	Lead    string    `json:"lead,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Commits are those of the list's landed tasks, and RunCommits the last run's part of them.
	Commits    *Range `json:"commits,omitempty"`
	RunCommits *Range `json:"run_commits,omitempty"`

	Total  int                 `json:"total"`
	Counts map[task.Status]int `json:"counts"`
	// Levels counts the done tasks, and Held the pending ones that a failure or a person holds.
	Levels map[evidence.Level]int `json:"levels"`
	Held   int                    `json:"held"`
	// Landed holds the tasks that the last run landed.
	Landed []*Entry `json:"landed"`
	// Attention holds the tasks that are running, or will not move by themselves.
	Attention []*Entry `json:"attention"`
	// Spend is the list's, since it was last reset, and RunSpend the last run's part of it.
	Spend    task.Usage `json:"spend"`
	RunSpend task.Usage `json:"run_spend,omitempty"`
	// Running is set while a run is at work. Stopped says why the last one ended early.
	Running bool   `json:"running"`
	Stopped string `json:"stopped,omitempty"`
	// Packages, Issues and Readiness are filled in by [Project.Status] alone.
	Packages  []PackageStanding `json:"packages,omitempty"`
	Issues    *IssueCounts      `json:"issues,omitempty"`
	Readiness *Readiness        `json:"pr,omitempty"`
	// Build is set if the list is a build's.
	Build *BuildStanding `json:"build,omitempty"`
	// Next is the command that carries on, if any task is ready.
	Next string `json:"next,omitempty"`
}

// Status summarizes the project's list as the last run left it, or has it now. Accepting a task does not count as a new run.
func (p *Project) Status() (*Summary, error) {
	board, err := p.Board()
	if err != nil {
		return nil, err
	}
	if p.Standing != nil {
		return p.statusOf(board, *p.Standing), nil
	}
	runs, err := p.ledger.LastRunWithSequels(board.Scope)
	if err != nil {
		return nil, err
	}
	var run *ledger.Run
	if len(runs) > 0 {
		run = runs[0]
	}
	standing, err := p.lastStanding(board.Scope, run)
	if err != nil {
		return nil, err
	}
	standing.Running = slices.ContainsFunc(runs, (*ledger.Run).Live)
	summary := p.statusOf(board, standing)
	summary.Readiness, err = p.readiness(board, run)
	return summary, err
}

// A Standing is what is known of a list's last run, beyond its tasks' records.
type Standing struct {
	// Started is zero if there was none.
	Started, Ended  time.Time
	Running         bool
	Stopped         string
	Spend, RunSpend task.Usage
	// Deadline is the moment that a fleet's --until stands for.
	Deadline time.Time
	// InHand says, by key, where a fleet has each task that it is at work on.
	InHand map[string]string
}

func (p *Project) lastStanding(scope ledger.Scope, run *ledger.Run) (s Standing, err error) {
	if s.Spend, err = p.ledger.Spend(scope); err != nil || run == nil {
		return s, err
	}
	s.Stopped, s.Started, s.Ended = describeRun(run).Stopped, run.Started, run.Ended
	s.RunSpend, err = p.ledger.RunSpend(run)
	return s, err
}

func (p *Project) statusOf(board *Board, standing Standing) *Summary {
	s := p.newSummary(board, standing.Started)
	s.Running, s.Stopped, s.Started, s.Ended = standing.Running, standing.Stopped, standing.Started, standing.Ended
	if s.Spend, s.RunSpend = standing.Spend, standing.RunSpend; s.Running {
		s.Next = ""
	}
	s.Lead, s.Commits, s.RunCommits = s.lead(), p.rangeOf(board.landed()), p.rangeOf(s.Landed)
	s.Packages, s.Issues = board.Packages(), board.countIssues()
	return s
}

func (r *runner) summarize(board *Board) *Summary {
	summary := r.newSummary(board, r.run.Started)
	for _, entry := range board.landed() {
		if slices.ContainsFunc(r.recovered, func(record *ledger.Record) bool { return record.Key == entry.Key }) && !slices.Contains(summary.Landed, entry) {
			summary.Landed = append([]*Entry{entry}, summary.Landed...)
		}
	}
	summary.RunSpend, summary.Commits, summary.RunCommits = r.spent, r.rangeOf(board.landed()), r.rangeOf(summary.Landed)
	summary.Spend, _ = r.store.Spend(board.Scope) // a ledger that fails is reported when the run is closed
	return summary
}

// newSummary takes the start of the last run, or zero for none.
func (p *Project) newSummary(board *Board, started time.Time) *Summary {
	s := &Summary{
		Scope: board.Scope, Total: len(board.Entries), Counts: map[task.Status]int{}, Levels: map[evidence.Level]int{},
		Landed: []*Entry{}, Attention: []*Entry{},
	}
	for _, entry := range board.Entries {
		if s.Counts[entry.Status]++; entry.Status == task.Done {
			s.Levels[entry.Level]++
		}
		if entry.Supervised {
			s.Next = entry.Next
		} else if entry.Held {
			s.Held++
		} else if s.Next == "" && (entry.Status == task.Pending || cause(entry.record) == pipeline.InTheWay) {
			s.Next = p.RunCommand()
		}
		if entry.needsAttention() || entry.Status == task.Running {
			s.Attention = append(s.Attention, entry)
		}
	}
	for _, entry := range board.landed() {
		if !started.IsZero() && !entry.record.Landing.At.Before(started) {
			s.Landed = append(s.Landed, entry)
		}
	}
	p.addBuild(s, board)
	return s
}

func (e *Entry) needsAttention() bool {
	return e.Held || e.Supervised || e.Status == task.Failed || e.Status == task.Blocked || e.Status == task.Waiting
}

// Headline counts every task of the list, in one line.
func (s *Summary) Headline() string {
	var levels []string
	for _, level := range []evidence.Level{evidence.Proven, evidence.Reviewed, evidence.Checked, evidence.Attested, evidence.Unproven} {
		if n := s.Levels[level]; n > 0 {
			levels = append(levels, fmt.Sprintf("%d %s", n, level))
		}
	}
	line := fmt.Sprintf("%d of %d done", s.Counts[task.Done], s.Total)
	if len(levels) > 0 {
		line += " (" + strings.Join(levels, ", ") + ")"
	}
	return line + counted(
		tally{s.Counts[task.Running], "running"}, tally{s.Counts[task.Waiting], "waiting"}, tally{s.Counts[task.Blocked], "blocked"},
		tally{s.Counts[task.Failed], "failed"}, tally{s.Held, "held"}, tally{s.Counts[task.Pending] - s.Held, "pending"}, tally{s.Counts[task.Skipped], "skipped"},
	)
}
