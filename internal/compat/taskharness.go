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
	// Ask waits for an answer, or for an interrupt.
	Ask func(ctx context.Context, question string) (string, error)
}

// A delivery is one invocation of task-harness.
type delivery struct {
	args
	Console
	ctx  context.Context
	root string
	file config.Harness
	// onIssue is set where the work is an issue, and not a package.
	onIssue bool
}

type deliveryCommand struct {
	name, about string
	// needs names the flags that it cannot do without, and refusal starts the line of an error.
	needs   []string
	refusal string
	run     func(*delivery) (int, error)
}

func deliveryCommands() []deliveryCommand {
	issue, owner := []string{"issue"}, []string{"issue", "run-id", "parent-session-id"}
	return []deliveryCommand{
		{"init", "Add the folders, an example package and the agent files", nil, "ERROR", configured((*delivery).initialise)},
		{"list", "List the task packages", nil, "ERROR", configured((*delivery).list)},
		{"run", "Deliver a package, or a folder of them", nil, "REFUSED", configured((*delivery).run)},
		{"queue", "Deliver the packages one at a time", nil, "REFUSED", configured((*delivery).queue)},
		{"issue-preflight", "Check an issue, its worktree and its pull request", issue, "BLOCKED", (*delivery).preflight},
		{"issue-run", "Plan an issue; with --execute, deliver it to a local commit", issue, "BLOCKED", configured((*delivery).runIssue)},
		{"issue-resume", "The same, for an issue that has been started", issue, "BLOCKED", configured((*delivery).resumeIssue)},
		{"issue-status", "Print an issue's ledger", issue, "BLOCKED", (*delivery).issueStatus},
		{"issue-reconcile", "Find out whether an issue's session is gone", issue, "BLOCKED", (*delivery).reconcileIssue},
		{"issue-cancel", "Stop an issue's session", issue, "BLOCKED", (*delivery).cancelIssue},
		{"issue-role-begin", "Take the next role", owner, "BLOCKED", owned((*delivery).beginRole)},
		{"issue-role-complete", "End the role in hand", append([]string{"report"}, owner...), "BLOCKED", owned((*delivery).completeRole)},
		{"issue-role-status", "Say how far an issue's roles have come", issue, "BLOCKED", (*delivery).roleStatus},
		{"issue-role-reconcile", "Give up a role whose subagent failed", owner, "BLOCKED", owned((*delivery).reconcileRole)},
		{"issue-quality-check", "Print the quality gate's result on the work in hand", owner, "BLOCKED", owned((*delivery).qualityCheck)},
		{"issue-hook-event", "Check the payload of a subagent hook", append([]string{"hook-event"}, owner...), "BLOCKED HOOK", owned((*delivery).hookEvent)},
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
	parsed, err := syntax{operand: "COMMAND", flags: deliveryCommand{}.syntax().flags}.parse(words)
	i := slices.IndexFunc(commands, func(c deliveryCommand) bool {
		return c.name == parsed.operand || parsed.operand == "" && slices.Contains(words, c.name)
	})
	if i < 0 {
		if words = strings.Fields(parsed.operand); errors.Is(err, errHelp) {
			words = []string{"--help"}
		}
		var summaries []summary
		for _, c := range commands {
			summaries = append(summaries, summary{c.name, c.about})
		}
		return overview(TaskHarnessName, summaries, words, console.Stdout, console.Stderr)
	}
	command := commands[i]
	usage := fmt.Sprintf("usage: %s %s %s\n", TaskHarnessName, command.name, command.syntax().usage())
	parsed, err = syntax{operand: "COMMAND", flags: command.syntax().flags}.parse(words)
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
	} else if command.name != "init" && command.name != "list" {
		return 0, fault.Input("%w", err).Try("give --root a directory that exists")
	}
	return command.run(d)
}

// configured returns a command that reads harness.yaml. A fault in that file holds up no other.
func configured(run func(*delivery) (int, error)) func(*delivery) (int, error) {
	return func(d *delivery) (_ int, err error) {
		if d.file, err = config.ReadHarness(d.root); err != nil {
			return 0, err
		}
		return run(d)
	}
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

// sortedJSON returns the members of some objects as one document, with its keys in order at every depth. Later members win.
func sortedJSON(objects ...any) []byte {
	var tree map[string]any
	for _, object := range objects {
		decoder := json.NewDecoder(strings.NewReader(string(jsonval.Of(object))))
		decoder.UseNumber()
		_ = decoder.Decode(&tree) // it was JSON a moment ago
	}
	return jsonval.Document(tree)
}

func (d *delivery) printJSON(objects ...any) { _, _ = d.Stdout.Write(sortedJSON(objects...)) }

func member(key string, value any) jsonval.Object { return jsonval.Object{jsonval.Field(key, value)} }

// orNull returns nil for a zero value.
func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// exitFor returns the exit code of a verdict or a recovery.
func exitFor[T ~string](word T) int {
	if strings.HasPrefix(string(word), "BLOCKED_") {
		return exitRefused
	}
	return 0
}
