package evidence

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// CannotFail reports whether a shell command's exit status is 0 whatever it finds, so that it proves nothing.
// Where that is in doubt, the answer is no.
func CannotFail(command string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return false
	}
	mayLeave := false
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			mayLeave = mayLeave || !succeeds(node) && calls(node, "exit", "set", "trap", "exec", "eval", ".", "source", "kill", "")
		case *syntax.FuncDecl:
			mayLeave = true
		case *syntax.ParamExp:
			mayLeave = mayLeave || node.Exp != nil // as in ${NAME:?}
		}
		return true
	})
	return !mayLeave && endsWell(file.Stmts)
}

// endsWell reports whether the last of some statements is sure to succeed.
func endsWell(statements []*syntax.Stmt) bool {
	if len(statements) == 0 {
		return true
	}
	last := statements[len(statements)-1]
	// A redirection fails if its file cannot be opened.
	opens := slices.ContainsFunc(last.Redirs, func(r *syntax.Redirect) bool { return r.Op != syntax.DplOut && r.Word.Lit() != "/dev/null" })
	if last.Negated || opens {
		return false
	}
	switch command := last.Cmd.(type) {
	case *syntax.CallExpr:
		return succeeds(command)
	case *syntax.Block:
		return endsWell(command.Stmts)
	case *syntax.Subshell:
		return endsWell(command.Stmts)
	case *syntax.IfClause:
		for clause := command; clause != nil; clause = clause.Else {
			if !endsWell(clause.Then) {
				return false
			}
		}
		return true
	case *syntax.BinaryCmd:
		left, right := endsWell([]*syntax.Stmt{command.X}), endsWell([]*syntax.Stmt{command.Y})
		switch command.Op {
		case syntax.AndStmt:
			return left && right
		case syntax.OrStmt:
			return left || right
		}
		return right || onlyShows(command.Y) // a pipe has the status of its last command
	}
	return false
}

func succeeds(call *syntax.CallExpr) bool {
	return calls(call, "true", ":", "echo", "printf") || calls(call, "exit") && len(call.Args) == 2 && call.Args[1].Lit() == "0"
}

// onlyShows reports whether a command passes its input on, and is given no file that it could miss.
func onlyShows(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	isFile := func(word *syntax.Word) bool {
		return word.Lit() == "" || word.Lit()[0] != '-' && strings.Trim(word.Lit(), "+0123456789") != ""
	}
	return ok && (calls(call, "tee") || calls(call, "cat", "head", "tail", "wc") && !slices.ContainsFunc(call.Args[1:], isFile))
}

// calls reports whether a command is one of some programs. One whose name is computed is "".
func calls(call *syntax.CallExpr, programs ...string) bool {
	return len(call.Args) > 0 && slices.Contains(programs, call.Args[0].Lit())
}
