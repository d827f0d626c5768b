// Package compat answers to the command lines of the tools that Bridle replaces.
//
// Their arguments, output and exit codes are kept as they were. What is decided is decided by
// the same engine as under Bridle's own commands.
package compat

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// A flag is one long option. One with no value name is a switch.
type flag struct {
	name, value, fallback string
	required              bool
}

// A syntax is what one subcommand takes.
type syntax struct {
	// operand names the one positional argument, if there is one.
	operand string
	flags   []flag
}

// args are a parsed command line. Defaults are not filled in.
type args struct {
	syntax
	operand string
	given   map[string]string
	// all holds every value of each flag, for one that can be repeated.
	all map[string][]string
}

var errHelp = errors.New("help was asked for")

func (s syntax) usage() string {
	words := []string{"[-h]"}
	for _, f := range s.flags {
		word := strings.TrimSpace("--" + f.name + " " + f.value)
		if !f.required {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	return strings.TrimSpace(strings.Join(append(words, s.operand), " "))
}

// parse follows Python's argparse: a flag may be cut to any prefix that is unambiguous.
func (s syntax) parse(words []string) (args, error) {
	a := args{syntax: s, given: map[string]string{}, all: map[string][]string{}}
	var operands []string
	for ; len(words) > 0; words = words[1:] {
		if words[0] == "--" {
			operands = append(operands, words[1:]...)
			break
		} else if !isFlag(words[0]) {
			operands = append(operands, words[0])
			continue
		}
		name, value, attached := strings.Cut(words[0], "=")
		f, err := s.match(name)
		switch {
		case err != nil:
			return a, err
		case f.value == "" && attached:
			return a, fmt.Errorf("argument --%s takes no value", f.name)
		case f.value != "" && !attached && (len(words) < 2 || isFlag(words[1])):
			return a, fmt.Errorf("argument --%s: expected one argument", f.name)
		case f.value != "" && !attached:
			value, words = words[1], words[1:]
		}
		a.given[f.name], a.all[f.name] = value, append(a.all[f.name], value)
	}
	return a, a.complete(operands)
}

func isFlag(word string) bool {
	_, notNumber := strconv.ParseFloat(word, 64)
	name, _, _ := strings.Cut(word, "=")
	return len(word) > 1 && word[0] == '-' && notNumber != nil && !strings.Contains(name, " ")
}

func (s syntax) match(word string) (flag, error) {
	if word == "-h" || len(word) > 2 && strings.HasPrefix("--help", word) {
		return flag{}, errHelp
	}
	var matches []flag
	for _, f := range s.flags {
		if "--"+f.name == word {
			return f, nil
		} else if strings.HasPrefix("--"+f.name, word) {
			matches = append(matches, f)
		}
	}
	switch len(matches) {
	case 0:
		return flag{}, fmt.Errorf("unrecognized arguments: %s", word)
	case 1:
		return matches[0], nil
	}
	return flag{}, fmt.Errorf("ambiguous option: %s could match --%s, --%s", word, matches[0].name, matches[1].name)
}

func (a *args) complete(operands []string) error {
	var missing []string
	if a.syntax.operand != "" && len(operands) == 0 {
		missing = append(missing, a.syntax.operand)
	} else if a.syntax.operand != "" {
		a.operand, operands = operands[0], operands[1:]
	}
	for _, f := range a.flags {
		if f.required && !a.has(f.name) {
			missing = append(missing, "--"+f.name)
		}
		if _, err := strconv.Atoi(a.get(f.name)); f.value == "N" && err != nil {
			return fmt.Errorf("argument --%s: invalid int value: %q", f.name, a.get(f.name))
		}
		if seconds, err := strconv.ParseFloat(a.get(f.name), 64); f.value == "SECONDS" && (err != nil || !(seconds > 0)) {
			return fmt.Errorf("argument --%s: %q is not a number above zero", f.name, a.get(f.name))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("the following arguments are required: %s", strings.Join(missing, ", "))
	} else if len(operands) > 0 {
		return fmt.Errorf("unrecognized arguments: %s", strings.Join(operands, " "))
	}
	return nil
}

func (a args) has(name string) bool {
	_, given := a.given[name]
	return given
}

func (a args) get(name string) string {
	if i := slices.IndexFunc(a.flags, func(f flag) bool { return f.name == name }); i >= 0 && !a.has(name) {
		return a.flags[i].fallback
	}
	return a.given[name]
}

func (a args) number(name string) int {
	n, _ := strconv.Atoi(a.get(name)) // parse has checked it.
	return n
}

// A summary is a command's line in the help.
type summary struct{ name, about string }

// overview answers a command line that names none of a program's commands.
func overview(program string, commands []summary, words []string, stdout, stderr io.Writer) int {
	var names []string
	list, width := "", 0
	for _, c := range commands {
		names, width = append(names, c.name), max(width, len(c.name)+2)
	}
	for _, c := range commands {
		list += fmt.Sprintf("  %-*s%s\n", width, c.name, c.about)
	}
	usage := fmt.Sprintf("usage: %s [-h] {%s} ...\n", program, strings.Join(names, ","))
	problem := "a command is required"
	if len(words) > 0 {
		if _, err := (syntax{}).match(words[0]); errors.Is(err, errHelp) {
			fmt.Fprintf(stdout, "%s\n%s", usage, list)
			return 0
		}
		problem = fmt.Sprintf("invalid choice: %q", words[0])
	}
	fmt.Fprintf(stderr, "%s%s: error: %s\n", usage, program, problem)
	return exitUsage
}
