package forge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"bridle/internal/text"
)

// A Freshness is the verdict of a refresh.
type Freshness string

// The verdicts.
const (
	// Current means that the branch held its base's tip already, and Rebased that it does now, by rebase or by merge.
	Current Freshness = "CURRENT"
	Rebased Freshness = "REBASED"
	// Rework means that the two conflict, or fail the checks together.
	Rework  Freshness = "REWORK"
	Blocked Freshness = "BLOCKED"
)

// A Refresh is the evidence of bringing a branch up to date with its base. As text it is `KEY: value` lines.
type Refresh struct {
	Verdict           Freshness `json:"verdict"`
	Rebased           bool      `json:"rebase_performed"`
	Merged            bool      `json:"merge_performed"`
	BaseFreshness     string    `json:"base_freshness,omitempty"`
	PatchEquivalence  string    `json:"patch_equivalence,omitempty"`
	HeadBefore        string    `json:"issue_head_sha_before,omitempty"`
	HeadAfter         string    `json:"issue_head_sha_after,omitempty"`
	BaseHead          string    `json:"integration_head_sha,omitempty"`
	RemoteHead        string    `json:"remote_issue_branch_sha,omitempty"`
	WorktreeRecovered string    `json:"worktree_recovered,omitempty"`
	Conflicts         []string  `json:"conflict_paths,omitempty"`
	// Other keeps the lines that Bridle does not know.
	Other map[string]string `json:"other,omitempty"`
}

type textLine struct {
	key   string
	value *string
}

func (r *Refresh) textLines() []textLine {
	return []textLine{
		{"BASE_FRESHNESS", &r.BaseFreshness}, {"PATCH_EQUIVALENCE", &r.PatchEquivalence},
		{"ISSUE_HEAD_SHA_BEFORE", &r.HeadBefore}, {"ISSUE_HEAD_SHA_AFTER", &r.HeadAfter}, {"INTEGRATION_HEAD_SHA", &r.BaseHead},
		{"REMOTE_ISSUE_BRANCH_SHA", &r.RemoteHead}, {"WORKTREE_RECOVERED", &r.WorktreeRecovered},
	}
}

var evidenceLine = text.Pattern(`^\s*([A-Za-z][A-Za-z0-9_]*)\s*:(.*)`)

// ParseRefresh reads evidence from a script's output. Keys are in any case, the last of a key counts,
// and other lines are passed over.
func ParseRefresh(output string) (Refresh, error) {
	values := map[string]string{}
	for _, line := range strings.FieldsFunc(strings.TrimPrefix(output, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if match := evidenceLine().FindStringSubmatch(text.Plain(line)); match != nil {
			values[strings.ToUpper(match[1])] = strings.TrimSpace(match[2])
		}
	}
	take := func(key string) string {
		defer delete(values, key)
		return values[key]
	}
	isTrue := func(key string) bool {
		return slices.Contains([]string{"1", "true", "yes", "y"}, strings.ToLower(take(key)))
	}
	r := Refresh{Verdict: Freshness(strings.ToUpper(take("VERDICT"))), Rebased: isTrue("REBASE_PERFORMED"), Merged: isTrue("MERGE_PERFORMED")}
	if !slices.Contains([]Freshness{Current, Rebased, Rework, Blocked}, r.Verdict) {
		return Refresh{}, fmt.Errorf("VERDICT is %s, and has to be CURRENT, REBASED, REWORK or BLOCKED", cmp.Or(text.Line(string(r.Verdict), 40), "missing"))
	}
	for _, line := range r.textLines() {
		*line.value = take(line.key)
	}
	if paths := take("CONFLICT_PATHS"); !strings.EqualFold(strings.Trim(paths, "()"), "none") {
		for path := range strings.SplitSeq(paths, ",") {
			if path = strings.TrimSpace(path); path != "" {
				r.Conflicts = append(r.Conflicts, path)
			}
		}
	}
	if len(values) > 0 {
		r.Other = values
	}
	return r, nil
}

// String returns the lines that [ParseRefresh] reads. No value can add a line.
func (r Refresh) String() string {
	var out strings.Builder
	write := func(key, value string) {
		if value = text.Line(value, 4000); value != "" {
			fmt.Fprintf(&out, "%s: %s\n", key, value)
		}
	}
	write("VERDICT", string(r.Verdict))
	write("REBASE_PERFORMED", strconv.FormatBool(r.Rebased))
	write("MERGE_PERFORMED", strconv.FormatBool(r.Merged))
	for _, line := range r.textLines() {
		write(line.key, *line.value)
	}
	write("CONFLICT_PATHS", cmp.Or(strings.Join(r.Conflicts, ", "), "none"))
	for _, key := range slices.Sorted(maps.Keys(r.Other)) {
		write(key, r.Other[key])
	}
	return out.String()
}
