package runner

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"bridle/internal/evidence"
	"bridle/internal/text"
)

const cargoFailed = 101

// A cargo reads the output of `cargo test`, with both streams in order.
type cargo struct {
	*report
	seen   bool
	errors *text.Buffer
	target *cargoTarget
}

// A cargoTarget is one test binary, or one crate's documentation.
type cargoTarget struct {
	name    string
	results []cargoResult
	// pending is a test whose name was printed, and whose outcome will follow its own output.
	pending string
	// inFailures is set from the point where the failed tests' captured output is printed.
	inFailures bool
	// listed says that the closing list of failed tests has begun.
	listed, concluded bool
	logs              map[string]*text.Buffer
	log, outside      *text.Buffer
}

type cargoResult struct {
	name    string
	outcome evidence.Outcome
}

func newCargo(in *reading) parser {
	c := &cargo{report: in.report("cargo", cargoFailed), errors: newMessage()}
	c.fallback = true
	return c
}

type cargoPatterns struct{ target, doctest *regexp.Regexp }

var cargoSyntax = sync.OnceValue(func() cargoPatterns {
	return cargoPatterns{
		target:  regexp.MustCompile(`^ +(?:Running (unittests )?(.+\.rs) \((.*)-[0-9a-f]+\)|Doc-tests (\S+))$`),
		doctest: regexp.MustCompile(`^(.+?) - (.*?) ?\(line (\d+)\)$`),
	}
})

// cargoHeader is the first line of the shim's record, which tells a failed test build from any other failed build.
const cargoHeader = "bridle: cargo test"

func (c *cargo) line(line string) {
	t := c.target
	if t != nil && t.inFailures && !t.concluded {
		t.failureLine(line, c.in)
		return
	}
	switch name := cargoTargetName(line); {
	case name != "":
		c.closeTarget()
		c.seen, c.target = true, &cargoTarget{name: name, logs: map[string]*text.Buffer{}, outside: newMessage()}
	case t != nil && !t.concluded:
		t.resultLine(line, c.in)
	case line == cargoHeader:
		c.seen = true
	case c.seen && strings.HasPrefix(line, "error: could not compile `"):
		c.addBroken(strings.Split(line, "`")[1], c.errors.String()+line)
		c.errors = newMessage()
	case c.seen && !strings.HasPrefix(line, "   Compiling "):
		addLine(c.errors, line)
	}
}

func cargoTargetName(line string) string {
	if !strings.HasPrefix(line, "     Running ") && !strings.HasPrefix(line, "   Doc-tests ") {
		return ""
	}
	switch match := cargoSyntax().target.FindStringSubmatch(line); {
	case match == nil:
		return ""
	case match[4] != "":
		return match[4] + " (doc)"
	case match[1] != "":
		// Every crate of a workspace has a src/lib.rs.
		return match[2] + " (" + path.Base(match[3]) + ")"
	default:
		return match[2]
	}
}

func cargoOutcome(word string) evidence.Outcome {
	word, _, _ = strings.Cut(word, ",")
	word, _, _ = strings.Cut(word, " ")
	return map[string]evidence.Outcome{"ok": evidence.Passed, "FAILED": evidence.Failed, "ignored": evidence.Skipped}[word]
}

func (t *cargoTarget) resultLine(line string, in *reading) {
	name, word, named := strings.Cut(line, " ... ")
	name, isTest := strings.CutPrefix(name, "test ")
	switch {
	case isTest && named:
		t.pending = name
		for _, kind := range []string{" - should panic", " - compile fail", " - compile"} {
			t.pending = strings.TrimSuffix(t.pending, kind)
		}
	case line == "failures:" || line == "successes:":
		t.inFailures, t.listed = true, true
	case strings.HasPrefix(line, "test result: "):
		t.concluded = true
	case strings.HasSuffix(line, "ok"):
		word = "ok"
	default:
		word = line
	}
	if outcome := cargoOutcome(word); outcome != "" && t.pending != "" && len(t.pending) < 4*nameLimit && in.admit() {
		t.results, t.pending = append(t.results, cargoResult{strings.Clone(t.pending), outcome}), ""
	} else if !t.inFailures {
		addLine(t.outside, line)
	}
}

// failureLine reads captured output, which may imitate anything. The summary ends it only if it follows the list of failed tests.
func (t *cargoTarget) failureLine(line string, in *reading) {
	name, isHeader := strings.CutSuffix(line, " stdout ----")
	switch {
	case isHeader && strings.HasPrefix(name, "---- ") && len(name) < 4*nameLimit && in.admit():
		t.listed, t.log = false, newMessage()
		t.logs[name[len("---- "):]] = t.log
	case line == "failures:" || line == "successes:":
		t.listed = true
	case t.listed && strings.HasPrefix(line, "test result: ") && t.agreesWith(line):
		t.concluded = true
	case !t.listed && !strings.HasPrefix(line, "note: run with `RUST_BACKTRACE"):
		addLine(t.log, line)
		in.quote(line)
	}
}

func (t *cargoTarget) agreesWith(summary string) bool {
	failed := 0
	for _, r := range t.results {
		if r.outcome == evidence.Failed {
			failed++
		}
	}
	return strings.Contains(summary, "; "+strconv.Itoa(failed)+" failed;")
}

func (c *cargo) closeTarget() {
	t := c.target
	if t == nil {
		return
	}
	// Tests finish in any order, and the doctests of one item differ only by their lines.
	slices.SortStableFunc(t.results, func(a, b cargoResult) int {
		return cmp.Or(cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
	})
	for _, r := range t.results {
		message := ""
		if log := t.logs[r.name]; log != nil {
			message = log.String()
		}
		suite, name := t.identify(r.name)
		c.add(evidence.Test{Suite: suite, Name: name, Outcome: r.outcome}, message)
	}
	if output := t.outside.String(); !t.concluded && (strings.Contains(output, "test failed, to rerun") || t.inFailures) {
		c.addBroken(t.name, output)
	}
}

func (t *cargoTarget) identify(printed string) (suite, name string) {
	if match := cargoSyntax().doctest.FindStringSubmatch(printed); match != nil {
		return match[1] + " (doc)", cmp.Or(match[2][strings.LastIndex(match[2], ":")+1:], "crate")
	}
	if i := strings.LastIndex(printed, "::"); i >= 0 {
		return t.name + " " + printed[:i], printed[i+len("::"):]
	}
	return t.name, printed
}

func (c *cargo) reports() []*report {
	if !c.seen {
		return nil
	}
	c.closeTarget()
	return []*report{c.report}
}
