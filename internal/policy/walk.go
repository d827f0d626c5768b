package policy

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A walk is bounded in depth, and in work: a unit is about one byte handled.
const (
	deepest       = 200
	workLimit     = 32 * LongestLine
	workOfOneStep = 64
)

// A walker goes through a command line in the order of its execution, taking every branch.
type walker struct {
	Policy
	denial      *Decision
	work, depth int
	// calling holds the functions being walked, each with the value of forks at its call.
	calling map[string]int
	// forks counts the pipelines and background jobs around the current command.
	forks int
	// collect, if set, is given each command, and none is denied.
	collect func(args []string)
	// checkCommands are the commands in Checks, once they have been needed.
	checkCommands [][]string
}

func newWalker(p Policy) *walker { return &walker{Policy: p, calling: map[string]int{}} }

// spend reports whether the walk should go on.
func (w *walker) spend(work int) bool {
	if w.work += work; w.work > workLimit || w.depth > deepest {
		w.deny(ruleTooComplex, "the command line")
	}
	return w.denial == nil
}

// An input is a command's standard input.
type input struct {
	// text is empty for a terminal or a file.
	text  string
	piped bool
}

// script walks shell source. Like every step of the walk, it returns what is known of the output.
func (w *walker) script(source string, sh *shell, in input) string {
	if len(source) > LongestLine || nestsTooDeeply(source) {
		w.deny(ruleTooComplex, "the command line")
	}
	if !w.spend(len(source)) {
		return unknown
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(strings.ToValidUTF8(source, "?")), "")
	if err != nil {
		w.deny(ruleSyntax.with(err.Error()), source)
		return unknown
	}
	return w.statements(file.Stmts, sh, in)
}

// nestsTooDeeply spares the parser, which takes kilobytes of stack for each open bracket. The limit is
// generous because brackets in strings are counted too.
func nestsTooDeeply(source string) bool {
	const limit = 4096
	open := 0
	for i := 0; i < len(source) && open <= limit; i++ {
		switch source[i] {
		case '(', '{':
			open++
		case ')', '}':
			open = max(open-1, 0)
		}
	}
	return open > limit
}

func (w *walker) statements(list []*syntax.Stmt, sh *shell, in input) string {
	var out strings.Builder
	for _, statement := range list {
		out.WriteString(w.statement(statement, sh, in))
	}
	return out.String()
}

func (w *walker) statement(s *syntax.Stmt, sh *shell, in input) string {
	if s == nil || !w.spend(workOfOneStep) {
		return ""
	}
	if _, chain := s.Cmd.(*syntax.BinaryCmd); !chain { // A long chain is not deep, though its tree is.
		w.depth++
		defer func() { w.depth-- }()
	}
	if s.Background {
		sh = w.subshell(sh)
		w.forks++
		defer func() { w.forks-- }()
	}
	for _, redirect := range s.Redirs {
		in = w.redirect(redirect, sh, in)
	}
	out := w.command(s.Cmd, sh, in)
	w.spend(len(out))
	return out
}

func (w *walker) redirect(r *syntax.Redirect, sh *shell, in input) input {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return input{text: w.hereDocument(r, sh) + "\n"}
	case syntax.WordHdoc:
		return input{text: w.text(r.Word, sh) + "\n"}
	case syntax.RdrIn:
		if output, ok := strings.CutPrefix(w.text(r.Word, sh), pipeFile); ok {
			return input{text: output, piped: true}
		}
		return input{}
	}
	w.redirectOutput(r.Op, w.text(r.Word, sh), sh)
	return in
}

