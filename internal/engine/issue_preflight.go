package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/ledger"
	"bridle/internal/text"
)

// IssueOptions say which issue to work on, and how far.
type IssueOptions struct {
	Number int
	PublishOptions
	// Strict requires the issue's worktree and pull request to exist.
	Strict bool
	// Resume requires an earlier run, and gives a task that has failed or is blocked fresh attempts.
	Resume bool
	// Publish goes on to a pull request, and Reset forgets attempts, rework, spend and a closed pull request first.
	Publish, Reset bool
	// Adopts stands for an earlier run where another tool began the work, and Bridle has none. Its commits are built on.
	Adopts *ledger.Delivery
}

// PublishOptions are what the user expects of the remote.
type PublishOptions struct {
	// Repository is OWNER/NAME, and ExpectedHead a commit.
	Repository, ExpectedHead string
	// RefreshEvidence is a file with the output of the project's own refresh script.
	RefreshEvidence string
}

// IssueFacts are what a preflight has found.
type IssueFacts struct {
	Repository string `json:"repository"`
	Issue      int    `json:"issue"`
	Title      string `json:"title"`
	URL        string `json:"url"`
	// Worktree is empty without one, Head for a branch that is yet to be made, and RemoteHead for one that is not pushed.
	Worktree   string `json:"worktree,omitempty"`
	Branch     string `json:"branch"`
	Head       string `json:"head,omitempty"`
	RemoteHead string `json:"remote_head,omitempty"`
	Base       string `json:"base"`
	BaseHead   string `json:"base_head"`
	// Pull and LatestComment are 0 for none.
	Pull          int   `json:"pr,omitempty"`
	Comments      int   `json:"comments"`
	LatestComment int64 `json:"latest_comment_id,omitempty"`
}

// A survey is a preflight in the making.
type survey struct {
	*Project
	*connection
	options  IssueOptions
	facts    IssueFacts
	issue    forge.Issue
	branches map[string]string
	// earlier is nil before the first run. After it, again is set, and the branch and its base may have moved.
	earlier *ledger.Delivery
	again   bool
}

// PreflightIssue finds an issue's branch and pull request, and refuses unless all is as it should be. It writes nothing.
func (p *Project) PreflightIssue(ctx context.Context, options IssueOptions, report func(ledger.Event)) (*IssueFacts, error) {
	s, err := p.survey(ctx, options, report)
	if err != nil {
		return nil, err
	}
	return &s.facts, nil
}

func (p *Project) survey(ctx context.Context, options IssueOptions, report func(ledger.Event)) (_ *survey, err error) {
	s := &survey{Project: p, options: options}
	if err := checkExpectedHead(options.ExpectedHead); err != nil {
		return nil, err
	}
	if s.earlier, err = p.deliveryOf(options.Number); err != nil {
		return nil, err
	}
	s.earlier = cmp.Or(s.earlier, options.Adopts)
	if s.again = s.earlier != nil && (options.Resume || !options.Strict); options.Resume && s.earlier == nil {
		return nil, notStarted(options.Number)
	}
	if s.connection, err = p.connect(ctx, options.Repository, report); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{s.findBase, s.findWorktree, s.checkCheckouts, s.readIssue, s.findBranch, s.checkHeads, s.findPull} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func notStarted(number int) error {
	return fault.Refuse("issue %d has not been started here", number).Try("start it with `bridle issue run %d --execute`", number)
}

func (s *survey) findBase(ctx context.Context) (err error) {
	f := &s.facts
	f.Repository, f.Issue = s.api.Repository(), s.options.Number
	if s.earlier != nil && !strings.EqualFold(s.earlier.Repository, f.Repository) && s.options.Repository == "" {
		return fault.Refuse("issue %d was started for %s, and the remote is now %s", f.Issue, s.earlier.Repository, f.Repository).
			Try("name the first with --remote, or confirm a repository that was renamed with --repo")
	}
	if s.branches, err = s.remote.Branches(ctx); err != nil {
		return err
	}
	f.Base, err = s.baseOf(s.Project, s.earlier, s.branches)
	f.BaseHead = s.branches[f.Base]
	return err
}

// worktreesDir is where a project may keep a worktree for each issue.
const worktreesDir = ".worktree"

func (s *survey) findWorktree(context.Context) error {
	f := &s.facts
	dir := filepath.Join(s.Root, worktreesDir, "issue-"+strconv.Itoa(f.Issue))
	branch, listed, err := s.Repo.Worktree(dir)
	real, _ := filepath.EvalSymlinks(dir) // without one, err says so
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.options.Strict:
		return fault.Refuse("the worktree %s does not exist", dir).Try("make it with `git worktree add`, on the issue's branch")
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !strings.HasPrefix(real, s.Root+"/"):
		return fault.Refuse("%s leads out of the repository (outside_repository)", dir).Try("make the worktree there itself")
	case !listed:
		return fault.Refuse("%s is not a worktree of this repository", dir).Try("move it away, or mend it with `git worktree repair`")
	case forge.IssueOf(branch) == 0:
		return fault.Refuse("%s is not on a branch that names issue %d (foreign_branch)", dir, f.Issue).Try("switch it to one such as fix/%d-topic", f.Issue)
	case forge.IssueOf(branch) != f.Issue:
		return fault.Refuse("%s is on %s, which belongs to issue %d (foreign_issue)", dir, branch, forge.IssueOf(branch)).Try("switch it to a branch of issue %d", f.Issue)
	}
	f.Worktree, f.Branch = dir, branch
	return nil
}

