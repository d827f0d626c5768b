package tasklist

import "strings"

// RemotePrefix starts the name of a list that Bridle writes itself from what GitHub says: an issue,
// or the rework of a pull request. Commits carry that name, and never the place of its file.
const RemotePrefix = "github:"

// IsRemote reports whether a list is one of those.
func IsRemote(list string) bool { return strings.HasPrefix(list, RemotePrefix) }
