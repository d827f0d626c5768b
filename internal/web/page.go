// Package web is the dashboard: one page, served on loopback or written to a file.
//
// The page is plain JavaScript and CSS, embedded as they are. It makes elements and text nodes and
// never parses markup, and its content security policy allows nothing but its own script and style.
package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io/fs"
	"strings"
)

//go:embed page
var sources embed.FS

// A page is the dashboard's HTML, with the policy that admits exactly what is in it.
type page struct{ html, policy string }

// newPage returns the live page, or with data a snapshot. The data must be JSON with its angle brackets escaped.
func newPage(data string) page {
	script, style := joined("page/*.js")+"start();\n", joined("page/*.css")
	reach := "img-src 'self' data:; connect-src 'self'"
	if data != "" {
		reach = "img-src data:"
	}
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; %s; base-uri 'none'; form-action 'none'; "+
		"require-trusted-types-for 'script'; trusted-types 'none'", hash(script), hash(style), reach)
	filler := strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{script}}", script, "{{data}}", data)
	return page{filler.Replace(joined("page/index.html")), policy}
}

// joined returns the embedded files that match a pattern, in the order of their names.
func joined(pattern string) string {
	var all strings.Builder
	names, _ := fs.Glob(sources, pattern) // the patterns are constants
	for _, name := range names {
		content, _ := sources.ReadFile(name)
		// A browser hashes the text after it has changed line endings, which a checkout may have changed too.
		all.WriteString(strings.ReplaceAll(string(content), "\r\n", "\n"))
	}
	return all.String()
}

func hash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
