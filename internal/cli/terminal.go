package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"bridle/internal/proc"
)

// terminalOf returns the file behind a stream if that is a terminal, or else nil.
func terminalOf(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

func isTerminal(stream any) bool { return terminalOf(stream) != nil }

// canDraw reports whether a stream takes control sequences.
func (a *app) canDraw(stream any) bool {
	return !a.json && isTerminal(stream) && proc.Getenv(a.env, "TERM") != "dumb"
}

// An answer is a line that the user typed. It is cut if the input ended before Enter.
type answer struct {
	text string
	cut  bool
}

// ask waits for an answer, or for an interrupt.
func (a *app) ask(ctx context.Context, question string) (answer, error) {
	if err := ctx.Err(); err != nil {
		return answer{}, err
	}
	if a.answers == nil {
		a.answers = bufio.NewReader(a.stdin)
	}
	fmt.Fprint(a.stderr, question+" ")
	given := make(chan answer, 1)
	go func() {
		typed, err := a.answers.ReadString('\n')
		given <- answer{strings.TrimSpace(typed), err != nil}
	}()
	select {
	case typed := <-given:
		return typed, nil
	case <-ctx.Done():
		return answer{}, ctx.Err()
	}
}
