package rounds

import (
	"slices"

	"bridle/internal/pipeline"
)

// A State is where a build stands. It is stored as JSON after every observation.
type State struct {
	ID   string `json:"id"`
	Idea string `json:"idea"`
	// Notes are what the user has added since.
	Notes []string `json:"notes,omitempty"`
	Spec  *Spec    `json:"spec,omitempty"`

	Round int `json:"round"`
	// Draft is the planner's last proposal, and Offered is set while it awaits the evaluator.
	Draft   *Contract `json:"draft,omitempty"`
	Offered bool      `json:"offered,omitempty"`
	// Contract is set once the evaluator has agreed to it.
	Contract *Contract `json:"contract,omitempty"`
	// Work is the worker's part of the round. The round's record stores it.
	Work       pipeline.State `json:"-"`
	Evaluation *Evaluation    `json:"evaluation,omitempty"`
	// ForPerson is what the worker of this round left for a person to do or see.
	ForPerson string `json:"for_person,omitempty"`

	// Tries counts the planner's refused documents, and Silences the evaluator's unusable answers.
	Tries    int `json:"tries,omitempty"`
	Silences int `json:"silences,omitempty"`
	// Feedback is what the planner or the evaluator is told when it is asked again.
	Feedback []string `json:"feedback,omitempty"`

	Past []Outcome `json:"past,omitempty"`
	Halt *Halt     `json:"halt,omitempty"`
}

// An Outcome is a round that is over.
type Outcome struct {
	Contract   *Contract   `json:"contract"`
	Evaluation *Evaluation `json:"evaluation"`
	ForPerson  string      `json:"for_person,omitempty"`
	Closed
}

// A Step is what the engine has to do next.
type Step string

// The steps.
const (
	Specify   Step = "specify"
	Propose   Step = "propose"
	Negotiate Step = "negotiate"
	Write     Step = "write"
	Prove     Step = "prove"
	Evaluate  Step = "evaluate"
	Import    Step = "import"
	// Close ends a round whose work was imported, has failed or cannot go on.
	Close Step = "close"
	Stop  Step = "stop"
)

// Start returns the state of a new build, on a tree.
func Start(id, idea, tree string) State {
	return State{ID: id, Idea: idea, Round: 1, Work: freshWork(tree)}
}

// freshWork is always reviewed, and the evaluator's pass is that review.
func freshWork(tree string) pipeline.State {
	work := pipeline.Start(pipeline.Review, true)
	work.Work = tree
	return work
}

// Next returns the step that the state calls for.
func (s State) Next() Step {
	work := s.Work.Next()
	switch {
	case s.Halt != nil:
		return Stop
	case s.Spec == nil:
		return Specify
	case s.Contract == nil && s.Offered:
		return Negotiate
	case s.Contract == nil:
		return Propose
	case work.Action == pipeline.Stop, s.Evaluation != nil && s.Evaluation.Decision == Fail:
		return Close
	case work.Action == pipeline.Prove:
		return Prove
	case s.Work.Proof == nil:
		return Write
	case work.Action == pipeline.Land && s.passed():
		return Import
	}
	return Evaluate
}

// passed reports whether the proven tree, and no other, has a pass under the agreed contract, and no other.
func (s State) passed() bool {
	e := s.Evaluation
	return e != nil && e.ImportApproved && e.Tree == s.Work.Proof.Tree && e.Contract == s.Contract.Digest() && !s.commandFailed()
}

// Failed returns the round before this one, if it failed.
func (s State) Failed() *Outcome {
	if len(s.Past) == 0 || s.Past[len(s.Past)-1].Commit != "" {
		return nil
	}
	return &s.Past[len(s.Past)-1]
}

// Imported returns the contracts of the rounds that were imported. Their commands have to go on passing.
func (s State) Imported() (contracts []*Contract) {
	for _, past := range s.Past {
		if past.Commit != "" {
			contracts = append(contracts, past.Contract)
		}
	}
	return contracts
}

// Open returns the spec's must-haves that no imported round has built.
func (s State) Open() []string {
	if s.Spec == nil {
		return nil
	}
	open := slices.Clone(s.Spec.Scope.MustHave)
	for _, contract := range s.Imported() {
		open = slices.DeleteFunc(open, func(item string) bool { return !names(contract.Deferred, item) })
	}
	return open
}

// NeedsBrowser reports whether the build cannot go on without a browser tool for the evaluator.
func (s State) NeedsBrowser() bool {
	return s.Spec != nil && s.Spec.WebApp || s.Contract != nil && s.Contract.NeedsBrowser() || s.Offered && s.Draft.NeedsBrowser()
}

// Over reports whether the current round has been closed.
func (s State) Over() bool { return len(s.Past) == s.Round }

// LeastPrompts returns how many calls the current round still needs, if none of them goes wrong.
func (s State) LeastPrompts() int {
	switch {
	case s.Over() && len(s.Open()) == 0:
		return 0
	case s.Spec == nil:
		return 5
	case s.Over(), s.Contract == nil && !s.Offered:
		return 4
	case s.Contract == nil:
		return 3
	case s.Work.Turn != "":
		return 2
	case s.Evaluation == nil:
		return 1
	}
	return 0
}
