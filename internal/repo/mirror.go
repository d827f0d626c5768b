package repo

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// An Origin is a remote as Bridle's own clones of it need to know it.
type Origin struct {
	URL string
	// Checkout is the user's clone of it, if there is one here, and Remote its name there.
	Checkout, Remote string
	// settings are that clone's own identity, signing and login.
	settings []setting
}

// OriginAt returns the remote at a URL, or at a path from dir.
func OriginAt(dir, url string) Origin {
	if _, err := os.Stat(filepath.Join(dir, url)); err == nil && !filepath.IsAbs(url) {
		url = filepath.Join(dir, url)
	}
	return Origin{URL: url}
}

// Origin returns the named remote, or the usual one.
func (r *Repo) Origin(name string) (Origin, error) {
	remote, err := r.Remote(name)
	if err != nil {
		return Origin{}, err
	}
	origin := OriginAt(r.Root, remote.URLs[1])
	origin.Checkout, origin.Remote = r.Root, remote.Name
	out, err := r.git("config", "--local", "--includes", "--null", "--list")
	for _, entry := range splitNUL(out) {
		key, value, _ := strings.Cut(entry, "\n")
		if slices.ContainsFunc([]string{"user.", "gpg.", "commit.gpgsign", "credential.", "http.", "core.sshcommand"}, func(wanted string) bool { return strings.HasPrefix(key, wanted) }) {
			origin.settings = append(origin.settings, setting{key: key, value: value})
		}
	}
	return origin, err
}

// Name returns the repository's own name, which is the same however it is reached.
func (o Origin) Name() string {
	address := strings.TrimSuffix(strings.TrimRight(o.URL, "/"), "/.git")
	return strings.TrimSuffix(path.Base(strings.ReplaceAll(address, ":", "/")), ".git")
}

// OpenMirror opens the clone in dir that Bridle keeps of a remote, and makes it if need be. The caller must be its only user.
func OpenMirror(ctx context.Context, dir string, origin Origin, env []string) (*Repo, *Remote, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	fresh := &Repo{Root: dir, env: WithoutGitContext(env)}
	gitDir := filepath.Join(dir, ".git")
	// Whoever had it last may have been killed, and the settings may have changed since.
	_ = filepath.WalkDir(gitDir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "objects" || entry.Name() == "bridle" && filepath.Dir(file) == gitDir) {
			return fs.SkipDir
		}
		if strings.HasSuffix(file, ".lock") && !inUse(file) || file == filepath.Join(gitDir, "config") {
			_ = os.Remove(file) // if it stays, git says so
		}
		return ctx.Err()
	})
	steps := [][]string{{"init", "--quiet", "--template="}, {"config", "--", "remote.origin.url", origin.URL}}
	for _, s := range origin.settings {
		steps = append(steps, []string{"config", "--add", "--", s.key, s.value})
	}
	for _, args := range steps {
		if _, err := fresh.git(args...); err != nil {
			return nil, nil, err
		}
	}
	r, err := Open(dir, env)
	if err != nil {
		return nil, nil, err
	}
	return r, &Remote{Name: "origin", URLs: []string{origin.URL, origin.URL}, repo: r}, nil
}

// Mirror fetches a branch, and makes the refs that start with each prefix those of the remote. It returns them all by their names there.
func (m *Remote) Mirror(ctx context.Context, branch string, prefixes ...string) (map[string]string, error) {
	tracking := "refs/remotes/" + m.Name + "/" + branch
	fetch := []string{"fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--", m.Name, "+refs/heads/" + branch + ":" + tracking}
	for _, prefix := range prefixes {
		fetch = append(fetch, "+"+prefix+"*:"+prefix+"*")
	}
	if _, err := m.run(ctx, transferTimeout, fetch...); err != nil {
		return nil, err
	}
	out, err := m.repo.git(append([]string{"for-each-ref", "--format=%(objectname) %(refname)", tracking}, prefixes...)...)
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name == tracking {
			name = "refs/heads/" + branch
		}
		refs[name] = id
	}
	return refs, err
}

// ForceCheckout puts a branch at a commit and checks it out. Whatever else the checkout holds is lost, so it is for mirrors alone.
func (r *Repo) ForceCheckout(branch, commit string) error {
	if _, err := r.git("checkout", "--quiet", "--force", "--no-recurse-submodules", "-B", branch, commit); err != nil {
		return err
	}
	_, err := r.git("clean", "--quiet", "-ffdx")
	return err
}

// UsesLFS reports whether any tracked .gitattributes file sends anything to Git LFS.
func (r *Repo) UsesLFS() bool {
	_, err := r.git("--no-literal-pathspecs", "grep", "--quiet", "--extended-regexp", `^[^#].*[[:space:]]filter=lfs`, "--", ":(glob)**/.gitattributes")
	return err == nil
}