// checkCheckouts applies where the user has prepared a worktree. Without one, the work starts from the remote alone.
func (s *survey) checkCheckouts(context.Context) error {
	f := &s.facts
	if s.options.Strict && s.Dir != s.Root {
		return fault.Refuse("%s is not the top of the repository", s.Dir).Try("start in %s", s.Root)
	}
	if f.Worktree != "" && s.earlier != nil && s.earlier == s.options.Adopts {
		dirty, err := s.Repo.Dirty(f.Worktree)
		if len(dirty) > 0 {
			err = fault.Refuse("the earlier session left uncommitted work in %s: %s", f.Worktree, text.List(dirty, 5)).Try("commit it there to have it built on, or stash it")
		}
		return err
	}
	if f.Worktree == "" || s.again {
		return nil
	}
	current, err := s.Repo.CurrentBranch()
	if err != nil {
		return err
	}
	if current != f.Base {
		return fault.Refuse("the checkout is not on %s", f.Base).Try("switch to it, or name another base with --base")
	}
	for _, dir := range []string{s.Root, f.Worktree} {
		dirty, err := s.Repo.Dirty(dir)
		if err != nil {
			return err
		}
		if dirty = slices.DeleteFunc(dirty, func(path string) bool { return path == worktreesDir+"/" || path == ".copilot-workflow/" }); len(dirty) > 0 {
			return fault.Refuse("%s is not clean: %s", dir, text.List(dirty, 5)).Try("commit or stash that work")
		}
	}
	tip, err := s.Repo.Tip(f.Base)
	if err == nil && tip.ID != f.BaseHead {
		err = fault.Refuse("%s is at %.8s here, and at %.8s on %s", f.Base, tip.ID, f.BaseHead, s.remote.Name).Try("pull or push it")
	}
	return err
}

func (s *survey) readIssue(ctx context.Context) (err error) {
	f := &s.facts
	if s.issue, err = s.openIssue(ctx, f.Issue); err != nil {
		return err
	}
	s.issue.Comments, err = s.api.Comments(ctx, f.Issue)
	if f.Title, f.URL, f.Comments = s.issue.Title, s.issue.URL, len(s.issue.Comments); f.Comments > 0 {
		f.LatestComment = s.issue.Comments[0].ID
	}
	return err
}

