package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/text"
)

// inputsOf returns the steps that apply, and a fingerprint of them and their inputs.
// A step whose inputs do not exist yet is left out.
func (s *Site) inputsOf(steps []check.Setup) (applicable []check.Setup, fingerprint string) {
	var parts []string
	for _, step := range steps {
		files := slices.DeleteFunc(s.matching(step.Globs()), func(file string) bool { return !step.Reads(file) })
		if len(step.Inputs) > 0 && len(files) == 0 {
			continue
		}
		applicable, parts = append(applicable, step), append(parts, step.Run, step.Dir)
		for _, file := range files {
			content, _ := os.ReadFile(filepath.Join(s.Dir, file)) // an unreadable input counts as empty
			parts = append(parts, file, string(content))
		}
	}
	if len(parts) == 0 {
		return nil, ""
	}
	return applicable, text.Digest(parts...)
}

// matching returns the site's files that match globs, apart from what setup itself built.
func (s *Site) matching(globs []string) []string {
	return slices.DeleteFunc(glob(s.Dir, globs, doublestar.WithFilesOnly()), func(file string) bool {
		return slices.ContainsFunc(s.built.Outputs, func(output string) bool { return within(file, output) })
	})
}

func glob(dir string, globs []string, options ...doublestar.GlobOption) []string {
	var files []string
	for _, pattern := range globs {
		// The patterns were validated with the settings.
		found, _ := doublestar.Glob(os.DirFS(dir), path.Clean(strings.TrimPrefix(pattern, "/")), append(options, doublestar.WithNoFollow())...)
		files = append(files, found...)
	}
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(file string) bool { return file == ".git" || strings.HasPrefix(file, ".git/") })
}

func (s *Site) setUp(ctx context.Context, steps []check.Setup) (*evidence.Problem, error) {
	for _, step := range steps {
		s.host.Report(ledger.Event{Kind: ledger.Stage, Message: "setup: " + step.Run})
		result, _, err := s.Check(ctx, check.Check{Name: "setup", Run: step.Run, Dir: step.Dir}, "", nil)
		if err != nil {
			return nil, err
		}
		if result.ExitCode != 0 || result.TimedOut {
			return &evidence.Problem{
				Summary: fmt.Sprintf("setup (%s) %s", step.Run, result.Ending()),
				Remedy:  "Setup has to succeed in a clean checkout, so keep manifests and lock files in step.",
				Output:  result.Excerpt,
			}, nil
		}
	}
	return nil, nil
}

// Check runs a command in the site as it stands. With a task id, the command gets it as BRIDLE_TASK_ID.
// Failures that the baseline has too go last in the excerpt.
func (s *Site) Check(ctx context.Context, c check.Check, taskID string, baseline []evidence.Test) (result evidence.Result, log string, err error) {
	cell, err := s.host.Enter(s.Dir, c.Name)
	if err != nil {
		return result, "", err
	}
	if taskID != "" {
		cell.Env = append(cell.Env, "BRIDLE_TASK_ID="+taskID)
	}
	result, err = check.Run(ctx, c, check.Place{
		Root: s.Dir, Env: cell.Env, Scratch: cell.Scratch, Confinement: cell.Confinement,
		Timeout: s.host.Settings.CheckTimeout, Log: cell.Output, Masker: s.host.Masker,
		Baseline: baseline, KeepDir: strings.TrimSuffix(cell.Log, ".log") + "-kept",
	})
	return result, cell.Log, errors.Join(err, cmp.Or(cell.Close(), cell.ranOutOfRoom(result.Excerpt)))
}

// Finds reports whether the program that a check starts with is installed; if not, it returns its name.
func (s *Site) Finds(c check.Check) (program string, found bool) {
	program, missing := check.MissingProgram(c, check.Environment(s.host.Env, s.host.Root, s.Dir))
	return program, !missing
}

// carried returns the paths in the user's checkout that `carry` names.
func (h *Host) carried() ([]string, error) {
	for _, pattern := range h.Settings.Carry {
		if len(glob(h.Root, []string{pattern})) == 0 && !strings.ContainsAny(pattern, "*?[{") {
			return nil, fault.Refuse("carry names %s, which is not in %s", pattern, h.Root).Try("create it, or take it out of carry in bridle.yaml")
		}
	}
	return glob(h.Root, h.Settings.Carry), nil
}

// CheckCarried refuses if a file that `carry` names is missing.
func (h *Host) CheckCarried() error {
	_, err := h.carried()
	return err
}

// CarriedState stands for the carried files as they now are.
func (h *Host) CarriedState() string {
	var parts []string
	_ = h.eachCarried(glob(h.Root, h.Settings.Carry), func(file string, info fs.FileInfo) error {
		parts = append(parts, file, Stamp(info, nil))
		return nil
	})
	return text.Digest(parts...)
}

func (h *Host) eachCarried(paths []string, visit func(file string, info fs.FileInfo) error) error {
	user := os.DirFS(h.Root)
	for _, top := range paths {
		err := fs.WalkDir(user, top, func(file string, _ fs.DirEntry, err error) error {
			if info, statErr := fs.Stat(user, file); err == nil && statErr == nil && info.Mode().IsRegular() {
				return visit(file, info)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("carry %s: %w", top, err)
		}
	}
	return nil
}

// carry copies files in afresh, but never over a file of the tree, nor through a link that leaves the site.
func (s *Site) carry(tree string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return s.host.eachCarried(paths, func(file string, info fs.FileInfo) error {
		if tracked, err := s.repo.Lookup(tree, file); err != nil || tracked.Exists() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(s.host.Root, file))
		if err != nil {
			return err
		}
		return errors.Join(root.MkdirAll(path.Dir(file), 0o755), root.RemoveAll(file), root.WriteFile(file, content, info.Mode().Perm()))
	})
}
