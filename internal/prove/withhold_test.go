package prove

import (
	"os"
	"slices"
	"strings"
	"testing"

	"bridle/internal/repo"
	"bridle/internal/secret"
)

func TestWithholdLeavesOutOnlyFilesThatAProofWouldRefuse(t *testing.T) {
	dir := t.TempDir()
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(os.WriteFile(dir+"/README", nil, 0o644))
	check(repo.Init(dir, env, "Test User", "user@example.com", "start"))
	r, err := repo.Open(dir, env)
	check(err)
	defer r.Close()
	tree := func(files map[string]string) string {
		entries := map[string]repo.Entry{}
		for name, content := range files {
			id, err := r.WriteBlob([]byte(content))
			check(err)
			entries[name] = repo.Entry{Mode: repo.File, ID: id}
		}
		id, err := r.Edit(r.EmptyTree(), entries)
		check(err)
		return id
	}
	const value = "made1up2for3this4test5"
	base := tree(map[string]string{"edited": "old", "deleted": "old"})
	work := tree(map[string]string{"edited": value, "added": value, "allowed": value, "plain": "new"})

	got, left, err := Withhold(r, secret.NewMasker([]string{"SHOP_TOKEN=" + value}), base, work, []string{"allowed"})
	check(err)
	if want := tree(map[string]string{"edited": "old", "allowed": value, "plain": "new"}); got != want {
		changes, _ := r.Diff(want, got)
		t.Errorf("the work is wrong in %v", repo.Paths(changes))
	}
	var said []string
	for _, problem := range left {
		said = append(said, problem.Summary)
	}
	names := func(summary, file string) bool {
		return strings.Contains(summary, file) && !strings.Contains(summary, value)
	}
	if !slices.EqualFunc(said, []string{"added", "edited"}, names) {
		t.Errorf("the agent is told %q", said)
	}
}
