package check

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bridle/internal/check/runner"
	"bridle/internal/evidence"
	"bridle/internal/text"
)

const (
	excerptLimit = 4000
	// leastMessage is the smallest share of an excerpt that still says why a test failed.
	leastMessage = 600
)

// excerpt explains a failure by the failed tests' own messages, and by the output where those leave something open.
func excerpt(result evidence.Result, failures []runner.Failure, output string, timeout time.Duration, at Place) string {
	var parts []string
	if result.TimedOut {
		parts = append(parts, fmt.Sprintf("The check was stopped after %s.", timeout))
	}
	room := excerptLimit - 100
	silent := func(f runner.Failure) bool { return strings.TrimSpace(f.Message) == "" }
	needsOutput := result.Unexplained || len(failures) == 0 || slices.ContainsFunc(failures, silent)
	if len(failures) > 0 {
		share := room
		if needsOutput {
			share = room / 2
		}
		described := describe(failures, share, at)
		parts = append(parts, described)
		room -= len(described)
	}
	if output = tidy(output, at); needsOutput && output != "" {
		parts = append(parts, text.Clip(output, room))
	}
	if len(parts) == 0 {
		return fmt.Sprintf("The check exited with status %d and printed nothing.", result.ExitCode)
	}
	return strings.Join(parts, "\n\n")
}

// describe shares room among as many failures as it can do justice to, and names some of the rest.
func describe(failures []runner.Failure, room int, at Place) string {
	const namesRoom, noticeRoom = 400, 40
	failures = newFirst(failures, at.Baseline)
	room -= namesRoom
	var parts, rest []string
	for i, f := range failures {
		title := text.Line(strings.TrimSpace(f.Suite+" "+f.Name), 200)
		if room < leastMessage {
			rest = append(rest, title)
			continue
		}
		share := max(room/(len(failures)-i), leastMessage)
		part := text.Clip(strings.TrimSpace("FAILED "+title+"\n"+tidy(f.Message, at)), share-noticeRoom)
		parts = append(parts, part)
		room -= len(part) + len("\n\n")
	}
	if len(rest) > 0 {
		parts = append(parts, text.Clip("Also failed: "+text.List(rest, 5), namesRoom-noticeRoom))
	}
	return strings.Join(parts, "\n\n")
}

func newFirst(failures []runner.Failure, baseline []evidence.Test) []runner.Failure {
	known := map[[2]string]bool{}
	for _, test := range baseline {
		if test.Outcome == evidence.Failed {
			known[[2]string{test.Suite, test.Name}] = true
		}
	}
	var fresh, old []runner.Failure
	for _, f := range failures {
		if known[[2]string{f.Suite, f.Name}] {
			old = append(old, f)
		} else {
			fresh = append(fresh, f)
		}
	}
	return append(fresh, old...)
}

// tidy makes text plain and masked, with paths that mean the same in the agent's workspace.
func tidy(s string, at Place) string {
	s = at.Masker.Mask(text.Plain(s))
	for _, root := range spellings(at.Root) {
		s = strings.NewReplacer("file://"+root+"/", "", root+"/", "", root, ".").Replace(s)
	}
	return strings.TrimRight(strings.TrimLeft(s, "\n"), " \t\n")
}

// spellings returns a directory with and without its links resolved, the longer first.
func spellings(dir string) []string {
	dir = filepath.Clean(dir)
	resolved, err := filepath.EvalSymlinks(dir)
	switch {
	case err != nil || resolved == dir:
		return []string{dir}
	case len(resolved) > len(dir):
		return []string{resolved, dir}
	}
	return []string{dir, resolved}
}
