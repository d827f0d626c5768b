package proc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"bridle/internal/fault"
)

// A run has two files, both named for its supervisor: the record, and later the exit status.
const (
	recordName   = "%d-%d"
	recordSuffix = ".process"
	exitSuffix   = ".exit"
	partSuffix   = ".part"
)

// A record is what a later Bridle needs to end a process tree.
type record struct {
	Supervisor Identity `json:"supervisor"`
	// Owner is the Bridle that started the supervisor.
	Owner Identity `json:"owner"`
	dir   string
}

// file returns "" if the run is not being recorded.
func (r record) file(suffix string) string {
	if r.dir == "" {
		return ""
	}
	return filepath.Join(r.dir, fmt.Sprintf(recordName, r.Supervisor.PID, r.Supervisor.Start)+suffix)
}

// save does not sync: whatever loses the file also ends the processes.
func (r record) save() error {
	if r.dir == "" {
		return nil
	}
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(r.file(recordSuffix), content, 0o600)
}

func (r record) remove() error {
	if r.dir == "" {
		return nil
	}
	for _, suffix := range []string{exitSuffix + partSuffix, exitSuffix, recordSuffix} {
		if err := os.Remove(r.file(suffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// mark is the environment entry that shows a process to be of this tree. The name differs from run
// to run, so that a Bridle inside another keeps the outer mark.
func (r record) mark() string {
	return fmt.Sprintf("BRIDLE_TREE_%d_%d=%s", r.Supervisor.PID, r.Supervisor.Start, r.Supervisor.Boot)
}

// Reap makes sure that every process recorded in dir by an earlier Bridle is gone, and clears the
// records. The processes of a Bridle that is still running, this one included, are left alone.
func Reap(ctx context.Context, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read process records: %w", err)
	}
	for _, entry := range entries {
		r, ok := loadRecord(dir, entry.Name())
		if !ok || r.Owner.Alive() {
			continue
		}
		if err := r.endTree(ctx); err != nil {
			return err
		}
		if err := r.remove(); err != nil {
			return fmt.Errorf("clear process record: %w", err)
		}
	}
	return nil
}

func loadRecord(dir, name string) (record, bool) {
	named := record{dir: dir}
	if _, err := fmt.Sscanf(name, recordName, &named.Supervisor.PID, &named.Supervisor.Start); err != nil ||
		named.file(recordSuffix) != filepath.Join(dir, name) {
		return record{}, false
	}
	r := named
	if content, err := os.ReadFile(named.file(recordSuffix)); err == nil && json.Unmarshal(content, &r) == nil {
		return r, true
	}
	// A record that is being written, or was cut short, has had nothing started under it.
	// With no boot id it can be cleared, but never leads to a signal.
	return named, !Identity{named.Supervisor.PID, named.Supervisor.Start, bootID()}.Alive()
}

func (r record) endTree(ctx context.Context) error {
	if r.Supervisor.Boot != bootID() {
		return nil
	}
	// The supervisor is already ending its tree, since its lifeline is cut. It may only need waking.
	_ = r.Supervisor.Signal(syscall.SIGCONT)
	if !poll(ctx, supervisorPatience, func() bool { return !r.Supervisor.Alive() }) && ctx.Err() != nil {
		return ctx.Err()
	}
	return r.endStrays(ctx)
}

// endStrays kills what a supervisor has left behind.
func (r record) endStrays(ctx context.Context) error {
	var left []Identity
	known := map[Identity]bool{r.Supervisor: true}
	gone := poll(ctx, killPatience, func() bool {
		left = r.members(known)
		for _, stray := range left {
			_ = stray.Signal(syscall.SIGKILL)
		}
		return len(left) == 0
	})
	if gone || ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.Refuse("process %d of an earlier run does not end when it is killed", left[0].PID).
		Try("end it yourself, then run the command again")
}

// members lists the running processes that are provably of this tree, and adds them to known: those
// that carry its mark, and those whose parent or session leader is known.
func (r record) members(known map[Identity]bool) []Identity {
	mark := []byte(r.mark() + "\x00")
	ids, infos := map[int]Identity{}, map[int]processInfo{}
	for _, pid := range allPIDs() {
		if info, err := inspect(pid); err == nil && info.start >= r.Supervisor.Start && pid != os.Getpid() {
			ids[pid], infos[pid] = Identity{pid, info.start, bootID()}, info
			if bytes.Contains(environOf(pid), mark) {
				known[ids[pid]] = true
			}
		}
	}
	for grew := true; grew; {
		grew = false
		for pid, info := range infos {
			if !known[ids[pid]] && (known[ids[info.parent]] || known[ids[info.session]]) {
				known[ids[pid]], grew = true, true
			}
		}
	}
	var running []Identity
	for pid, id := range ids {
		if known[id] && !infos[pid].zombie {
			running = append(running, id)
		}
	}
	return running
}

// poll reports whether done became true in time. Only recovery polls: a process that is not one's
// child cannot be waited for.
func poll(ctx context.Context, limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 50*time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
