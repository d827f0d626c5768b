package land

import (
	"slices"
	"testing"

	"bridle/internal/task"
	"bridle/internal/tasklist"
)

func TestAnAgentsEditsToTheListAreTakenOut(t *testing.T) {
	d := newDesk(t, twoTasks)
	work := d.with(d.tip().Tree, "code", "")
	tree, dropped, err := d.Book.Strip(d.tip(), d.with(work, "tasks.md", "- [x] One\n"))
	if must(tree, err) != work || !slices.Equal(dropped, []string{"tasks.md"}) {
		t.Errorf("got %s without %q, want %s", tree, dropped, work)
	}
}

func TestATickGoesIntoTheCommitOnlyWhereTheListIsCommittedAndUnedited(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"committed": {":", "tasks.md\nwork-1\n- [x] One"},
		"edited":    {"echo >>tasks.md", "work-1\n M tasks.md\n- [x] One"},
		"untracked": {"git rm -q --cached tasks.md; git commit -qm untrack", "work-1\n?? tasks.md\n- [x] One"},
		"a link":    {"mv tasks.md real.md; ln -s real.md tasks.md; git add .; git commit -qm link", "work-1\n M real.md\n- [x] One"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, "- [ ] One\n")
			d.sh(c.script)
			must(d.Land(d.proven(0, d.tip().Tree)))
			d.expect("git show --format= --name-only; git status --short; cat tasks.md", c.want)
		})
	}
}

func TestATickInPlaceKeepsTheTestFile(t *testing.T) {
	d := newDesk(t, twoTasks)
	d.Book.List = "features.json"
	d.sh(`echo '{"features": [{"id": 1, "name": "One", "test_file": "", "test_fails_before": false, "test_passes_after": false, "passes": false}]}' >features.json`)
	delivery := d.proven(0, d.tip().Tree)
	delivery.Tick.Mark.Gates = &tasklist.Gates{TestFile: "one_test.go"}
	must(d.Land(delivery))
	d.expect(`grep -c '"test_file": "one_test.go".*"passes": true' features.json`, "1")
}

func TestATickOfATaskThatIsGoneChangesNothing(t *testing.T) {
	d := newDesk(t, twoTasks)
	tick := d.tick(0)
	d.sh("echo '- [ ] Other' >tasks.md")
	if err := d.Book.Write(tick); err != nil {
		t.Error(err)
	}
	d.expect("cat tasks.md", "- [ ] Other")
}

func TestAnotherBranchGivesItsTicksAndItsList(t *testing.T) {
	d := newDesk(t, "- [x] One\n- [ ] Two\n")
	d.sh("git checkout -qb other; echo '- [ ] One' >tasks.md")
	for elsewhere, want := range map[bool]task.Status{false: task.Pending, true: task.Done} {
		if d.Book.Elsewhere = elsewhere; must(d.Book.Read()).Tasks[0].Status != want {
			t.Errorf("elsewhere is %t, and the task is not %s", elsewhere, want)
		}
	}
	d.sh("rm tasks.md")
	if d.Book.Elsewhere = true; len(must(d.Book.Read()).Tasks) != 2 {
		t.Error("the branch's own list was not read")
	}
	if list := must(d.Book.ReadAt(d.Book.Repo.EmptyTree())); list != nil {
		t.Errorf("an empty tree has the list %+v", list)
	}
}
