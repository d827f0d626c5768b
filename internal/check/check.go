// Package check finds a project's checks, and runs one in a checkout.
//
// It reports what happened and decides nothing: baselines and forgiveness are the caller's.
package check

import (
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"bridle/internal/evidence"
	"bridle/internal/jsonval"
	"bridle/internal/proc"
	"bridle/internal/secret"
	"bridle/internal/text"
)

// A Severity says whether a failed check blocks. Empty means [Error].
type Severity string

// A failed check of severity Warning is only reported.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Serve is a server that must be listening on a loopback port while a check runs.
type Serve struct {
	Run  string `json:"run"`
	Port int    `json:"port"`
	// Timeout bounds the wait for the port. Zero means one minute.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// A Check is a shell command that passes by exiting 0, or a command that prints its verdict.
type Check struct {
	Name string `json:"name,omitempty"`
	Run  string `json:"run"`
	// Dir is relative to the root of the checkout.
	Dir string `json:"dir,omitempty"`
	// Paths limits the check to changes that match one of these globs.
	Paths    []string `json:"paths,omitempty"`
	Severity Severity `json:"severity,omitempty"`
	Serve    *Serve   `json:"serve,omitempty"`
	// Keep holds globs, relative to Dir, of files to save after the run.
	Keep   []string `json:"keep,omitempty"`
	Hidden bool     `json:"hidden,omitempty"`
	Tasks  []string `json:"tasks,omitempty"`
	// Mandatory marks the quality gate, whose failures are not forgiven for being old.
	Mandatory bool `json:"mandatory,omitempty"`
	// Inputs holds globs of further files that define the check.
	Inputs  []string      `json:"inputs,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	// Results holds globs, relative to Dir, of JUnit XML or TAP files that the command writes.
	Results []string `json:"results,omitempty"`

	// Command, unless nil, is run in place of Run and prints its verdict as JSON; see [Check.Speaking].
	Command []string `json:"command,omitempty"`
	// Entry is the check's declaration, which Command is given as part of its input.
	Entry jsonval.Value `json:"entry,omitempty"`
	// Parallel says whether the check may run beside others when checks run in place. Nil leaves it to -j.
	Parallel *bool `json:"parallel,omitempty"`
	// Cache holds globs of all the files that a pass depends on, when checks run in place.
	Cache []string `json:"cache,omitempty"`
}

// A Setup prepares a checkout. Its Inputs are relative to the root of the checkout.
type Setup struct {
	Run    string   `json:"run"`
	Dir    string   `json:"dir,omitempty"`
	Inputs []string `json:"inputs,omitempty"`
}

// Globs returns the patterns, from the root, among whose files the step's inputs are.
func (s Setup) Globs() []string {
	if len(s.Inputs) == 0 {
		return []string{path.Join(s.Dir, "*")}
	}
	return s.Inputs
}

// Reads reports whether a file is an input of the step. One that names no inputs follows its directory's manifests.
func (s Setup) Reads(file string) bool {
	return (len(s.Inputs) > 0 || evidence.IsManifest(file)) && slices.ContainsFunc(s.Globs(), func(glob string) bool {
		return doublestar.MatchUnvalidated(path.Clean(strings.TrimPrefix(glob, "/")), file)
	})
}

// A Place is where, and within what bounds, a check runs.
type Place struct {
	// Root is the checkout.
	Root string
	// Env is the whole environment, with a private TMPDIR.
	Env []string
	// Scratch is a directory outside the tree for reporter files. The check may write to it, and the caller removes it.
	Scratch     string
	Confinement proc.Confinement
	// Timeout applies to a check that has none of its own.
	Timeout time.Duration
	// Log gets all output, masked. It may be nil, and its errors are ignored.
	Log    io.Writer
	Masker *secret.Masker
	// KeepDir is where the files that match Keep are copied. Empty keeps nothing.
	KeepDir string
	// Baseline holds the base's tests. Those that failed there come last in the excerpt,
	// so that old failures cannot crowd out a new one.
	Baseline []evidence.Test
	// Input adds to, or replaces, the keys of a Command's input file. Stdin is its standard input.
	Input jsonval.Object
	Stdin io.Reader
}

// FromRoot returns the check's command as it would be typed at the root of the checkout.
func (c Check) FromRoot() string {
	if c.Dir == "" {
		return c.Run
	}
	return "cd " + text.ShellWord(c.Dir) + " && " + c.Run
}
