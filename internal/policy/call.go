package policy

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// A call is one command with its words expanded.
type call struct {
	args []string
	sh   *shell
	in   input
	// vouched is set under a toolchain's runner, such as npx, which may start any of the project's tools.
	vouched bool
}

// run judges a command and then whatever the command would run.
func (w *walker) run(c call) string {
	w.depth++
	defer func() { w.depth-- }()
	if len(c.args) == 0 || !w.spend(workOfOneStep+c.size()) {
		return ""
	}
	w.denyLayer(c)
	w.allowLayer(c)
	w.contextLayer(c)
	c.sh.builtin(c)
	if out, ok := w.runInner(c); ok {
		return out
	}
	return w.output(c)
}

func (c call) size() int {
	size := len(c.sh.dir) * len(c.args)
	for _, arg := range c.args {
		size += 1 + len(arg)
	}
	return size
}

// name is the program's name, however its path is spelt.
func (c call) name() string { return path.Base(c.args[0]) }

// running returns the call that c makes in turn.
func (c call) running(args []string) call {
	c.args = args
	return c
}

func (c call) stdin() string { return cmp.Or(c.in.text, unknown) }

// output returns what a command prints, as far as that can matter: names of files or programs.
func (w *walker) output(c call) string {
	operands := c.parse("").operands
	switch name := c.name(); {
	case name == "echo":
		return strings.Join(c.parseLeading("").operands, " ") + "\n"
	case name == "printf" && len(operands) > 1 && oneOf(operands[0], `%s %s\n %s\0`):
		return strings.Join(operands[1:], "\n") + "\n"
	case name == "pwd":
		return c.sh.dir + "\n"
	case name == "mktemp":
		return temporaryName(c) + "\n"
	case oneOf(name, "which command realpath readlink") && len(operands) == 1:
		return operands[0] + "\n"
	case name == "dirname" && len(operands) == 1 && isKnown(operands[0]):
		return path.Dir(operands[0]) + "\n"
	case name == "find":
		return strings.Join(parseFind(c).found(), "\n") + "\n"
	case name == "ls":
		return strings.Join(anythingUnder(operands), "\n") + "\n"
	case name == "git":
		return w.gitOutput(c)
	case oneOf(name, "curl wget"):
		return downloaded + "\n"
	case oneOf(name, "cd pushd popd true false : test [ set exit return"):
		return ""
	case oneOf(name, "cat sort uniq head tail grep tee") && c.in.text != "":
		return c.in.text
	case strings.Contains(c.in.text, downloaded):
		return downloaded + "\n"
	}
	return unknown + "\n"
}

func temporaryName(c call) string {
	o := c.parse("-p --suffix")
	if dir := o.value("-p --tmpdir"); dir != "" {
		return dir + "/" + unknown
	}
	if len(o.operands) > 0 && !o.has("-t --tmpdir") {
		return o.operands[0]
	}
	return tempDir + "/" + unknown
}

// options are a command's arguments, read by the usual conventions.
type options struct {
	flags    []flag
	operands []string
}

// A flag is one option, such as "-r" out of "-rf", or "--force".
type flag struct{ name, value string }

// parse reads options wherever they stand. Those listed in valued take a value.
func (c call) parse(valued string) options { return parseOptions(c.args[1:], valued, false) }

// parseLeading reads options up to the first operand, as a program does that runs another.
func (c call) parseLeading(valued string) options { return parseOptions(c.args[1:], valued, true) }

func parseOptions(args []string, valued string, leading bool) options {
	var o options
	for len(args) > 0 {
		arg := args[0]
		switch {
		case arg == "--":
			o.operands = append(o.operands, args[1:]...)
			return o
		case isOption(arg):
			args = o.readOption(arg, args[1:], valued)
		case leading:
			o.operands = args
			return o
		default:
			o.operands, args = append(o.operands, arg), args[1:]
		}
	}
	return o
}

// readOption returns the arguments that are left after arg and its value.
func (o *options) readOption(arg string, rest []string, valued string) []string {
	name, value, attached := strings.Cut(arg, "=")
	if !strings.HasPrefix(arg, "--") {
		i := 1
		for ; i < len(arg)-1 && !oneOf("-"+arg[i:i+1], valued); i++ {
			o.flags = append(o.flags, flag{name: "-" + arg[i:i+1]})
		}
		name, value, attached = "-"+arg[i:i+1], arg[i+1:], i+1 < len(arg)
	}
	if !attached && oneOf(name, valued) && len(rest) > 0 {
		value, rest = rest[0], rest[1:]
	}
	o.flags = append(o.flags, flag{name, value})
	return rest
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func (o options) has(names string) bool { return len(o.values(names)) > 0 }

func (o options) values(names string) []string {
	var values []string
	for _, f := range o.flags {
		if oneOf(f.name, names) {
			values = append(values, f.value)
		}
	}
	return values
}

func (o options) value(names string) string { return cmp.Or(o.values(names)...) }

// operand returns "" past the last one.
func (o options) operand(i int) string {
	if i >= len(o.operands) {
		return ""
	}
	return o.operands[i]
}

// after returns the operands that follow the first n.
func (o options) after(n int) []string { return o.operands[min(n, len(o.operands)):] }

// oneOf reports whether word is in a list of words. Lists are strings so that they cost nothing at start-up.
func oneOf(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}

func anyOf(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return oneOf(word, list) })
}
