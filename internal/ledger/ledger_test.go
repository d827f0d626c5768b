package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/pipeline"
	"bridle/internal/repo"
	"bridle/internal/task"
)

var day, night = Scope{"main", "tasks.md"}, Scope{"night", "tasks.md"}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Ledger {
	t.Helper()
	l, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func read(t *testing.T, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(file)
	must(t, err)
	return data
}

func TestRecordsOutliveTheProcessAndKeepToTheirScope(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a dir?#%20é")
	landed := &Record{Key: "1", Landing: &Landing{Commit: repo.Commit{ID: "c", Tree: "t"}, At: time.Unix(1e9, 0)}}
	tried := &Record{Key: "'; DROP TABLE tasks; --", Title: "\x00é", State: pipeline.State{Attempt: 2}}
	l := open(t, dir)
	must(t, l.Save(day, &Record{Key: "1"}), l.Save(day, landed), l.Save(day, tried), l.Save(night, tried), l.Close())

	l = open(t, dir)
	holds := func(scope Scope, want map[string]*Record) {
		t.Helper()
		if got, err := l.Records(scope); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%v: %v\n%s", scope, err, cmp.Diff(want, got))
		}
	}
	holds(day, map[string]*Record{"1": landed, tried.Key: tried})
	must(t, l.ForgetWork(day))
	holds(day, map[string]*Record{"1": landed})
	holds(night, map[string]*Record{tried.Key: tried})
}

func TestACallIsCountedOnceHoweverOftenItIsSaved(t *testing.T) {
	l := open(t, t.TempDir())
	spent := func(scope Scope, want float64) {
		t.Helper()
		if got, err := l.Spend(scope); err != nil || got[task.Prompts] != want {
			t.Errorf("%v has spent %v, %v; want %v prompts", scope, got, err, want)
		}
	}
	call := &Call{Run: 1, Usage: task.Usage{task.Prompts: 1}}
	must(t, l.SaveCall(day, "1", call))
	call.Usage[task.Prompts] = 3
	must(t, l.SaveCall(day, "1", call), l.SaveCall(day, "2", &Call{Run: 2, Usage: task.Usage{task.Prompts: 1}}))
	spent(day, 4)
	spent(night, 0)
	must(t, l.ForgetSpend(day))
	spent(day, 0)
	if usage, err := l.RunSpend(&Run{ID: 1}); err != nil || usage[task.Prompts] != 3 {
		t.Errorf("after a reset the run has spent %v, %v", usage, err)
	}
}

func TestRunsAndEventsComeBackInOrder(t *testing.T) {
	l := open(t, t.TempDir())
	runs := []*Run{{Scope: day}, {Scope: night}, {Scope: day}}
	for i, run := range runs {
		must(t, l.StartRun(run))
		must(t, l.AddEvent(run, Event{Key: "1", Message: fmt.Sprint(i)}))
	}
	if last, err := l.LastRuns(); err != nil || len(last) != 2 || last[0].ID != runs[2].ID || last[1].ID != runs[1].ID {
		t.Errorf("last runs: %+v, %v", last, err)
	}
	if last, err := l.LastRun(Scope{Branch: "night"}); err != nil || last.ID != runs[1].ID {
		t.Errorf("last run on night: %+v, %v", last, err)
	}
	if events, err := l.TaskEvents(day, "1"); err != nil || len(events) != 2 || events[0].Message+events[1].Message != "02" {
		t.Errorf("events: %+v, %v", events, err)
	}
}

func TestTheCacheDropsItsOldestResult(t *testing.T) {
	l, err := Peek("")
	must(t, err)
	defer l.Close()
	for i := range keptResults + 1 {
		must(t, l.SaveResult(fmt.Sprint(i), evidence.Result{ExitCode: i}))
	}
	oldest, err := l.Result("0")
	next, nextErr := l.Result("1")
	if must(t, err, nextErr); oldest != nil || next == nil || next.ExitCode != 1 {
		t.Errorf("got %+v and %+v", oldest, next)
	}
}

func TestRevisionMovesOnlyWithAnotherWriter(t *testing.T) {
	dir := t.TempDir()
	l, other := open(t, dir), open(t, dir)
	after := func(writer *Ledger, key string) int64 {
		must(t, writer.Save(day, &Record{Key: key}))
		revision, err := l.Revision()
		must(t, err)
		return revision
	}
	if first, own, foreign := after(l, "1"), after(l, "2"), after(other, "3"); own != first || foreign == first {
		t.Errorf("revisions %d, %d, %d", first, own, foreign)
	}
}

func TestPeekLeavesNoTrace(t *testing.T) {
	dir := t.TempDir()
	l, err := Peek(dir)
	must(t, err)
	must(t, l.Save(day, &Record{Key: "1"}), l.Close())
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("left %v", entries)
	}
}

