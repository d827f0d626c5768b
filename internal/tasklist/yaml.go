package tasklist

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"bridle/internal/fault"
	"bridle/internal/text"
)

// maxYAMLSize is lower than MaxSize because the YAML parser is slow, and quadratic in the keys of one mapping.
const maxYAMLSize = 2 << 20

var yamlStart = text.Pattern(`^(?:(?:#.*|---|\w+:.*| +.*|)\n)*(?:tasks|features|stories|userStories|issues):\s*\n\s*(?:- +)?\w+:`)

func looksLikeYAML(text string) bool { return yamlStart().MatchString(text[:min(len(text), 4096)]) }

func yamlTooLarge(path string) error {
	return fault.Input("%s: larger than the %d MB that a YAML list may be", path, maxYAMLSize>>20).Try("split it, or keep it as JSON")
}

func yamlTree(src *source) (*node, error) {
	if len(src.text) > maxYAMLSize {
		return nil, yamlTooLarge(src.path)
	}
	body, err := parseYAML(src)
	if err != nil {
		return nil, err
	}
	c := yamlConverter{src: src, anchors: map[string]*node{}, sizes: map[*node]int{}}
	root := c.convert(body)
	return root, c.err
}

func readYAML(d *document) error {
	root, err := yamlTree(d.src)
	if err != nil {
		return err
	}
	if err := readRecords(d, root, yamlWriter{d.src}); err != nil {
		return err
	}
	if d.Format != Issues {
		d.Format = YAML
	}
	return nil
}

// parseYAML returns the body of the file's one document, or nil.
func parseYAML(src *source) (ast.Node, error) {
	tokens := lexer.Tokenize(src.text)
	if line := yamlTooDeepAt(tokens); line > 0 {
		return nil, src.tooDeep(line)
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		line, cause := 1, err.Error()
		if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
			line, cause = located.GetToken().Position.Line, located.GetMessage()
		}
		return nil, src.fault(line, "not valid YAML: %s", text.Line(cause, 100)).Try("indent with spaces, and quote text that holds a colon")
	}
	var body ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			return nil, src.fault(doc.Body.GetToken().Position.Line, "a second YAML document starts here").Try("keep the tasks in one")
		}
		body = doc.Body
	}
	return body, nil
}

// yamlTooDeepAt returns the line on which brackets, or dashes in a row, pass maxDepth, or 0.
func yamlTooDeepAt(tokens token.Tokens) int {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			return t.Position.Line
		}
	}
	return 0
}

// maxAliased bounds the values that aliases may stand for in one file, which a few lines could make billions.
const maxAliased = 1 << 20

type yamlConverter struct {
	src     *source
	anchors map[string]*node
	// sizes holds the number of values under each anchor, and count those seen so far.
	sizes          map[*node]int
	count, aliased int
	err            error
}

func (c *yamlConverter) convert(from ast.Node) *node {
	if from == nil || c.err != nil {
		return &node{}
	}
	c.count++
	n := &node{line: from.GetToken().Position.Line}
	switch v := from.(type) {
	case *ast.AnchorNode:
		return c.anchor(v)
	case *ast.AliasNode:
		return c.alias(v)
	case *ast.TagNode:
		return c.convert(v.Value)
	case *ast.MappingKeyNode:
		return c.convert(v.Value)
	case *ast.MappingNode:
		n.kind, n.flow = object, v.IsFlowStyle
		c.addMembers(n, v.Values)
	case *ast.MappingValueNode:
		n.kind = object
		c.addMembers(n, []*ast.MappingValueNode{v})
	case *ast.SequenceNode:
		n.kind = array
		for _, item := range v.Values {
			n.items = append(n.items, c.convert(item))
		}
	case *ast.NullNode:
	case *ast.LiteralNode:
		n.kind, n.text = str, v.Value.Value
	case *ast.StringNode:
		n.kind, n.text = str, v.Value
	default:
		n.kind, n.text = literal, from.GetToken().Value
	}
	c.count += len(n.text) / 64
	return n
}

func (c *yamlConverter) anchor(v *ast.AnchorNode) *node {
	before := c.count
	n := c.convert(v.Value)
	c.anchors[v.Name.GetToken().Value], c.sizes[n] = n, c.count-before
	return n
}

