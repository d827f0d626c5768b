// Package mirror keeps a clone of a team's Git remote, in which the engine works for a fleet.
//
// The remote is the fleet's only memory. Beside the branch and its receipts it holds, under refs/bridle/fleet/,
// each run's [Order] and a parcel for each task. A mirror pulls those into its own ledger, and pushes
// what has changed by one atomic compare-and-swap. So it can be deleted, and a stale one can do no harm.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// A Mirror is one clone. It serves one piece of work at a time.
type Mirror struct {
	origin repo.Origin
	env    []string
	lock   *flock.Flock
	repo   *repo.Repo
	remote *repo.Remote
	store  *ledger.Ledger

	branch string
	// refs holds the remote's refs as they were last seen. Every push is leased on them.
	refs map[string]string
	// scope is the list whose tasks the ledger holds, and held says, by key, what each was last equal to.
	scope ledger.Scope
	held  map[string]holding
}

// Open takes the first clone of a remote under home that no other process has, and makes it if need be.
func Open(ctx context.Context, home string, origin repo.Origin, env []string) (*Mirror, error) {
	dir := filepath.Join(home, "fleet", text.Slug(origin.Name())+"-"+text.Digest(origin.URL)[:8])
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fault.Refuse("%w", err).Try("set BRIDLE_HOME to a writable directory")
	}
	for n := 1; ; n++ {
		root := filepath.Join(dir, strconv.Itoa(n))
		m := &Mirror{origin: origin, env: env, lock: flock.New(root + ".lock")}
		if free, err := m.lock.TryLock(); err != nil {
			return nil, err
		} else if !free {
			continue
		}
		// Tools and notices take a project's name from its folder.
		if err := m.open(ctx, filepath.Join(root, text.Slug(origin.Name()))); err != nil {
			m.Close()
			return nil, err
		}
		return m, nil
	}
}

func (m *Mirror) open(ctx context.Context, root string) (err error) {
	if m.repo, m.remote, err = repo.OpenMirror(ctx, root, m.origin, m.env); err == nil {
		m.store, err = ledger.Open(m.repo.StateDir())
	}
	return err
}

// Close gives the clone up.
func (m *Mirror) Close() {
	if m.store != nil {
		m.store.Close()
	}
	if m.repo != nil {
		m.repo.Close()
	}
	m.lock.Close()
}

func prefix(branch string) string {
	return fmt.Sprintf("refs/bridle/fleet/%s-%.6s/", text.Slug(branch), text.Digest(branch))
}

func head(branch string) string { return "refs/heads/" + branch }

// Locate returns the branch to read for a run on branch: that one, or else from, which it would start at.
func (m *Mirror) Locate(ctx context.Context, branch, from string) (string, error) {
	branches, err := m.remote.Branches(ctx)
	for _, name := range []string{branch, from} {
		if branches[name] != "" {
			return name, nil
		}
	}
	return "", cmp.Or[error](err, fault.Refuse("the remote has no branch %s, and workers see nothing else", from).Try("push it first"))
}

// Pull makes the clone's branch, receipts and checkout those of the remote, whatever was done to them.
// Where the remote does not have the branch yet, it starts at the branch from, and the next push makes it.
func (m *Mirror) Pull(ctx context.Context, branch, from string) (err error) {
	m.branch = branch
	if m.refs, err = m.remote.Mirror(ctx, from, repo.NotesRef, prefix(branch)); err != nil {
		return err
	}
	if err := m.repo.ForceCheckout(branch, m.refs[head(from)]); err != nil {
		return err
	}
	if m.repo.UsesLFS() {
		return fault.Input("a fleet cannot carry files that are in Git LFS").Try("run this repository on one machine, with `bridle` itself")
	}
	return nil
}

// ErrOvertaken reports that someone else pushed first. Nothing was pushed.
var ErrOvertaken = repo.ErrRemoteMoved

// ErrDeclined reports that the remote refuses a push, and would again.
var ErrDeclined = repo.ErrDeclined

// push moves refs of the remote, all or none, if each is still where it was seen.
func (m *Mirror) push(ctx context.Context, updates map[string]string) error {
	var swaps []repo.Swap
	for ref, id := range updates {
		if id != "" && id != m.refs[ref] {
			swaps = append(swaps, repo.Swap{Ref: ref, Old: m.refs[ref], New: id})
		}
	}
	if len(swaps) == 0 {
		return nil
	}
	err := m.remote.Swap(ctx, swaps)
	if cause, ok := errors.AsType[*fault.Error](err); ok && errors.Is(err, ErrDeclined) {
		return fault.Refuse("%w: %w", ErrDeclined, cause.Cause).Try("let the fleet push to %s and under refs/bridle/ and refs/notes/, or land elsewhere with --branch", m.branch)
	} else if err != nil {
		return err
	}
	for _, swap := range swaps {
		m.refs[swap.Ref] = swap.New
	}
	return nil
}

// Home returns where the mirrors of an environment are kept. With scratch, that is a new directory, which done removes.
func Home(env []string, scratch bool) (home string, done func(), err error) {
	if !scratch {
		home, err = config.Home(env)
		return home, func() {}, err
	}
	home, err = os.MkdirTemp("", "bridle-fleet-")
	return home, func() { os.RemoveAll(home) }, err
}

// Check refuses a mirror that cannot reach its remote, or has no identity to commit with.
func (m *Mirror) Check(ctx context.Context) error {
	_, err := m.remote.Branches(ctx)
	return cmp.Or(err, m.repo.CheckIdentity())
}

// Unseen names what a user's clone has, and workers would need, that the last pull did not bring. It is "" for nothing.
func (m *Mirror) Unseen(clone *repo.Repo, list string) (string, error) {
	changed, err := clone.Uncommitted()
	untracked, untrackedErr := clone.Untracked()
	own, ownErr := clone.Resolve("HEAD")
	tip, tipErr := m.repo.Tip(m.branch)
	if err = cmp.Or(err, untrackedErr, ownErr, tipErr); err != nil {
		return "", err
	}
	var unseen []string
	if pushed, _ := m.repo.Contains(tip.ID, own.ID); !pushed && own.ID != "" {
		unseen = append(unseen, fmt.Sprintf("your commit %.8s", own.ID))
	}
	for _, file := range append(changed, untracked...) {
		if file == config.FileName || file == list || strings.HasPrefix(file, list+"/") {
			unseen = append(unseen, "your edits to "+file)
		}
	}
	return text.List(unseen, 3), nil
}
