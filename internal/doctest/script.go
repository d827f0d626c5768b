package doctest

import (
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

type readerKey struct{}

// A reader holds the commands of a script's page that are still to be run.
type reader struct{ Page }

// Setup prepares a script for [Commands], and fails it if it ends before its page does.
func Setup(env *testscript.Env) {
	r, t := &reader{}, env.T().(testing.TB)
	env.Values[readerKey{}] = r
	t.Cleanup(func() {
		if len(r.Steps) > 0 && !t.Failed() && !t.Skipped() {
			t.Errorf("%s goes on with `%s`, which the script must `follow` or `leave`", r.Path, r.Steps[0].Command)
		}
	})
}

// Commands returns the commands with which a script acts as the reader of a page:
//
//	page PATH               take the commands of the page's sh and console blocks
//	follow [START [CODE]]   run them in order, up to the next that begins with START, or else to the end
//	leave START             drop all that begin with START; a comment in the script says why
//
// Each runs in a shell of its own. It must exit as its [Step] says, or the last with CODE, and print what the page shows,
// where a line of "…" stands for any lines.
func Commands() map[string]func(*testscript.TestScript, bool, []string) {
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, do := range map[string]func(*reader, *testscript.TestScript, []string){"page": (*reader).open, "follow": (*reader).follow, "leave": (*reader).leave} {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			do(ts.Value(readerKey{}).(*reader), ts, args)
		}
	}
	return commands
}

func (r *reader) open(ts *testscript.TestScript, args []string) {
	if r.Path != "" {
		ts.Fatalf("a script reads one page")
	}
	var err error
	r.Page, err = Read(args[0])
	ts.Check(err)
}

// find returns the place of the next command that begins with start.
func (r *reader) find(ts *testscript.TestScript, start string) int {
	at := slices.IndexFunc(r.Steps, func(s Step) bool { return strings.HasPrefix(s.Command, start) })
	if at < 0 {
		ts.Fatalf("%s has no more commands that begin with %q", r.Path, start)
	}
	return at
}

func (r *reader) leave(ts *testscript.TestScript, args []string) {
	r.find(ts, args[0])
	r.Steps = slices.DeleteFunc(r.Steps, func(s Step) bool { return strings.HasPrefix(s.Command, args[0]) })
}

func (r *reader) follow(ts *testscript.TestScript, args []string) {
	last := len(r.Steps) - 1
	if len(args) > 0 {
		last = r.find(ts, args[0])
	}
	if len(args) > 1 {
		var err error
		r.Steps[last].Exit, err = strconv.Atoi(args[1])
		ts.Check(err)
	}
	for _, step := range r.Steps[:last+1] {
		ts.Logf("$ %s", step.Command)
		code, err := 0, ts.Exec("sh", "-c", step.Command)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			code = exit.ExitCode()
		} else {
			ts.Check(err)
		}
		if code != step.Exit {
			ts.Fatalf("%s: `%s` exited %d, want %d", r.Path, step.Command, code, step.Exit)
		}
		printed, found := ts.ReadFile("stderr")+ts.ReadFile("stdout"), false
		for part := range strings.SplitSeq(step.Output, "…\n") {
			if _, printed, found = strings.Cut(printed, part); !found {
				ts.Fatalf("%s: `%s` did not print:\n%s", r.Path, step.Command, part)
			}
		}
	}
	r.Steps = r.Steps[last+1:]
}