// findBranch takes the branch of earlier runs, of the worktree or of --branch, which have to agree,
// or else the one whose name claims the issue.
func (s *survey) findBranch(context.Context) error {
	f := &s.facts
	named := []string{f.Branch, s.flags.Values["branch"]}
	if s.earlier != nil {
		named = append(named, s.earlier.Branch)
	}
	if named = distinctNames(named); len(named) > 1 {
		return fault.Refuse("issue %d has the branch %s, and not %s", f.Issue, named[len(named)-1], named[0]).Try("leave --branch out, and keep any worktree on that branch")
	}
	if len(named) == 0 {
		local, err := s.Repo.Refs("refs/heads/")
		if err != nil {
			return err
		}
		for _, ref := range slices.Concat(local, slices.Sorted(maps.Keys(s.branches))) {
			if name := strings.TrimPrefix(ref, "refs/heads/"); forge.Suggests(name, f.Issue) && s.checkTarget(name, f.Base) == nil {
				named = append(named, name)
			}
		}
	}
	if named = distinctNames(named); len(named) > 1 {
		return fault.Refuse("%d branches name issue %d: %s", len(named), f.Issue, text.List(named, 5)).Try("choose one with --branch")
	}
	f.Branch = append(named, forge.BranchFor(s.issue))[0]
	if err := s.Repo.CheckBranchName(f.Branch); err != nil {
		return err
	}
	return s.checkTarget(f.Branch, f.Base)
}

func distinctNames(names []string) (distinct []string) {
	for _, name := range names {
		if name != "" && !slices.Contains(distinct, name) {
			distinct = append(distinct, name)
		}
	}
	return distinct
}

func (s *survey) checkHeads(context.Context) error {
	f, expected := &s.facts, s.options.ExpectedHead
	tip, err := s.Repo.Tip(f.Branch)
	if err != nil {
		return err
	}
	if f.Head, f.RemoteHead = tip.ID, s.branches[f.Branch]; tip.ID == "" {
		f.Head = f.RemoteHead
	}
	vouched := []string{"", f.Head, f.RemoteHead}
	if s.again {
		vouched = append(vouched, s.earlier.Start)
	} else if f.Head == "" {
		vouched = append(vouched, f.BaseHead)
	}
	if !slices.Contains(vouched, expected) {
		return fault.Refuse("%s is at %s, and not at the expected %.8s", f.Branch, short(f.Head), expected).Try("look at what has changed, and give --expected-head anew")
	}
	if f.Worktree != "" && !s.again {
		return s.checkPrepared()
	}
	heads, err := s.heads(tip.ID, f.RemoteHead)
	if heads.Expected = expected; s.earlier != nil {
		heads.Known = s.earlier.Known
	}
	// Before the first run, only a fetch can tell a branch that is behind from one that has diverged.
	if err == nil && heads.Known != "" && heads.Reconcile() == forge.Foreign && s.options.RefreshEvidence == "" {
		err = pushedByOthers(f.Branch, f.RemoteHead)
	}
	return err
}

func (s *survey) checkPrepared() error {
	f := &s.facts
	if f.Head != f.RemoteHead {
		return fault.Refuse("%s is at %s here, and at %s on %s", f.Branch, short(f.Head), short(f.RemoteHead), s.remote.Name).Try("push or pull it")
	}
	current, err := s.Repo.Contains(f.Head, f.BaseHead)
	if err == nil && !current {
		err = fault.Refuse("%s does not descend from %s", f.Branch, f.Base).Try("merge %s into it or rebase it, and push", f.Base)
	}
	return err
}

func short(commit string) string {
	if commit == "" {
		return "no commit"
	}
	return commit[:8]
}

func (s *survey) findPull(ctx context.Context) error {
	f := &s.facts
	pull, err := s.pullOf(ctx, f.Branch, f.Base)
	switch {
	case err != nil:
		return err
	case pull == nil && s.options.Strict:
		return fault.Refuse("%s has no open pull request", f.Branch).Try("open one against %s", f.Base)
	case pull == nil:
		return nil
	case pull.Head != f.RemoteHead && !s.again:
		return fault.Refuse("pull request %d is at %.8s, and its branch at %s", pull.Number, pull.Head, short(f.RemoteHead)).Try("run the same command once GitHub has caught up")
	}
	f.Pull = pull.Number
	return nil
}
