package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/github"
	"bridle/internal/ledger"
	"bridle/internal/proc"
	"bridle/internal/repo"
	"bridle/internal/secret"
	"bridle/internal/text"
)

// Under tokenVariable a token from gh is masked and withheld like any other, and no agent's login borrows it.
const tokenVariable = "BRIDLE_GITHUB_TOKEN"

// A connection is the project's repository on GitHub, through the API and through git.
type connection struct {
	api       *github.Client
	remote    *repo.Remote
	described github.Repository
	// tell receives the waits.
	tell func(ledger.Event)
}

// connect finds the repository of the project's remote, which has to be the wanted one if that is given.
func (p *Project) connect(ctx context.Context, wanted string, report func(ledger.Event)) (*connection, error) {
	if err := p.NeedRepo(); err != nil {
		return nil, err
	}
	remote, err := p.Repo.Remote(p.Settings.GitHub.Remote)
	if err != nil {
		return nil, err
	}
	address, err := addressOf(remote, wanted)
	if err != nil {
		return nil, err
	}
	endpoint, err := github.Locate(address, p.Env)
	if err != nil {
		return nil, err
	}
	token, err := endpoint.Token(ctx, p.Env)
	if err != nil {
		return nil, err
	}
	p.Env = proc.Setenv(p.Env, tokenVariable+"="+token)
	if endpoint.Host == address.Host {
		remote.OfferToken(endpoint.API.Scheme+"://"+address.Host, token)
	}
	masker := secret.NewMasker(p.Env)
	c := &connection{api: github.New(address, endpoint, token), remote: remote, tell: func(event ledger.Event) {
		event.Time, event.Message = time.Now(), text.Line(masker.Mask(event.Message), 1000)
		report(event)
	}}
	c.api.Patience, c.api.Sleep = p.Settings.RateLimitWait, c.sleep
	c.described, err = c.api.Describe(ctx)
	return c, err
}

func addressOf(remote *repo.Remote, wanted string) (github.Address, error) {
	for _, url := range remote.URLs {
		address, ok := github.ParseRemote(url)
		if !ok {
			continue
		}
		if wanted != "" && !strings.EqualFold(wanted, address.Repository()) {
			return address, fault.Refuse("%s is %s, not %s", remote.Name, address.Repository(), text.Line(wanted, 100)).Try("check --repo, or name another remote with --remote")
		}
		if pushed, _ := github.ParseRemote(remote.PushURL); remote.PushURL != "" && !strings.EqualFold(pushed.Repository(), address.Repository()) {
			return address, fault.Refuse("%s pushes to another repository than it fetches from", remote.Name).Try("name a remote that does both in one with --remote")
		}
		return address, nil
	}
	return github.Address{}, fault.Refuse("the remote %s is not a GitHub repository", remote.Name).
		Try("give it an address such as git@HOST:OWNER/NAME or https://HOST/OWNER/NAME, or name another with --remote")
}

func (c *connection) sleep(ctx context.Context, wait time.Duration, reason string) error {
	if until := time.Now().Add(wait); reason != "" {
		c.tell(ledger.Event{Kind: ledger.Wait, Until: until, Message: fmt.Sprintf("%s; trying again at %s", reason, until.Format(time.TimeOnly))})
	}
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return ctx.Err()
}

// baseOf returns the branch to merge into: the one in the settings, else the one of earlier runs, else the default.
func (c *connection) baseOf(p *Project, earlier *ledger.Delivery, branches map[string]string) (string, error) {
	base := p.Settings.GitHub.Base
	if earlier != nil {
		base = cmp.Or(base, earlier.Base)
	}
	if base = cmp.Or(base, c.described.DefaultBranch); branches[base] == "" {
		return "", fault.Refuse("%s has no branch %s to merge into", c.api.Repository(), text.Line(base, 100)).Try("push it, or name another with --base")
	}
	return base, nil
}

// checkTarget refuses a branch that no pull request should come from.
func (c *connection) checkTarget(branch, base string) error {
	if branch == base || branch == c.described.DefaultBranch {
		return fault.Refuse("the work would land on %s itself, and a pull request needs a branch of its own", branch).Try("name one with --branch")
	}
	return nil
}

// pullOf returns the one open pull request of a branch, or nil.
func (c *connection) pullOf(ctx context.Context, branch, base string) (*forge.Pull, error) {
	pulls, err := c.api.Pulls(ctx, branch)
	switch {
	case err != nil || len(pulls) == 0:
		return nil, err
	case len(pulls) > 1:
		return nil, fault.Refuse("%s has %d open pull requests", branch, len(pulls)).Try("close all but one")
	case pulls[0].Base != base:
		return nil, fault.Refuse("pull request %d is based on %s, not on %s", pulls[0].Number, pulls[0].Base, base).
			Try("change its base, or give --base %s", text.ShellWord(pulls[0].Base))
	}
	return &pulls[0], nil
}

// checkAccess makes sure, without writing, that publishing can push and can read the checks.
func (c *connection) checkAccess(ctx context.Context, base, baseHead string) error {
	if c.described.ReadOnly() {
		return fault.Refuse("%s is archived, or the token may not push to it", c.api.Repository()).Try("use a token with write access, or work without publishing")
	}
	if _, err := c.api.Required(ctx, base); err != nil {
		return err
	}
	if _, err := c.api.Checks(ctx, baseHead); err != nil {
		return err
	}
	return c.remote.MayPush(ctx)
}

// openIssue returns an issue, without its comments, and refuses one that is not to be worked on.
func (c *connection) openIssue(ctx context.Context, number int) (forge.Issue, error) {
	issue, err := c.api.Issue(ctx, number)
	switch {
	case err != nil:
	case issue.IsPull:
		err = fault.Refuse("%d is a pull request, not an issue", number).Try("give the number of the issue that it is for")
	case !issue.Open:
		err = fault.Refuse("issue %d is closed", number).Try("reopen it to carry on; any work on it is kept")
	}
	return issue, err
}

var fullCommit = text.Pattern(`^(?:[0-9a-f]{40}|[0-9a-f]{64})$`)

func checkExpectedHead(head string) error {
	if head != "" && !fullCommit().MatchString(head) {
		return fault.Input("--expected-head: %q is not a full commit id", text.Line(head, 80)).Try("give all 40 digits, in lower case")
	}
	return nil
}

// heads compares a local branch with the remote's. A remote commit that has not been fetched is taken to be new.
func (p *Project) heads(local, remote string) (h forge.Heads, err error) {
	h = forge.Heads{Local: local, Remote: remote}
	if slices.Contains([]string{"", local}, remote) {
		return h, nil
	}
	if fetched, err := p.Repo.Resolve(remote); err != nil || fetched.ID == "" {
		return h, err
	}
	if h.Ahead, err = p.Repo.Contains(local, remote); err == nil {
		h.Behind, err = p.Repo.Contains(remote, local)
	}
	return h, err
}

func pushedByOthers(branch, head string) error {
	return fault.Refuse("someone else has pushed to %s: it is at %.8s on the remote, which the local branch lacks", branch, head).
		Try("look at that commit, then give --expected-head %s to have it merged in; nothing was overwritten", head)
}
