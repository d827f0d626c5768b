package policy

import (
	"path"
	"slices"
	"strings"
)

// contextLayer refuses commands for where they act or what they are fed, in every profile.
func (w *walker) contextLayer(c call) {
	if runsForeignCode(c) {
		w.deny(rulePipe, c.args...)
	}
	switch name, o := c.name(), c.parse(""); name {
	case "rm", "rimraf":
		if name == "rimraf" || o.has("-r -R") || hasLongOption(o, "--recursive") {
			w.confine(c, ruleDelete, o.operands, inside)
		}
		// Deleting whatever a search finds is recursive too.
		found := slices.DeleteFunc(o.operands, func(target string) bool { return !strings.HasSuffix(target, "/"+unknown) })
		w.confine(c, ruleDelete, found, untold)
	case "find":
		if f := parseFind(c); f.deletes {
			w.confine(c, ruleDelete, f.found(), inside)
		}
	case "rsync":
		if len(o.operands) > 1 && slices.ContainsFunc(o.flags, func(f flag) bool { return strings.HasPrefix(f.name, "--del") }) {
			w.confine(c, ruleDelete, o.after(len(o.operands)-1), top)
		}
	case "git":
		if g := parseGit(c); g.verb == "clean" && !g.rest.has("-n --dry-run") {
			w.confine(c, ruleDelete, g.places, top)
		}
	case "chmod", "chown", "chgrp":
		w.confinePermissions(c, o)
	case "dd":
		w.confineDD(c)
	case "cp", "tee", "shred":
		if slices.ContainsFunc(o.operands, func(arg string) bool { return isDisk(c.sh.resolve(arg)) }) {
			w.deny(ruleDisk, c.args...)
		}
	}
}

// hasLongOption allows for abbreviations, which GNU programs accept.
func hasLongOption(o options, name string) bool {
	return slices.ContainsFunc(o.flags, func(f flag) bool { return len(f.name) > len("--") && strings.HasPrefix(name, f.name) })
}

func (w *walker) confinePermissions(c call, o options) {
	targets := o.after(1)
	if o.has("-r -w -x --reference") { // The mode has been read as an option.
		targets = o.operands
	}
	least := untold
	if o.has("-R --recursive") {
		least = top
	}
	w.confine(c, ruleChmod, targets, least)
}

// removesOutside reports whether c deletes single files outside the workspace, which only Dev may.
func (w *walker) removesOutside(c call) bool {
	return oneOf(c.name(), "rm rmdir unlink") &&
		slices.ContainsFunc(c.parse("").operands, func(target string) bool { return w.place(c.sh, target) == outside })
}

// confine denies c if a target's place is worse than least.
func (w *walker) confine(c call, r rule, targets []string, least place) {
	for _, target := range targets {
		switch p := w.place(c.sh, target); {
		case p >= least:
		case p == untold:
			w.deny(ruleHiddenPath, c.args...)
		default:
			w.deny(r, c.args...)
		}
	}
}

// runsForeignCode reports whether c hands a shell code from a pipe, or any interpreter code from the network.
func runsForeignCode(c call) bool {
	name := c.name()
	isDownload := func(text string) bool { return strings.Contains(text, downloaded) }
	switch {
	case isDownload(c.args[0]):
		return true
	case oneOf(name, shells):
		s := parseShell(c)
		return s.file != nil && strings.HasPrefix(*s.file, pipeFile) || s.file == nil && s.source == nil && !s.idle && c.in.piped
	case name == "source" || name == ".":
		file := c.parse("").operand(0)
		return isDownload(file) || c.in.piped && oneOf(file, "/dev/stdin /dev/fd/0")
	case oneOf(unversioned(name), "python node perl ruby php"):
		o := c.parseLeading("-c -e -m -p -r -E --eval --print")
		readsStdin := !o.has("-c -e -m -p -r -E --eval --print") && (o.operand(0) == "" || o.operand(0) == "-")
		return readsStdin && isDownload(c.in.text) || strings.HasPrefix(o.operand(0), pipeFile+downloaded) ||
			strings.HasPrefix(o.value("-c -e --eval"), downloaded)
	}
	return false
}

// A place is where a path lies, from worst to best.
type place int

const (
	outside place = iota
	untold
	// top is the workspace itself, or one of the other writable directories.
	top
	inside
)

// place judges a path. One that was read from several lines is as bad as the worst of them.
func (w *walker) place(sh *shell, target string) place {
	worst := inside
	for line := range strings.SplitSeq(target, "\n") {
		w.spend(len(sh.dir) + len(line))
		worst = min(worst, w.placeOf(sh.resolve(line)))
	}
	return worst
}

func (w *walker) placeOf(target string) place {
	if !path.IsAbs(target) {
		return untold
	}
	best := outside
	for _, root := range append([]string{w.Workspace, tempDir}, w.Writable...) {
		if root = path.Clean(root); target == root {
			return top
		} else if within(target, root) {
			best = inside
		}
	}
	return best
}

// resolve returns a clean, absolute path, or unknown. Unknown text after the start of a path is taken
// to be a name, and not a way up.
func (sh *shell) resolve(target string) string {
	switch {
	case path.IsAbs(target):
		return path.Clean(target)
	case strings.HasPrefix(target, unknown) || strings.HasPrefix(target, downloaded) || sh.dir == unknown:
		return unknown
	}
	return path.Join(sh.dir, target)
}

func within(target, dir string) bool {
	return target == dir || strings.HasPrefix(target, strings.TrimSuffix(dir, "/")+"/")
}

// anythingUnder stands for the files that a search of dirs would list.
func anythingUnder(dirs []string) []string {
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	found := make([]string, len(dirs))
	for i, dir := range dirs {
		found[i] = dir + "/" + unknown
	}
	return found
}

func isDisk(target string) bool {
	device, ok := strings.CutPrefix(target, "/dev/")
	return ok && slices.ContainsFunc(strings.Fields("sd hd vd xvd nvme mmcblk disk rdisk md loop dm- mapper/"),
		func(prefix string) bool { return strings.HasPrefix(device, prefix) })
}
