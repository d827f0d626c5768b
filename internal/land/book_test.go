package land

import (
	"slices"
	"testing"

	"bridle/internal/ledger"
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

// newPackageDesk has the list `queue`, whose one package is committed without the files that Bridle keeps.
func newPackageDesk(t *testing.T) *desk {
	d := newDesk(t, "")
	d.Book.List = "queue"
	d.sh("mkdir -p queue/a/issues; echo '# Loans' >queue/a/spec.md; echo '# T001 Lend' >queue/a/issues/001-lend.md; git add .; git commit -qm package")
	return d
}

func TestAPackagesFilesAreMadeInTheCommitUnlessTheUserHasThem(t *testing.T) {
	d := newPackageDesk(t)
	d.sh("echo '- [ ] T001' >queue/a/INDEX.md")
	must(d.Land(d.proven(0, d.tip().Tree)))
	d.expect("git show --format= --name-only -- queue; git status --short; head -1 queue/a/INDEX.md", "queue/a/task-status.yaml\n?? queue/a/INDEX.md\n- [x] T001")
	if _, dropped, err := d.Book.Strip(d.tip(), d.with(d.tip().Tree, "queue/a/task-status.yaml", "")); len(must(dropped, err)) != 1 {
		t.Error("an edit to the status file stays in the work")
	}
}

func TestAnIssueBesidePackagesIsTickedInItsOwnFile(t *testing.T) {
	d := newPackageDesk(t)
	must(AddIssue(d.Book.Root, tasklist.Issue{Description: "It leaks"}))
	issue := func() task.Task {
		tasks := must(d.Book.Read()).Tasks
		return tasks[slices.IndexFunc(tasks, func(t task.Task) bool { return t.Title == "It leaks" })]
	}
	if err := d.Book.Write(Tick{Task: issue(), Mark: &tasklist.Mark{Done: true}}); err != nil || issue().Status != task.Done {
		t.Errorf("got %v, and the issue is %s", err, issue().Status)
	}
}

func TestALostLandingOfAPackagesTaskIsAdoptedUnderTheQueuesName(t *testing.T) {
	d := newPackageDesk(t)
	delivery := d.proven(0, d.tip().Tree)
	own, home := delivery.Tick.Task.AtHome(d.Book.List)
	delivery.Receipt.Predicate.Task.List, delivery.Receipt.Predicate.Task.Key = home, own.Key
	must(d.Land(delivery))
	d.sh("git update-ref refs/bridle/pin HEAD")
	if adopted := must(d.Adopt(func(*ledger.Record) string { return "refs/bridle/" })); len(adopted) != 1 || adopted[0].Key != delivery.Record.Key {
		t.Errorf("adopted %+v, want %s", adopted, delivery.Record.Key)
	}
}

func TestAListThatCannotBeReadIsNotWrittenOver(t *testing.T) {
	d := newDesk(t, twoTasks)
	d.sh("mkdir memory; ln -s issues.json memory/issues.json")
	if _, err := AddIssue(d.Book.Root, tasklist.Issue{Description: "It leaks"}); err == nil {
		t.Error("a link to itself was taken for no file")
	}
}
