package e2e

import (
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"bridle/internal/github/githubtest"
)

type standInKey struct{}

// A standIn is a script's GitHub, which is nil until the script starts it.
type standIn struct {
	*githubtest.Server
	env []string
}

func github(ts *testscript.TestScript, _ bool, args []string) {
	s := ts.Value(standInKey{}).(*standIn)
	if args[0] != "start" {
		s.Script(ts, args)
		return
	}
	s.Server = githubtest.Start(ts.Value(testKey{}).(testing.TB), s.env)
	s.Connect(ts, slices.Contains(args, "http"))
}
