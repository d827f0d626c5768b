package policy

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A pattern is a user's rule: a glob for each of the first words of a command.
type pattern []string

func parseRule(source string) (pattern, error) {
	var p pattern
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(source)) {
		if err != nil {
			return nil, errors.New("it is not a list of words")
		}
		glob, ok := literalText(word.Parts, false)
		if !ok {
			return nil, errors.New("variables and substitutions have no meaning in a rule")
		}
		if _, err := path.Match(glob, ""); err != nil {
			return nil, errors.New("it has a malformed glob")
		}
		p = append(p, glob)
	}
	if len(p) == 0 {
		return nil, errors.New("it is empty")
	}
	if last := len(p) - 1; last > 0 && p[last] == "*" {
		p = p[:last] // More words may always follow, and so may none.
	}
	return p, nil
}

func literalText(parts []syntax.WordPart, quoted bool) (string, bool) {
	var out strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			out.WriteString(unescape(p.Value, quoted))
		case *syntax.SglQuoted:
			out.WriteString(p.Value)
		case *syntax.DblQuoted:
			inner, ok := literalText(p.Parts, true)
			if !ok {
				return "", false
			}
			out.WriteString(inner)
		default:
			return "", false
		}
	}
	return out.String(), true
}

// allows reports whether the command starts with exactly the pattern's words.
func (p pattern) allows(args []string) bool {
	if len(args) < len(p) || !p.namesProgram(args[0]) {
		return false
	}
	for i := 1; i < len(p); i++ {
		if !globMatches(p[i], args[i]) {
			return false
		}
	}
	return true
}

// denies is looser than allows, so that `kubectl -n prod delete` cannot slip past "kubectl delete".
// The command may have other options between the pattern's words, and the pattern's options anywhere.
func (p pattern) denies(args []string) bool {
	if len(p) == 0 || !p.namesProgram(args[0]) {
		return false
	}
	next := 1
	for _, glob := range p[1:] {
		if isOption(glob) {
			if !slices.ContainsFunc(args[1:], func(arg string) bool { return globMatches(glob, arg) || globMatches(glob+"=*", arg) }) {
				return false
			}
			continue
		}
		for ; next < len(args) && !globMatches(glob, args[next]); next++ {
			if mayBeValue := isOption(args[next-1]) && !strings.Contains(args[next-1], "="); !isOption(args[next]) && !mayBeValue {
				return false
			}
		}
		if next++; next > len(args) {
			return false
		}
	}
	return true
}

func (p pattern) namesProgram(program string) bool {
	return globMatches(p[0], path.Base(program)) || globMatches(path.Clean(p[0]), path.Clean(program))
}

// globMatches is path.Match, except that a star also matches slashes.
func globMatches(glob, word string) bool {
	matched, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(word, "/", "\x00"))
	return matched
}