func (w *walker) command(command syntax.Command, sh *shell, in input) string {
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		return w.call(c, sh, in)
	case *syntax.BinaryCmd:
		return w.binary(c, sh, in)
	case *syntax.Block:
		return w.statements(c.Stmts, sh, in)
	case *syntax.Subshell:
		return w.statements(c.Stmts, w.subshell(sh), in)
	case *syntax.TimeClause:
		return w.statement(c.Stmt, sh, in)
	case *syntax.IfClause:
		return w.ifClause(c, sh, in)
	case *syntax.WhileClause:
		return w.statements(c.Cond, sh, in) + w.branch(c.Do, sh, in)
	case *syntax.ForClause:
		return w.forClause(c, sh, in)
	case *syntax.CaseClause:
		return w.caseClause(c, sh, in)
	case *syntax.DeclClause:
		w.assign(c.Args, sh)
	case *syntax.FuncDecl:
		if c.Name != nil {
			sh.functions[c.Name.Value] = c.Body
		}
	default:
		w.nested(c, sh)
	}
	return ""
}

// nested walks the commands inside a node that has no other meaning here, such as arithmetic.
func (w *walker) nested(node syntax.Node, sh *shell) {
	syntax.Walk(node, func(inner syntax.Node) bool {
		s, ok := inner.(*syntax.Stmt)
		if ok {
			w.statement(s, w.subshell(sh), input{})
		}
		return !ok && w.spend(1)
	})
}

func (w *walker) binary(c *syntax.BinaryCmd, sh *shell, in input) string {
	switch c.Op {
	case syntax.AndStmt:
		return w.statement(c.X, sh, in) + w.statement(c.Y, sh, in)
	case syntax.OrStmt:
		return w.statement(c.X, sh, in) + w.branch([]*syntax.Stmt{c.Y}, sh, in)
	}
	w.forks++
	defer func() { w.forks-- }()
	piped := input{text: w.statement(c.X, w.subshell(sh), in), piped: true}
	return w.statement(c.Y, w.subshell(sh), piped)
}

// branch walks statements that may not run. Afterwards sh holds only what is true either way.
func (w *walker) branch(list []*syntax.Stmt, sh *shell, in input) string {
	taken := w.subshell(sh)
	out := w.statements(list, taken, in)
	sh.join(taken)
	return out
}

func (w *walker) ifClause(c *syntax.IfClause, sh *shell, in input) string {
	var out strings.Builder
	for ; c != nil; c = c.Else {
		out.WriteString(w.statements(c.Cond, sh, in) + w.branch(c.Then, sh, in))
	}
	return out.String()
}

func (w *walker) caseClause(c *syntax.CaseClause, sh *shell, in input) string {
	var out strings.Builder
	w.text(c.Word, sh)
	for _, item := range c.Items {
		w.words(item.Patterns, sh)
		out.WriteString(w.branch(item.Stmts, sh, in))
	}
	return out.String()
}

// forClause walks the body once for each item.
func (w *walker) forClause(c *syntax.ForClause, sh *shell, in input) string {
	loop, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		w.nested(c.Loop, sh)
		return w.branch(c.Do, sh, in)
	}
	items := w.words(loop.Items, sh)
	if len(items) == 0 {
		items = []string{unknown}
	}
	var out strings.Builder
	for _, item := range items {
		sh.vars[loop.Name.Value] = item
		out.WriteString(w.statements(c.Do, sh, in))
	}
	return out.String()
}

func (w *walker) call(c *syntax.CallExpr, sh *shell, in input) string {
	args := w.words(c.Args, sh)
	if len(args) > 0 && len(c.Assigns) > 0 && args[0] != "read" && args[0] != "cd" {
		sh = w.subshell(sh) // The assignments are for this command only.
	}
	w.assign(c.Assigns, sh)
	if len(args) > 0 && sh.functions[args[0]] != nil {
		return w.callFunction(args, sh, in)
	}
	return w.run(call{args: args, sh: sh, in: in})
}

func (w *walker) callFunction(args []string, sh *shell, in input) string {
	name := args[0]
	if forks, recursive := w.calling[name]; recursive {
		if w.forks > forks {
			w.deny(ruleForkBomb, name)
		}
		return unknown
	}
	w.calling[name] = w.forks
	outer := sh.params
	sh.params = args[1:]
	out := w.statement(sh.functions[name], sh, in)
	sh.params = outer
	delete(w.calling, name)
	return out
}
