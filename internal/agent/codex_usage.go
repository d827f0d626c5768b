package agent

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"bridle/internal/task"
)

// codexLogs is where Codex logs each thread, in a folder for each day. A subagent is a thread of its own.
const codexLogs = "sessions/*/*/*/rollout-*"

// codexTokens counts from the start of a thread. Input includes cached tokens, and output reasoning.
type codexTokens struct {
	Input  float64 `json:"input_tokens"`
	Output float64 `json:"output_tokens"`
}

func (t codexTokens) sum() float64 { return t.Input + t.Output }

// A codexRecord is a line of a thread's log. The first names the thread and the session that it is part of.
type codexRecord struct {
	Payload struct {
		Thread  string `json:"id"`
		Session string `json:"session_id"`
		Info    struct {
			Total *codexTokens `json:"total_token_usage"`
			Last  codexTokens  `json:"last_token_usage"`
		} `json:"info"`
	} `json:"payload"`
}

// finish bills the session. Stdout leaves out subagents, and all of a turn that did not complete.
func (r *codexReader) finish() {
	log := r.sessionLog(codexHome(r.Env), codexLogs+"-%s.jsonl")
	subagents := r.subagentTokens(log)
	if r.reported != nil {
		r.billTotal(task.Tokens, r.reported.sum()+subagents)
	} else {
		r.billGrowth(task.Usage{task.Tokens: codexLoggedTokens(log) + subagents})
	}
}

// subagentTokens adds up the other threads of the session whose own log is given.
func (r *codexReader) subagentTokens(own string) (tokens float64) {
	if own == "" {
		return 0
	}
	home := codexHome(r.Env)
	logs, _ := fs.Glob(os.DirFS(home), codexLogs+".jsonl") // The pattern is valid.
	for _, name := range logs {
		log := filepath.Join(home, name)
		if log != own && filepath.Dir(log) >= filepath.Dir(own) && codexSessionOf(log) == r.out.Session {
			tokens += codexLoggedTokens(log)
		}
	}
	return tokens
}

func codexSessionOf(log string) string {
	file, err := openRegular(log)
	if err != nil {
		return ""
	}
	defer file.Close()
	var first codexRecord
	_ = json.NewDecoder(io.LimitReader(file, maxSideFile)).Decode(&first) // A log that cannot be read is of no session.
	return first.Payload.Session
}

func codexLoggedTokens(log string) (tokens float64) {
	eachLogged(log, `"total_token_usage"`, func(line []byte) {
		if record, _ := decode[codexRecord](line); record.Payload.Info.Total != nil {
			tokens = record.Payload.Info.Total.sum()
		}
	})
	return tokens
}
