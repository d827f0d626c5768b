package repo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/proc"
)

type setting struct{ key, value string }

func (r *Repo) readConfig() []setting {
	out, _ := r.git("config", "--list", "-z") // a broken file fails every other command too
	var settings []setting
	for _, entry := range splitNUL(out) {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		if key != "core.hookspath" || value != noHooks {
			settings = append(settings, setting{key, value})
		}
	}
	return settings
}

// noHooks is the hooks directory of Bridle's own git commands, which is no setting of the user's.
// It cannot be made, for Git LFS would put its hooks there.
const noHooks = os.DevNull + "/bridle"

// setting returns the value of a lower-case key, or "".
func (r *Repo) setting(key string) string {
	for _, s := range slices.Backward(r.config()) {
		if s.key == key {
			return s.value
		}
	}
	return ""
}

func (r *Repo) enabled(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(r.setting(key)))
}

func (r *Repo) readTags() string {
	out, _ := r.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags") // tags are a convenience
	if out == "" {
		return ""
	}
	return out + "\n"
}

// CheckIdentity refuses unless the user has told git who makes commits.
func (r *Repo) CheckIdentity() error {
	for _, who := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		args := []string{"var", who}
		if proc.Getenv(r.env, "EMAIL") == "" {
			args = append([]string{"-c", "user.useConfigOnly=true"}, args...)
		}
		if _, err := r.git(args...); err != nil {
			return fault.Refuse("git has no identity to commit with").
				Try("run `git config user.name \"Your Name\"` and `git config user.email you@example.com`")
		}
	}
	return nil
}

// PreCommitHook returns the pre-commit hook, or "" if there is none. Where core.hooksPath
// is inside the checkout, the path is relative to its root.
func (r *Repo) PreCommitHook() string {
	dir := r.expandHome(cmp.Or(r.setting("core.hookspath"), filepath.Join(r.CommonDir, "hooks")))
	hook := filepath.Join(dir, "pre-commit")
	onDisk := hook
	if !filepath.IsAbs(hook) {
		onDisk = filepath.Join(r.Root, hook)
	}
	if info, err := os.Stat(onDisk); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
		return ""
	}
	return hook
}

func (r *Repo) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(proc.Getenv(r.env, "HOME"), rest)
	}
	return path
}

// userExcludes returns the user's own ignore rules from outside the tree.
func (r *Repo) userExcludes() string {
	configHome := cmp.Or(proc.Getenv(r.env, "XDG_CONFIG_HOME"), r.expandHome("~/.config"))
	global, _ := os.ReadFile(r.expandHome(cmp.Or(r.setting("core.excludesfile"), filepath.Join(configHome, "git", "ignore"))))
	local, _ := os.ReadFile(filepath.Join(r.CommonDir, "info", "exclude"))
	return string(global) + "\n" + string(local) + "\n"
}
