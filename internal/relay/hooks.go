package relay

import (
	"encoding/json"
	"errors"
	"path"
	"strings"

	"bridle/internal/text"
)

const (
	// HookDir holds a project's hooks for Copilot.
	HookDir = ".github/hooks"
	// MaxHookFile is the size past which a hook file cannot be approved.
	MaxHookFile = 64 << 10

	// predecessorsHooks reports the same events as Bridle's own hooks do.
	predecessorsHooks = HookDir + "/task-harness.json"
)

// SettingsFiles returns the files that may define a project's hooks among other settings.
func SettingsFiles() []string {
	return []string{".claude/settings.json", ".claude/settings.local.json", ".github/copilot/settings.json", ".github/copilot/settings.local.json"}
}

// A HookFile is an entry of [HookDir], or one of [SettingsFiles], in a tree.
type HookFile struct {
	Path, Blob string
	// Content is nil unless it is a regular file of at most [MaxHookFile] bytes.
	Content []byte
}

// Approval returns the words that approve the file as it stands.
func (f HookFile) Approval() string { return strings.TrimPrefix(f.Path, HookDir+"/") + "=" + f.Blob }

// Approvals holds the blob that the user has approved for each path.
type Approvals map[string]string

var approvalForm = text.Pattern(`^((?:[\w.-]+/)*[A-Za-z0-9][\w.-]{0,127}\.json)=([0-9a-f]{40}|[0-9a-f]{64})$`)

// ParseApprovals reads words of the form FILE.json=BLOB, where a bare name is in [HookDir].
func ParseApprovals(words []string) (Approvals, error) {
	approved := Approvals{}
	for _, word := range words {
		parts := approvalForm().FindStringSubmatch(word)
		if parts == nil {
			return nil, errors.New(text.Line(word, 200) + " is not of the form FILE.json=BLOB")
		}
		file := path.Clean(parts[1])
		if !strings.Contains(file, "/") {
			file = HookDir + "/" + file
		}
		if approved[file] != "" {
			return nil, errors.New(file + " is approved twice")
		}
		approved[file] = parts[2]
	}
	return approved, nil
}

// Untrusted returns the files that could run beside Bridle's hooks, and so change what a subagent is told
// or is seen to say, without the user's approval.
func (a Approvals) Untrusted(files []HookFile) (untrusted []HookFile) {
	for _, f := range files {
		switch {
		case f.Content != nil && (a[f.Path] == f.Blob || harmless(f.Content)):
		case f.Content != nil && f.Path == predecessorsHooks && len(a) == 0: // Then Copilot is kept from loading any.
		default:
			untrusted = append(untrusted, f)
		}
	}
	return untrusted
}

// hookEntry is a hook, or a group of them, in Copilot's form or in Claude Code's.
type hookEntry struct {
	Type, Bash, Command, Powershell string
	Hooks                           []hookEntry
}

var ownStopHook = text.Pattern(`^([\w./-]*/)?bridle hook stop( [\w ./=-]*)?$`)

// harmless reports whether a file defines no hook but Bridle's own Stop hook, which is silent in a launched agent.
func harmless(content []byte) bool {
	var file struct{ Hooks map[string][]hookEntry }
	if json.Unmarshal(content, &file) != nil {
		return false
	}
	for _, entries := range file.Hooks {
		if !allOwn(entries) {
			return false
		}
	}
	return true
}

func allOwn(entries []hookEntry) bool {
	for _, e := range entries {
		isGroup := e.Type+e.Bash+e.Command+e.Powershell == ""
		isOwn := e.Type == "command" && e.Powershell == "" && (e.Bash == "" || e.Command == "") && ownStopHook().MatchString(e.Bash+e.Command)
		if !isGroup && !isOwn || !allOwn(e.Hooks) {
			return false
		}
	}
	return true
}
