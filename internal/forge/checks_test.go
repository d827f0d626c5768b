package forge

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestWhatTheChecksOfAHeadComeTo(t *testing.T) {
	on := func(name string, result Result) Check { return Check{Name: name, Result: result, Head: "new", App: 1} }
	unit := []Requirement{{Name: "unit"}}
	for name, c := range map[string]struct {
		reported []Check
		required []Requirement
		want     Result
	}{
		"none":                    {nil, nil, Missing},
		"required, not begun":     {[]Check{on("lint", Passed)}, unit, Pending},
		"green on an older head":  {[]Check{{Name: "unit", Result: Passed, Head: "old"}}, unit, Pending},
		"optional failure":        {[]Check{on("unit", Passed), on("lint", Failed)}, unit, Passed},
		"none required, one red":  {[]Check{on("unit", Pending), on("lint", Failed)}, nil, Failed},
		"skipped":                 {[]Check{on("unit", Skipped)}, unit, Passed},
		"skipped after a failure": {[]Check{on("unit", Skipped), on("build", Failed)}, unit, Failed},
		"cancelled":               {[]Check{on("unit", Held)}, unit, Held},
		"two of one name":         {[]Check{on("unit", Passed), on("unit", Failed)}, unit, Failed},
		"reported by another app": {[]Check{on("unit", Passed)}, []Requirement{{Name: "unit", App: 2}}, Pending},
	} {
		if got := Weigh("new", c.reported, c.required).Overall(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAPassNeedsEveryRequiredCheckOnThatHead(t *testing.T) {
	names := rapid.SampledFrom([]string{"a", "b"})
	checks := rapid.Custom(func(t *rapid.T) Check {
		return Check{
			Name: names.Draw(t, "name"), Head: rapid.SampledFrom([]string{"new", "old"}).Draw(t, "head"),
			Result: rapid.SampledFrom([]Result{Passed, Passed, Skipped, Pending, Failed, Held}).Draw(t, "result"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		reported, want, ran := rapid.SliceOfN(checks, 0, 5).Draw(t, "checks"), true, false
		var required []Requirement
		for _, name := range rapid.SliceOfN(names, 1, 2).Draw(t, "required") {
			own := slices.DeleteFunc(slices.Clone(reported), func(c Check) bool { return c.Name != name || c.Head != "new" })
			want = want && len(own) > 0 && !slices.ContainsFunc(own, func(c Check) bool { return c.Result != Passed && c.Result != Skipped })
			ran = ran || slices.ContainsFunc(own, func(c Check) bool { return c.Result == Passed })
			required = append(required, Requirement{Name: name})
		}
		want = want && (ran || !slices.ContainsFunc(reported, func(c Check) bool { return c.Head == "new" && c.Result != Passed && c.Result != Skipped }))
		if got := Weigh("new", reported, required).Overall(); (got == Passed) != want {
			t.Fatalf("got %s", got)
		}
	})
}

func TestARequestForChangesStandsUntilItsAuthorDecidesAgain(t *testing.T) {
	review := func(id int64, login string, state ReviewState) Review {
		return Review{ID: id, Author: Author{Login: login}, State: state, Submitted: time.Unix(id, 0)}
	}
	standing := Requested([]Review{
		review(5, "b", Approved), review(1, "a", ChangesRequested), review(2, "b", ChangesRequested), review(3, "a", "COMMENTED"), review(4, "c", Dismissed),
	})
	if len(standing) != 1 || standing[0].ID != 1 {
		t.Errorf("got %+v", standing)
	}
}
