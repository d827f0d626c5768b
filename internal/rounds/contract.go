package rounds

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

// maxCriteria keeps a round small enough to be evaluated in one sitting.
const maxCriteria = 30

// Terms are what the planner proposes for a round.
type Terms struct {
	Goal             string      `json:"goal"`
	Deliverables     []string    `json:"deliverables"`
	VerificationPlan []Criterion `json:"verificationPlan"`
	NonGoals         []string    `json:"nonGoals,omitempty"`
	HandoffPaths     []string    `json:"handoffPaths" jsonschema:"Files, folders or globs, from the root, that the work has to hold."`
	Notes            []string    `json:"notes,omitempty"`
	App              *App        `json:"app,omitempty" jsonschema:"The server that runs while criteria are checked."`
	Deferred         []string    `json:"deferred,omitempty" jsonschema:"The spec's must-haves that are left for a later round."`
}

// A Contract is a round's terms. Once it is agreed, it does not change.
type Contract struct {
	Round      int      `json:"round"`
	OwnedTasks []string `json:"ownedTasks" jsonschema:"Ids in the task graph."`
	Terms
}

// A Criterion is one observable behaviour.
type Criterion struct {
	Criterion  string `json:"criterion"`
	HowToCheck string `json:"howToCheck"`
	HardFail   bool   `json:"hardFail" jsonschema:"Set if the round fails without it."`
	Command    string `json:"command,omitempty" jsonschema:"A shell command that exits 0 if it is met. Bridle runs it, and its result outranks the evaluator."`
	Browser    bool   `json:"browser,omitempty" jsonschema:"Set if it is checked in a browser, against the app."`
}

// An App is a server on a loopback port.
type App struct {
	Run  string `json:"run" jsonschema:"A shell command that builds it, if need be, and serves it in the foreground."`
	Port int    `json:"port"`
}

// URL returns where the app answers.
func (a App) URL() string { return fmt.Sprintf("http://localhost:%d/", a.Port) }

