package forge

import (
	"cmp"
	"slices"
	"time"

	"bridle/internal/text"
)

// A Result is how a remote check stands.
type Result string

// The results.
const (
	Passed  Result = "passed"
	Skipped Result = "skipped"
	Pending Result = "pending"
	Failed  Result = "failed"
	// Held is a check that was cancelled or awaits a person, which no change to the code would mend.
	Held Result = "held"
	// Missing is a required check that has not reported.
	Missing Result = "missing"
)

// A Check is a check run, a commit status or a workflow run.
type Check struct {
	Name     string `json:"name"`
	Result   Result `json:"result"`
	Required bool   `json:"required,omitempty"`
	URL      string `json:"url,omitempty"`

	// Head is the commit that it ran on, and App the integration that reported it, where that is known.
	Head string `json:"-"`
	App  int64  `json:"-"`
	// Run is the id of a check run, and Job is set if that is also a job of GitHub Actions.
	Run     int64  `json:"-"`
	Job     bool   `json:"-"`
	Summary string `json:"-"`
}

// A Requirement is a check that the base branch's protection or rules ask for. An App above zero has to report it.
type Requirement struct {
	Name string
	App  int64
}

func (r Requirement) metBy(c Check) bool {
	return c.Name == r.Name && (r.App <= 0 || c.App == 0 || c.App == r.App)
}

// Checks are the remote checks of one commit.
type Checks []Check

// Weigh returns the checks of a head, with those that are required marked or added as missing.
// What ran on another commit counts for nothing.
func Weigh(head string, reported []Check, required []Requirement) Checks {
	checks := slices.DeleteFunc(slices.Clone(reported), func(c Check) bool { return c.Head != head })
	for _, r := range required {
		if !slices.ContainsFunc(checks, r.metBy) {
			checks = append(checks, Check{Name: r.Name, Result: Missing, Head: head, App: r.App})
		}
		for i := range checks {
			checks[i].Required = checks[i].Required || r.metBy(checks[i])
		}
	}
	slices.SortStableFunc(checks, func(a, b Check) int { return cmp.Compare(a.Name, b.Name) })
	return checks
}

// HasRequired reports whether the base branch names the checks that count. Otherwise they all do, and so they do
// if all that it names were skipped, as a job is when one that it needs has failed.
func (checks Checks) HasRequired() bool {
	return slices.ContainsFunc(checks, func(c Check) bool { return c.Required && c.Result != Skipped })
}

// Basis says what a pass rests on. A check that was skipped did not run.
func (checks Checks) Basis() string {
	if passed := len(checks.With(Passed)); passed > 0 {
		return text.Count(passed, "remote check") + " passed"
	}
	return "no remote check ran"
}

// With returns the checks that count and have one of the results.
func (checks Checks) With(results ...Result) Checks {
	named := checks.HasRequired()
	return slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return named && !c.Required || !slices.Contains(results, c.Result) })
}

// Names returns the checks' names.
func (checks Checks) Names() []string {
	var names []string
	for _, c := range checks {
		names = append(names, c.Name)
	}
	return slices.Compact(names)
}

// Overall returns Failed, Pending, Held or Passed, or Missing where nothing has reported and nothing is required.
// A failure counts at once, so that rework does not wait for the slowest check.
func (checks Checks) Overall() Result {
	switch {
	case len(checks) == 0:
		return Missing
	case len(checks.With(Failed)) > 0:
		return Failed
	case len(checks.With(Pending, Missing)) > 0:
		return Pending
	case len(checks.With(Held)) > 0:
		return Held
	}
	return Passed
}

// A ReviewState is a review's verdict, in GitHub's words.
type ReviewState string

// The states that decide. A review that only comments leaves its author's last decision standing.
const (
	Approved         ReviewState = "APPROVED"
	ChangesRequested ReviewState = "CHANGES_REQUESTED"
	Dismissed        ReviewState = "DISMISSED"
)

// A Review is one review of a pull request.
type Review struct {
	ID        int64
	Author    Author
	State     ReviewState
	Body, URL string
	Submitted time.Time
}

// Requested returns the requests for changes that stand, oldest first: those that their author has not since
// followed with an approval, and that nobody has dismissed.
func Requested(reviews []Review) []Review {
	var standing []Review
	for _, review := range slices.SortedStableFunc(slices.Values(reviews), func(a, b Review) int { return a.Submitted.Compare(b.Submitted) }) {
		switch review.State {
		case ChangesRequested:
			standing = append(standing, review)
		case Approved, Dismissed:
			standing = slices.DeleteFunc(standing, func(old Review) bool { return old.Author.Login == review.Author.Login })
		}
	}
	return standing
}
