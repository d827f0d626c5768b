package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"bridle/internal/jsonval"
)

// maxCondition bounds a condition's length, and with it the depth of the parser.
const maxCondition = 4096

// A Condition is a parsed "when":
//
//	or   = and {"||" and}
//	and  = not {"&&" not}
//	not  = "!" not | "(" or ")" | atom
//	atom = word | path [operator literal]
type Condition struct {
	source string
	root   expr
}

func (c Condition) String() string { return c.source }

type expr interface{ holds(Facts) bool }

type (
	anyOf []expr
	allOf []expr
	not   struct{ expr }
	// A word is an atom with a fixed meaning, such as "passed".
	word string
	// An onDisk names an artifact, or a path, that has to exist.
	onDisk string
	// A test looks at the value at a path. With no operator, it asks whether that is true.
	test struct {
		path    []string
		op      string
		literal jsonval.Value
	}
)

// A ConditionError says where a condition stops making sense.
type ConditionError struct {
	Column int
	Reason string
}

func (e *ConditionError) Error() string {
	return fmt.Sprintf("Invalid condition at column %d: %s", e.Column, e.Reason)
}

// parseCondition parses a condition. An empty one is "passed".
func parseCondition(source string) (Condition, error) {
	source = cmp.Or(strings.TrimSpace(source), "passed")
	p := &parser{source: source, rest: source}
	if len(source) > maxCondition {
		return Condition{}, p.errorf("it is longer than %d bytes.", maxCondition)
	}
	root, err := p.or()
	if p.skipSpace(); err == nil && p.rest != "" {
		err = p.errorf("expected &&, ||, an operator or the end, but found '%.20s'.", p.rest)
	}
	if err != nil {
		return Condition{}, err
	}
	return Condition{source, root}, nil
}

type parser struct {
	source, rest string
	// depth counts the open parentheses.
	depth int
}

func (p *parser) errorf(format string, args ...any) error {
	return &ConditionError{len([]rune(p.source[:len(p.source)-len(p.rest)])) + 1, fmt.Sprintf(format, args...)}
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace) }

func (p *parser) take(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) or() (expr, error) {
	terms, err := p.series("||", p.and)
	return anyOf(terms), err
}

func (p *parser) and() (expr, error) {
	terms, err := p.series("&&", p.not)
	return allOf(terms), err
}

func (p *parser) series(separator string, term func() (expr, error)) ([]expr, error) {
	var terms []expr
	for more := true; more; more = p.take(separator) {
		e, err := term()
		if err != nil {
			return nil, err
		}
		terms = append(terms, e)
	}
	return terms, nil
}

func (p *parser) not() (expr, error) {
	if p.take("!") {
		e, err := p.not()
		return not{e}, err
	}
	if !p.take("(") {
		return p.atom()
	}
	p.depth++
	e, err := p.or()
	p.depth--
	if err == nil && !p.take(")") {
		err = p.errorf("expected ')'.")
	}
	return e, err
}

func (p *parser) atom() (expr, error) {
	start := *p
	p.rest = strings.TrimLeftFunc(p.rest, func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.-/:", r)
	})
	name := start.rest[:len(start.rest)-len(p.rest)]
	if name == "" {
		return nil, p.errorf("expected a word such as 'passed', or a comparison.")
	}
	t := test{path: strings.Split(name, "."), op: p.operator()}
	if t.op == "" {
		return start.bare(name, t)
	}
	var err error
	if t.literal, err = p.literal(t.op == "contains"); err != nil {
		return nil, err
	}
	return t, start.checkTest(t)
}

func (p *parser) operator() string {
	for _, op := range []string{"==", "!=", ">=", "<=", ">", "<", "contains"} {
		if p.take(op) {
			return op
		}
	}
	return ""
}

