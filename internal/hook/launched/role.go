package launched

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path/filepath"

	"bridle/internal/agent/hookwire"
	"bridle/internal/link"
	"bridle/internal/relay"
)

// maxResponse is how much of the end of a subagent's response is passed on. A report comes last.
const maxResponse = 512 << 10

// role tells the run at socket that a subagent starts or stops, and passes on what the run has to say to it.
func role(event hookwire.Event, dialect hookwire.Dialect, socket string, stdin io.Reader, stdout io.Writer) error {
	payload, err := hookwire.Read(stdin)
	if err != nil {
		return err
	}
	seen := relay.Event{
		Stop: event == hookwire.RoleStop, Session: payload.Session, Dir: payload.Dir,
		Subagent: payload.Subagent, AgentType: payload.SubagentName, Reason: payload.StopReason,
	}
	if dir, err := filepath.EvalSymlinks(payload.Dir); err == nil {
		seen.Dir = dir
	}
	if seen.Stop {
		sum := sha256.Sum256([]byte(payload.Message))
		seen.Response, seen.ResponseSHA256 = payload.Message[max(len(payload.Message)-maxResponse, 0):], hex.EncodeToString(sum[:])
	}
	word, err := link.RoleEvent.Ask(context.Background(), socket, seen)
	switch {
	case err != nil || word.Text == "":
		return err
	case seen.Stop:
		return dialect.Block(stdout, word.Text)
	}
	return dialect.Brief(stdout, word.Text)
}
