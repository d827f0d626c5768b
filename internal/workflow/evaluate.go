package workflow

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"bridle/internal/jsonval"
	"bridle/internal/report"
)

// An Outcome is how a node's visit went.
type Outcome string

// The first three come from checks. The others appear only in reports.
const (
	Passed       Outcome = "passed"
	WarningOnly  Outcome = "warning_only"
	Failed       Outcome = "failed"
	StillWaiting Outcome = "waiting"
	UserApproved Outcome = "user_approved"
	UserRejected Outcome = "user_rejected"
)

func outcomeOf(s report.Summary) Outcome {
	switch {
	case s.Blocking > 0:
		return Failed
	case s.Warnings > 0:
		return WarningOnly
	}
	return Passed
}

// Facts are what a condition is evaluated against.
type Facts struct {
	Outcome Outcome
	Verdict Verdict
	Results []report.Result
	State   *State
	// Exists reports whether the artifact with a name, or else the file with that path, is on disk.
	Exists func(name string) bool
}

// Holds evaluates the condition. A missing value is null, and no comparison is an error.
func (c Condition) Holds(f Facts) bool { return c.root != nil && c.root.holds(f) }

func (terms anyOf) holds(f Facts) bool {
	return slices.ContainsFunc(terms, func(e expr) bool { return e.holds(f) })
}

func (terms allOf) holds(f Facts) bool {
	return !slices.ContainsFunc(terms, func(e expr) bool { return !e.holds(f) })
}

func (n not) holds(f Facts) bool { return !n.expr.holds(f) }

func (w word) holds(f Facts) bool {
	switch w {
	case "always", "true":
		return true
	case "passed":
		return f.Outcome == Passed || f.Outcome == WarningOnly
	case "user.approved":
		return f.Verdict == Approved
	case "user.rejected":
		return f.Verdict == Rejected
	}
	return f.Outcome == Outcome(w)
}

func (name onDisk) holds(f Facts) bool {
	return f.value(strings.Split("artifacts."+string(name), ".")).Given() || f.Exists(string(name))
}

func (t test) holds(f Facts) bool {
	value := f.value(t.path)
	switch t.op {
	case "":
		return value.Truthy()
	case "contains":
		return slices.ContainsFunc(value.Items(), func(item jsonval.Value) bool {
			return item.Kind() == jsonval.String && item.Text() == t.literal.Text()
		})
	}
	if last := len(t.path) - 1; t.path[0] == "artifacts" && last > 1 && t.path[last] == "exists" && !value.Given() {
		value = jsonval.Of(onDisk(strings.Join(t.path[1:last], ".")).holds(f))
	}
	return compare(value, t.op, t.literal)
}

func (f Facts) value(path []string) jsonval.Value {
	var root jsonval.Value
	switch path[0] {
	case "outcome":
		root = jsonval.Of(f.Outcome)
	case "user_decision":
		root = textOrNull(string(f.Verdict))
	case "state":
		root = jsonval.Of(f.State)
	case "artifacts":
		root = f.State.Artifacts
	case "checks":
		var byName jsonval.Object
		for _, r := range f.Results {
			if len(path) == 1 || r.Check == path[1] {
				byName = byName.With(r.Check, r)
			}
		}
		root = jsonval.Of(byName)
	}
	return root.At(path[1:]...)
}

func compare(a jsonval.Value, op string, b jsonval.Value) bool {
	numeric := func(v jsonval.Value) bool { return v.Kind() == jsonval.Number || v.Kind() == jsonval.Bool }
	switch {
	case numeric(a) || numeric(b):
		x, y := number(a), number(b)
		return !math.IsNaN(x) && !math.IsNaN(y) && ordered(cmp.Compare(x, y), op)
	case a.Kind() == jsonval.String && b.Kind() == jsonval.String:
		return ordered(strings.Compare(a.Text(), b.Text()), op)
	}
	equal := !a.Given() && !b.Given()
	return op == "==" && equal || op == "!=" && !equal
}

// number returns NaN for a value that does not convert.
func number(v jsonval.Value) float64 {
	switch v {
	case "true":
		return 1
	case "false":
		return 0
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(v.Text()), 64)
	if err != nil {
		return math.NaN()
	}
	return n
}

func ordered(sign int, op string) bool {
	switch {
	case sign < 0:
		return op == "<" || op == "<=" || op == "!="
	case sign > 0:
		return op == ">" || op == ">=" || op == "!="
	}
	return op == "==" || op == "<=" || op == ">="
}

// walk visits each atom, and says whether it stands under an odd number of negations.
func walk(e expr, negated bool, visit func(atom expr, negated bool)) {
	switch e := e.(type) {
	case anyOf:
		walk(allOf(e), negated, visit)
	case allOf:
		for _, term := range e {
			walk(term, negated, visit)
		}
	case not:
		walk(e.expr, !negated, visit)
	default:
		visit(e, negated)
	}
}

func (c Condition) atoms() (tests []test) {
	walk(c.root, false, func(e expr, _ bool) {
		if t, ok := e.(test); ok {
			tests = append(tests, t)
		}
	})
	return tests
}

func (c Condition) asksForFailure() (found bool) {
	walk(c.root, false, func(e expr, negated bool) {
		w, _ := e.(word)
		found = found || w == "failed" && !negated
	})
	return found
}

func textOrNull(s string) jsonval.Value {
	if s == "" {
		return "null"
	}
	return jsonval.Of(s)
}
