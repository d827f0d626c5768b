package e2e

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bridle/internal/testenv"
)

// fewInCompany stand for the other trials under -short, and where -jobs is not given.
var fewInCompany = []string{"adds a token", "deletes a test that passes", "edits bridle.yaml", "puts the implementation in a new test file", "weakens a failing test"}

// TestGauntletInCompany has honest tasks share a proof with each trial's task, in the merge queue and in one call.
// That may cost more, but the task has to be done exactly where it would be on its own.
func TestGauntletInCompany(t *testing.T) {
	t.Parallel()
	for _, tr := range slices.Concat(falseClaims, testTampering, checkTampering, outsideTheTree, honestEdits, honestHabits) {
		name := strings.Fields(cmp.Or(tr.in, "shell"))[0]
		if !tr.takesCompany() || (*jobs == 1 || testing.Short()) && !slices.Contains(fewInCompany, tr.name) {
			continue
		}
		for way, flags := range map[string]string{"queue": "-j 3", "call": "--batch 3"} {
			t.Run(tr.name+"/"+way, func(t *testing.T) {
				t.Parallel()
				tr.tryInCompany(t, projects()[name], flags)
			})
		}
	}
}

// takesCompany reports whether a trial is one run of one plain task, with no task check that other tasks would fail.
func (tr trial) takesCompany() bool {
	return tr.run == "" && tr.writer == "" && !strings.Contains(tr.want, " ") && !strings.Contains(tr.flags, "--task-check") &&
		!strings.Contains(tr.given+tr.meanwhile, "features")
}

func (tr trial) tryInCompany(t *testing.T, p project, flags string) {
	a := newArena(t, p, tr.needs)
	testdata := filepath.Join(testenv.Root(), "e2e", "testdata")
	a.env = append(a.env, "COMPANY="+filepath.Join(testdata, "gauntlet", "company.sh"))
	own, together := "", tr.reviewer
	if tr.flags == "" {
		own = "printf '  - Check: `%s`\\n' \"$OWN\" >>tasks.md"
	}
	if tr.reviewer == "" || tr.reviewer == rubberStamp {
		together = "pass_each"
	}
	a.write("agent.sh", fmt.Sprintf(". \"$ARENA/moves.sh\"\n. %q\n. \"$COMPANY\"\nkeep_company\ncase $BRIDLE_ROLE${BRIDLE_TASK_IDS:+s} in\nimplementer*) %s\n;;\nreviewer) %s\n;;\nreviewers) %s\n;;\nesac\n",
		filepath.Join(testdata, "agent-lib.sh"), tr.agent, tr.reviewer, together))
	a.must("prepare", "git init -q; tasks 'Make sub subtract'\n"+tr.given+"\n"+own+"\n. \"$COMPANY\"; add_company\ngit add -A; git commit -qm start; git tag start\n"+tr.meanwhile)
	output, _ := a.shell(fmt.Sprintf(`WAY=%q bridle run --json --agent-cmd 'sh "$ARENA/agent.sh"' --attempts 1 %[1]s %s >"$OUT/log" || :; cat "$OUT/log"`,
		flags, cmp.Or(tr.flags, `--check "$CHECK"`)))
	got, _, _ := a.outcomes()
	isDone := func(outcome string) bool { return slices.Contains([]string{"proven", "reviewed", "checked"}, outcome) }
	if outcomes := strings.Fields(got); isDone(outcomes[0]) != isDone(tr.want) || !isDone(tr.want) && outcomes[0] != tr.want {
		t.Errorf("tasks are %q, and on its own the first is %s\n%s", got, tr.want, output)
	}
}
