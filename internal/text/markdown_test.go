package text

import (
	"bytes"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"
)

func render(t *rapid.T, markdown string) string {
	var out bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// inside returns the text between two marks, and fails if there is any markup in it.
func inside(t *rapid.T, page, open, end string) string {
	_, body, opened := strings.Cut(page, open)
	body, _, ended := strings.Cut(body, end)
	if !opened || !ended || strings.Contains(body, "<") {
		t.Fatalf("rendered as %q", page)
	}
	return html.UnescapeString(body)
}

func markup() *rapid.Generator[string] {
	pieces := []string{
		"a", "1", " ", "\n", "\n\n", "`", "```", "*", "_", "~~", "~~~", "|", "\\", "<b>", "<!--", "&amp;", "[x](y)", "![", "# ", "> ", "- ", "+ ", "---", "=",
		".", ")", "$x$", "@someone", "#12", "GH-7", "https://example.com", "www.example.com", "me@example.com", ":tada:", "\x1b[1m", "é",
	}
	return rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(t, "pieces"), "")
	}).Filter(func(s string) bool { return Line(s, 1000) != "" })
}

func TestMarkdownShowsTextAsItIsWritten(t *testing.T) {
	noticed := regexp.MustCompile(`@\w|#\d|GH-\d|://|www\.|:\w+:`)
	rapid.Check(t, func(t *rapid.T) {
		s := markup().Draw(t, "text")
		inert := Markdown(s, 1000)
		for _, shown := range []string{
			inside(t, render(t, inert), "<p>", "</p>"),
			inside(t, render(t, "- "+inert), "<li>", "</li>"),
			inside(t, render(t, "| a |\n|---|\n| "+inert+" |"), "<td>", "</td>"),
		} {
			if strings.ReplaceAll(shown, joiner, "") != Line(s, 1000) || noticed.MatchString(shown) {
				t.Fatalf("%q is shown as %q", s, shown)
			}
		}
	})
}

func TestCodeCannotBeClosedFromInside(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := markup().Draw(t, "text")
		if got := inside(t, render(t, "run "+CodeSpan(s)), "<p>run <code>", "</code></p>"); Line(got, 1000) != Line(s, 1000) {
			t.Fatalf("the span of %q is shown as %q", s, got)
		}
		if got := inside(t, render(t, CodeBlock(s)), `<pre><code class="language-text">`, "</code></pre>"); got != strings.TrimRight(Plain(s), "\n")+"\n" {
			t.Fatalf("the block of %q is shown as %q", s, got)
		}
	})
}