// bare makes sense of a name that stands alone.
func (p *parser) bare(name string, t test) (expr, error) {
	words := []string{"always", "true", "false", "passed", "failed", "warning_only", "user.approved", "user.rejected"}
	last := len(t.path) - 1
	switch root := t.path[0]; {
	case slices.Contains(words, name):
		return word(name), nil
	case root == "artifact" || root == "artifacts":
		if last < 2 || t.path[last] != "exists" {
			return nil, p.errorf("expected 'artifact.<name>.exists', but found '%s'.", name)
		}
		return onDisk(strings.Join(t.path[1:last], ".")), nil
	case last == 0 || root == "user" || root == "checks" && last == 1:
		return nil, p.errorf("unknown condition '%s'.%s", name, didYouMean(name, words))
	}
	return t, p.checkTest(t)
}

// checkTest refuses a test that no run could make true.
func (p *parser) checkTest(t test) error {
	oneOf := func(what, word string, known ...string) error {
		if slices.Contains(known, word) {
			return nil
		}
		return p.errorf("unknown %s '%s'.%s", what, word, cmp.Or(didYouMean(word, known), " Use one of "+strings.Join(known, ", ")+"."))
	}
	equality := len(t.path) == 1 && (t.op == "==" || t.op == "!=") && t.literal.Kind() == jsonval.String
	switch root := t.path[0]; {
	case root == "checks" && len(t.path) > 2:
		return oneOf("result field", t.path[2], "check", "passed", "severity", "summary", "reasons", "score", "metadata")
	case root == "outcome" && equality:
		return oneOf("outcome", t.literal.Text(), string(Passed), string(WarningOnly), string(Failed))
	case root == "user_decision" && equality:
		return oneOf("decision", t.literal.Text(), string(Approved), string(Rejected))
	}
	return oneOf("name", t.path[0], "outcome", "user_decision", "state", "artifacts", "checks")
}

// literal reads quoted text, or else bare text up to the next &&, || or closing parenthesis.
func (p *parser) literal(alwaysText bool) (jsonval.Value, error) {
	if p.skipSpace(); strings.HasPrefix(p.rest, `"`) || strings.HasPrefix(p.rest, "'") {
		content, rest, closed := strings.Cut(p.rest[1:], p.rest[:1])
		if !closed {
			return "", p.errorf("the quote is not closed.")
		}
		p.rest = rest
		return jsonval.Of(content), nil
	}
	end := p.bareEnd()
	bare := strings.TrimSpace(p.rest[:end])
	if bare == "" || bare[0] == '=' || joinsAnotherTest(bare) {
		return "", p.errorf("expected one value. Join tests with && or ||, and quote text that has operators in it.")
	}
	p.rest = p.rest[end:]
	n, err := strconv.ParseFloat(bare, 64)
	switch lower := strings.ToLower(bare); {
	case alwaysText:
	case lower == "true" || lower == "false" || lower == "null":
		return jsonval.Value(lower), nil
	case err == nil && (strings.Contains(bare, ".") || strings.Trim(bare, "+-0123456789") == ""):
		return jsonval.Of(n), nil
	}
	return jsonval.Of(bare), nil
}

func (p *parser) bareEnd() int {
	open := 0
	for i, r := range p.rest {
		switch {
		case strings.HasPrefix(p.rest[i:], "&&"), strings.HasPrefix(p.rest[i:], "||"), r == ')' && open == 0 && p.depth > 0:
			return i
		case r == '(':
			open++
		case r == ')':
			open--
		}
	}
	return len(p.rest)
}

// joinsAnotherTest spots "x == 1 and passed" and its kin, which would otherwise be read as text.
func joinsAnotherTest(bare string) bool {
	words := strings.Fields(bare)
	for i := 1; i < len(words)-1; i++ {
		next := words[i+1]
		if slices.Contains([]string{"and", "or", "&", "|"}, strings.ToLower(words[i])) &&
			(strings.Contains(next, ".") || slices.Contains([]string{"passed", "failed", "warning_only", "outcome"}, next)) {
			return true
		}
	}
	return false
}
