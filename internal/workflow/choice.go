package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/report"
)

// A ChoiceStatus says whether a choice has been made.
type ChoiceStatus string

// The statuses of a choice.
const (
	ChoicePending  ChoiceStatus = "pending"
	ChoiceSelected ChoiceStatus = "selected"
)

// A Choice is a node's offer of transitions. It holds all that is needed to take one.
type Choice struct {
	Status  ChoiceStatus `json:"status"`
	NodeID  string       `json:"node_id"`
	Outcome Outcome      `json:"outcome"`
	Options []Option     `json:"options"`
	// Transitions holds the transition behind each option, as it was written.
	Transitions  []jsonval.Value `json:"transitions"`
	Selected     jsonval.Value   `json:"selected"`
	Reason       jsonval.Value   `json:"reason"`
	CreatedAt    string          `json:"created_at"`
	CheckSummary report.Summary  `json:"check_summary"`
	SelectedAt   string          `json:"selected_at,omitempty"`
	// ForPerson marks a choice that an agent may not make, and By says who made it.
	ForPerson bool   `json:"user_choice,omitempty"`
	By        string `json:"by,omitempty"`
}

// An Option is a transition on offer. Ids are unique within a choice.
type Option struct {
	ID     string `json:"id"`
	Action Action `json:"action"`
	Label  string `json:"label"`
	// To is a node's id, or a list of several.
	To     jsonval.Value `json:"to,omitempty"`
	Prompt string        `json:"prompt,omitempty"`
}

func optionsOf(transitions []Transition) []Option {
	var options []Option
	for _, t := range transitions {
		name := cmp.Or(t.Raw.At("id").Text(), t.Label, string(t.Action))
		o := Option{ID: name, Action: t.Action, Label: cmp.Or(t.Label, name), Prompt: t.Prompt}
		for n := 2; slices.ContainsFunc(options, func(other Option) bool { return other.ID == o.ID }); n++ {
			o.ID = fmt.Sprintf("%s-%d", name, n)
		}
		if len(t.To) == 1 {
			o.To = jsonval.Of(t.To[0])
		} else if len(t.To) > 1 {
			o.To = jsonval.Of(t.To)
		}
		options = append(options, o)
	}
	return options
}

// findOption matches an id, else an action, else a label.
func findOption(options []Option, name string) int {
	for _, key := range []func(Option) string{
		func(o Option) string { return o.ID }, func(o Option) string { return string(o.Action) }, func(o Option) string { return o.Label },
	} {
		if i := slices.IndexFunc(options, func(o Option) bool { return key(o) == name }); i >= 0 {
			return i
		}
	}
	return -1
}

func optionIDs(options []Option) string {
	var ids []string
	for _, o := range options {
		ids = append(ids, o.ID)
	}
	return strings.Join(ids, ", ")
}

// A Pending is a choice that holds the workflow up.
type Pending struct {
	Choice
	// Address finds the node, also inside a subworkflow.
	Address string `json:"-"`
}

// Pending returns the first choice that has still to be made, or nil.
func (s *State) Pending() *Pending {
	if s.Over() || s.Halted() {
		return nil
	}
	for _, id := range s.Choosing {
		if choice := s.Choices[id]; choice.Status == ChoicePending {
			return &Pending{choice, id}
		}
	}
	for _, id := range s.Active {
		if child := s.Children[id]; child != nil && child.Pending() != nil {
			inner := child.Pending()
			return &Pending{inner.Choice, id + "/" + inner.Address}
		}
	}
	return nil
}

// ReadAnswer finds the last line of the form "CHOICE: id because reason" in what an agent said.
// The option is empty if there is none, or if it names no option.
func (p *Pending) ReadAnswer(message string) (option, reason string) {
	for line := range strings.Lines(message) {
		if answer, found := strings.CutPrefix(strings.TrimLeft(line, " \t*`>"), "CHOICE:"); found {
			option, reason, _ = strings.Cut(answer, " because ")
		}
	}
	if i := findOption(p.Options, strings.Trim(option, " \t\r\n*`'\".,")); i >= 0 {
		return p.Options[i].ID, strings.TrimSpace(reason)
	}
	return "", ""
}

func (s *State) withdrawChoices() {
	if s.Over() || s.Halted() {
		return
	}
	for _, id := range s.Choosing {
		s.Choosing.remove(id)
		delete(s.Choices, id)
		s.Active.add(id)
	}
	for _, child := range s.Children {
		child.withdrawChoices()
	}
}

// Chosen is the effect of a choice.
type Chosen struct {
	NodeID     string
	Transition *Applied
	Message    string
}

// Choose takes an option of the pending choice at once, without running checks again.
func (s *State) Choose(w *Workflow, name string, act Act, voice Voice) (Chosen, error) {
	pending := s.Pending()
	if pending == nil {
		return Chosen{}, fault.Refuse("no choice is pending").Try("run `%s`", voice.command("status"))
	}
	at := s.locate(w, pending.Address)
	var transitions []Transition
	for _, raw := range pending.Transitions {
		transitions = append(transitions, readTransition(raw))
	}
	options := optionsOf(transitions)
	i := findOption(options, name)
	if i < 0 {
		return Chosen{}, fault.Input("unknown transition %q", name).Try("choose one of: %s", optionIDs(options))
	}
	if pending.ForPerson {
		if err := act.asPerson(w, "make this choice"); err != nil {
			return Chosen{}, err
		}
	}
	if err := act.explained(at.workflow.Node(at.id), transitions[i].RequireReason); err != nil {
		return Chosen{}, err
	}
	m := move{at.id, transitions[i], pending.Outcome, act.Reason}
	verdict := at.state.Decisions[at.id].Verdict
	at.state.apply(at.workflow, m, act.Now)
	at.state.recordChoice(pending.Choice, at.id, options[i].ID, act)
	at.resume()
	voice.inside = strings.TrimSuffix(pending.Address, at.id)
	return Chosen{pending.Address, m.applied(), voice.moved(m, verdict, at.state)}, nil
}

func (s *State) recordChoice(c Choice, node, option string, act Act) {
	c.Status, c.Selected, c.Reason, c.SelectedAt = ChoiceSelected, jsonval.Of(option), jsonval.Of(act.Reason), report.Timestamp(act.Now)
	fields := []jsonval.Member{field("node_id", node), field("transition_id", option), field("reason", act.Reason)}
	if c.ForPerson {
		c.By = act.by()
		fields = append(fields, field("by", c.By))
	}
	s.Choices[node] = c
	s.log(act.Now, "choice_selected", fields...)
}
