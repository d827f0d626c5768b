package taskfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/report"
	"bridle/internal/workflow"
)

// A StateFile is the path of a workflow's state.
//
// Its locks are the kernel's, so they go with the process that held them and need no expiry.
type StateFile string

// defaultState returns where a workflow's state goes when nothing says otherwise.
func defaultState(root, workflowID string) StateFile {
	return StateFile(filepath.Join(root, ownDir, "state", report.Slug(workflowID)+".json"))
}

// HarnessState is where agent-harness keeps a workflow's state.
const HarnessState = ".agent-harness/state.json"

// StateOf returns the place of a workflow's state, where no command line names one.
func StateOf(w *workflow.Workflow) StateFile {
	if w.Defaults.StatePath != "" {
		return StateFile(Under(w.Root, w.Defaults.StatePath))
	}
	own, old := defaultState(w.Root, w.ID), StateFile(filepath.Join(w.Root, HarnessState))
	if state, err := old.Read(); err == nil && state.WorkflowID == w.ID && !own.Exists() {
		return old
	}
	return own
}

// States lists the state files that are in their default place under a root.
func States(root string) (files []StateFile) {
	dir := filepath.Join(root, ownDir, "state")
	for _, name := range jsonFiles(dir) {
		files = append(files, StateFile(filepath.Join(dir, name)))
	}
	return files
}

// Exists reports whether the workflow has started.
func (f StateFile) Exists() bool { return IsFile(string(f)) }

// Read returns the state as it was last written. It takes no lock, so it never waits for a step.
func (f StateFile) Read() (*workflow.State, error) {
	raw, err := readObject(string(f), maxGenerated)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Input("there is no workflow state at %s", f).Try("take a first step, or give its place with --state")
	} else if err != nil {
		return nil, err
	}
	if raw.At("nodes").Given() || raw.At("checks").Given() {
		return nil, fault.Input("%s is not a state file", f).Try("give --state another path")
	}
	state := workflow.ReadState(raw)
	state.Source = Recall[workflow.Source](f.Note("source"))
	return state, nil
}

// Update changes the state under its lock. If there is none, it starts from fresh, which may be
// nil to make that an error. Nothing is written if change fails or changes nothing.
func (f StateFile) Update(ctx context.Context, fresh *workflow.State, change func(*workflow.State) error) (*workflow.State, error) {
	if fresh == nil && !f.Exists() {
		return f.Read()
	}
	unlock, err := Lock(ctx, string(f))
	if err != nil {
		return nil, err
	}
	defer unlock()
	state, before, source := fresh, jsonval.Value(""), workflow.Source{}
	if fresh == nil || f.Exists() {
		if state, err = f.Read(); err != nil {
			return nil, err
		}
		before, source = jsonval.Of(state), state.Source
	}
	if err := change(state); err != nil {
		return nil, err
	}
	if after := jsonval.Of(state); after != before {
		if err := Rewrite(string(f), string(jsonval.Document(after))); err != nil {
			return nil, err
		}
	}
	if state.Source != source {
		err = Remember(f.Note("source"), state.Source)
	}
	return state, err
}

// LockSteps waits until no other step of this workflow is running. It does not hold up Update.
func (f StateFile) LockSteps(ctx context.Context) (unlock func(), err error) {
	return Lock(ctx, string(f)+".step")
}

// LockRun keeps a second unattended run away from this workflow.
func (f StateFile) LockRun() (unlock func(), err error) {
	if err := makeDir(filepath.Dir(string(f))); err != nil {
		return nil, err
	}
	lock := flock.New(beside(string(f), "run.lock"))
	if got, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", f, err)
	} else if !got {
		return nil, fault.Refuse("another run is driving the workflow at %s", f).Try("wait for it, or run `bridle workflow cancel`")
	}
	return func() { _ = lock.Unlock() }, nil
}

// Lock waits for the lock that goes with a file.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := makeDir(filepath.Dir(path)); err != nil {
		return nil, err
	}
	lock := flock.New(beside(path, "lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// NotePath returns the place of a note that Bridle keeps for itself in a project.
func NotePath(root, name string) string { return filepath.Join(root, ownDir, "notes", name+".json") }

// Remember writes a note. Losing one must cost no more than time.
func Remember(path string, note any) error { return replace(path, jsonval.Document(note)) }

// Recall reads a note. One that is missing or damaged is the zero value.
func Recall[T any](path string) T {
	var note, zero T
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &note) != nil {
		return zero
	}
	return note
}

// Note returns the place of a note that goes with this state.
func (f StateFile) Note(name string) string { return beside(string(f), name) }
