package engine

import (
	"path"

	"bridle/internal/ledger"
	"bridle/internal/prove"
	"bridle/internal/rounds"
	"bridle/internal/task"
)

// A BuildStanding is where a build stands, in the summary of its list.
type BuildStanding struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Dir holds the build's files.
	Dir   string        `json:"dir"`
	Graph []rounds.Node `json:"graph"`
	// Rounds holds those that are over.
	Rounds []rounds.RoundReport `json:"rounds"`
	// Report is set once the build has halted.
	Report *rounds.FinalReport `json:"report,omitempty"`

	round int
}

// settleRounds gives the entries of a build's list what only the build's state knows.
func (b *Board) settleRounds(records map[string]*ledger.Record, live bool) {
	record := lastRound(records)
	if record == nil {
		return
	}
	state := record.Round()
	b.build = &BuildStanding{state.ID, state.Title(), path.Dir(b.List), state.Graph(live && record.Active).Tasks, state.RoundReports(), state.Report(), state.Round}
	for i, entry := range b.Entries {
		if entry.Next = ""; i < len(state.Past) && state.Past[i].Commit == "" {
			entry.Reason, entry.Kept = state.Past[i].Evaluation.Problems()[0].Summary, state.Past[i].Kept
		}
		if halt := state.Halt; halt != nil && entry.Key == record.Key && entry.Status != task.Done {
			entry.Status, _ = standingOfHalt(halt.Cause)
			entry.Reason = halt.String()
		}
	}
}

// addBuild completes the summary of a build's list.
func (p *Project) addBuild(s *Summary, board *Board) {
	if s.Build = board.build; s.Build == nil {
		return
	}
	if s.Build.Report == nil {
		s.Next = p.RunCommand()
	} else {
		s.Next = p.wayOn(rounds.Halt{Cause: s.Build.Report.Outcome}, s.Build.round)
	}
}

// wayOn says how a build moves on from a halt. The last run's cap would only stop it again.
func (p *Project) wayOn(halt rounds.Halt, round int) string {
	if halt.Cause == rounds.RoundCap {
		return halt.WayOut(p.RunCommand("rounds"), round)
	}
	return halt.WayOut(p.RunCommand(), round)
}

// criterionClaims returns the hard commands of every imported round of the newest build in a history.
func criterionClaims(history trail) (claims []prove.Claim) {
	newest := history.newest((*Landed).imports)
	for _, l := range history {
		if l.imports() && l.Receipt.Predicate.Round.RunID == newest.Receipt.Predicate.Round.RunID {
			claims = append(prove.HardCriteria(l.Receipt.Predicate.Round.Contract), claims...)
		}
	}
	return claims
}

// imports reports whether a commit is a build's, with its contract in its receipt.
func (l *Landed) imports() bool {
	return l.sound() && l.Receipt.Predicate.Round != nil && l.Receipt.Predicate.Round.Contract != nil
}
