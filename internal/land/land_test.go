package land

import (
	"strings"
	"testing"

	"bridle/internal/evidence"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/tasklist"
)

func TestNothingLandsButTheProvenTreeOnTheProvenBase(t *testing.T) {
	for name, since := range map[string]func(*desk, *ledger.Record){
		"the branch has moved": func(d *desk, _ *ledger.Record) { d.sh("git commit -q --allow-empty -m other") },
		"the list was edited":  func(d *desk, _ *ledger.Record) { d.sh("echo '- [ ] Three' >>tasks.md") },
		"the work is other":    func(d *desk, r *ledger.Record) { r.State.Work = d.with(r.State.Work, "more", "") },
		"the checks saw more": func(d *desk, r *ledger.Record) {
			r.State.Proof.Batch = &evidence.Batch{Tree: d.with(r.State.Proof.Tree, "more", "")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, twoTasks)
			delivery := d.proven(0, d.tip().Tree)
			since(d, delivery.Record)
			before := d.sh("git for-each-ref; git status --short; cat tasks.md")
			if seen := must(d.Land(delivery)); !moved(seen) {
				t.Errorf("got %+v", seen)
			}
			d.expect("git for-each-ref; git status --short; cat tasks.md", before)
		})
	}
}

func TestAStackLandsAsACommitForEachTask(t *testing.T) {
	long := strings.Repeat("very ", 20) + "long"
	d := newDesk(t, "- [ ] One\n- [ ] "+long+"\n")
	stack := d.stack()
	if seen := must(d.LandAll(stack)); !landed(seen[0]) || !landed(seen[1]) {
		t.Fatalf("got %+v", seen)
	}
	d.expect("git log -1 --format=%s HEAD~; git log -1 --format=%b HEAD~ | grep -c 'for 2 tasks together'", "One\n1")
	d.expect("git log -1 --format=%b | head -1", "Task: "+long)
	d.expect("git status --short; git for-each-ref refs/bridle; grep -c '.x.' tasks.md", "2")
	if receipt := must(ParseReceipt(must(d.Book.Repo.Note(d.tip().ID)))); receipt.Predicate.Base != stack[0].Record.Landing.Commit.ID {
		t.Errorf("the second receipt names the base %s", receipt.Predicate.Base)
	}
}

func TestAStackThatWasCutOffIsFinishedWhole(t *testing.T) {
	d := newDesk(t, twoTasks)
	stack := d.stack()
	d.sh("touch .git/refs/heads/main.lock")
	if _, err := d.LandAll(stack); err == nil {
		t.Fatal("a locked branch moved")
	}
	d.sh("rm .git/refs/heads/main.lock")
	if seen := must(d.Resume(must(d.Ledger.Records(d.Book.Scope))[stack[0].Record.Key])); !landed(seen) {
		t.Errorf("got %+v", seen)
	}
	d.expect("git log --format=%s; git status --short", "Two\nOne\nstart")
}

func TestALandingThatWasCutOffYieldsToANewCommit(t *testing.T) {
	d := newDesk(t, twoTasks)
	delivery := d.proven(0, d.tip().Tree)
	d.sh("touch .git/refs/heads/main.lock")
	if _, err := d.Land(delivery); err == nil {
		t.Fatal("a locked branch moved")
	}
	d.sh("rm .git/refs/heads/main.lock; git update-ref HEAD $(git commit-tree -p HEAD -m other HEAD^{tree})")
	if seen := must(d.Resume(delivery.Record)); !moved(seen) || delivery.Record.Intent != nil {
		t.Errorf("got %+v, with the intent %+v", seen, delivery.Record.Intent)
	}
	d.expect("git log --format=%s; git status --short", "other\nstart")
}

