package rounds

import (
	"slices"
	"strings"
)

// A Spec is what is to be built. It says much about users and little about code.
type Spec struct {
	Title            string   `json:"title"`
	Problem          string   `json:"problem"`
	UserOutcomes     []string `json:"userOutcomes"`
	Scope            Scope    `json:"scope"`
	AcceptanceThemes []string `json:"acceptanceThemes,omitempty" jsonschema:"What each round is scored on."`
	Constraints      []string `json:"constraints,omitempty"`
	Risks            []string `json:"risks,omitempty"`
	WebApp           bool     `json:"webApp,omitempty" jsonschema:"Set if people use the product in a browser. The evaluator then needs a browser tool."`
}

// A Scope sorts what could be built.
type Scope struct {
	MustHave   []string `json:"mustHave" jsonschema:"The build is complete once all of these are imported."`
	ShouldHave []string `json:"shouldHave,omitempty"`
	OutOfScope []string `json:"outOfScope,omitempty"`
}

func standardThemes() []string {
	return []string{"feature_completeness", "functionality", "ux_or_design_quality", "code_quality"}
}

func (s Spec) objections() (all []objection) {
	for _, part := range []struct {
		key    string
		values []string
	}{{"title", []string{s.Title}}, {"problem", []string{s.Problem}}, {"userOutcomes", s.UserOutcomes}, {"scope.mustHave", s.Scope.MustHave}} {
		if len(part.values) == 0 || slices.ContainsFunc(part.values, blank) {
			all = append(all, object(SpecTooVague, "%s is empty, or has an empty entry", part.key))
		}
	}
	if slices.ContainsFunc(s.AcceptanceThemes, blank) {
		all = append(all, object(SpecTooVague, "acceptanceThemes has an empty entry"))
	}
	return all
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

// same compares what two agents wrote, apart from case, spacing and a full stop.
func same(a, b string) bool {
	fold := func(s string) string { return strings.TrimSuffix(strings.Join(strings.Fields(s), " "), ".") }
	return strings.EqualFold(fold(a), fold(b))
}

func names(list []string, item string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return same(other, item) })
}
