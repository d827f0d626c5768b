package engine

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"bridle/internal/config"
	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/repo"
	"bridle/internal/site"
	"bridle/internal/text"
)

func (p *Project) planRepository(plan *Plan) error {
	if plan.Branch == "" {
		return fault.Refuse("HEAD is detached, so there is no branch to land on").Try("switch to one, or name one with --branch")
	}
	if operation := p.Repo.Unfinished(plan.Branch); operation != "" {
		return fault.Refuse("a %s is under way on %s, so nothing could land", operation, plan.Branch).Try("finish or abort it first")
	}
	if _, err := p.Repo.Version(); err != nil {
		return err
	}
	if p.Dispatched {
		plan.Sandbox = "each worker's own"
		return nil
	}
	if err := p.Repo.CheckIdentity(); err != nil {
		return err
	}
	host, warning, err := site.NewHost(p.Root, p.Settings, p.Env)
	if err != nil {
		return err
	}
	if plan.Sandbox = sandboxName(host); warning != "" {
		plan.Warnings = append(plan.Warnings, warning)
	}
	if err := host.CheckCarried(); err != nil {
		return err
	}
	return p.noteUncommitted(plan)
}

func sandboxName(host *site.Host) string {
	if host.Sandbox == "" {
		return "none"
	}
	return string(host.Sandbox)
}

func (p *Project) noteUncommitted(plan *Plan) error {
	changed, err := p.Repo.Uncommitted()
	if err != nil {
		return err
	}
	untracked, err := p.Repo.UntrackedWork()
	if p.book.Elsewhere && slices.Contains(slices.Concat(changed, untracked), plan.List) {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s is not committed, so it is ticked in your checkout while the code goes to %s", plan.List, plan.Branch))
	}
	owns := p.book.Owns()
	unseen := slices.DeleteFunc(append(changed, untracked...), func(file string) bool {
		beside := (path.Dir(file) == path.Dir(plan.List) || strings.HasPrefix(file, plan.List+"/")) && path.Ext(file) == ".md"
		return owns(file) || file == config.FileName || beside || strings.HasPrefix(file, worktreesDir+"/") || evidence.Matches(p.Settings.Carry, file)
	})
	if len(unseen) > 0 && len(plan.Tasks) > 0 {
		plan.Notes = append(plan.Notes, "agents start from the last commit, and do not see your uncommitted work in "+text.List(unseen, 3))
	}
	return err
}

// tipOrStart returns a branch's tip, or the commit at which a run would make the branch.
func (p *Project) tipOrStart(branch string) (repo.Commit, error) {
	tip, err := p.Repo.Tip(branch)
	if err != nil || tip.ID != "" {
		return tip, err
	}
	if !p.book.Elsewhere {
		return p.Repo.Resolve("HEAD") // it is detached, or has no commit yet
	}
	start, err := p.Repo.StartOf(branch)
	if err != nil {
		return tip, err
	}
	return p.Repo.Resolve(start)
}
