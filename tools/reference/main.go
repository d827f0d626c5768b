// Reference writes docs/commands.md from the help of both programs. Start it at the root of the source tree.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bridle/internal/cli"
	"bridle/internal/fleet"
)

const (
	pagePath = "docs/commands.md"
	// width is where the descriptions of flags are wrapped.
	width = 130
)

const opening = "# Commands\n\n" +
	"This is the help of every command, as `--help` and `man` give it. `go run ./tools/reference` writes this page from the code.\n" +
	"A command also takes the flags of those above it. [Settings](settings.md) gives the key in `bridle.yaml` that a flag stands for.\n"

func main() {
	if err := os.WriteFile(pagePath, []byte(reference()), 0o644); err != nil {
		fmt.Fprintf(os.Stderr, "reference: %v; start at the root of the source tree\n", err)
		os.Exit(1)
	}
}

func programs() []*cobra.Command { return []*cobra.Command{cli.Tree(), cli.TreeOf(fleet.NewRoot)} }

func reference() string {
	roots := programs()
	run, _, _ := roots[0].Find([]string{"run"}) // it exists
	p := &page{run: run}
	p.WriteString(opening)
	for _, root := range roots {
		p.describe(root)
	}
	return p.String()
}

// A page describes the flags of `bridle run` once, since many commands have them.
type page struct {
	strings.Builder
	run *cobra.Command
}

func (p *page) flags(cmd *cobra.Command) string {
	own, shared := pflag.NewFlagSet("", pflag.ContinueOnError), ""
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if same := p.run.LocalFlags().Lookup(flag.Name); cmd != p.run && same != nil && same.Usage == flag.Usage && !flag.Hidden {
			shared += " --" + flag.Name
		} else {
			own.AddFlag(flag)
		}
	})
	if shared != "" {
		shared = "  As for `bridle run`:" + wrap(shared)
	}
	return own.FlagUsagesWrapped(width) + shared
}

func wrap(words string) (wrapped string) {
	const indent = "\n     "
	length := len("  As for `bridle run`:")
	for word := range strings.FieldsSeq(words) {
		if length += 1 + len(word); length > width {
			wrapped, length = wrapped+indent, len(indent)+len(word)
		}
		wrapped += " " + word
	}
	return wrapped
}

func (p *page) describe(cmd *cobra.Command) {
	heading := "###"
	if !cmd.HasParent() {
		heading = "##"
	}
	usage := cmd.UseLine() + "\n\n" + p.flags(cmd)
	help := strings.TrimSpace(cmd.Short + ".\n\n" + cmd.Long)
	if cmd.Example != "" {
		help += "\n\nExamples:\n" + cmd.Example
	}
	// Help is plain text, so it stands in a block where Markdown leaves it alone.
	fmt.Fprintf(p, "\n%s %s\n\n```text\n%s\n\nUsage: %s\n```\n", heading, cmd.CommandPath(), help, strings.TrimSpace(usage))
	// What cobra says of each shell is long, and is not Bridle's.
	if !cmd.HasAvailableSubCommands() || cmd.Name() == "completion" {
		return
	}
	p.WriteString("\n| Command | Does |\n|---|---|\n")
	for _, child := range children(cmd) {
		fmt.Fprintf(p, "| [%s](#%s) | %s |\n", child.Name(), strings.ReplaceAll(child.CommandPath(), " ", "-"), strings.ReplaceAll(child.Short, "|", `\|`))
	}
	for _, child := range children(cmd) {
		p.describe(child)
	}
}

func children(cmd *cobra.Command) (visible []*cobra.Command) {
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			visible = append(visible, child)
		}
	}
	return visible
}
