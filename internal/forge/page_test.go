package forge

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

// hostile is text made of what GitHub, Markdown, git and shells give meaning to.
func hostile() *rapid.Generator[string] {
	pieces := []string{
		"@", "team", "#", "12", "closes ", "GH-", "/issues/", "/pull/", "[skip ci]", "ci", " ", "skip", "no", "`", "|", `\`, "\n", "\r", "\x1b[0m", "\u202e",
		"<img src=x>", "[a](b)", "**", pageStart, pageEnd, "..", ".lock", "-", "$(x)", "é", "\xff",
	}
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12), func(parts []string) string { return strings.Join(parts, "") })
}

var acts = regexp.MustCompile(`(?i)@\w|#\d|\bgh-\d|/(issues|pull)/\d|\[(skip ci|ci skip|no ci)\]`)

func TestInertTextLooksTheSameAndDoesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := hostile().Draw(t, "text")
		if got := Inert(s, 500); acts.MatchString(got) || strings.ReplaceAll(got, wordJoiner, "") != text.Line(s, 500) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestNoTextChangesTheShapeOfAPage(t *testing.T) {
	tags := regexp.MustCompile(`</?(\w+)|<!--`)
	shape := func(subject, name string) []string {
		page := Page{Closes: 7, Commits: []PageCommit{{ID: "a", Subject: "x" + subject}}, Proof: []evidence.CheckRecord{{Name: name + "x"}}, Remote: Checks{{Name: "x" + name}}}
		var html strings.Builder
		if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(page.String()), &html); err != nil {
			t.Fatal(err)
		}
		return append(tags.FindAllString(html.String(), -1), acts.FindAllString(page.String(), -1)...)
	}
	want := shape("", "")
	rapid.Check(t, func(t *rapid.T) {
		if got := shape(hostile().Draw(t, "subject"), hostile().Draw(t, "name")); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAPageReplacesOnlyItsForerunner(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := "mine " + strings.ReplaceAll(hostile().Draw(t, "before"), pageEnd, "")
		old, next := Page{Commits: []PageCommit{{Subject: hostile().Draw(t, "subject")}}}, Page{Head: "new", Ready: true}
		got := next.Within(old.Within(before) + "\r\nafter")
		if got != before+"\n\n"+next.String()+"\r\nafter" || next.Within(got) != got {
			t.Fatalf("got %q", got)
		}
	})
}

func TestAPageDoesNotSayThatSkippedChecksPassed(t *testing.T) {
	for result, want := range map[Result]string{Skipped: "no remote check ran on it", Passed: "1 remote check passed on it"} {
		if got := (Page{Ready: true, Remote: Checks{{Name: "unit", Result: result, Required: true}}}).String(); !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestTheLargestPageFitsInABody(t *testing.T) {
	long := strings.Repeat(`@a\|`, 1000)
	page := Page{
		Commits: slices.Repeat([]PageCommit{{ID: strings.Repeat("a", 64), Subject: long, Level: evidence.Reviewed, Judges: []string{"reviewer", "test-engineer", "evidence-auditor"}}}, 500),
		Remote:  slices.Repeat(Checks{{Name: long, Result: Passed, Required: true}}, 500),
	}
	if size := len([]rune(page.String())); size > 60000 || !strings.Contains(page.String(), "And 440 more.") {
		t.Errorf("the page has %d characters", size)
	}
}
