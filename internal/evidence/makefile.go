package evidence

import (
	"path"
	"slices"
	"strings"

	"bridle/internal/text"
)

var (
	makefileName = text.Pattern(`(^|/)(GNUmakefile|[Mm]akefile|[^/]+\.mk)$`)
	compiledFile = text.Pattern(`\.(c|cc|cpp|cxx|h|hpp|s|S|m|go|rs|java|f90|zig)$`)
	libraryFlag  = text.Pattern(`^(-l\w+|-pthread)$`)
)

// OnlyAddsSources reports whether an edit to a Makefile does no more than name new source files,
// their objects, and libraries to link. The code cannot build without such an edit, and it changes no check.
func OnlyAddsSources(file string, before, after []byte, added []string) bool {
	if !makefileName().MatchString(file) {
		return false
	}
	var names []string
	for _, source := range added {
		if name := path.Base(source); compiledFile().MatchString(name) && !IsTest(source) {
			names = append(names, name, strings.TrimSuffix(name, path.Ext(name))+".o")
		}
	}
	isNew := func(word string) bool {
		return libraryFlag().MatchString(word) || slices.Contains(names, path.Base(word))
	}
	return slices.EqualFunc(makeLines(before, isNew), makeLines(after, isNew), slices.Equal)
}

// makeLines returns the words of each line, less those that are to be dropped and the rules that make them.
func makeLines(content []byte, drop func(word string) bool) [][]string {
	var lines [][]string
	inDroppedRule := false
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(string(content))) {
		if line[0] != '\t' {
			target, _, isRule := strings.Cut(line, ":")
			inDroppedRule = isRule && len(strings.Fields(target)) == 1 && drop(strings.TrimSpace(target))
		}
		words := slices.DeleteFunc(strings.Fields(line), drop)
		if appendsNothing := len(words) == 2 && words[1] == "+="; !inDroppedRule && !appendsNothing && len(words) > 0 {
			lines = append(lines, append(words, line[:len(line)-len(strings.TrimLeft(line, "\t"))]))
		}
	}
	return lines
}
