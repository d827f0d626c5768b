package ledger

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"bridle/internal/fault"
	"bridle/internal/text"
)

// ErrBusy reports that another run holds the branch.
var ErrBusy = errors.New("another run holds the branch")

// A Lock is a run's hold on a branch. The kernel releases it when the process ends, however it ends.
type Lock struct {
	// Guard is a second lock, for git commands to inherit. Holding it shows that every
	// git command of an earlier run is over.
	Guard *os.File
	// Records is the directory in which the run's processes are recorded.
	Records string

	branch *flock.Flock
}

// guardWait bounds the wait for the git commands of a run that was killed.
const guardWait = 30 * time.Second

// Hold takes the lock on a branch, or returns [ErrBusy].
func Hold(ctx context.Context, dir, branch string) (*Lock, error) {
	dir = filepath.Join(dir, "branches", text.Digest(branch))
	lock := &Lock{branch: flock.New(filepath.Join(dir, "run.lock")), Records: filepath.Join(dir, "processes")}
	if err := os.MkdirAll(lock.Records, 0o700); err != nil {
		return nil, err
	}
	// A child that a dying run had just forked keeps the lock until it execs, so allow a moment.
	brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	if held, err := lock.branch.TryLockContext(brief, 20*time.Millisecond); !held {
		if errors.Is(err, context.DeadlineExceeded) {
			err = ErrBusy
		}
		return nil, err
	}
	guard, err := os.OpenFile(filepath.Join(dir, "git.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, errors.Join(err, lock.branch.Close())
	}
	lock.Guard = guard
	for start := time.Now(); syscall.Flock(int(guard.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; time.Sleep(10 * time.Millisecond) {
		if ctx.Err() != nil || time.Since(start) > guardWait {
			lock.Release()
			return nil, cmp.Or[error](ctx.Err(), fault.Refuse("a git command of an earlier run is still at work, or has left a helper that holds %s", guard.Name()).
				Try("wait for it; if no git is running, delete that file"))
		}
	}
	return lock, nil
}

// Release gives the branch up.
func (l *Lock) Release() {
	_ = syscall.Flock(int(l.Guard.Fd()), syscall.LOCK_UN) // a filter's daemon may have inherited it
	l.Guard.Close()
	l.branch.Close()
}
