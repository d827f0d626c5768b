package compat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/live"
	"bridle/internal/taskfile"
	"bridle/internal/text"
	"bridle/internal/workflow"
)

// AgentHarnessName is the name under which Bridle acts as agent-harness.
const AgentHarnessName = "agent-harness"

// The exit codes of agent-harness.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// A harness is one invocation of agent-harness.
type harness struct {
	args
	ctx     context.Context
	service *live.Service
	stdout  io.Writer
}

type harnessCommand struct {
	name, about string
	syntax
	run func(*harness) (int, error)
}

func harnessCommands() []harnessCommand {
	task, asJSON := flag{name: "task", value: "TASK", required: true}, flag{name: "json"}
	state, reports := flag{name: "state", value: "STATE", fallback: live.HarnessState}, flag{name: "report-dir", value: "DIR", fallback: live.HarnessReports}
	id, timeout := flag{name: "report-id", value: "ID"}, flag{name: "timeout", value: "SECONDS", fallback: "120"}
	reason, neededReason := flag{name: "reason", value: "REASON"}, flag{name: "reason", value: "REASON", required: true}
	takes := func(operand string, flags ...flag) syntax { return syntax{operand, append(flags, asJSON)} }
	return []harnessCommand{
		{"run-checks", "Run a task's checks and write a report", takes("", task, reports, id, timeout), (*harness).runChecks},
		{"view", "Page a report", takes("REPORT", reports, flag{name: "page", value: "N", fallback: "1"}, flag{name: "page-size", value: "N", fallback: "5"},
			flag{name: "failed-only"}, flag{name: "check", value: "NAME"}), (*harness).view},
		{"validate-workflow", "Validate a workflow file", takes("", task), (*harness).validate},
		{"step", "Step a workflow's active nodes", takes("", task, state, reports, id, flag{name: "node", value: "NODE"}, timeout, flag{name: "hook-json"}), (*harness).step},
		{"status", "Show where a workflow stands", takes("", state), (*harness).status},
		{"history", "List a workflow's events", takes("", state), (*harness).history},
		{"options", "Show the pending choice", takes("", state), (*harness).options},
		{"choose", "Take an option of the pending choice", takes("TRANSITION_ID", state, neededReason), (*harness).choose},
		{"approve", "Approve a waiting node", takes("NODE_ID", state, reason), func(h *harness) (int, error) { return h.decide(workflow.Approved) }},
		{"reject", "Reject a waiting node", takes("NODE_ID", state, neededReason), func(h *harness) (int, error) { return h.decide(workflow.Rejected) }},
		{"cancel", "Cancel a workflow", takes("", state, reason), (*harness).cancel},
		{"reset-node", "Make a node active again", takes("NODE_ID", state, reason), (*harness).reset},
	}
}

// AgentHarness runs a command line of agent-harness, given without the program's name, and returns its exit code.
func AgentHarness(ctx context.Context, words, env []string, stdin io.Reader, stdout, stderr io.Writer) int {
	commands := harnessCommands()
	i := slices.IndexFunc(commands, func(c harnessCommand) bool { return len(words) > 0 && c.name == words[0] })
	if i < 0 {
		var summaries []summary
		for _, c := range commands {
			summaries = append(summaries, summary{c.name, c.about})
		}
		return overview(AgentHarnessName, summaries, words, stdout, stderr)
	}
	command := commands[i]
	usage := fmt.Sprintf("usage: %s %s %s\n", AgentHarnessName, command.name, command.usage())
	parsed, err := command.parse(words[1:])
	if errors.Is(err, errHelp) {
		fmt.Fprintf(stdout, "%s\n%s.\n", usage, command.about)
		return 0
	} else if err != nil {
		fmt.Fprintf(stderr, "%s%s %s: error: %s\n", usage, AgentHarnessName, command.name, text.Line(err.Error(), 500))
		return exitUsage
	}
	// A person's terminal inside an agent's window has that agent's variables, and their command lines have to keep working.
	service := &live.Service{Env: env, Stdin: stdin, Progress: stderr, Relay: true}
	service.Timeout, _ = taskfile.ParseTimeout(parsed.get("timeout"))
	code, err := command.run(&harness{parsed, ctx, service, stdout})
	if ctx.Err() != nil {
		return exitInterrupted
	} else if err == nil {
		return code
	}
	fmt.Fprintf(stderr, "%s: %s\n", AgentHarnessName, text.Line(err.Error(), 2000))
	if _, noChecks := errors.AsType[*live.NoChecksError](err); noChecks || fault.KindOf(err) == fault.Refused {
		return exitFailed
	}
	return exitUsage
}

// print writes the members as a JSON object under --json, and otherwise the text.
func (h *harness) print(plain string, members ...jsonval.Member) {
	if h.has("json") {
		h.printJSON(jsonval.Object(members))
	} else if plain != "" {
		fmt.Fprintln(h.stdout, strings.TrimSuffix(text.Plain(plain), "\n"))
	}
}

func (h *harness) printJSON(v any) { _, _ = h.stdout.Write(jsonval.Document(v)) }
