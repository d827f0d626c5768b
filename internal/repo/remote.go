package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/secret"
	"bridle/internal/text"
)

const lookTimeout, transferTimeout = 30 * time.Second, 30 * time.Minute

// A Remote is one of the repository's remotes. Unlike other git commands, those that reach it can be cancelled.
type Remote struct {
	Name string
	// URLs holds the address as the user wrote it, and then as git rewrites it.
	URLs []string
	// PushURL is empty unless the user has set one.
	PushURL string

	repo *Repo
	// site and token are a login for when git's own is missing or refused, and useToken is set once it was.
	site, token string
	useToken    bool
}

// Remote returns the named remote. With no name it is origin, or else the only one.
func (r *Repo) Remote(name string) (*Remote, error) {
	out, err := r.git("remote")
	if err != nil {
		return nil, err
	}
	names := strings.Fields(out)
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	if name = cmp.Or(name, "origin"); !slices.Contains(names, name) {
		return nil, fault.Refuse("there is no remote %s", text.Line(name, 80)).Try("add it with `git remote add`, or name another with --remote")
	}
	rewritten, err := r.git("remote", "get-url", "--", name)
	return &Remote{Name: name, URLs: []string{r.setting("remote." + name + ".url"), rewritten}, PushURL: r.setting("remote." + name + ".pushurl"), repo: r}, err
}

// OfferToken gives git a login for one site, written as scheme://host. It is used only if the user's own fails.
func (m *Remote) OfferToken(site, token string) { m.site, m.token = site, token }

func (m *Remote) run(ctx context.Context, timeout time.Duration, args ...string) (string, error) {
	c := command{args: args}
	if m.useToken {
		// The empty helper drops the user's own, which would store the token.
		key := "credential." + m.site + ".helper="
		c.args = append([]string{"-c", key, "-c", key + `!f() { printf 'username=x-access-token\npassword=%s\n' "$BRIDLE_GITHUB_TOKEN"; }; f`}, args...)
		c.env = []string{"BRIDLE_GITHUB_TOKEN=" + m.token}
	}
	var out, errOut bytes.Buffer
	spec := m.repo.spec(c)
	spec.Stdout, spec.Stderr, spec.Timeout = &out, &errOut, timeout
	result, err := proc.Tool(ctx, spec)
	if err = cmp.Or(ctx.Err(), err); err != nil || result.Code == 0 {
		return out.String(), err
	}
	said := errOut.String()
	noLogin := strings.Contains(said, "could not read Username") || strings.Contains(said, "could not read Password") || strings.Contains(said, "Authentication failed")
	if noLogin && m.token != "" && !m.useToken {
		m.useToken = true
		return m.run(ctx, timeout, args...)
	}
	if result.Ending == proc.TimedOut {
		said = "no answer within " + timeout.String()
	} else if args[0] == "push" {
		said = rejections(out.String()) + said
	}
	said = secret.NewMasker(slices.Concat(spec.Env, []string{"REMOTE=" + m.URLs[1]})).Mask(said)
	return out.String(), fault.Refuse("%w", &gitError{verb: args[0] + " " + m.Name, stderr: said, code: result.Code}).
		Try("check the network and your access to that remote, then run the same command")
}

// rejections returns why refs were refused, from the output of git push --porcelain.
func rejections(out string) (reasons string) {
	for line := range strings.Lines(out) {
		if strings.HasPrefix(line, "!") {
			reasons += line[strings.LastIndexByte(line, '\t')+1:]
		}
	}
	return reasons
}

// refs returns the commits of the remote's refs by name. It writes nothing.
func (m *Remote) refs(ctx context.Context, patterns ...string) (map[string]string, error) {
	out, err := m.run(ctx, lookTimeout, append([]string{"ls-remote", "--", m.Name}, patterns...)...)
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		refs[name] = id
	}
	return refs, err
}

