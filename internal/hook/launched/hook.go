// Package launched answers the hooks of the agents that Bridle launches.
//
// The pre-tool hook runs before every tool call, so it reads one JSON file and opens nothing else.
package launched

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"bridle/internal/agent/hookwire"
	"bridle/internal/link"
	"bridle/internal/policy"
	"bridle/internal/text"
)

const (
	// exitWarning is shown by the CLIs and otherwise ignored. exitRefusal stops a tool call.
	exitWarning = 1
	exitRefusal = 2

	// decisionTime is well inside the CLIs' timeout, at which they would let the tool run.
	decisionTime = 30 * time.Second
	maxStopText  = 64 << 10

	agentUsage = "usage: bridle hook agent start|pre-tool|stop|subagent-start|subagent-stop|role-start|role-stop copilot|codex|claude|gemini PATH"
)

// Agent serves `bridle hook agent EVENT DIALECT PATH`, given the words after "agent", and returns
// the exit code. PATH is the canary to create, the policy to hold, the socket to ask or the log to add to.
func Agent(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	if len(args) != 3 || !hookwire.Dialect(args[1]).Known() {
		fmt.Fprintln(stderr, agentUsage)
		return exitRefusal
	}
	dialect, path := hookwire.Dialect(args[1]), args[2]
	var err error
	onError := exitWarning
	switch hookwire.Event(args[0]) {
	case hookwire.Start:
		_, _ = hookwire.Read(stdin) // A CLI whose payload goes unread may see a broken pipe.
		err = os.WriteFile(path, nil, 0o600)
	case hookwire.PreTool:
		err, onError = preTool(dialect, path, stdin, stdout), exitRefusal
	case hookwire.Stop:
		err = stop(dialect, path, stdin, stdout)
	case hookwire.SubagentStart, hookwire.SubagentStop:
		err = sight(hookwire.Event(args[0]), path, stdin)
	case hookwire.RoleStart, hookwire.RoleStop:
		err = role(hookwire.Event(args[0]), dialect, path, stdin, stdout)
	default:
		err, onError = errors.New(agentUsage), exitRefusal
	}
	if err != nil {
		fmt.Fprintln(stderr, "bridle hook:", err)
		return onError
	}
	return 0
}

// preTool denies whatever it cannot decide on, and is silent when it has no objection.
func preTool(dialect hookwire.Dialect, policyFile string, stdin io.Reader, stdout io.Writer) error {
	decided := make(chan string, 1)
	go func() {
		reason, err := objection(policyFile, stdin)
		if err != nil {
			reason = "Bridle could not check this call, so it is denied: " + err.Error()
		}
		decided <- reason
	}()
	select {
	case reason := <-decided:
		if reason == "" {
			return nil
		}
		return dialect.Deny(stdout, reason)
	case <-time.After(decisionTime):
		return dialect.Deny(stdout, "Bridle could not check this call in time, so it is denied; try a shorter command")
	}
}

func objection(policyFile string, stdin io.Reader) (string, error) {
	payload, err := hookwire.Read(stdin)
	switch {
	case err != nil:
		return "", err
	case payload.Tool == "":
		return "", errors.New("the payload names no tool")
	case !payload.Shell && (!payload.Delegates || payload.Subagent != ""):
		return "", nil
	}
	data, err := os.ReadFile(policyFile)
	if err != nil {
		return "", fmt.Errorf("read policy: %w", err)
	}
	var rules policy.Policy
	if err := json.Unmarshal(data, &rules); err != nil {
		return "", fmt.Errorf("read policy %s: %w", policyFile, err)
	}
	decision := rules.CheckHandoff(payload.Handoff)
	if payload.Shell {
		decision = rules.Check(payload.Command, payload.Dir)
	}
	if !decision.Allowed {
		return "Bridle: " + decision.String(), nil
	}
	return "", nil
}

func sight(event hookwire.Event, logFile string, stdin io.Reader) error {
	payload, err := hookwire.Read(stdin)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(log).Encode(payload.Sighting(event)), log.Close())
}

// stop lets the agent stop when anything goes wrong: the proof after it exits still decides,
// whereas a block that never lifts would spend money without end.
func stop(dialect hookwire.Dialect, socket string, stdin io.Reader, stdout io.Writer) error {
	payload, err := hookwire.Read(stdin)
	if err != nil || payload.Subagent != "" {
		return err
	}
	reply, err := link.Stop.Ask(context.Background(), socket, link.Stopping{Message: text.Clip(payload.Message, maxStopText)})
	if err != nil || reply.Reason == "" {
		return err
	}
	return dialect.Block(stdout, reply.Reason)
}