func TestConcurrentFirstOpens(t *testing.T) {
	const openers = 12
	dir := filepath.Join(t.TempDir(), "new")
	var all sync.WaitGroup
	for i := range openers {
		all.Go(func() {
			l, err := []func(string) (*Ledger, error){Open, Peek}[i%2](dir)
			if err == nil && i%2 == 0 {
				err = l.Save(day, &Record{Key: fmt.Sprint(i)})
			}
			if err != nil {
				t.Error(err)
				return
			}
			l.Close()
		})
	}
	all.Wait()
	if records, err := open(t, dir).Records(day); err != nil || len(records) != openers/2 {
		t.Errorf("%d records, %v", len(records), err)
	}
}

func TestACreationThatWasCutOffIsBegunAgain(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, fileName+".new"), []byte("SQLite for"), 0o600))
	must(t, open(t, dir).Save(day, &Record{Key: "1"}))
}

func TestDamageIsRefusedAndMovingTheFileAsideMendsIt(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"garbage":   func([]byte) []byte { return bytes.Repeat([]byte("garbage "), 1000) },
		"empty":     func([]byte) []byte { return nil },
		"one byte":  func(data []byte) []byte { return data[:1] },
		"zeroed":    func(data []byte) []byte { return make([]byte, len(data)) },
		"truncated": func(data []byte) []byte { return data[:len(data)/2] },
		"bad pages": func(data []byte) []byte { return append(data[:4096], bytes.Repeat([]byte{0xff}, len(data)-4096)...) },
		"bad row":   func(data []byte) []byte { return bytes.Replace(data, []byte(`{"key"`), []byte(`?"key"`), 1) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			file, l := filepath.Join(dir, fileName), open(t, dir)
			must(t, l.Save(day, &Record{Key: "1"}), l.Close())
			damaged := damage(read(t, file))
			must(t, os.WriteFile(file, damaged, 0o600))

			l, err := Open(dir)
			if err == nil {
				_, err = l.Records(day)
				l.Close()
			}
			if fault.KindOf(err) != fault.Refused || !strings.Contains(err.Error(), "is damaged") {
				t.Fatalf("got %v", err)
			}
			if !bytes.Equal(damaged, read(t, file)) {
				t.Error("the damaged file was changed")
			}
			must(t, os.Rename(file, file+damagedSuffix))
			must(t, open(t, dir).Save(day, &Record{Key: "1"}))
		})
	}
}

func TestANewerLedgerIsRefusedAndUntouched(t *testing.T) {
	for name, killed := range map[string]bool{"closed": false, "killed": true} {
		t.Run(name, func(t *testing.T) {
			from, dir := t.TempDir(), t.TempDir()
			newer, names := open(t, from), []string{fileName, fileName + "-wal"}
			if must(t, newer.exec("PRAGMA user_version = 99")); !killed {
				must(t, newer.Close())
				names = names[:1]
			}
			for _, name := range names {
				must(t, os.WriteFile(filepath.Join(dir, name), read(t, filepath.Join(from, name)), 0o600))
			}
			if _, err := Peek(dir); fault.KindOf(err) != fault.Refused || !strings.Contains(err.Error(), "format 99, from a newer Bridle") {
				t.Fatalf("got %v", err)
			}
			for _, name := range names {
				if !bytes.Equal(read(t, filepath.Join(from, name)), read(t, filepath.Join(dir, name))) {
					t.Errorf("%s was changed", name)
				}
			}
		})
	}
}

func TestOneRunAtATimeHoldsABranch(t *testing.T) {
	dir := t.TempDir()
	hold := func(branch string) *Lock {
		t.Helper()
		lock, err := Hold(context.Background(), dir, branch)
		must(t, err)
		return lock
	}
	first := hold("main")
	hold("night").Release()
	if _, err := Hold(context.Background(), dir, "main"); !errors.Is(err, ErrBusy) {
		t.Errorf("got %v, want ErrBusy", err)
	}
	first.Release()
	hold("main").Release()
}

func TestALogKeepsBothEndsAndOverwritesNoOther(t *testing.T) {
	dir := t.TempDir()
	log, err := CreateLog(dir, "../test")
	other, otherErr := CreateLog(dir, "../test")
	must(t, err, otherErr)
	fmt.Fprint(log, "first\n", strings.Repeat("filler\n", logEnd), "last\n")
	must(t, log.Close(), other.Close())
	kept := string(read(t, log.Path))
	if !strings.HasPrefix(kept, "first\n") || !strings.HasSuffix(kept, "last\n") || len(kept) > 2*logEnd+200 {
		t.Errorf("kept %d bytes", len(kept))
	}
	if log.Path == other.Path || filepath.Dir(log.Path) != dir {
		t.Errorf("logs at %s and %s", log.Path, other.Path)
	}
}
