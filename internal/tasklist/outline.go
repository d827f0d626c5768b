package tasklist

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"bridle/internal/text"
)

// An outline is the block structure of a Markdown file, by line.
type outline struct {
	*source
	// lines is indexed by line number, from 1.
	lines    []lineInfo
	headings []*heading
	items    []*item
	// commentEnd is the offset at which a comment that opened in the middle of a line closes.
	commentEnd int
	// lastCloser is the offset of the last "-->".
	lastCloser int
}

type lineKind uint8

const (
	// prose includes blank lines, rules and tables.
	prose lineKind = iota
	// verbatim lines are fenced or quoted. They are shown to the agent, and hold no tasks or fields.
	verbatim
	// hidden lines are comments and front matter.
	hidden
)

type lineInfo struct {
	kind lineKind
	// item is the list item that starts on the line.
	item *item
	// under is the nearest heading at or above the line.
	under *heading
}

// A span is the lines from first up to, but not including, end.
type span struct{ first, end int }

// A heading spans the lines up to the next heading of the same or a higher level.
type heading struct {
	span
	level int
	text  string
	// at is the offset of text.
	at     int
	parent *heading
}

// An item is a list item. It spans its children too.
type item struct {
	span
	// text is the first line after the bullet, and at is its offset.
	text string
	at   int
	// paragraphEnd is the line after the item's first paragraph.
	paragraphEnd int
	// number is the number of an item in an ordered list.
	number string
	// list is the first line of the item's list.
	list   int
	parent *item
	box    *box
}

var (
	frontMatter = text.Pattern(`^---\n[\w-]+:.*\n(?:[^-\n].*\n|\n|- [^\[\n].*\n)*---\n`)
	itemNumber  = text.Pattern(`(\d+)[.)][ \t]+$`)
)

func newOutline(src *source) (*outline, error) {
	o := &outline{source: src, lines: make([]lineInfo, len(src.starts)+1), lastCloser: strings.LastIndex(src.text, "-->")}
	if line := o.tooDeepAt(); line > 0 {
		return nil, src.tooDeep(line)
	}
	text := []byte(src.text)
	matter := frontMatter().FindString(src.text)
	for i := range len(matter) {
		text[i] = '\n'
	}
	o.setKind(span{1, 1 + strings.Count(matter, "\n")}, hidden)
	items := &boundedItems{BlockParser: parser.NewListItemParser(), steps: len(text)/2 + spareSteps}
	root := blockParser(items).Parse(mdtext.NewReader(text))
	if items.deepAt > 0 {
		return nil, src.tooDeep(items.deepAt)
	} else if items.steps < 0 {
		return nil, src.fault(min(items.line, len(src.starts)), "too many blank lines inside a nested list").Try("remove them")
	}
	o.walk(root, len(o.lines), nil)
	for n := 2; n < len(o.lines); n++ {
		if o.lines[n].under == nil {
			o.lines[n].under = o.lines[n-1].under
		}
	}
	return o, nil
}

// blockParser parses blocks only: task text is kept as written, and inline parsing is not linear.
func blockParser(items parser.BlockParser) parser.Parser {
	return parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(parser.NewListParser(), 300),
		util.Prioritized(items, 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized(parser.NewBlockquoteParser(), 800),
		util.Prioritized(commentParser{parser.NewHTMLBlockParser()}, 900),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	))
}

// spareSteps is how many blank lines, times their depth, any list may have.
const spareSteps = 1 << 19

// A boundedItems parses list items, and gives up on absurd nesting. Each line costs a step for every
// item that is open. Only a blank line gets those steps without paying in indentation.
type boundedItems struct {
	parser.BlockParser
	steps int
	// line is the last one that was paid for, and deepAt the first that is nested too deep.
	line, deepAt int
}

func (p *boundedItems) Open(parent ast.Node, reader mdtext.Reader, pc parser.Context) (ast.Node, parser.State) {
	// Each level is a list and an item.
	if line, _ := reader.Position(); p.deepAt == 0 && len(pc.OpenedBlocks()) > 2*maxDepth+1 {
		p.deepAt, p.steps = line+1, -1
	}
	return p.BlockParser.Open(parent, reader, pc)
}

func (p *boundedItems) Continue(node ast.Node, reader mdtext.Reader, pc parser.Context) parser.State {
	if p.steps--; p.steps < 0 {
		return parser.Close
	}
	line, _ := reader.Position()
	p.line = line + 1
	return p.BlockParser.Continue(node, reader, pc)
}

// A commentParser takes comments and no other HTML, so that tasks right under a <details> tag are still tasks.
type commentParser struct{ parser.BlockParser }

func (p commentParser) Open(parent ast.Node, reader mdtext.Reader, pc parser.Context) (ast.Node, parser.State) {
	if line, _ := reader.PeekLine(); !strings.HasPrefix(strings.TrimSpace(string(line)), "<!--") {
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, reader, pc)
}