// Digest names the contract's whole text.
func (c *Contract) Digest() string {
	data, _ := json.Marshal(c) // a contract holds nothing that JSON cannot
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Commands returns all that Bridle would run for these terms.
func (t *Terms) Commands() (commands []string) {
	if t.App != nil {
		commands = append(commands, t.App.Run)
	}
	for _, c := range t.VerificationPlan {
		if c.Command != "" {
			commands = append(commands, c.Command)
		}
	}
	return commands
}

// NeedsBrowser reports whether the evaluator has to look at the app in a browser.
func (t *Terms) NeedsBrowser() bool {
	return slices.ContainsFunc(t.VerificationPlan, func(c Criterion) bool { return c.Browser && c.Command == "" })
}

// Means are what Bridle found on this machine for checking some terms.
type Means struct {
	// Browser is set if the evaluator has a browser tool.
	Browser bool
	// Missing holds, by command, the program that is not installed, and Denied why the policy forbids it.
	Missing, Denied map[string]string
	// PortTaken is set if some other program listens on the app's port.
	PortTaken bool
}

// An objection is why a document is sent back, and the halt that it comes to if it is never met.
type objection struct {
	cause   Cause
	message string
}

func object(cause Cause, format string, args ...any) objection {
	return objection{cause, text.Line(fmt.Sprintf(format, args...), 600)}
}

// objections returns all that is wrong with some terms, which no evaluator need be paid to see.
func (s State) objections(t *Terms, means Means) []objection {
	return slices.Concat(t.gaps(), t.weakCriteria(), s.unfitMeans(t, means), s.unfitScope(t), s.dropped(t))
}

func (t *Terms) gaps() (all []objection) {
	if word := vagueWord(t.Goal); blank(t.Goal) || word != "" && len(strings.Fields(t.Goal)) < 8 {
		all = append(all, object(SpecTooVague, "the goal %q is vague: say what a user can do afterwards", t.Goal))
	}
	if len(t.Deliverables) == 0 || slices.ContainsFunc(t.Deliverables, blank) {
		all = append(all, object(SpecTooVague, "deliverables is empty, or has an empty entry"))
	}
	if len(t.HandoffPaths) == 0 {
		all = append(all, object(SpecTooVague, "handoffPaths is empty: name the files that the work has to hold"))
	}
	for _, file := range t.HandoffPaths {
		top, _, _ := strings.Cut(path.Clean(file), "/")
		if slices.Contains([]string{"", ".", "..", ".git"}, top) || !doublestar.ValidatePattern(file) {
			all = append(all, object(SpecTooVague, "the handoff path %q is not a file, folder or glob inside the project", file))
		}
	}
	return all
}

func (t *Terms) weakCriteria() (all []objection) {
	switch {
	case len(t.VerificationPlan) > maxCriteria:
		return []objection{object(Unverifiable, "there are over %d criteria: defer some of the work", maxCriteria)}
	case !slices.ContainsFunc(t.VerificationPlan, func(c Criterion) bool { return c.HardFail }):
		all = append(all, object(Unverifiable, "no criterion has hardFail, so nothing could fail the round"))
	}
	for i, c := range t.VerificationPlan {
		switch word := vagueWord(c.Criterion); {
		case blank(c.Criterion), c.Command == "" && len(strings.Fields(c.Criterion)) < 3 && len(c.Criterion) < 16:
			all = append(all, object(SpecTooVague, "criterion %d is vague: say what is done, and what is then seen", i+1))
		case word != "" && c.Command == "":
			all = append(all, object(SpecTooVague, "criterion %d is vague (%q): say what is done, and what is then seen", i+1, word))
		case blank(c.HowToCheck) || noMethod().MatchString(c.HowToCheck):
			all = append(all, object(Unverifiable, "criterion %d cannot be checked: howToCheck gives no steps", i+1))
		case c.Command != "" && evidence.CannotFail(c.Command):
			all = append(all, object(Unverifiable, "criterion %d cannot be checked: `%s` cannot fail", i+1, c.Command))
		case c.Browser && t.App == nil:
			all = append(all, object(Unverifiable, "criterion %d needs a browser, and there is no app to open", i+1))
		case slices.ContainsFunc(t.VerificationPlan[:i], func(earlier Criterion) bool { return same(earlier.Criterion, c.Criterion) }):
			all = append(all, object(SpecTooVague, "criterion %d repeats an earlier one", i+1))
		}
	}
	return all
}

var (
	opinion = text.Pattern(`(?i)\b(nicer?|better|good|great|improved?|intuitive|user[- ]friendly|modern|polished|beautiful|elegant|` +
		`pleasant|robust|seamless(ly)?|properly|correctly|works? (well|fine)|as expected|fast|easy to use|high[- ]quality)\b`)
	// A number, a quotation or a name from the code is something to observe.
	anchor   = text.Pattern("[0-9\"`“]|(^|\\s)'|\\w[_./]\\w")
	noMethod = text.Pattern(`(?i)^[\pP\s]*(n/?a|none|tbd|unknown|obvious(ly)?|manual(ly)?|(check|verify|test|see|look|inspect|review)( (it|this|at it))?( (manually|visually))?)?[\pP\s]*$`)
)

// vagueWord returns a word of opinion in a sentence that gives nothing to observe, or "".
func vagueWord(sentence string) string {
	if anchor().MatchString(sentence) {
		return ""
	}
	return opinion().FindString(sentence)
}

func (s State) unfitMeans(t *Terms, means Means) (all []objection) {
	switch {
	case t.App == nil && s.Spec.WebApp:
		all = append(all, object(Unverifiable, "the product is a web app, so app has to say how it is served"))
	case t.App != nil && (blank(t.App.Run) || t.App.Port < 1024 || t.App.Port > 65535):
		all = append(all, object(Unverifiable, "app needs a command, and a port from 1024 to 65535"))
	case t.App != nil && means.PortTaken:
		all = append(all, object(Unverifiable, "another program listens on port %d: give the app a free one", t.App.Port))
	}
	if t.NeedsBrowser() && !means.Browser {
		all = append(all, object(ToolUnavailable, "a criterion needs a browser, and the evaluator has no browser tool"))
	}
	for _, command := range t.Commands() {
		if program := means.Missing[command]; program != "" {
			all = append(all, object(ToolUnavailable, "`%s` needs %s, which is not installed", text.Line(command, 200), program))
		} else if why := means.Denied[command]; why != "" {
			all = append(all, object(Unverifiable, "`%s` may not be run: %s", text.Line(command, 200), why))
		}
	}
	return all
}

func (s State) unfitScope(t *Terms) (all []objection) {
	open := s.Open()
	for _, item := range t.Deferred {
		if !names(open, item) {
			all = append(all, object(SpecTooVague, "deferred has %q, which is none of the open must-haves: %s", item, text.List(open, 20)))
		}
	}
	if !slices.ContainsFunc(open, func(item string) bool { return !names(t.Deferred, item) }) {
		all = append(all, object(SpecTooVague, "every open must-have is deferred, so the round would build nothing"))
	}
	return all
}

// dropped holds the planner to the round that failed: its work is the next round's start, so no gap of it is waived in silence.
func (s State) dropped(t *Terms) (all []objection) {
	failed := s.Failed()
	if failed == nil {
		return nil
	}
	for _, old := range failed.Contract.VerificationPlan {
		if old.HardFail && !t.keeps(old) && !names(t.NonGoals, old.Criterion) {
			all = append(all, object(Unverifiable, "the hard criterion %q of round %d is dropped or weakened: keep it, or waive it by giving its words in nonGoals",
				old.Criterion, failed.Contract.Round))
		}
	}
	return all
}

func (t *Terms) keeps(old Criterion) bool {
	return slices.ContainsFunc(t.VerificationPlan, func(c Criterion) bool {
		return same(c.Criterion, old.Criterion) && c.HardFail && (c.Command != "" || old.Command == "") && (c.Browser || c.Command != "" || !old.Browser)
	})
}