func (c *yamlConverter) alias(v *ast.AliasNode) *node {
	name, line := v.Value.GetToken().Value, v.GetToken().Position.Line
	n, ok := c.anchors[name]
	if !ok {
		c.err = c.src.fault(line, "not valid YAML: no anchor for %s", quoted("*"+name)).Try("quote text that starts with *")
		return &node{}
	}
	c.count += c.sizes[n]
	if c.aliased += c.sizes[n]; c.aliased > maxAliased {
		c.err = c.src.fault(line, "aliases stand for more than %d values", maxAliased).Try("use fewer aliases")
	}
	return n
}

// addMembers puts merged members first, so that the mapping's own override them.
func (c *yamlConverter) addMembers(n *node, pairs []*ast.MappingValueNode) {
	var merged []member
	for _, pair := range pairs {
		value := c.convert(pair.Value)
		if !pair.Key.IsMergeKey() {
			name, at := c.convert(pair.Key).text, pair.Key.GetToken().Position
			n.members = append(n.members, member{name: name, folded: fold(name), value: value, line: at.Line, keyStart: at.Column})
			continue
		}
		for _, base := range slices.Backward(append([]*node{value}, value.items...)) {
			for _, m := range base.members {
				m.inherited = true
				merged = append(merged, m)
			}
		}
	}
	n.members = append(merged, n.members...)
}

type yamlWriter struct{ src *source }

var (
	yamlKey       = text.Pattern(`^(?:"[^"\n]*"|'[^'\n]*'|[^:\n]*)[ \t]*:`)
	yamlQuoted    = text.Pattern(`^(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	yamlBlockWord = text.Pattern(`^[^\s#]\S*(?:[ \t]+[^\s#]\S*)*`)
	yamlFlowWord  = text.Pattern(`^[^\s#,}]+(?:[ \t]+[^\s#,}]+)*`)
	yamlPlain     = text.Pattern(`^\pL[\pL\d_./-]*(?: [\pL\d_./-]+)*$`)
)

// keyOffset returns where a key starts. The parser's columns count characters, and can be a little off.
func (w yamlWriter) keyOffset(m *member) int {
	line, start := w.src.line(min(m.line, len(w.src.starts)))
	at := 0
	for column := 1; column < m.keyStart-1 && at < len(line); column++ {
		_, size := utf8.DecodeRuneInString(line[at:])
		at += size
	}
	at += max(strings.Index(line[at:], m.name), 0)
	if at > 0 && (line[at-1] == '"' || line[at-1] == '\'') {
		at--
	}
	return start + at
}

// valueSpan returns where a one-line value is written. A missing value is empty, right after the colon.
func (w yamlWriter) valueSpan(obj *node, m *member) (start, end int) {
	colon := w.keyOffset(m)
	colon += len(yamlKey().FindString(w.src.text[colon:]))
	space := " \t"
	if m.value.kind != null && m.value.line > m.line {
		space += "\n"
	}
	rest := strings.TrimLeft(w.src.text[colon:], space)
	word := yamlBlockWord
	if obj.flow {
		word = yamlFlowWord
	}
	value := yamlQuoted().FindString(rest)
	if value == "" {
		value = word().FindString(rest)
	}
	if value == "" {
		return colon, colon
	}
	start = len(w.src.text) - len(rest)
	return start, start + len(value)
}

func (w yamlWriter) replace(obj *node, m *member, v scalar) edit {
	start, end := w.valueSpan(obj, m)
	switch {
	case start == end:
		return edit{start, end, " " + yamlText(v)}
	case v.kind == str && w.src.text[start] == '"':
		return edit{start, end, v.json()}
	case v.kind == str && w.src.text[start] == '\'':
		return edit{start, end, "'" + strings.ReplaceAll(v.text, "'", "''") + "'"}
	}
	return edit{start, end, yamlText(v)}
}

// add puts a key after the last one if that takes one line, and otherwise before it.
func (w yamlWriter) add(obj *node, name string, v scalar) edit {
	last := &obj.members[len(obj.members)-1]
	pair, key := name+": "+yamlText(v), w.keyOffset(last)
	if obj.flow {
		return edit{key, key, pair + ", "}
	}
	line, lineStart := w.src.line(w.src.lineAt(key))
	indent := "\n" + strings.Repeat(" ", key-lineStart)
	if start, end := w.valueSpan(obj, last); !last.value.isContainer() && end <= lineStart+len(line) &&
		strings.Trim(w.src.text[start:end], `"'`) == last.value.text {
		return edit{lineStart + len(line), lineStart + len(line), indent + pair}
	}
	return edit{key, key, pair + indent}
}

func yamlText(v scalar) string {
	if v.kind == str && yamlPlain().MatchString(v.text) {
		return v.text
	}
	return v.json()
}