// tooDeepAt returns the first line that opens more than maxDepth lists or quotes, or 0.
func (o *outline) tooDeepAt() int {
	for n := 1; n < len(o.lines); n++ {
		line, _ := o.line(n)
		rest := strings.TrimLeft(line, " \t>-*+.)0123456789")
		margin := line[:len(line)-len(rest)]
		if len(margin) <= maxDepth {
			continue
		}
		markers := strings.Count(margin, ">") + len(strings.Fields(margin))
		indent := strings.ReplaceAll(margin[:len(margin)-len(strings.TrimLeft(margin, " \t"))], "\t", "    ")
		if markers > 0 && rest != "" && markers+len(indent)/4 > maxDepth || markers > 10*maxDepth {
			return n
		}
	}
	return 0
}

// walk records the children of a block that ends before line end.
func (o *outline) walk(block ast.Node, end int, parent *item) {
	for child := block.FirstChild(); child != nil; child = child.NextSibling() {
		s := span{o.lineAt(startOf(child)), end}
		if next := child.NextSibling(); next != nil {
			s.end = o.lineAt(startOf(next))
		}
		if startOf(child) < o.commentEnd && child.Kind() != ast.KindList {
			continue
		}
		switch child := child.(type) {
		case *ast.List:
			o.walk(child, s.end, parent)
		case *ast.ListItem:
			o.walk(child, s.end, o.addItem(child, s, parent))
		case *ast.Heading:
			if parent == nil {
				o.addHeading(child, s.first)
			}
		case *ast.FencedCodeBlock:
			o.setKind(s, verbatim)
			if s.first+child.Lines().Len() >= o.lineAt(len(o.text)-1) {
				o.notes.add(s.first, "this code fence is never closed, so nothing after it is a task")
			}
		case *ast.Blockquote:
			o.setKind(s, verbatim)
		case *ast.HTMLBlock:
			o.setKind(s, hidden)
			if startOf(child) > o.lastCloser {
				o.notes.add(s.first, "this comment is never closed, so nothing after it is a task")
			}
		case *ast.Paragraph, *ast.TextBlock:
			o.hideOpenComment(child.Lines())
		}
	}
}

func startOf(n ast.Node) int {
	if hasText(n) {
		return n.Lines().At(0).Start
	}
	return max(n.Pos(), 0)
}

func hasText(n ast.Node) bool {
	switch n.(type) {
	case *ast.Paragraph, *ast.TextBlock, *ast.Heading:
		return n.Lines().Len() > 0
	}
	return false
}

func (o *outline) setKind(s span, kind lineKind) {
	for n := s.first; n < s.end; n++ {
		o.lines[n].kind = kind
	}
}

// hideOpenComment hides the lines of a comment that opens after other text.
func (o *outline) hideOpenComment(lines *mdtext.Segments) {
	for i := range lines.Len() {
		segment := lines.At(i)
		line := o.text[segment.Start:segment.Stop]
		if segment.Start < o.commentEnd || segment.Stop > o.lastCloser || !strings.Contains(line, "<!--") {
			continue
		}
		if line = maskCode(line); strings.LastIndex(line, "<!--") > strings.LastIndex(line, "-->") {
			o.commentEnd = segment.Stop + strings.Index(o.text[segment.Stop:], "-->")
			o.setKind(span{o.lineAt(segment.Start) + 1, o.lineAt(o.commentEnd) + 1}, hidden)
		}
	}
}

func (o *outline) addItem(from *ast.ListItem, s span, parent *item) *item {
	it := &item{span: s, paragraphEnd: s.first + 1, parent: parent, list: o.lineAt(startOf(from.Parent()))}
	if !hasText(from.FirstChild()) {
		return it
	}
	lines := from.FirstChild().Lines()
	it.at = lines.At(0).Start
	it.first = o.lineAt(it.at)
	it.paragraphEnd = it.first + lines.Len()
	line, start := o.line(it.first)
	it.text = line[it.at-start:]
	if bullet := line[:it.at-start]; strings.ContainsAny(bullet, ".)") {
		if m := itemNumber().FindStringSubmatch(bullet); m != nil {
			it.number = m[1]
		}
	}
	it.box = boxAt(it.text, it.at)
	o.items, o.lines[it.first].item = append(o.items, it), it
	return it
}

func (o *outline) addHeading(from *ast.Heading, line int) {
	if from.Lines().Len() != 1 {
		return
	}
	segment := from.Lines().At(0)
	h := &heading{span: span{line, len(o.lines)}, level: from.Level, at: segment.Start}
	h.text = strings.TrimRight(o.text[segment.Start:segment.Stop], " \t\n")
	if written, _ := o.line(line); !strings.HasPrefix(strings.TrimSpace(written), "#") && line < len(o.starts) {
		// Three dashes under a line of text are nearly always a rule between tasks, whatever CommonMark says.
		if underline, _ := o.line(line + 1); strings.TrimSpace(underline) == "---" && !phaseName().MatchString(h.text) {
			return
		}
	}
	if len(o.headings) > 0 {
		h.parent = o.headings[len(o.headings)-1]
	}
	for ; h.parent != nil && h.parent.level >= h.level; h.parent = h.parent.parent {
		h.parent.end = line
	}
	o.headings, o.lines[line].under = append(o.headings, h), h
}

// isHeading reports whether line n is a heading.
func (o *outline) isHeading(n int) bool {
	return o.lines[n].under != nil && o.lines[n].under.first == n
}
