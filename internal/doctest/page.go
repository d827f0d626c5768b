// Package doctest reads the manual for tests, so that they run and check what a page itself says.
package doctest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"mvdan.cc/sh/v3/syntax"

	"bridle/internal/testenv"
)

// A Page is a Markdown file, by its path from the root of the source tree.
type Page struct {
	Path string
	// Steps are the commands of its sh and console blocks, in order.
	Steps []Step
	// Code holds every code span, and every line of every other block.
	Code []string
	// Links holds destinations as they are written, and Anchors the ids that GitHub gives the headings.
	Links   []string
	Anchors map[string]bool
}

// A Step is one command.
type Step struct {
	Command string
	// Exit is 0, unless the command's comment starts "exit N".
	Exit int
	// Output is what a console block shows under the command.
	Output string
}

// Manual reads every page that is written for people.
func Manual() ([]Page, error) {
	const pattern = "{*.md,docs/**/*.md,examples/*/README.md}"
	paths, err := doublestar.Glob(os.DirFS(testenv.Root()), pattern)
	if len(paths) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("no page matches %s", pattern))
	}
	pages := make([]Page, len(paths))
	for i, path := range paths {
		if pages[i], err = Read(path); err != nil {
			return nil, err
		}
	}
	return pages, nil
}

// Read reads one page. It refuses one with an sh block that is not shell.
func Read(path string) (Page, error) {
	source, err := os.ReadFile(filepath.Join(testenv.Root(), path))
	if err != nil {
		return Page{}, err
	}
	page := Page{Path: path, Anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	err = ast.Walk(document, func(node ast.Node, entering bool) (_ ast.WalkStatus, err error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			page.addAnchor(wordsOf(node, source))
		case *ast.Link:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.Image:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.CodeSpan:
			page.Code = append(page.Code, strings.ReplaceAll(wordsOf(node, source), "\n", " "))
		case *ast.CodeBlock:
			err = page.addBlock("", string(node.Lines().Value(source)))
		case *ast.FencedCodeBlock:
			err = page.addBlock(string(node.Language(source)), string(node.Lines().Value(source)))
		}
		return ast.WalkContinue, err
	})
	return page, err
}

func wordsOf(node ast.Node, source []byte) (words string) {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		words += wordsOf(child, source)
	}
	return words
}

func (p *Page) addAnchor(heading string) {
	first := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', r == '_', unicode.IsLetter(r), unicode.IsNumber(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
	id := first
	for n := 1; p.Anchors[id]; n++ {
		id = fmt.Sprint(first, "-", n)
	}
	p.Anchors[id] = true
}

func (p *Page) addBlock(language, block string) error {
	switch language {
	case "sh", "shell", "bash":
		return p.addScript(block)
	case "console":
		for _, exchange := range strings.Split("\n"+block, "\n$ ")[1:] {
			command, output, _ := strings.Cut(exchange, "\n")
			if err := p.addScript(command); err != nil {
				return err
			}
			p.Steps[len(p.Steps)-1].Output = strings.TrimSpace(output)
		}
	default:
		p.Code = append(p.Code, strings.Split(block, "\n")...)
	}
	return nil
}

func (p *Page) addScript(script string) error {
	parsed, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(script), "a shell block of "+p.Path)
	if err != nil {
		return err
	}
	for _, statement := range parsed.Stmts {
		step := Step{Command: script[statement.Pos().Offset():statement.End().Offset()]}
		for _, comment := range statement.Comments {
			_, _ = fmt.Sscanf(comment.Text, " exit %d", &step.Exit) // most comments name none
			p.Code = append(p.Code, comment.Text)
		}
		p.Steps = append(p.Steps, step)
	}
	return nil
}
