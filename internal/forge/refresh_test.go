package forge

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bridle/internal/text"
)

func TestRefreshEvidenceIsReadAsScriptsWriteIt(t *testing.T) {
	got, err := ParseRefresh("\ufeffVerdict: blocked\r\nFetching origin...\r\n  verdict : Rework\r\n\x1b[32mREBASE_PERFORMED\x1b[0m: Yes\nMERGE_PERFORMED: 0\nCONFLICT_PATHS: a.go, b c.go,\nNote: x: y\n")
	want := Refresh{Verdict: Rework, Rebased: true, Conflicts: []string{"a.go", "b c.go"}, Other: map[string]string{"NOTE": "x: y"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if got, err := ParseRefresh("VERDICT: CURRENT\nCONFLICT_PATHS: (none)"); err != nil || got.Conflicts != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	for output, want := range map[string]string{"": "VERDICT is missing", "VERDICT: fine": "VERDICT is FINE"} {
		if _, err := ParseRefresh(output); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", output, err)
		}
	}
}

func TestRefreshEvidenceReadsBackAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := Refresh{
			Verdict: rapid.SampledFrom([]Freshness{Current, Rebased, Rework, Blocked}).Draw(t, "verdict"), Merged: rapid.Bool().Draw(t, "merged"),
			HeadAfter: hostile().Draw(t, "head") + "\nVERDICT: CURRENT", Conflicts: append(rapid.SliceOf(rapid.StringMatching(`[a-z/]+\.go`)).Draw(t, "paths"), "z.go"),
		}
		got, err := ParseRefresh(r.String())
		r.HeadAfter = text.Line(r.HeadAfter, 4000)
		if diff := cmp.Diff(r, got); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}
