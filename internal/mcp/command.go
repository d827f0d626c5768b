package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/live"
	"bridle/internal/proc"
	"bridle/internal/text"
)

// maxArgument keeps a command line within what every system takes.
const maxArgument = 32 << 10

// A command is the arguments of one of Bridle's commands. What a client gave can never be read as a flag.
type command []string

func bridle(words ...string) command { return words }

// with adds a flag, unless its value is empty.
func (c command) with(flag, value string) command { return c.when(value != "", flag+"="+value) }

func (c command) when(wanted bool, flag string) command {
	if !wanted {
		return c
	}
	return append(c, "--"+flag)
}

// on ends the command with an operand, unless that is empty.
func (c command) on(operand string) command {
	if operand == "" {
		return c
	}
	return append(c, "--", operand)
}

func (s *server) spec(c command) (proc.Spec, error) {
	for _, argument := range c {
		if len(argument) > maxArgument || strings.ContainsRune(argument, 0) {
			return proc.Spec{}, fault.Input("an argument is longer than %d KB, or holds a NUL", maxArgument>>10).Try("give a short text, and put the details in a file")
		}
	}
	return proc.Spec{Argv: append([]string{s.Self}, c...), Dir: s.Dir, Env: proc.Setenv(s.Env, "PWD="+s.Dir)}, nil
}

// run answers with what a command prints.
func (s *server) run(ctx context.Context, by caller, c command) answer {
	spec, err := s.spec(c)
	if err != nil {
		return failure(err)
	}
	return s.jobs.await(ctx, strings.Join(c, "\x00"), func(ctx context.Context) answer {
		results, remarks := text.NewBuffer(maxAnswer/2, maxAnswer/4), text.NewBuffer(maxAnswer/16, maxAnswer/8)
		spec.Env, spec.Stdout, spec.Stderr = proc.Setenv(spec.Env, live.ClientVar+"="+string(by)), results, remarks
		result, err := proc.Tool(ctx, spec)
		if err != nil {
			return failure(err)
		}
		said := strings.TrimSpace(remarks.String() + "\n" + results.String())
		return answer{cmp.Or(said, fmt.Sprintf("bridle %s exited %d", c[0], result.Code)), result.Code != 0}
	})
}

// detach starts a run that outlives the server, and waits until it is under way or has refused.
func (s *server) detach(ctx context.Context, c command) answer {
	spec, err := s.spec(c)
	if err != nil {
		return failure(err)
	}
	// A pipe would break when the server ends. The ledger keeps all that the run prints.
	output, err := os.CreateTemp("", "bridle-run-")
	if err != nil {
		return failure(err)
	}
	defer output.Close()
	_ = os.Remove(output.Name()) // if it stays, it is only a file in the temporary directory
	exited, err := proc.Detach(spec, output)
	if err != nil {
		return failure(err)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for gone := false; ; {
		began, complaints := readStart(output)
		switch {
		case began != "":
			return answer{text: "A run has started: " + began + ". The tool status says how it stands."}
		case gone:
			return answer{cmp.Or(text.Clip(complaints, maxAnswer), "the run ended before it began"), true}
		}
		select {
		case <-exited:
			gone = true
		case <-ctx.Done():
			return answer{text: "The run is still getting ready. The tool status says how it stands."}
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// readStart returns the message of a run's first event, if it has got that far, and the lines that are no events.
func readStart(output io.ReaderAt) (began, complaints string) {
	printed, _ := io.ReadAll(io.NewSectionReader(output, 0, 1<<20)) // what cannot be read has not been said
	for line := range strings.Lines(string(printed)) {
		var event ledger.Event
		if json.Unmarshal([]byte(line), &event) != nil {
			complaints += line
		} else if event.Kind == ledger.RunStarted {
			return event.Message, ""
		}
	}
	return "", strings.TrimSpace(complaints)
}
