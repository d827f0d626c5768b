package site

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"bridle/internal/check"
	"bridle/internal/crash"
	"bridle/internal/evidence"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// A Site is a pooled checkout that remembers what setup built in it.
// Its directory may be deleted between runs.
type Site struct {
	*repo.Checkout
	// Detected is what the loaded tree's files say about the project's commands.
	Detected check.Detected

	host  *Host
	repo  *repo.Repo
	under string
	built built
}

// built is stored beside the checkout.
type built struct {
	// Fingerprint stands for the setup commands and their inputs.
	Fingerprint string `json:"fingerprint"`
	// Outputs are the files and directories that setup made.
	Outputs []string `json:"outputs"`
	// Stamps describes those that git does not ignore, so that an agent's edit to one is not lost.
	Stamps map[string]string `json:"stamps,omitempty"`
	// Dirs are further directories that it made, which cleaning would remove.
	Dirs []string `json:"dirs,omitempty"`
}

// Pool returns the directory that holds a branch's sites. Whoever holds the branch owns it.
func Pool(home string, r *repo.Repo, branch string) string {
	return filepath.Join(Pools(home, r), text.Slug(branch)+"-"+text.Digest(branch)[:6])
}

// Pools returns the directory that holds all the pools of a repository.
func Pools(home string, r *repo.Repo) string {
	return filepath.Join(home, "checkouts", text.Digest(r.CommonDir)[:12])
}

// Site returns the site that lives under a directory, as the last run left it.
func (h *Host) Site(r *repo.Repo, under string) *Site {
	s := &Site{Checkout: r.Checkout(under), host: h, repo: r, under: under}
	if data, err := os.ReadFile(s.builtFile()); err == nil && json.Unmarshal(data, &s.built) != nil {
		s.built = built{}
	}
	s.Spare = slices.Clone(s.built.Outputs)
	if carried, err := h.carried(); err == nil {
		s.Spare = append(s.Spare, carried...)
	}
	return s
}

// Lend makes what runs in the site from now on a matter of another host's logs and events.
func (s *Site) Lend(to *Host) *Site {
	s.host = to
	return s
}

func (s *Site) builtFile() string { return filepath.Join(s.under, ".bridle-built.json") }

// Load makes the site hold a tree, the carried files and what setup builds, and nothing else.
// If setup fails, the files are there all the same, and the problem says why.
func (s *Site) Load(ctx context.Context, tree string, head repo.Commit) (*evidence.Problem, error) {
	defer s.host.Aside()()
	if err := errors.Join(os.RemoveAll(s.loadedFile()), s.fill(tree, head)); err != nil {
		return nil, err
	}
	problem, err := s.build(ctx, tree, head)
	if err != nil {
		return nil, err
	}
	return problem, os.WriteFile(s.loadedFile(), []byte(tree), 0o600)
}

func (s *Site) loadedFile() string { return filepath.Join(s.under, ".bridle-loaded") }

// Holds reports whether the site was last loaded with a tree, by this run or an earlier one.
func (s *Site) Holds(tree string) bool { return s.Loaded() == tree }

// Loaded returns the tree that the site was last loaded with, or "".
func (s *Site) Loaded() string {
	loaded, _ := os.ReadFile(s.loadedFile())
	return string(loaded)
}

// build runs setup, unless it has run here on the same inputs.
func (s *Site) build(ctx context.Context, tree string, head repo.Commit) (*evidence.Problem, error) {
	s.Detected = check.Detect(os.DirFS(s.Dir), s.host.Env)
	steps := s.host.Settings.Setup
	if len(steps) == 0 {
		steps = s.Detected.Setup
	}
	steps, fingerprint := s.inputsOf(steps)
	if fingerprint == s.built.Fingerprint && s.outputsExist() {
		return nil, nil
	}
	if err := s.remember(built{}); err != nil {
		return nil, err
	}
	if err := s.fill(tree, head); err != nil {
		return nil, err
	}
	problem, err := s.setUp(ctx, steps)
	if err != nil {
		return nil, err
	}
	crash.Point("setup")
	made, err := s.survey()
	if err != nil {
		return nil, err
	}
	if made.Fingerprint = fingerprint; problem != nil {
		made.Fingerprint = "failed"
	}
	if err := s.remember(made); err != nil {
		return nil, err
	}
	return problem, s.fill(tree, head)
}

func (s *Site) outputsExist() bool {
	return !slices.ContainsFunc(s.built.Outputs, func(path string) bool {
		_, err := os.Lstat(filepath.Join(s.Dir, path))
		return err != nil
	})
}

func (s *Site) fill(tree string, head repo.Commit) error {
	carried, err := s.host.carried()
	if err != nil {
		return err
	}
	s.Spare = slices.Concat(s.built.Outputs, carried)
	if _, err := os.Stat(filepath.Join(s.Dir, "Cargo.toml")); err == nil && s.isCache("target") {
		s.Spare = append(s.Spare, "target")
	}
	fresh, err := s.Reset(tree, head)
	if err != nil {
		return err
	}
	if fresh {
		s.built = built{}
	}
	s.remakeDirs()
	return s.carry(tree, carried)
}

// isCache reports whether a directory carries the standard tag of a build cache.
func (s *Site) isCache(dir string) bool {
	_, err := os.Stat(filepath.Join(s.Dir, dir, "CACHEDIR.TAG"))
	return err == nil
}

func (s *Site) remember(b built) error {
	s.built = b
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.builtFile(), data, 0o600, renameio.WithTempDir(s.under))
}
