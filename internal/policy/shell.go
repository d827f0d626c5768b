package policy

import (
	"cmp"
	"maps"
	"path"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A shell is what is known of a shell's state. A variable that is not in vars is unknown.
type shell struct {
	dir       string
	vars      map[string]string
	functions map[string]*syntax.Stmt
	// params are $1 and up. Nil is unknown.
	params []string
}

func (w *walker) newShell(dir string) *shell {
	home := w.Home
	if home == "" {
		home = "/home/" + unknown
	}
	return &shell{dir: path.Clean(dir), vars: map[string]string{"HOME": home, "TMPDIR": tempDir}, functions: map[string]*syntax.Stmt{}}
}

func (w *walker) subshell(sh *shell) *shell {
	w.spend(workOfOneStep * (len(sh.vars) + len(sh.functions)))
	return &shell{dir: sh.dir, vars: maps.Clone(sh.vars), functions: maps.Clone(sh.functions), params: sh.params}
}

func (sh *shell) lookup(name string) (string, bool) {
	if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(sh.params) {
		return sh.params[n-1], true
	}
	switch name {
	case "PWD":
		return sh.dir, true
	case "@", "*":
		return strings.Join(sh.params, " "), sh.params != nil
	}
	value, ok := sh.vars[name]
	return value, ok
}

// join leaves in sh what is true of both shells.
func (sh *shell) join(other *shell) {
	// A relative path that is inside the workspace from a directory is also inside it from one further down.
	for !within(other.dir, sh.dir) && sh.dir != unknown {
		if sh.dir = path.Dir(sh.dir); !path.IsAbs(other.dir) || !path.IsAbs(sh.dir) {
			sh.dir = unknown
		}
	}
	for name, value := range other.vars {
		if old, ok := sh.vars[name]; ok && old != value {
			value = unknown
		}
		sh.vars[name] = value
	}
	maps.Copy(sh.functions, other.functions)
}

func (w *walker) assign(assignments []*syntax.Assign, sh *shell) {
	for _, a := range assignments {
		switch {
		case a.Name == nil || a.Index != nil:
			w.nested(a, sh)
		case a.Array != nil:
			var elements []*syntax.Word
			for _, element := range a.Array.Elems {
				elements = append(elements, element.Value)
			}
			sh.set(a, " "+strings.Join(w.words(elements, sh), " "))
		case !a.Naked:
			sh.set(a, w.text(a.Value, sh))
		}
	}
}

func (sh *shell) set(a *syntax.Assign, value string) {
	if old, ok := sh.vars[a.Name.Value]; a.Append && ok {
		value = old + value
	} else if a.Append {
		value = unknown + value
	}
	sh.vars[a.Name.Value] = value
}

// builtin applies what a command does to the shell itself.
func (sh *shell) builtin(c call) {
	switch c.args[0] {
	case "cd", "pushd":
		target := sh.vars["HOME"]
		if operands := c.parse("").operands; len(operands) > 0 {
			target = operands[0]
		}
		sh.changeDir(target)
	case "popd":
		sh.changeDir("-")
		delete(sh.vars, "OLDPWD")
	case "read", "mapfile", "readarray":
		for _, name := range c.parse("-d -n -N -p -t -u").operands {
			sh.vars[name] = strings.TrimSpace(c.stdin())
		}
	case "unset":
		for _, name := range c.args[1:] {
			sh.vars[name] = ""
			delete(sh.functions, name)
		}
	case "shift":
		sh.params = nil
	case "set":
		if len(c.args) > 1 && c.args[1] == "--" {
			sh.params = c.args[2:]
		}
	}
}

func (sh *shell) changeDir(target string) {
	if target == "-" {
		target = cmp.Or(sh.vars["OLDPWD"], unknown)
	}
	sh.vars["OLDPWD"], sh.dir = sh.dir, sh.resolve(target)
}
