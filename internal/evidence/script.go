package evidence

import (
	"maps"
	"path"
	"slices"
	"strings"

	"bridle/internal/text"
)

var (
	productPath = text.Pattern(`(^|/)(bin|cmd|src)/|(^|/)(app|main|cli|index|server|__main__)\.\w+$`)
	startsTests = text.Pattern(`^((go|cargo|npm|pnpm|yarn|bun|make|dotnet|mvn|gradlew?) (run )?test|pytest|jest|vitest|mocha|bats|rspec|ctest` +
		`|python[\d.]* -m (pytest|unittest)|node --test)\b`)
)

// usesProduct reports whether a command line tries out the project's own program, as `bin/greet --help` does.
func usesProduct(program string, args []string) bool {
	return productPath().MatchString(program) && len(args) > 0 && !slices.ContainsFunc(args, checkLikeName().MatchString)
}

// script follows a program that a check starts. Direct is set if its exit status is the check's own.
func (f *follower) script(name, dir string, direct bool) {
	file, outside := path.Join(dir, name), path.IsAbs(name)
	if outside {
		file = name
	}
	if !direct && !outside && !checkLikeName().MatchString(file) {
		f.goBetween(file, dir)
		return
	}
	if !f.add(file) {
		return
	}
	content := f.read(file)
	if content == nil {
		f.Missing = append(f.Missing, Target{File: file})
	}
	if isShell(file, content) {
		f.shell(string(content), dir, false)
		if source := strings.TrimSpace(string(content)); direct {
			f.handOver(source[strings.LastIndex(source, "\n")+1:], dir)
		}
	}
}

// IsHollow reports whether a file is named as a check, and is a shell script that cannot fail.
func IsHollow(file string, content []byte) bool {
	return checkLikeName().MatchString(file) && isShell(file, content) && CannotFail(string(content))
}

func isShell(file string, content []byte) bool {
	return strings.HasSuffix(file, "sh") || shellScript().Match(content) || path.Ext(file) == ""
}

// goBetween follows a shell script whose name says nothing. If it leads to tests, it is part of
// the check. If not, it is the product, and all that was learned from it is forgotten.
func (f *follower) goBetween(file, dir string) {
	if leads, seen := f.leadsToTests[file]; seen {
		f.reachedTests = f.reachedTests || leads
		return
	}
	f.leadsToTests[file] = false
	content := f.read(file)
	if !isShell(file, content) {
		return
	}
	before, reached := f.Definition, f.reachedTests
	f.Scripts, f.reachedTests = maps.Clone(f.Scripts), false
	f.shell(string(content), dir, false)
	if f.leadsToTests[file] = f.reachedTests; f.reachedTests {
		f.add(file)
	} else {
		f.Definition, f.reachedTests = before, reached
	}
}

// noteTests notes whether the words of a command or a loop start a test runner or name a test's script.
func (f *follower) noteTests(words []string) {
	f.reachedTests = f.reachedTests || startsTests().MatchString(strings.Join(words, " ")) ||
		slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(word, " ") && IsTest(word) && IsScript(word) })
}

// handOver follows a line that only starts another program, whose exit status is then the check's own.
func (f *follower) handOver(line, dir string) {
	if handsOver().MatchString(line) {
		f.shell(line, dir, true)
	}
}

func (f *follower) add(file string) bool {
	if slices.Contains(f.Files, file) {
		return false
	}
	f.Files = append(f.Files, file)
	return true
}