// Branches returns the commit of each of the remote's branches. It writes nothing.
func (m *Remote) Branches(ctx context.Context) (map[string]string, error) {
	refs, err := m.refs(ctx, "refs/heads/*")
	branches := map[string]string{}
	for ref, id := range refs {
		if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
			branches[name] = id
		}
	}
	return branches, err
}

// Fetch makes sure that the commit which a branch was seen at is here. It moves no ref, so runs do not meet.
func (m *Remote) Fetch(ctx context.Context, branch, id string) (Commit, error) {
	return m.fetch(ctx, "refs/heads/"+branch, id)
}

func (m *Remote) fetch(ctx context.Context, ref, id string) (Commit, error) {
	// A fetch that was cut off can leave the commit without its history.
	if _, err := m.repo.git("rev-list", "--quiet", "--objects", id, "--not", "--all"); err != nil {
		if _, err := m.run(ctx, transferTimeout, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=", "--", m.Name, ref); err != nil {
			return Commit{}, err
		}
	}
	commit, err := m.repo.Resolve(id)
	if err == nil && commit.ID == "" {
		err = fault.Refuse("%s of %s was rewritten just now", ref, m.Name).Try("run the same command")
	}
	return commit, err
}

// ErrRemoteMoved reports that a ref of the remote is not where a push expected it.
var ErrRemoteMoved = errors.New("the remote branch has moved")

// ErrDeclined reports that a remote's own rules refuse a push.
var ErrDeclined = errors.New("the remote declines the push")

// A Swap moves a ref from one commit to another. Old is empty for a ref that must not exist yet.
type Swap struct{ Ref, Old, New string }

// Swap moves refs of the remote, all of them or none.
func (m *Remote) Swap(ctx context.Context, swaps []Swap) error { return m.push(ctx, swaps, "--atomic") }

func (m *Remote) push(ctx context.Context, swaps []Swap, flags ...string) error {
	var refspecs []string
	for _, swap := range swaps {
		flags, refspecs = append(flags, "--force-with-lease="+swap.Ref+":"+swap.Old), append(refspecs, swap.New+":"+swap.Ref)
	}
	out, err := m.run(ctx, transferTimeout, slices.Concat([]string{"push", "--porcelain", "--no-follow-tags", "--no-recurse-submodules"}, flags, []string{"--", m.Name}, refspecs)...)
	said := rejections(out)
	switch {
	case err == nil:
	case slices.ContainsFunc([]string{"stale info", "cannot lock ref", "failed to update ref", "incorrect old value", "already exists", "atomic transaction failed"},
		func(wording string) bool { return strings.Contains(said, wording) }):
		return errors.Join(ErrRemoteMoved, err)
	case strings.Contains(said, "[remote rejected]"):
		return declined{err}
	}
	return err
}

// declined is a push's own error, marked as [ErrDeclined].
type declined struct{ error }

func (d declined) Unwrap() []error { return []error{d.error, ErrDeclined} }

// Push sets a branch of the remote to a commit, if the branch is still at lease, or for "" still absent.
func (m *Remote) Push(ctx context.Context, branch, commit, lease string) error {
	// Git LFS uploads from a hook, and Bridle runs none.
	if stored, _ := os.ReadDir(filepath.Join(m.repo.CommonDir, "lfs", "objects")); len(stored) > 0 && m.repo.setting("filter.lfs.clean") != "" {
		if _, err := m.run(ctx, transferTimeout, "lfs", "push", m.Name, commit); err != nil {
			return err
		}
	}
	return m.push(ctx, []Swap{{"refs/heads/" + branch, lease, commit}})
}

// MayPush asks the remote whether it takes pushes from this user. It sends nothing.
func (m *Remote) MayPush(ctx context.Context) error {
	head, err := m.repo.Resolve("HEAD")
	if err != nil || head.ID == "" {
		return err
	}
	return m.push(ctx, []Swap{{Ref: "refs/heads/bridle-access-check", New: head.ID}}, "--dry-run")
}
