package tasklist

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bridle/internal/fault"
	"bridle/internal/task"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func TestAddingAnIssueChangesOnlyTheCounts(t *testing.T) {
	const before = `{"_meta": {"total_issues": 9, "open_issues": 0, "by": "me"}, // mine
  "issues": [
    {"id": "I041", "description": "é", "status": "closed"},
  ]}
`
	const added = `},
    {"id": "I042", "category": "bug", "status": "open", "priority": "high", "description": "a \"b\"\nc", "related_feature_id": 3, ` +
		`"regression_test_file": null, "test_fails_before": false, "test_passes_after": false, "created_at": "2026-03-02T12:00:00Z", "closed_at": null},
`
	after := strings.NewReplacer(`9, "open_issues": 0`, `2, "open_issues": 1`, "},\n", added).Replace(before)
	for _, way := range savings {
		got, id, err := AddIssue(IssuesPath, []byte(way.save(before)), Issue{"a \"b\"\nc", "bug", "high", "3", noon})
		if diff := cmp.Diff(way.save(after), string(got)); diff != "" || id != "I042" || err != nil {
			t.Errorf("%s: %s, %v\n%s", way.name, id, err, diff)
		}
	}
}

func TestCountsAndDatesFollowTheIssues(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		var data []byte
		var closed []bool
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			var err error
			if i := rapid.IntRange(0, len(closed)).Draw(t, "issue"); i == len(closed) {
				data, _, err = AddIssue(IssuesPath, data, Issue{Description: "x" + rapid.String().Draw(t, "text"), Category: "bug", Priority: "low", At: noon})
				closed = append(closed, false)
			} else {
				closed[i] = rapid.Bool().Draw(t, "close")
				id := fmt.Sprintf("I%03d", i+1)
				data, err = Set(IssuesPath, data, task.Task{ID: id, Key: id}, Mark{Done: closed[i], At: noon})
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		var file struct {
			Meta struct {
				Total int `json:"total_issues"`
				Open  int `json:"open_issues"`
			} `json:"_meta"`
			Issues []struct {
				Status   string
				ClosedAt *time.Time `json:"closed_at"`
			}
		}
		if err := json.Unmarshal(data, &file); err != nil {
			t.Fatal(err)
		}
		for i, issue := range file.Issues {
			if (issue.Status == "closed") != closed[i] || (issue.ClosedAt != nil) != closed[i] {
				t.Fatalf("issue %d of %v is wrong in %s", i, closed, data)
			}
		}
		if file.Meta.Total != len(closed) || file.Meta.Open != strings.Count(fmt.Sprint(closed), "false") {
			t.Fatalf("the counts of %v are wrong in %s", closed, data)
		}
	})
}

func FuzzAddIssue(f *testing.F) {
	for _, data := range []string{"", "{}", "[]", `{"issues": null}`, `{"issues": {"a": {"title": "x"}}}`, `{"meta": 1, "issues": [/**/]}`, `[{"id": 7, "title": "x"}]`} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		out, id, err := AddIssue(IssuesPath, data, Issue{Description: "new", Category: "bug", Priority: "low", At: noon})
		if err != nil {
			if fault.KindOf(err) != fault.BadInput {
				t.Fatal(err)
			}
			return
		}
		if tasks := mustParse(t, IssuesPath, string(out)).Tasks; tasks[len(tasks)-1].ID != id {
			t.Fatalf("%s is not last in %s", id, out)
		}
	})
}
