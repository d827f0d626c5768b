package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"bridle/internal/doctest"
	"bridle/internal/testenv"
)

// mention finds a program's name where a command can start, and takes the rest of that command.
var mention = regexp.MustCompile("(?:^|^\\./|[`(\"]|[$:|&;] |-- |\\./cmd/) *(bridle(?:-fleet)?) ((?:'[^']*'|\"[^\"]*\"|[^`'\"#|&;>)}])+)")

// word is a word of a shell, or of a synopsis such as [--task ID].
var word = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s\[\]'"])+`)

func TestEveryCommandAndFlagThatAPageNamesExists(t *testing.T) {
	lines := map[string][]string{}
	for _, page := range manual(t) {
		lines[page.Path] = page.Code
		for _, step := range page.Steps {
			lines[page.Path] = append(lines[page.Path], step.Command)
		}
	}
	holdToTheCommands(t, lines)
}

func TestEveryCommandAndFlagThatTheKitNamesExists(t *testing.T) {
	lines, source := map[string][]string{}, os.DirFS(testenv.Root())
	err := fs.WalkDir(source, "internal/kit", func(file string, _ fs.DirEntry, err error) error {
		content, _ := fs.ReadFile(source, file) // a folder has none
		lines[file] = strings.Split(string(content), "\n")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	holdToTheCommands(t, lines)
}

// holdToTheCommands takes lines by their file.
func holdToTheCommands(t *testing.T, lines map[string][]string) {
	count := 0
	for file := range lines {
		for _, line := range lines[file] {
			for _, m := range mention.FindAllStringSubmatch(line, -1) {
				count++
				if err := exists(program(m[1]), word.FindAllString(m[2], -1)); err != nil {
					t.Errorf("%s: `%s`: %v", file, strings.TrimSpace(line), err)
				}
			}
		}
	}
	if t.Logf("%d commands", count); count < 50 {
		t.Errorf("found only %d commands", count)
	}
}

func TestMistakesInACommandAreFound(t *testing.T) {
	for line, want := range map[string]string{
		"bridle run --check 'a --b' -j4 --task=T1":  "",
		"bridle -C dir task retry ID --note TEXT":   "",
		"bridle policy check -- 'git push' --force": "",
		"bridle compat agent-harness step --hook":   "",
		"bridle runn":                      "no command runn",
		"$ bridle task redo T1":            "no command redo",
		"run: bridle verify HEAD --stirct": "no flag --stirct",
		"bridle status [-z]":               "no flag -z",
		"x && bridle-fleet run --publsh":   "no flag --publsh",
	} {
		m := mention.FindStringSubmatch(line)
		if err := exists(program(m[1]), word.FindAllString(m[2], -1)); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

var roots = programs()

func program(name string) *cobra.Command {
	return roots[slices.IndexFunc(roots, func(root *cobra.Command) bool { return root.Name() == name })]
}

// exists holds words to the command tree. It leaves arguments alone, since prose omits them or names them in capitals.
func exists(cmd *cobra.Command, words []string) error {
	if len(words) > 1 && words[0] == "hook" && words[1] == "agent" {
		return nil // it is answered before there is a tree
	}
	for i := 0; i < len(words) && words[i] != "--" && !cmd.DisableFlagParsing; i++ {
		name, _, joined := strings.Cut(words[i], "=")
		switch {
		case len(name) > 1 && name[0] == '-':
			cmd.InitDefaultHelpFlag()
			flag := cmd.Flags().Lookup(strings.TrimPrefix(name, "--"))
			if name[1] != '-' {
				flag, joined = cmd.Flags().ShorthandLookup(name[1:2]), len(words[i]) > 2
			}
			if flag == nil {
				return fmt.Errorf("%s has no flag %s", cmd.CommandPath(), name)
			}
			if flag.NoOptDefVal == "" && !joined && i+1 < len(words) && !strings.HasPrefix(words[i+1], "--") {
				i++
			}
		case cmd.HasSubCommands():
			if name[0] < 'a' || name[0] > 'z' || name == "flags" {
				return nil
			}
			at := slices.IndexFunc(cmd.Commands(), func(child *cobra.Command) bool { return child.Name() == name || child.HasAlias(name) })
			if at < 0 {
				return fmt.Errorf("%s has no command %s", cmd.CommandPath(), name)
			}
			cmd = cmd.Commands()[at]
		}
	}
	return nil
}

// runsBridle reports whether a step starts one of the programs.
func runsBridle(step doctest.Step) (found bool) {
	parsed, _ := syntax.NewParser().Parse(strings.NewReader(step.Command), "") // it has been parsed before
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			found = found || strings.HasPrefix(call.Args[0].Lit(), "bridle")
		}
		return true
	})
	return found
}

func TestEveryPageThatShowsBridleAtWorkIsFollowed(t *testing.T) {
	var tests strings.Builder
	for _, pattern := range []string{"testdata/*/*.txtar", "*/*.txtar", "*/*_test.go"} {
		files, _ := filepath.Glob(filepath.Join(testenv.Root(), "e2e", pattern))
		for _, file := range files {
			content, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			tests.Write(content)
		}
	}
	for _, page := range manual(t) {
		followed := strings.Contains(tests.String(), "\npage "+page.Path+"\n") || strings.Contains(tests.String(), `doctest.Read("`+page.Path+`")`)
		if !followed && slices.ContainsFunc(page.Steps, runsBridle) {
			t.Errorf("no test runs the commands of %s: add a script with `page %[1]s` to e2e/testdata/guides", page.Path)
		}
	}
}
