package policy

import (
	"slices"
	"strings"
)

// A wrapper is a program that runs the rest of its arguments as a command.
type wrapper struct {
	names string
	// verbs, if there are any, are the subcommands that do so.
	verbs string
	// valued are the options that take a value. Of them, script holds shell source and chdir a directory.
	valued, script, chdir string
	// own counts the operands that come before the command.
	own int
	// runner is set for a toolchain's way to run the project's tools.
	runner bool
}

var wrappers = [...]wrapper{
	{names: "builtin busybox caffeinate chronic command nohup setsid unbuffer"},
	{names: "env", valued: "-u --unset -a --argv0", chdir: "-C --chdir"},
	{names: "exec", valued: "-a"},
	{names: "nice ionice", valued: "-n -c --adjustment --class --classdata"},
	{names: "time", valued: "-f -o --format --output"},
	{names: "timeout gtimeout", valued: "-s -k --signal --kill-after", own: 1},
	{names: "stdbuf", valued: "-i -o -e"},
	{names: "taskset chrt", own: 1},
	{names: "flock", valued: "-w -E --timeout", script: "-c --command", own: 1},
	{names: "script", script: "-c --command", own: 1},
	{names: "strace ltrace", valued: "-o -e -p -s"},
	{names: "xvfb-run", valued: "-n -s -e -f --server-num --server-args"},
	{names: "npx bunx pnpx", valued: "-p --package", script: "-c --call", runner: true},
	{names: "uvx", valued: "-p --python --from --with", runner: true},
	{names: "cross-env dotenv", valued: "-e", runner: true},
	{names: "npm pnpm yarn bun", verbs: "exec x dlx", valued: "-p -w -F --package --workspace --filter", script: "-c --call", chdir: "-C --dir --cwd", runner: true},
	{names: "uv poetry pipenv pdm hatch", verbs: "run", valued: "-p --python --with --group --extra --project --package --env-file", chdir: "--directory", runner: true},
	{names: "bundle", verbs: "exec", runner: true},
}

const shells = "sh bash dash zsh ksh ash mksh fish csh tcsh"

func wrapperNamed(name string) (wrapper, bool) {
	i := slices.IndexFunc(wrappers[:], func(wr wrapper) bool { return oneOf(name, wr.names) })
	if i < 0 {
		return wrapper{}, false
	}
	return wrappers[i], true
}

// runInner walks the commands that c runs, if c is a program whose output is theirs.
func (w *walker) runInner(c call) (string, bool) {
	switch name := c.name(); {
	case oneOf(name, shells):
		return w.runShell(c), true
	case name == "eval":
		return w.script(strings.Join(c.args[1:], " "), c.sh, c.in), true
	case name == "watch":
		return w.innerScript(c, strings.Join(c.parseLeading("-n --interval").operands, " ")), true
	case name == "xargs" || name == "parallel":
		return w.runXargs(c), true
	case name == "trap":
		if o := c.parseLeading(""); len(o.operands) > 1 && o.operand(0) != "-" {
			w.innerScript(c, o.operand(0))
		}
	case name == "alias":
		for _, definition := range c.args[1:] {
			_, source, _ := strings.Cut(definition, "=")
			w.innerScript(c, source)
		}
	case name == "find":
		w.runFind(c)
	case name == "git":
		w.runFromGit(c)
	case name == "command" && c.parseLeading("").has("-v -V"):
	default:
		if wr, ok := wrapperNamed(name); ok {
			return w.runWrapped(c, wr), true
		}
	}
	return "", false
}

func (w *walker) innerScript(c call, source string) string {
	return w.script(source, w.subshell(c.sh), c.in)
}

func (w *walker) runWrapped(c call, wr wrapper) string {
	valued := wr.valued + " " + wr.script + " " + wr.chdir
	if c.name() == "env" {
		c.args = splitEnvString(c.args)
	}
	o := c.parseLeading(valued)
	if wr.verbs != "" && !oneOf(o.operand(0), wr.verbs) {
		return unknown + "\n"
	}
	if wr.verbs != "" || wr.own > 0 {
		rest := parseOptions(o.after(1), valued, true)
		o.flags, o.operands = append(o.flags, rest.flags...), rest.operands
	}
	if !oneOf(c.name(), "builtin command") { // These two can change the shell's own directory.
		c.sh = w.subshell(c.sh)
	}
	if dir := o.value(wr.chdir); dir != "" {
		c.sh.changeDir(dir)
	}
	if o.has(wr.script) {
		return w.innerScript(c, o.value(wr.script))
	}
	for len(o.operands) > 0 && (o.operand(0) == "-" || strings.Contains(o.operand(0), "=")) {
		name, value, _ := strings.Cut(o.operand(0), "=")
		c.sh.vars[name], o.operands = value, o.after(1)
	}
	if len(o.operands) == 0 {
		return unknown + "\n"
	}
	c.vouched = c.vouched || wr.runner
	return w.run(c.running(o.operands))
}

