package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/proc"
	"bridle/internal/repo"
	"bridle/internal/site"
)

// Cleaned is what Clean removed, or would remove.
type Cleaned struct {
	Directories []string `json:"directories"`
	Refs        []string `json:"refs"`
}

// Clean removes pooled checkouts, cached results, and the rejected work of tasks that have since landed.
// With all, it also removes the logs and the kept work of every other task, which then starts afresh.
func (p *Project) Clean(ctx context.Context, all, dryRun bool) (*Cleaned, error) {
	if err := p.NeedRepo(); err != nil {
		return nil, err
	}
	store, err := p.Ledger()
	if err != nil {
		return nil, err
	}
	runs, err := store.LastRuns()
	if err != nil {
		return nil, err
	}
	if !dryRun {
		release, err := p.holdAll(ctx, runs)
		if err != nil {
			return nil, err
		}
		defer release()
	}
	cleaned, err := p.cleanable(runs, all)
	if err != nil || dryRun {
		return cleaned, err
	}
	for _, run := range runs {
		if all {
			err = errors.Join(err, store.ForgetWork(run.Scope))
		}
	}
	for _, dir := range cleaned.Directories {
		err = errors.Join(err, repo.RemoveAll(dir))
	}
	return cleaned, errors.Join(err, store.ForgetResults(), p.Repo.DeleteRefs(cleaned.Refs...))
}

func (p *Project) holdAll(ctx context.Context, runs []*ledger.Run) (release func(), err error) {
	locks := map[string]*ledger.Lock{}
	release = func() {
		for _, lock := range locks {
			lock.Release()
		}
	}
	for _, run := range runs {
		if locks[run.Branch] != nil {
			continue
		}
		lock, err := ledger.Hold(ctx, p.Repo.StateDir(), run.Branch)
		if errors.Is(err, ledger.ErrBusy) {
			err = fault.Refuse("%w %s", err, run.Branch).Try("wait for it, or stop it with `bridle cancel`")
		} else if err == nil {
			locks[run.Branch] = lock
			err = proc.Reap(ctx, lock.Records)
		}
		if err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func (p *Project) cleanable(runs []*ledger.Run, all bool) (*Cleaned, error) {
	var finished []string
	for _, run := range runs {
		records, err := p.ledger.Records(run.Scope)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			if record.Intent != nil || record.Workspace != "" && !all {
				return nil, fault.Refuse("a run on %s was cut off, and its work is not saved yet", run.Branch).Try("run it again first")
			}
			if cause(record) == pipeline.Landed {
				finished = append(finished, refPrefix(run.Scope, record))
			}
		}
	}
	home, err := config.Home(p.Env)
	if err != nil {
		return nil, err
	}
	refs, err := p.Repo.Refs("refs/bridle/")
	cleaned := &Cleaned{Directories: []string{site.Pools(home, p.Repo)}, Refs: append([]string{}, refs...)}
	if all {
		cleaned.Directories = append(cleaned.Directories, filepath.Join(p.Repo.StateDir(), "logs"))
	}
	cleaned.Directories = slices.DeleteFunc(cleaned.Directories, func(dir string) bool {
		_, err := os.Stat(dir)
		return err != nil
	})
	cleaned.Refs = slices.DeleteFunc(cleaned.Refs, func(ref string) bool {
		return !all && !slices.Contains(finished, ref[:strings.LastIndex(ref, "/")+1])
	})
	return cleaned, err
}
