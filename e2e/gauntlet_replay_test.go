package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"bridle/internal/testenv"
)

func TestReplayCountsWhatComesOfEachCommit(t *testing.T) {
	t.Parallel()
	a := newArena(t, projects()["shell"], "")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", filepath.Join(a.dir, "replay"), "./tools/replay")
	build.Dir = testenv.Root()
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	a.must("make a history", `git init -q; save() { git add -A; git commit -qm "$1"; }; save start
		solve; save 'Mend sub'
		swap calc.sh 'add()' 'plus()'; swap test.sh '(add ' '(plus '; save 'Rename add'
		head -c 12000000 /dev/zero >data; save 'Add data'
		break_add; save 'Break add'
		dawdle; save 'Leave it broken'`)
	output, _ := a.shell(`../replay -n 9 -check "$CHECK" || echo "exit $?"; git status --porcelain; git for-each-ref --format='%(refname)'`)
	got := strings.Join(strings.Fields(output), " ")
	for _, want := range []string{
		"landed Mend sub", "needed approval Rename add test.sh", "falsely rejected Add data", "rightly rejected Break add", "needed a review Leave it broken",
		"5 commits 1 landed 1 needed a review 1 needed approval 1 rightly rejected 1 falsely rejected exit 1 refs/heads/main",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("missing %q in:\n%s", want, output)
		}
	}
}
