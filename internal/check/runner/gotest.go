package runner

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

// A goBinary follows the verbose output of one package's test binary.
type goBinary struct {
	in    *reading
	tests map[string]*goTest
	order []string
	// current is the test whose log is being read. outside is what no test is known to have printed.
	current *goTest
	outside *text.Buffer
	// concluded says that the testing package gave its verdict on the whole run.
	concluded, crashed bool
}

type goTest struct {
	outcome evidence.Outcome
	running bool
	log     *text.Buffer
}

func newGoBinary(in *reading) *goBinary {
	return &goBinary{in: in, tests: map[string]*goTest{}, outside: newMessage()}
}

// status reads one of the testing package's own lines, and reports whether it was one.
func (b *goBinary) status(line string) bool {
	if line == "PASS" || line == "FAIL" {
		b.concluded, b.current = true, nil
		return true
	}
	line = strings.TrimLeft(line, " ")
	if !strings.HasPrefix(line, "=== ") && !strings.HasPrefix(line, "--- ") {
		return false
	}
	verb, name, _ := strings.Cut(line[len("=== "):], " ")
	name, _, _ = strings.Cut(strings.TrimSpace(name), " ")
	outcome := map[string]evidence.Outcome{"PASS:": evidence.Passed, "FAIL:": evidence.Failed, "SKIP:": evidence.Skipped}[verb]
	if verb == "RUN" && b.tests[name] == nil && len(name) < 4*nameLimit && b.in.admit() {
		b.tests[name], b.order = &goTest{}, append(b.order, name)
	}
	t := b.tests[name]
	b.current = t
	switch {
	case t == nil:
	case verb == "RUN" || verb == "CONT" || verb == "PAUSE":
		t.running = verb != "PAUSE"
	case outcome != "":
		t.running = false
		// Under -count, one failure is a failure.
		if weight(outcome) > weight(t.outcome) {
			t.outcome = outcome
		}
		if t.outcome != evidence.Failed {
			t.log, b.current = nil, nil
		}
	}
	return true
}

func (b *goBinary) log(line string) {
	if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
		b.crashed, b.current, b.outside = true, nil, text.NewBuffer(messageLimit, 0)
	}
	if b.crashed && goInternalFrame(line) {
		return
	}
	if b.current == nil {
		addLine(b.outside, line)
		return
	}
	if b.current.log == nil {
		b.current.log = newMessage()
	}
	addLine(b.current.log, line)
}

func goInternalFrame(line string) bool {
	return strings.HasPrefix(line, "testing.") || strings.HasPrefix(line, "created by testing.") ||
		strings.Contains(line, "/src/testing/") || strings.Contains(line, "/src/runtime/")
}

// report blames a failed binary's end on the tests that were running. If it exited 0, they are unfinished.
func (b *goBinary) report(suite string, failed bool) *report {
	r := b.in.report("go", 1)
	for _, name := range b.order {
		t, message := b.tests[name], ""
		if t.log != nil {
			message = t.log.String()
		}
		if t.running && failed {
			t.outcome, message = evidence.Failed, message+"the test did not finish\n"
		} else if t.running && !b.concluded {
			r.addUnfinished(suite, name)
		}
		if t.outcome == "" {
			continue
		}
		parent, _, isSubtest := strings.Cut(name, "/")
		if !isSubtest {
			parent = ""
		}
		if b.crashed && message == "" {
			message = "see the panic above"
		}
		r.add(evidence.Test{Suite: suite, Name: name, Parent: parent, Outcome: t.outcome}, message)
	}
	if failed && (!b.concluded || !r.failing()) {
		r.addBroken(suite, cmp.Or(b.outside.String(), "the test binary ended early"))
	}
	return r
}

// A goLog reads what go-exec.sh recorded, where only framed lines are the testing package's own.
type goLog struct {
	*goBinary
	dir, exit string
}

func newGoLog(in *reading) parser { return &goLog{goBinary: newGoBinary(in)} }

func (g *goLog) line(line string) {
	status, framed := strings.CutPrefix(line, goFrame)
	if dir, ok := strings.CutPrefix(status, "dir "); ok && framed {
		g.dir = dir
	} else if exit, ok := strings.CutPrefix(status, "exit "); ok && framed {
		g.exit = exit
	} else if !framed || !g.status(status) {
		g.log(status)
		g.in.quote(status)
	}
}

func (g *goLog) reports() []*report {
	failed := g.exit != "0" && (g.exit != "" || g.in.failed)
	return []*report{g.report(cmp.Or(importPath(g.dir), g.in.file(g.dir)), failed)}
}

func importPath(dir string) string {
	for root := dir; filepath.IsAbs(root) && root != "/"; root = filepath.Dir(root) {
		for line := range strings.Lines(readStart(root, "go.mod")) {
			if words := strings.Fields(line); len(words) >= 2 && words[0] == "module" {
				return path.Join(strings.Trim(words[1], "\"`"), strings.TrimPrefix(dir, root))
			}
		}
	}
	return ""
}
