package hookwire

import (
	"encoding/json"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// ReadWithin is [Read] for a command that is also run by hand. It returns an empty payload if
// stdin is a terminal, holds none, or stays silent.
func ReadWithin(stdin io.Reader, wait time.Duration) Payload {
	if file, ok := stdin.(*os.File); stdin == nil || ok && term.IsTerminal(int(file.Fd())) {
		return Payload{}
	}
	read := make(chan Payload, 1)
	go func() {
		payload, _ := Read(stdin)
		read <- payload
	}()
	select {
	case payload := <-read:
		return payload
	case <-time.After(wait):
		return Payload{}
	}
}

// Release writes the answer that lets an agent stop, with a note that its CLI may show the user.
// With no note it writes nothing.
func Release(w io.Writer, note string) error {
	if note == "" {
		return nil
	}
	return json.NewEncoder(w).Encode(struct {
		Note string `json:"systemMessage"`
	}{note})
}
