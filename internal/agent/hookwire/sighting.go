package hookwire

import (
	"crypto/sha256"
	"encoding/hex"
)

// A Sighting records that a subagent started or stopped. It can be shared: ids are hashed, and
// nothing that the model said is in it.
type Sighting struct {
	Event       Event  `json:"event"`
	Name        string `json:"agent_name"`
	SessionHash string `json:"session_id_hash"`
	AgentHash   string `json:"agent_id_hash"`
	Dir         string `json:"cwd"`
	StopReason  string `json:"stop_reason,omitempty"`
}

// Sighting returns the record of a subagent's event.
func (p Payload) Sighting(event Event) Sighting {
	return Sighting{event, p.SubagentName, shortHash(p.Session), shortHash(p.Subagent), p.Dir, p.StopReason}
}

func shortHash(id string) string {
	if id == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:8])
}
