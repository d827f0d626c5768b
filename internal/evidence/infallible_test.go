package evidence_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"bridle/internal/evidence"
)

func TestCannotFail(t *testing.T) {
	for want, commands := range map[bool][]string{
		true: {
			"true", "exit 0", "# to do", "echo ok; true", "npm test || true", "npm test; echo $?", "npm test 2>&1 | tail -n 5", "npm test | tee log",
			"grep -q x f && echo ok || echo no >&2", "if test -f a; then echo ok; else echo no; fi", "(make; exit 0) >/dev/null",
		},
		false: {
			"make", "make && echo ok", "make || exit 1; echo ok", "make || exit 1; exit 0", "set -e; make; true", "! true", "true <out.txt", "echo (",
			`echo "" | ./shelf; test $? = 2`, "make || { echo no; false; }", "if test -f a; then echo ok; else exit 1; fi", "make | grep -q ok",
			"cat out.txt", "make | cat - out.txt", `: "${PORT:?}"`, "$LEAVE 1; true",
		},
	} {
		for _, command := range commands {
			if evidence.CannotFail(command) != want {
				t.Errorf("%s: want %t", command, want)
			}
		}
	}
}

func TestWhatCannotFailSucceedsInAShell(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	var compose func(depth int) string
	compose = func(depth int) string {
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		if depth == 0 {
			return pick("true", "false", "false", "echo a", ":", "exit 0", "exit 3", "set -e", "! true")
		}
		form := pick("@ && @", "@ || @", "@; @", "{ @; }", "( @ )", "if @; then @; fi", "if @; then @; else @; fi")
		for strings.Contains(form, "@") {
			form = strings.Replace(form, "@", compose(random.IntN(depth)), 1)
		}
		return form
	}
	flagged := 0
	for range 2000 {
		command := compose(3)
		if !evidence.CannotFail(command) {
			continue
		}
		flagged++
		file, _ := syntax.NewParser().Parse(strings.NewReader(command), "")
		shell, err := interp.New()
		if err == nil {
			err = shell.Run(context.Background(), file)
		}
		if err != nil {
			t.Errorf("%s: %v", command, err)
		}
	}
	if flagged < 100 {
		t.Errorf("only %d commands were tried", flagged)
	}
}

func TestCannotFailReadsBothSidesOfAnOperator(t *testing.T) {
	for command, want := range map[string]bool{"true || pytest": true, "pytest | echo ok": true, `pytest | cat "$file"`: false} {
		if evidence.CannotFail(command) != want {
			t.Errorf("%s: not %t", command, want)
		}
	}
}
