package policy

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// openToAll are the paths that hold nothing of the user's.
const openToAll = `/tmp /var/tmp /private/tmp /dev/shm /dev/null /dev/zero /dev/full /dev/stdout /dev/stderr /dev/tty /dev/fd
	/proc/self/fd /dev/tcp/localhost /dev/tcp/127.0.0.1`

// isOffLimits reports whether a path is known to lie where an agent has no business writing.
func (w *walker) isOffLimits(sh *shell, target string) bool {
	if strings.HasPrefix(target, pipeFile) {
		return false
	}
	return slices.ContainsFunc(strings.Split(target, "\n"), func(line string) bool {
		return w.place(sh, line) == outside && !w.isOpen(sh.resolve(line))
	})
}

func (w *walker) isOpen(target string) bool {
	holds := func(dir string) bool { return within(target, path.Clean(dir)) }
	if slices.ContainsFunc(w.Granted, holds) {
		return true
	}
	open := strings.Fields(openToAll)
	i := slices.IndexFunc(open, holds)
	// A home under /tmp is still the user's.
	return i >= 0 && (!holds(w.Home) || within(open[i], path.Clean(w.Home)))
}

// redirectOutput judges where a redirection writes.
func (w *walker) redirectOutput(op syntax.RedirOperator, target string, sh *shell) {
	switch {
	case op == syntax.DplIn, op == syntax.DplOut && strings.Trim(target, "0123456789-") == "": // It names a descriptor.
	case isDisk(sh.resolve(target)):
		w.deny(ruleDisk, op.String(), target)
	case w.Profile != Dev && w.isOffLimits(sh, target):
		w.deny(ruleWrite, op.String(), target)
	}
}

// writesOutside reports whether c copies or moves files to, or moves them from, a path that is off limits.
func (w *walker) writesOutside(c call) bool {
	var changed []string
	switch o := c.parse("-t -S --target-directory --suffix"); c.name() {
	case "tee":
		changed = o.operands
	case "mv":
		changed = append(o.values("-t --target-directory"), o.operands...)
	case "cp":
		if changed = o.values("-t --target-directory"); len(changed) == 0 && len(o.operands) > 1 {
			changed = o.after(len(o.operands) - 1)
		}
	}
	return slices.ContainsFunc(changed, func(target string) bool { return w.isOffLimits(c.sh, target) })
}

// confineDD is stricter than the rule for other writes, since an output that cannot be told may be a disk.
func (w *walker) confineDD(c call) {
	for _, arg := range c.args[1:] {
		target, isOutput := strings.CutPrefix(arg, "of=")
		target = c.sh.expandTilde(target)
		switch {
		case isOutput && (isDisk(c.sh.resolve(target)) || w.place(c.sh, target) == untold), strings.HasPrefix(arg, unknown):
			w.deny(ruleDisk, c.args...)
		case isOutput && w.isOffLimits(c.sh, target):
			w.deny(ruleWrite, c.args...)
		}
	}
}
