package taskfile

import (
	"cmp"
	"strings"
	"time"

	"bridle/internal/check"
	"bridle/internal/jsonval"
	"bridle/internal/report"
	"bridle/internal/text"
)

// An Entry is one declared check. It is a command, a judge, or a declaration that makes no sense.
type Entry struct {
	check.Check
	Judge *Judge
	// Invalid is why the entry cannot be run, which fails it and no other.
	Invalid *report.Problem
}

// A Judge is a check in which a read-only agent fills in a Markdown checklist.
type Judge struct {
	Checklist string
	// Files are what to judge. With none, it is the declared artifacts.
	Files []string
	// Agent or Command, and Model, replace the reviewer's in bridle.yaml.
	Agent, Command, Model string
}

// ReadEntries makes sense of the checks of a task or of a workflow node.
func ReadEntries(declared []jsonval.Value) []Entry {
	entries := make([]Entry, len(declared))
	for i, raw := range declared {
		entries[i] = readEntry(raw)
	}
	return entries
}

func readEntry(raw jsonval.Value) Entry {
	const summary = "The check is not declared correctly."
	if raw.Kind() != jsonval.Map {
		return Entry{Check: check.Check{Name: "invalid_check"}, Invalid: &report.Problem{
			Summary: summary, Message: "A check must be an object.", Suggestion: `Write it as {"name": …, "command": […]}.`}}
	}
	o := raw.Object()
	e := Entry{Check: check.Check{Name: cmp.Or(o.Get("name").Text(), report.Unnamed), Severity: check.Severity(o.Get("severity").Text()), Entry: raw}}
	e.Cache, _ = o.Get("cache").Strings()
	if parallel := o.Get("parallel"); parallel.Kind() == jsonval.Bool {
		e.Parallel = new(parallel.Truthy())
	}
	command, isList := o.Get("command").Strings()
	line := shellLine(o.Get("run"))
	switch judge := o.Get("judge"); {
	case isList:
		e.Check = e.Speaking(command)
	case !o.Get("command").Given() && strings.TrimSpace(line) != "":
		e.Run = line
	case !o.Get("command").Given() && judge.Truthy():
		e.Judge = &Judge{
			Checklist: judge.At("checklist").Or(judge).Text(), Files: judge.At("files").Names(),
			Agent: judge.At("agent").Text(), Command: judge.At("agent_cmd").Text(), Model: judge.At("model").Text(),
		}
	default:
		e.Invalid = &report.Problem{Summary: summary, Message: "Its command is missing, or is not a list of strings.",
			Suggestion: `Give the check a "command" list, or a shell line as "run".`, Evidence: jsonval.Object{}.With("command", o.Get("command"))}
	}
	if timeout := o.First("timeout", "timeout_seconds"); timeout.Given() {
		var ok bool
		if e.Timeout, ok = ParseTimeout(timeout.Text()); !ok {
			e.Invalid = &report.Problem{Summary: summary, Message: "Its timeout is not a length of time.",
				Suggestion: `Give the timeout in seconds, or as in "90s".`, Evidence: jsonval.Object{}.With("timeout", timeout)}
		}
	}
	return e
}

// shellLine returns a string as it is, and a list of arguments quoted.
func shellLine(run jsonval.Value) string {
	if run.Kind() == jsonval.String {
		return run.Text()
	}
	words, _ := run.Strings()
	return text.ShellLine(words)
}

// ParseTimeout reads a positive number of seconds, or a duration with its unit.
func ParseTimeout(s string) (time.Duration, bool) {
	if seconds, ok := jsonval.Value(s).Float(); ok {
		return max(time.Duration(min(seconds, 1e9)*float64(time.Second)), time.Nanosecond), seconds > 0
	}
	d, err := time.ParseDuration(s)
	return d, err == nil && d > 0
}
