package policy

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Text that only running the line would reveal is stood in for by private-use characters. They pass
// through variables, pipes and `sh -c` like any others.
const (
	unknown = "\ue000"
	// downloaded is unknown text that came from the network.
	downloaded = "\ue001"
	// tempDir is $TMPDIR.
	tempDir = "/\ue002"
	// pipeFile is the file that <(…) names. What the file holds follows it.
	pipeFile = "/dev/fd/\ue003"
)

func isKnown(s string) bool { return !strings.ContainsAny(s, unknown+downloaded) }

// fields gathers the result of expanding one word.
type fields struct {
	done    []string
	current strings.Builder
	// started tells an empty field from none.
	started bool
	// whole turns splitting off, as in an assignment.
	whole bool
}

func (f *fields) add(s string) {
	f.current.WriteString(s)
	f.started = true
}

func (f *fields) end() {
	if f.started {
		f.done = append(f.done, f.current.String())
	}
	f.current.Reset()
	f.started = false
}

// addValue adds the value of an expansion, which is split at blanks unless it is quoted.
func (f *fields) addValue(s string, quoted bool) {
	if quoted || f.whole {
		f.add(s)
		return
	}
	for s != "" {
		i := strings.IndexAny(s, " \t\n")
		if i < 0 {
			f.add(s)
			return
		} else if i > 0 {
			f.add(s[:i])
		}
		f.end()
		s = s[i+1:]
	}
}

// words expands a command's words, and walks the commands inside them. Globs stay as they are.
func (w *walker) words(list []*syntax.Word, sh *shell) []string {
	var f fields
	for _, word := range list {
		if word == nil {
			continue
		}
		braced := *word // SplitBraces changes its argument, and a loop's body is expanded many times.
		syntax.SplitBraces(&braced)
		for _, parts := range w.alternatives(braced.Parts) {
			w.expand(&f, parts, sh, false)
			f.end()
		}
	}
	return f.done
}

// text expands a word without splitting it.
func (w *walker) text(word *syntax.Word, sh *shell) string {
	f := fields{whole: true}
	if word != nil {
		w.expand(&f, word.Parts, sh, false)
	}
	return f.current.String()
}

func (w *walker) hereDocument(r *syntax.Redirect, sh *shell) string {
	if r.Hdoc == nil {
		return ""
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return r.Hdoc.Lit()
	}
	f := fields{whole: true}
	w.expand(&f, r.Hdoc.Parts, sh, true)
	return f.current.String()
}

// alternatives expands {a,b}. Of a sequence such as {1..9} it keeps the bounds.
func (w *walker) alternatives(parts []syntax.WordPart) [][]syntax.WordPart {
	for i, part := range parts {
		if braces, ok := part.(*syntax.BraceExp); ok {
			var all [][]syntax.WordPart
			for _, element := range braces.Elems {
				if w.spend(workOfOneStep * len(parts)) {
					all = append(all, w.alternatives(slices.Concat(parts[:i], element.Parts, parts[i+1:]))...)
				}
			}
			return all
		}
	}
	return [][]syntax.WordPart{parts}
}

func (w *walker) expand(f *fields, parts []syntax.WordPart, sh *shell, quoted bool) {
	w.depth++
	defer func() { w.depth-- }()
	parts = slices.DeleteFunc(slices.Clone(parts), func(part syntax.WordPart) bool {
		literal, ok := part.(*syntax.Lit)
		return ok && literal.Value == "" // Splitting braces leaves these.
	})
	for i, part := range parts {
		if !w.spend(1) {
			return
		}
		switch p := part.(type) {
		case *syntax.Lit:
			literal := p.Value
			if i == 0 && !quoted {
				literal = sh.expandTilde(literal)
			}
			w.spend(len(literal))
			f.add(unescape(literal, quoted))
		case *syntax.SglQuoted:
			w.spend(len(p.Value))
			f.add(singleQuoted(p))
		case *syntax.DblQuoted:
			if len(p.Parts) == 0 {
				f.add("")
			}
			w.expand(f, p.Parts, sh, true)
		case *syntax.ParamExp:
			value := w.parameter(p, sh)
			w.spend(len(value))
			f.addValue(value, quoted && !isList(p))
		case *syntax.CmdSubst:
			f.addValue(strings.TrimRight(w.statements(p.Stmts, w.subshell(sh), input{}), "\n"), quoted)
		case *syntax.ProcSubst:
			f.add(pipeFile + w.statements(p.Stmts, w.subshell(sh), input{text: unknown, piped: p.Op == syntax.CmdOut}))
		default:
			w.nested(p, sh)
			f.add(unknown)
		}
	}
}

// isList reports whether an expansion gives several words even in quotes: "$@" or "${array[@]}".
func isList(p *syntax.ParamExp) bool {
	index, _ := p.Index.(*syntax.Word)
	return p.Param != nil && p.Param.Value == "@" || index != nil && index.Lit() == "@"
}

func (w *walker) parameter(p *syntax.ParamExp, sh *shell) string {
	if p.Param == nil || p.Excl || p.Length || p.Slice != nil || p.Repl != nil || p.Index != nil && !isList(p) {
		w.nested(p, sh)
		if p.Slice != nil { // The library's walk leaves out a slice's bounds.
			for _, bound := range []syntax.ArithmExpr{p.Slice.Offset, p.Slice.Length} {
				if bound != nil {
					w.nested(bound, sh)
				}
			}
		}
		return unknown
	}
	value, known := sh.lookup(p.Param.Value)
	if !known {
		value = unknown
	}
	if p.Exp == nil {
		return value
	}
	operand := w.text(p.Exp.Word, sh)
	switch p.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if operand != "" && (!known || value == "") {
			return operand
		}
		return value
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return value
	}
	return unknown
}

func (sh *shell) expandTilde(literal string) string {
	switch {
	case literal == "~" || strings.HasPrefix(literal, "~/"):
		return sh.vars["HOME"] + literal[1:]
	case strings.HasPrefix(literal, "~"):
		return "/home/" + literal[1:]
	}
	return literal
}

func unescape(literal string, quoted bool) string {
	var out strings.Builder
	for i := 0; i < len(literal); i++ {
		if literal[i] == '\\' && i+1 < len(literal) && (!quoted || strings.IndexByte("$`\"\\", literal[i+1]) >= 0) {
			i++
		}
		out.WriteByte(literal[i])
	}
	return out.String()
}

func singleQuoted(q *syntax.SglQuoted) string {
	if !q.Dollar {
		return q.Value
	}
	var out strings.Builder
	for rest := q.Value; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, '\'')
		if err != nil {
			r, tail = rune(rest[0]), rest[1:]
		}
		out.WriteRune(r)
		rest = tail
	}
	return out.String()
}
