// Package secret keeps credentials away from agents, and out of logs and commits.
//
// It knows secrets by the names of variables and by the shapes of well-known tokens. A secret of
// any other shape, or one that a program has encoded, is not recognised.
package secret

import (
	"slices"
	"strings"
)

// Withhold returns env without the variables that let a process push, or act on a forge or in a chat as the user,
// except for those named in keep.
func Withhold(env, keep []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return opensForge(name) && !slices.Contains(keep, name)
	})
}

func opensForge(name string) bool {
	switch name {
	case "SSH_AUTH_SOCK", "SSH_AGENT_PID", "CI_JOB_TOKEN", "SYSTEM_ACCESSTOKEN", "AZURE_DEVOPS_EXT_PAT",
		"ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "VSCODE_GIT_IPC_HANDLE", "BRIDLE_NOTIFY_WEBHOOK", "BRIDLE_NOTIFY_COMMAND":
		return true
	}
	words := strings.Split(strings.ToUpper(name), "_")
	hasAny := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return oneOf(word, list) })
	}
	return hasAny("ASKPASS") ||
		hasAny("BITBUCKET CODEBERG FORGEJO GH GHE GITEA GITHUB GITLAB GL GLAB") && hasAny("PASSWORD PAT TOKEN")
}