func TestTheAuditedCommitIsTheOneThatLands(t *testing.T) {
	d := newDesk(t, twoTasks)
	delivery := d.proven(0, d.tip().Tree)
	state := &delivery.Record.State
	audited, pass := must(d.Book.Repo.Commit(state.Proof.Tree, d.tip(), "audited\n")), &pipeline.Report{Verdict: pipeline.Pass}
	state.Approval = pass
	state.Team = pipeline.Teamwork{Commit: &pipeline.CommitAudit{ID: audited.ID, Tree: audited.Tree}, Tested: pass, Audit: pass, Confirmed: pass}
	if must(d.Land(delivery)); d.tip() != audited {
		t.Errorf("the tip is %v, want %v", d.tip(), audited)
	}
	if verdicts := NewReceipt("", delivery.Record, nil).Predicate.Verdicts; len(verdicts) != 4 {
		t.Errorf("the receipt has the verdicts %+v", verdicts)
	}
}

func TestAnUntickIsCommittedOnlyWhereItsTreeHolds(t *testing.T) {
	for want, holds := range map[string]bool{"Reopen\n- [ ] One": true, "start\n M tasks.md\n- [ ] One": false} {
		t.Run(want, func(t *testing.T) {
			d := newDesk(t, "- [x] One\n")
			tick := d.tick(0)
			tick.Mark.Done = false
			if err := d.Amend(&ledger.Record{Key: tick.Task.Key}, tick, "Reopen", "why", func(repo.Commit, string) (bool, error) { return holds, nil }); err != nil {
				t.Fatal(err)
			}
			d.expect("git log -1 --format=%s; git status --short; cat tasks.md", want)
		})
	}
}

func TestAnUntickThatWasCutOffIsKeptUntilItIsFinished(t *testing.T) {
	d := newDesk(t, "- [x] One\n")
	tick := Tick{Task: d.tick(0).Task, Mark: &tasklist.Mark{}}
	record := &ledger.Record{Key: tick.Task.Key}
	d.sh("touch .git/refs/heads/main.lock")
	if err := d.Amend(record, tick, "Reopen", "why", func(repo.Commit, string) (bool, error) { return true, nil }); err == nil || record.Intent == nil {
		t.Fatalf("got %v, with the intent %+v", err, record.Intent)
	}
	if _, err := d.Resume(record); err == nil || record.Intent == nil {
		t.Fatalf("resuming gave %v, with the intent %+v", err, record.Intent)
	}
	d.sh("rm .git/refs/heads/main.lock")
	must(d.Resume(record))
	d.expect("git log -1 --format=%s; git status --short; cat tasks.md", "Reopen\n- [ ] One")
}

func TestALostLandingIsAdoptedOnlyOnItsOwnPinAndReceipt(t *testing.T) {
	const ticked, open = "- [x] One", "- [ ] One"
	for name, c := range map[string]struct {
		person, script, list string
		adopted              int
	}{
		"as it was left":     {"", ":", ticked, 1},
		"ticked already":     {"", "echo '- [x] One' >tasks.md", ticked, 1},
		"out of the list":    {"", "echo '- [ ] Other' >tasks.md", "- [ ] Other", 1},
		"another list's pin": {"", "git update-ref -d refs/bridle/1/landing; git update-ref refs/bridle/other HEAD", open, 0},
		"no receipt":         {"", "git notes --ref bridle remove", open, 0},
		"another statement":  {"", "git notes --ref bridle show | sed s/in-toto/other/ >.git/n; git notes --ref bridle add -f -F .git/n", open, 0},
		"a person has to":    {"look", ":", open, 0},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, open+"\n")
			d.sh("echo >>tasks.md") // so that the tick is no part of the commit
			delivery := d.proven(0, d.tip().Tree)
			delivery.Record.State.Person = c.person
			delivery.Receipt = NewReceipt(d.Book.List, delivery.Record, nil)
			must(d.Land(delivery))
			d.sh("git checkout -q tasks.md; git update-ref refs/bridle/1/landing HEAD; " + c.script)
			if adopted := must(d.Adopt(func(*ledger.Record) string { return "refs/bridle/1/" })); len(adopted) != c.adopted {
				t.Errorf("adopted %d, want %d", len(adopted), c.adopted)
			}
			d.expect("cat tasks.md", c.list)
		})
	}
}
