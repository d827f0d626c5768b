package planning

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"
)

// An outline is a Markdown document's blocks, in order.
type outline struct {
	source []byte
	blocks []ast.Node
}

func readOutline(source []byte) outline {
	o := outline{source: source}
	// The default parser of goldmark's top package would link its HTML renderer, which works at start-up.
	commonMark := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...), parser.WithInlineParsers(parser.DefaultInlineParsers()...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))
	for block := commonMark.Parse(mdtext.NewReader(source)).FirstChild(); block != nil; block = block.NextSibling() {
		o.blocks = append(o.blocks, block)
	}
	return o
}

// under returns the blocks under every heading that has one of the words.
func (o outline) under(words ...string) []ast.Node {
	var found []ast.Node
	level := 0
	for _, block := range o.blocks {
		heading, isHeading := block.(*ast.Heading)
		switch {
		case !isHeading:
			if level > 0 {
				found = append(found, block)
			}
		case level > 0 && heading.Level > level:
		case o.names(heading, words):
			level = heading.Level
		default:
			level = 0
		}
	}
	return found
}

// names is false for the document's title, which may mention anything: "Plan: spelling checks".
func (o outline) names(heading *ast.Heading, words []string) bool {
	title := strings.ToLower(strings.TrimSpace(o.text(heading)))
	if ast.Node(heading) == o.blocks[0] && heading.Level == 1 && strings.Contains(title, " ") {
		return false
	}
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(title, word) })
}

// text returns what blocks say, without markup or comments.
func (o outline) text(blocks ...ast.Node) string {
	var out strings.Builder
	each(blocks, func(n ast.Node) {
		switch n := n.(type) {
		case *ast.Text:
			out.Write(n.Value(o.source))
			out.WriteByte(' ')
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			out.Write(n.Lines().Value(o.source))
		}
	})
	return out.String()
}

// commands returns the lines of code blocks, and the command of each list item: the code that
// it starts with, or that follows its label, as in "Tests: `make test`".
func (o outline) commands(blocks []ast.Node) []string {
	var commands []string
	add := func(command string) {
		if command = strings.TrimPrefix(strings.TrimSpace(command), "$ "); command != "" && command[0] != '#' && !slices.Contains(commands, command) {
			commands = append(commands, command)
		}
	}
	each(blocks, func(n ast.Node) {
		switch n.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			for line := range strings.Lines(strings.ReplaceAll(string(n.Lines().Value(o.source)), "\\\n", " ")) {
				add(line)
			}
		case *ast.ListItem:
			add(o.leadingCode(n.FirstChild()))
		}
	})
	return commands
}

func (o outline) leadingCode(paragraph ast.Node) string {
	if paragraph == nil {
		return ""
	}
	label := ""
	for n := paragraph.FirstChild(); n != nil; n = n.NextSibling() {
		if _, isCode := n.(*ast.CodeSpan); isCode && (label == "" || strings.HasSuffix(label, ":")) {
			return strings.ReplaceAll(o.text(n), "\n", "")
		}
		label += strings.TrimSpace(o.text(n))
	}
	return ""
}

func each(blocks []ast.Node, visit func(ast.Node)) {
	for _, block := range blocks {
		_ = ast.Walk(block, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
			if entering {
				visit(n)
			}
			return ast.WalkContinue, nil
		})
	}
}
