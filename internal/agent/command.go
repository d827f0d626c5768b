package agent

import (
	"context"
	"io"

	"bridle/internal/proc"
	"bridle/internal/text"
)

// CommandName is the name of every agent that [Command] returns.
const CommandName = "command"

// Command returns the agent that is a shell command. Its stdout is its final message, and only its
// exit status says how it ended. It has no hooks, no sessions and no read-only mode.
func Command(shell string) Agent { return command(shell) }

type command string

func (command) Name() string { return CommandName }

func (shell command) Run(ctx context.Context, request Request) (Outcome, error) {
	c := newCall(request)
	c.spec.Argv = proc.Shell(string(shell))
	if err := serveCommand(c); err != nil {
		return Outcome{}, err
	}
	stdout := text.NewBuffer(0, maxMessage)
	result, err := c.run(ctx, stdout, io.Discard)
	if err != nil {
		return Outcome{}, err
	}
	c.out.Message = tail(stdout.String(), maxMessage)
	switch {
	case c.stopped(result):
	case result.Code == 0:
		c.end(Finished, "")
	case cannotStart(result):
		c.end(Unusable, c.exitDetail())
		c.out.Cure = "check that the agent command's program is installed, executable and on PATH"
	default:
		c.end(Crashed, c.exitDetail())
	}
	c.emit(Message, c.out.Message)
	return c.outcome(), nil
}

// cannotStart reports the codes with which a shell says that it could not run a program.
func cannotStart(result proc.Result) bool { return result.Code == 126 || result.Code == 127 }
