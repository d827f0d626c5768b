package check

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"bridle/internal/proc"
)

const shellBuiltins = ". : [ alias bg break cd command continue echo eval exec exit export false fg getopts hash jobs kill " +
	"local printf pwd read readonly return set shift source test time times trap true type ulimit umask unalias unset wait"

// MissingProgram returns the bare program name that a check's command starts with, if it is not on PATH.
// It reports nothing unless it is sure: a later command may be one that an earlier one builds.
func MissingProgram(c Check, env []string) (string, bool) {
	call := openingCall(c)
	if call == nil || len(call.Args) == 0 {
		return "", false
	}
	name := call.Args[0].Lit()
	relativePath := slices.ContainsFunc(filepath.SplitList(proc.Getenv(env, "PATH")), func(dir string) bool {
		return dir != "" && !filepath.IsAbs(dir)
	})
	if name == "" || strings.ContainsAny(name, `/\*?~`) || setsPath(call) || relativePath ||
		slices.Contains(strings.Fields(shellBuiltins), name) || installed(env, name) {
		return "", false
	}
	return name, true
}

func setsPath(call *syntax.CallExpr) bool {
	return slices.ContainsFunc(call.Assigns, func(a *syntax.Assign) bool { return a.Name != nil && a.Name.Value == "PATH" })
}

func openingCall(c Check) *syntax.CallExpr {
	file, err := syntax.NewParser().Parse(strings.NewReader(c.Run), "")
	if err != nil || len(file.Stmts) == 0 {
		return nil
	}
	return firstCall(file.Stmts[0])
}

// firstCall returns the command that a statement starts with, unless the statement allows for its failure.
func firstCall(stmt *syntax.Stmt) *syntax.CallExpr {
	if stmt.Negated {
		return nil
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return cmd
	case *syntax.BinaryCmd:
		if cmd.Op != syntax.OrStmt {
			return firstCall(cmd.X)
		}
	case *syntax.Subshell:
		if len(cmd.Stmts) > 0 {
			return firstCall(cmd.Stmts[0])
		}
	}
	return nil
}

func installed(env []string, program string) bool {
	_, err := proc.LookPath(env, program)
	return err == nil
}
