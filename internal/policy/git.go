package policy

import (
	"path"
	"slices"
	"strings"
)

const (
	gitReads = `annotate blame cat-file check-attr check-ignore check-ref-format cherry count-objects describe diff diff-files
		diff-index diff-tree for-each-ref fsck grep help log ls-files ls-tree merge-base name-rev range-diff rev-list rev-parse
		shortlog show show-branch show-ref status var verify-commit verify-tag version whatchanged`
	gitWrites = `add am apply archive bisect branch bundle checkout checkout-index cherry-pick clean clone commit commit-tree config
		format-patch gc hash-object init interpret-trailers lfs merge merge-file merge-tree mktree mv notes prune read-tree rebase
		reflog remote repack reset restore revert rm sparse-checkout stash submodule subtree switch symbolic-ref tag
		update-index update-ref worktree write-tree`
)

// A gitCall is a git command with its global options taken off.
type gitCall struct {
	verb string
	args []string
	rest options
	// places are the directories that it acts on. The first is the one that it runs in.
	places []string
	// aliases are the definitions that the command line gives or stores.
	aliases []string
	// helpers are the shell commands that the line gives it as an editor, a pager and the like.
	helpers []string
}

const (
	gitHelperVariables = "GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_PAGER GIT_SSH_COMMAND GIT_EXTERNAL_DIFF EDITOR VISUAL PAGER"
	gitHelperSettings  = "core.editor sequence.editor core.pager core.sshcommand diff.external"
)

func parseGit(c call) gitCall {
	o := c.parseLeading("-C -c --git-dir --work-tree --namespace --config-env --attr-source")
	g := gitCall{verb: o.operand(0), args: o.after(1)}
	g.rest = parseOptions(g.args, "", false)
	from := shell{dir: c.sh.dir}
	for _, dir := range o.values("-C") {
		if from.dir = from.resolve(dir); len(from.dir) > longestPath {
			from.dir = unknown
		}
	}
	g.places = []string{from.dir}
	for _, dir := range o.values("--git-dir --work-tree") {
		g.places = append(g.places, from.resolve(dir))
	}
	for name := range strings.FieldsSeq("GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR") {
		if dir := c.sh.vars[name]; dir != "" {
			g.places = append(g.places, from.resolve(dir))
		}
	}
	for name := range strings.FieldsSeq(gitHelperVariables) {
		if source := c.sh.vars[name]; source != "" {
			g.helpers = append(g.helpers, source)
		}
	}
	for _, setting := range o.values("-c") {
		if key, value, _ := strings.Cut(setting, "="); strings.HasPrefix(key, "alias.") {
			g.aliases = append(g.aliases, value)
		} else if oneOf(strings.ToLower(key), gitHelperSettings) {
			g.helpers = append(g.helpers, value)
		}
	}
	if i := slices.IndexFunc(g.rest.operands, func(key string) bool { return strings.HasPrefix(key, "alias.") }); g.verb == "config" && i >= 0 {
		g.aliases = append(g.aliases, g.rest.after(i+1)...)
	}
	return g
}

const longestPath = 4096

// asksForHelp looks only at the first argument, since a later one may be another option's value.
func (g gitCall) asksForHelp() bool {
	return len(g.args) > 0 && oneOf(g.args[0], "--help -h") && len(g.rest.operands) == 0
}

func (g gitCall) pushes() bool {
	return oneOf(g.verb, "push send-pack http-push") && !g.asksForHelp() ||
		oneOf(g.verb, "subtree lfs svn p4") && anyOf(g.rest.operands, "push dcommit submit")
}

// runFromGit walks the commands that git is asked to run.
func (w *walker) runFromGit(c call) {
	g := parseGit(c)
	c.sh = w.subshell(c.sh)
	c.sh.dir = g.places[0]
	for name := range strings.FieldsSeq(gitHelperVariables) {
		delete(c.sh.vars, name) // Otherwise a helper that runs git would be walked without end.
	}
	for _, source := range g.helpers {
		w.innerScript(c, source)
	}
	for _, alias := range g.aliases {
		if source, ok := strings.CutPrefix(alias, "!"); ok {
			w.innerScript(c, source)
		} else {
			w.run(c.running(append([]string{"git"}, strings.Fields(alias)...)))
		}
	}
	switch sub := parseOptions(g.args, "", true); {
	case g.verb == "rebase":
		for _, source := range parseOptions(g.args, "-x --exec", false).values("-x --exec") {
			w.innerScript(c, source)
		}
	case g.verb == "bisect" && sub.operand(0) == "run":
		w.run(c.running(sub.after(1)))
	case g.verb == "submodule" && sub.operand(0) == "foreach":
		if command := parseOptions(sub.after(1), "", true).operands; len(command) == 1 {
			w.innerScript(c, command[0])
		} else {
			w.run(c.running(command))
		}
	}
}

// gitOutsideSafe holds git to the workspace's own repository, though it may read any other.
func (w *walker) gitOutsideSafe(c call) (rule, bool) {
	g := parseGit(c)
	isOutside := func(dir string) bool { return w.place(c.sh, dir) == outside }
	switch {
	case g.verb == "" || oneOf(g.verb, gitReads) || g.onlyLists() || g.asksForHelp():
		return rule{}, false
	case oneOf(g.verb, "fetch pull ls-remote"), g.verb == "remote" && g.rest.operand(0) == "update",
		g.verb == "clone" && slices.ContainsFunc(g.rest.operands, func(arg string) bool { return strings.Contains(arg, ":") }):
		return ruleNetwork, true
	case slices.ContainsFunc(g.places, isOutside), g.verb == "config" && g.rest.has("--global --system"):
		return ruleGitOutside, true
	}
	return ruleSafe, !oneOf(g.verb, gitWrites)
}

// onlyLists reports whether a subcommand that can write is being used to read.
func (g gitCall) onlyLists() bool {
	if g.verb == "config" {
		return g.rest.has("-l --list --get --get-all --get-regexp") || oneOf(g.rest.operand(0), "get list") ||
			len(g.rest.operands) == 1 && !g.rest.has("--unset --unset-all --remove-section")
	}
	return oneOf(g.verb, "branch tag remote reflog") && len(g.rest.operands) == 0 ||
		oneOf(g.verb, "stash worktree") && g.rest.operand(0) == "list"
}

func (w *walker) gitOutput(c call) string {
	switch g := parseGit(c); {
	case !within(g.places[0], w.Workspace):
	case g.verb == "rev-parse" && g.rest.has("--show-toplevel"):
		return w.Workspace + "\n"
	case g.verb == "ls-files" || g.verb == "diff" && g.rest.has("--name-only"):
		return path.Join(g.places[0], unknown) + "\n"
	}
	return unknown + "\n"
}