// splitEnvString rewrites `env -S 'a b'` as `env a b`.
func splitEnvString(args []string) []string {
	o := parseOptions(args[1:], "-S --split-string", true)
	if split := o.value("-S --split-string"); split != "" {
		return slices.Concat(args[:1], strings.Fields(split), o.operands)
	}
	return args
}

// A shellCall is where a shell gets its code from.
type shellCall struct {
	// source is the argument of -c, and file the script's name. With neither, it is the standard input.
	source, file *string
	params       []string
	// idle is set if the shell runs nothing.
	idle bool
}

func parseShell(c call) shellCall {
	args := slices.Clone(c.args[1:])
	for i := 0; i < len(args) && (isOption(args[i]) || strings.HasPrefix(args[i], "+") || i > 0 && strings.HasSuffix(args[i-1], "o")); i++ {
		if rest, ok := strings.CutPrefix(args[i], "+"); ok {
			args[i] = "-" + rest
		}
	}
	o := parseOptions(args, "-o -O --rcfile --init-file", true)
	first := o.operand(0)
	switch {
	case o.has("-n --version --help"):
		return shellCall{idle: true}
	case o.has("-c"):
		return shellCall{source: &first, params: o.after(2)}
	case o.has("-s") || first == "" || oneOf(first, "- /dev/stdin /dev/fd/0"):
		return shellCall{}
	}
	return shellCall{file: &first, params: o.after(1)}
}

func (w *walker) runShell(c call) string {
	inner := w.subshell(c.sh)
	switch s := parseShell(c); {
	case s.source != nil:
		inner.params = s.params
		if o := c.parse("-o -O"); len(o.operands) > 1 {
			inner.vars["0"] = o.operand(1)
		}
		return w.script(*s.source, inner, c.in)
	case s.file != nil:
		w.denyByUser(c.running(append([]string{*s.file}, s.params...)))
	case !s.idle && c.in.text != "":
		return w.script(c.in.text, inner, input{})
	}
	return unknown + "\n"
}

func (w *walker) runXargs(c call) string {
	o := c.parseLeading("-a -d -E -I -j -L -n -P -s --arg-file --delimiter --jobs --max-args --max-chars --max-procs")
	command, items := o.operands, strings.Fields(c.stdin())
	if o.has("-a --arg-file") || len(items) == 0 {
		items = []string{unknown}
	}
	if i := slices.Index(command, ":::"); i >= 0 {
		command, items = command[:i], command[i+1:]
	}
	if len(command) == 0 {
		return c.stdin()
	}
	placeholder := o.value("-I --replace")
	if c.name() == "parallel" {
		command = strings.Fields(strings.Join(command, " "))
	}
	if placeholder == "" && strings.Contains(strings.Join(command, " "), "{}") && (c.name() == "parallel" || o.has("-i --replace")) {
		placeholder = "{}"
	}
	c.in, c.sh = input{}, w.subshell(c.sh)
	if placeholder == "" {
		return w.run(c.running(slices.Concat(command, items)))
	}
	w.runForEach(c.running(command), placeholder, items)
	return unknown + "\n"
}

func (w *walker) runForEach(c call, placeholder string, items []string) {
	for _, item := range items {
		args := slices.Clone(c.args)
		for i, arg := range args {
			if !w.spend(len(arg) + len(item)*strings.Count(arg, placeholder)) {
				return
			}
			args[i] = strings.ReplaceAll(arg, placeholder, item)
		}
		w.run(c.running(args))
	}
}

// A findCall is the part of find's arguments that has effects.
type findCall struct {
	roots    []string
	commands [][]string
	deletes  bool
}

func parseFind(c call) findCall {
	var f findCall
	args := c.args[1:]
	for len(args) > 0 && oneOf(args[0], "-H -L -P -E -O1 -O2 -O3 --") {
		args = args[1:]
	}
	for ; len(args) > 0 && !isOption(args[0]) && !oneOf(args[0], "( !"); args = args[1:] {
		f.roots = append(f.roots, args[0])
	}
	for i := 0; i < len(args); i++ {
		if oneOf(args[i], "-exec -execdir -ok -okdir") {
			start := i + 1
			for i < len(args) && args[i] != ";" && (args[i] != "+" || args[i-1] != "{}") {
				i++
			}
			f.commands = append(f.commands, args[start:i])
		} else if args[i] == "-delete" {
			f.deletes = true
		}
	}
	return f
}

func (f findCall) found() []string { return anythingUnder(f.roots) }

func (w *walker) runFind(c call) {
	f := parseFind(c)
	c.in, c.sh = input{}, w.subshell(c.sh)
	for _, command := range f.commands {
		w.runForEach(c.running(command), "{}", f.found())
	}
}
