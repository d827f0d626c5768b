package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"bridle/internal/cli"
	"bridle/internal/compat"
	"bridle/internal/fleet"
)

const zshCompletions = "share/zsh/site-functions/"

// A file is a path under an installation's prefix. It is a copy of source, or else a symbolic link.
type file struct{ path, source, link string }

// mode does not come from the source, whose own depends on the builder's umask.
func (f file) mode() fs.FileMode {
	if path.Dir(f.path) == "bin" {
		return 0o755
	}
	return 0o644
}

func predecessorLinks() []file {
	return []file{{path: "bin/" + compat.AgentHarnessName, link: "bridle"}, {path: "bin/" + compat.TaskHarnessName, link: "bridle"}}
}

// sharedFiles returns what every target has: the manual, man pages and completions. It generates them under scratch.
func sharedFiles(s stamp, scratch string) ([]file, error) {
	pages, err := doublestar.Glob(os.DirFS("."), "{*.md,docs/*.md,docs/schemas/*.json,docs/pictures/*,examples/**}", doublestar.WithFilesOnly())
	if err != nil {
		return nil, err
	}
	g := generator{stamp: s, dir: scratch}
	for _, page := range pages {
		g.files = append(g.files, file{path: "share/doc/bridle/" + page, source: page})
	}
	for _, root := range []*cobra.Command{cli.Tree(), cli.TreeOf(fleet.NewRoot)} {
		g.add("share/bash-completion/completions/"+root.Name(), func(w io.Writer) error { return root.GenBashCompletionV2(w, true) })
		g.add("share/fish/vendor_completions.d/"+root.Name()+".fish", func(w io.Writer) error { return root.GenFishCompletion(w, true) })
		g.add(zshCompletions+"_"+root.Name(), root.GenZshCompletion)
		g.addManPages(root)
	}
	return g.files, g.err
}

// A generator gathers files, and the errors in making them.
type generator struct {
	stamp
	dir   string
	files []file
	err   error
}

func (g *generator) add(name string, fill func(io.Writer) error) {
	var content bytes.Buffer
	source := filepath.Join(g.dir, filepath.FromSlash(name))
	g.err = errors.Join(g.err, fill(&content), os.MkdirAll(filepath.Dir(source), 0o700), os.WriteFile(source, content.Bytes(), 0o600))
	g.files = append(g.files, file{path: name, source: source})
}

func (g *generator) addManPages(cmd *cobra.Command) {
	cmd.InitDefaultHelpFlag()
	cmd.LocalFlags().VisitAll(nameValue)
	// Cobra reads help as Markdown, and it is plain text.
	cmd.Short, cmd.Long, cmd.DisableAutoGenTag = literal(cmd.Short), literal(cmd.Long), true
	g.add("share/man/man1/"+strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1.gz", func(w io.Writer) error {
		packed := gzip.NewWriter(w)
		return errors.Join(doc.GenMan(cmd, &doc.GenManHeader{Date: &g.time, Source: "Bridle " + g.version, Manual: "Bridle Manual"}, packed), packed.Close())
	})
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			g.addManPages(child)
		}
	}
}

// nameValue has a page show --jobs=N and the default in words, as the help does. Cobra would show --jobs=1.
func nameValue(flag *pflag.Flag) {
	name, usage := pflag.UnquoteUsage(flag)
	if name != "" {
		if !slices.Contains([]string{"", "0", "0s", "[]"}, flag.DefValue) {
			usage += fmt.Sprintf(" (default %s)", flag.DefValue)
		}
		flag.DefValue = name
	}
	flag.Usage = literal(usage)
}

// literal escapes what Markdown would act on, except in code spans and indented lines.
func literal(help string) string {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`)
	lines := strings.Split(help, "\n")
	for i, line := range lines {
		if example := strings.TrimLeft(line, " \t"); example != line {
			lines[i] = "\t" + example
			continue
		}
		parts := strings.Split(line, "`")
		for j := 0; j < len(parts); j += 2 {
			parts[j] = escape.Replace(parts[j])
		}
		lines[i] = strings.Join(parts, "`")
	}
	return strings.Join(lines, "\n")
}
