package runner

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const makeFailed = 2

// explains reports whether, as far as can be known, the command failed only because its runners did.
func (w *Watch) explains(reports []*report, exit int) bool {
	var exits []int
	allClosed := true
	for _, r := range reports {
		if r.unexplained {
			return false
		}
		if r.failing() || r.noTests {
			exits = append(exits, r.exits...)
			allClosed = allClosed && w.trailer.closed[r.runner]
		}
	}
	t := w.trailer
	if len(exits) == 0 || t.objected || allClosed && t.complained || laterStepDecides(w.command.Line, w.command.Dir) {
		return false
	}
	if exit == makeFailed && t.recipeExit != 0 {
		return t.recipeExit == makeFailed || slices.Contains(exits, t.recipeExit)
	}
	return slices.Contains(exits, exit) || exit == makeFailed && slices.Contains(strings.Fields(w.command.Line), "make")
}

// A trailer watches what is printed after the last runner's closing lines.
type trailer struct {
	// closed holds the runners whose closing lines were seen.
	closed   map[string]bool
	objected bool
	previous string
	afterRunner
}

type afterRunner struct {
	// begun is false while indented lines continue the closing ones.
	begun, complained bool
	// recipeExit is the status of the first recipe that make says has failed, and failedMake is that make's label.
	recipeExit int
	failedMake string
}

type trailerPatterns struct {
	closing                              map[string]*regexp.Regexp
	anyClosing, objection, wrapper, make *regexp.Regexp
}

var patterns = sync.OnceValue(func() trailerPatterns {
	anchored := func(choices ...string) *regexp.Regexp {
		return regexp.MustCompile(`^(?:` + strings.Join(choices, "|") + `)`)
	}
	p := trailerPatterns{closing: map[string]*regexp.Regexp{}}
	var closings, objections []string
	for _, f := range formats() {
		if f.closing != "" {
			p.closing[f.name], closings = anchored(f.closing), append(closings, f.closing)
		}
		if f.objection != "" {
			objections = append(objections, f.objection)
		}
	}
	p.anyClosing, p.objection = anchored(closings...), anchored(objections...)
	p.make = anchored(`(g?make(?:\[\d+\])?): .*\] Error (\d+)`)
	// What script runners say when the script that they ran has failed.
	p.wrapper = anchored(`npm `, `.?.?ELIFECYCLE`, `.?ERR_PNPM_RECURSIVE`, `error Command failed`, `error: script "`,
		`error: [Rr]ecipe `, `task: Failed`, `g?make(\[\d+\])?: `, `ERROR: ".*" exited with`)
	return p
})

func newTrailer() *trailer { return &trailer{closed: map[string]bool{}} }

func (t *trailer) line(line string) {
	p := patterns()
	if line == "" || line == t.previous {
		return
	}
	t.previous = line
	line = line[:min(len(line), 500)]
	switch {
	case p.anyClosing.MatchString(line):
		for name, closing := range p.closing {
			t.closed[name] = t.closed[name] || closing.MatchString(line)
		}
		t.afterRunner = afterRunner{}
	case p.objection.MatchString(line):
		t.objected = true
	case p.make.MatchString(line):
		match := p.make.FindStringSubmatch(line)
		// One make that names two failed recipes went on after the first.
		t.complained = t.complained || t.failedMake == match[1]
		if t.failedMake == "" {
			t.failedMake = match[1]
			t.recipeExit, _ = strconv.Atoi(match[2])
		}
	case len(t.closed) == 0 || t.complained || !t.begun && (line[0] == ' ' || line[0] == '\t'):
	default:
		t.begun = true
		t.complained = Complains(line) && !p.wrapper.MatchString(line) && !harmless(line)
	}
}

// harmless picks out warnings, rows of coverage tables, and a script's own "tests failed".
func harmless(line string) bool {
	line = strings.ToLower(line)
	coverageRow := strings.Contains(line, " | ") || strings.HasSuffix(line, "%")
	return coverageRow || strings.Contains(line, "warning") || strings.Contains(line, "test") && !namesPosition(line)
}
