package forge

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestTheIssueThatABranchClaims(t *testing.T) {
	for branch, want := range map[string]int{
		"42": 42, "fix/42-login": 42, "Issue_42": 42, "a/b/issue-42_x": 42,
		"main": 0, "42/login": 0, "v42": 0, "42x": 0, "fix-42": 0, "release/1.2": 0, "": 0, "99999999999999999999": 0,
	} {
		if got := IssueOf(branch); got != want {
			t.Errorf("IssueOf(%q) = %d, want %d", branch, got, want)
		}
	}
}

func TestNoReleaseIsTakenForAnIssue(t *testing.T) {
	for branch, want := range map[string]bool{
		"7": true, "fix/7-login": true, "7-2fa-is-broken": true, "7-xml": true, "release/issue-7": true, "bridle/issue-7-404-page": true,
		"release/7": false, "team/Releases/7-beta": false, "7-0-stable": false, "7-x-y": false, "7-stable": false, "backup/7-05-01": false, "8": false,
	} {
		if got := Suggests(branch, 7); got != want {
			t.Errorf("Suggests(%q, 7) = %t", branch, got)
		}
	}
}

func TestANewBranchIsPlainAndClaimsItsIssue(t *testing.T) {
	plain := regexp.MustCompile(`^bridle/issue-\d+(-[a-z0-9]+)*$`)
	rapid.Check(t, func(t *rapid.T) {
		issue := Issue{Number: rapid.IntRange(1, 1<<30).Draw(t, "number"), Title: hostile().Draw(t, "title")}
		if name := BranchFor(issue); !plain.MatchString(name) || !Suggests(name, issue.Number) || len(name) > 70 {
			t.Fatalf("the branch is %q", name)
		}
	})
}

func TestCriteriaAreTheBoxesOutsideCode(t *testing.T) {
	issue := Issue{Body: "Intro\r\n- [ ] one\r\n  * [x] two  \r\n```\n- [ ] code\n```\n- [ ]\n- plain\n+ [X] three"}
	if got := issue.Criteria(); !slices.Equal(got, []string{"one", "two", "three"}) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyTheAuthorAndInsidersAmendAnIssue(t *testing.T) {
	reporter := Author{Login: "reporter", Association: "none"}
	for _, c := range []struct {
		opener, commenter Author
		amends            bool
	}{
		{reporter, reporter, true},
		{reporter, Author{Login: "a", Association: "collaborator"}, true},
		{reporter, Author{Login: "a", Association: "contributor"}, false},
		{reporter, Author{Login: "a[bot]", Association: "member", Bot: true}, false},
	} {
		before := Issue{Author: c.opener, Body: "body"}
		after := before
		after.Comments = []Comment{{Author: c.commenter, Body: "more"}}
		if got := before.Wording() != after.Wording(); got != c.amends {
			t.Errorf("a comment of %+v amends: %t", c.commenter, got)
		}
	}
}

func TestCommentsOfOneSecondAreInOrderOfTheirIds(t *testing.T) {
	comments := []Comment{{ID: 9, Created: time.Unix(1, 0)}, {ID: 2, Created: time.Unix(2, 0)}, {ID: 3, Created: time.Unix(2, 0)}}
	if NewestFirst(comments); comments[0].ID != 3 || comments[2].ID != 9 {
		t.Errorf("got %v", comments)
	}
}

func TestReconcile(t *testing.T) {
	for name, c := range map[string]struct {
		Heads
		want Move
	}{
		"not pushed":            {Heads{Local: "a"}, Stay},
		"ahead":                 {Heads{Local: "a", Remote: "b", Ahead: true}, Stay},
		"only on the remote":    {Heads{Remote: "b"}, Follow},
		"behind at first sight": {Heads{Local: "a", Remote: "b", Behind: true}, Follow},
		"rebased here":          {Heads{Local: "a", Remote: "b", Known: "b"}, Stay},
		"pushed on top":         {Heads{Local: "a", Remote: "b", Known: "a", Behind: true}, Foreign},
		"vouched for":           {Heads{Local: "a", Remote: "b", Known: "a", Expected: "b", Behind: true}, Follow},
		"diverged":              {Heads{Local: "a", Remote: "b", Known: "c", Expected: "c"}, Foreign},
		"diverged, vouched for": {Heads{Local: "a", Remote: "b", Known: "c", Expected: "b"}, Join},
	} {
		if got := c.Reconcile(); got != c.want {
			t.Errorf("%s: got move %d, want %d", name, got, c.want)
		}
	}
}

func TestNoPushDropsACommitThatWasNeverHere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		id := rapid.SampledFrom([]string{"", "a", "b", "c"})
		h := Heads{id.Draw(t, "local"), id.Draw(t, "remote"), id.Draw(t, "known"), id.Draw(t, "expected"), rapid.Bool().Draw(t, "ahead"), rapid.Bool().Draw(t, "behind")}
		held := h.Ahead || slices.Contains([]string{"", h.Local, h.Known}, h.Remote)
		if move := h.Reconcile(); move == Stay && !held || move == Follow && h.Local != "" && !h.Behind || move == Join && h.Remote != h.Expected {
			t.Fatalf("move %d for %+v", move, h)
		}
	})
}
