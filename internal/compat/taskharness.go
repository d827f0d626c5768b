package compat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/config"
	"bridle/internal/engine"
	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/ledger"
	"bridle/internal/text"
)

// TaskHarnessName is the name under which Bridle acts as task-harness.
const TaskHarnessName = "task-harness"

// The exit codes that task-harness adds to those of agent-harness.
const (
	exitWaiting   = 3
	exitRefused   = 4
	exitNoCopilot = 127
)

// A Console is what a command line runs in.
type Console struct {
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Follow shows the progress of a run for as long as it lasts.
	Follow func(run func(report func(ledger.Event)))
	// ReadLine waits for an answer, or for an interrupt.
	ReadLine func(context.Context) (string, error)
}

// A delivery is one invocation of task-harness.
type delivery struct {
	args
	Console
	ctx  context.Context
	root string
	file config.Harness
}

type deliveryCommand struct {
	name, about string
	// needs names the flags that it cannot do without, and refusal starts the line of an error.
	needs   []string
	refusal string
	run     func(*delivery) (int, error)
}

func deliveryCommands() []deliveryCommand {
	return []deliveryCommand{
		{"init", "Add the folders, an example package and the agent files", nil, "ERROR", (*delivery).initialise},
		{"list", "List the task packages", nil, "ERROR", (*delivery).list},
		{"run", "Deliver a package, or a folder of them", nil, "REFUSED", (*delivery).run},
		{"queue", "Deliver the packages one at a time", nil, "REFUSED", (*delivery).queue},
	}
}

// syntax lets every command take every flag, and ignore those that it has no use for.
func (c deliveryCommand) syntax() syntax {
	flags := []flag{
		{name: "root", value: "ROOT", fallback: "."}, {name: "tasks-dir", value: "DIR"}, {name: "source", value: "SOURCE"}, {name: "model", value: "MODEL"},
		{name: "short"}, {name: "dry-run"}, {name: "narrow-tools"}, {name: "limit", value: "N", fallback: "0"}, {name: "select"},
		{name: "issue", value: "N", fallback: "0"}, {name: "repo", value: "OWNER/NAME"}, {name: "expected-head", value: "SHA"}, {name: "execute"},
		{name: "approved-project-hook", value: "FILE.json=BLOB_SHA"}, {name: "run-id", value: "ID"}, {name: "parent-session-id", value: "UUID"},
		{name: "subagent-id", value: "ID"}, {name: "report", value: "NAME.md"}, {name: "timeout-sec", value: "N", fallback: "180"}, {name: "hook-event", value: "EVENT"},
	}
	for i, f := range flags {
		flags[i].required = slices.Contains(c.needs, f.name)
	}
	return syntax{flags: flags}
}

// A usageError is a command line that could be parsed, and makes no sense.
type usageError string

func (e usageError) Error() string { return string(e) }

// TaskHarness runs a command line of task-harness, given without the program's name, and returns its exit code.
func TaskHarness(ctx context.Context, words []string, console Console) int {
	commands := deliveryCommands()
	// The command is an operand, so flags may come before it.
	parsed, _ := syntax{operand: "COMMAND", flags: deliveryCommand{}.syntax().flags}.parse(words)
	i := slices.IndexFunc(commands, func(c deliveryCommand) bool { return c.name == parsed.operand || len(words) > 0 && c.name == words[0] })
	if i < 0 {
		var summaries []summary
		for _, c := range commands {
			summaries = append(summaries, summary{c.name, c.about})
		}
		return overview(TaskHarnessName, summaries, words, console.Stdout, console.Stderr)
	}
	command := commands[i]
	usage := fmt.Sprintf("usage: %s %s %s\n", TaskHarnessName, command.name, command.syntax().usage())
	parsed, err := syntax{operand: "COMMAND", flags: command.syntax().flags}.parse(words)
	code := 0
	if errors.Is(err, errHelp) {
		fmt.Fprintf(console.Stdout, "%s\n%s.\n", usage, command.about)
		return 0
	} else if err != nil {
		err = usageError(err.Error())
	} else {
		code, err = (&delivery{args: parsed, Console: console, ctx: ctx}).carryOut(command)
	}
	_, misused := errors.AsType[usageError](err)
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case err == nil:
		return code
	case misused:
		fmt.Fprintf(console.Stderr, "%s%s: error: %s\n", usage, TaskHarnessName, text.Line(err.Error(), 500))
		return exitUsage
	case code == exitNoCopilot:
		command.refusal = "ERROR"
	default:
		code = exitRefused
	}
	fmt.Fprintf(console.Stderr, "%s: %s\n", command.refusal, text.Line(err.Error(), 2000))
	return code
}

func (d *delivery) carryOut(command deliveryCommand) (code int, err error) {
	if d.root, err = filepath.Abs(d.get("root")); err != nil {
		return 0, err
	}
	if resolved, err := filepath.EvalSymlinks(d.root); err == nil {
		d.root = resolved
	}
	if d.file, err = config.ReadHarness(d.root); err != nil {
		return 0, err
	}
	return command.run(d)
}

// ended turns the result of a run that has started into an exit code. What is left to say goes to stderr.
func (d *delivery) ended(err error) (int, error) {
	switch kind := fault.KindOf(err); {
	case err == nil:
		return 0, nil
	case kind == fault.Refused || kind == fault.BadInput:
		return exitRefused, err
	case !errors.Is(err, engine.ErrUnfinished) && d.ctx.Err() == nil:
		d.note("%s", err)
	}
	if fault.KindOf(err) == fault.Waiting {
		return exitWaiting, nil
	}
	return exitFailed, nil
}

func (d *delivery) note(format string, args ...any) {
	fmt.Fprintf(d.Stderr, "%s: %s\n", TaskHarnessName, text.Line(fmt.Sprintf(format, args...), 2000))
}

// fields returns pairs of a key and its value as lines.
func fields(pairs ...string) string {
	var lines strings.Builder
	for pair := range slices.Chunk(pairs, 2) {
		fmt.Fprintf(&lines, "%s: %s\n", pair[0], oneLine(pair[1]))
	}
	return lines.String()
}

// oneLine keeps a path's own spaces, which [text.Line] would fold.
func oneLine(s string) string { return strings.ReplaceAll(text.Plain(s), "\n", " ") }

// sortedJSON returns a document with its keys in order, at every depth.
func sortedJSON(v any) []byte {
	var tree any
	decoder := json.NewDecoder(strings.NewReader(string(jsonval.Of(v))))
	decoder.UseNumber()
	_ = decoder.Decode(&tree) // it was JSON a moment ago
	return jsonval.Document(tree)
}

func (d *delivery) printJSON(v any) { _, _ = d.Stdout.Write(sortedJSON(v)) }
