package evidence

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"bridle/internal/text"
)

// A Definition is the part of a tree that decides what a check's command does.
type Definition struct {
	// Files are scripts and build files, guarded whole. They need not exist.
	Files []string
	// Scripts holds, for each package.json, the names of the scripts that the command runs.
	Scripts map[string][]string
	// Named holds every path that the command line itself mentions.
	Named []string
	// Searched holds the paths whose text the check looks through, and Probed those that it looks for.
	// They are what the check is about, even where they are tests.
	Searched, Probed []string
	// Missing holds what the command calls for and the tree does not define.
	Missing []Target
}

// A Target is a script, or a named part of a file: a package script or a Make goal.
type Target struct{ File, Name string }

// Tolerates reports whether a command may exit 0 by design although a step of it failed.
func Tolerates(command string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return false
	}
	tolerates := false
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.File:
			tolerates = len(node.Stmts) > 1
		case *syntax.Stmt:
			tolerates = tolerates || node.Negated
		case *syntax.BinaryCmd:
			tolerates = tolerates || node.Op != syntax.AndStmt
		case *syntax.IfClause:
			tolerates = true
		case *syntax.CallExpr:
			// What a substitution runs counts only where its output is the thing tested.
			tests := len(node.Args) > 0 && (node.Args[0].Lit() == "test" || node.Args[0].Lit() == "[")
			return tests
		}
		return true
	})
	return tolerates
}

// Define follows a command, run in dir with env, through scripts, package.json and Makefiles.
// Read returns a file of the tree or, given an absolute path, of the machine; or else nil.
//
// A program whose exit status is the check's own defines the check, unless it is plainly the product,
// tried out with arguments. One that a check only feeds or reads is the product under test,
// unless its name says that it is a check too, or it goes on to run tests.
func Define(command, dir string, env []string, read func(file string) []byte) Definition {
	f := follower{Definition: Definition{Scripts: map[string][]string{}}, read: read, env: &expand.Config{Env: expand.ListEnviron(env...)}}
	f.leadsToTests = map[string]bool{}
	f.shell(command, path.Clean(dir), true)
	return f.Definition
}

type follower struct {
	Definition
	read func(string) []byte
	env  *expand.Config
	// recipes counts the Makefiles that are being followed.
	recipes int
	// reachedTests is set once a command has started tests, and leadsToTests holds that for each go-between.
	reachedTests bool
	leadsToTests map[string]bool
}

var (
	checkLikeName = text.Pattern(`(?i)(^|[/_.-])(run)?(tests?|specs?|checks?|verify|validate|lint|ci|gate|accept\w*|assert\w*|smoke|e2e|grade\w*)([/_.-]|$)`)
	interpreter   = text.Pattern(`^(\.|source|(ba|da|z|k)?sh|python[\d.]*|node|tsx|ts-node|deno|ruby|perl|php|pwsh)$`)
	wrapper       = text.Pattern(`^(env|exec|time|timeout|nice|command|npx|cross-env|xvfb-run|uv|poetry|run|\w+=.*|-.*|\d+[smh]?)$`)
	syntaxCheck   = text.Pattern(`^(\w*sh -n|node (-c|--check)|(perl|ruby) -w?c|php -l) `)
	handsOver     = text.Pattern(`^(exec )?(\w+ )?[\w./-]+( "?\$[@*]"?)?$`)
	shellScript   = text.Pattern(`^#!.*\b(ba|da|z|k)?sh\b`)
)

// shell follows a script. Direct is set while its exit status is the check's own.
func (f *follower) shell(source, dir string, direct bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return
	}
	var walk func(node syntax.Node, direct bool)
	walk = func(node syntax.Node, direct bool) {
		syntax.Walk(node, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.BinaryCmd:
				if direct && (node.Op == syntax.Pipe || node.Op == syntax.PipeAll) {
					walk(node.X, false)
					walk(node.Y, true)
					return false
				}
			case *syntax.CmdSubst:
				if direct {
					walk(node, false)
					return false
				}
			case *syntax.CallExpr:
				dir = f.call(f.words(node.Args), dir, direct)
			case *syntax.WordIter:
				f.noteTests(f.words(node.Items))
			}
			return true
		})
	}
	walk(file, direct)
}

func (f *follower) words(args []*syntax.Word) []string {
	var words []string
	for _, word := range args {
		if literal, err := expand.Literal(f.env, word); err == nil {
			words = append(words, literal)
		} else if last, ok := lastLiteral(word); ok {
			words = append(words, "."+last) // "$(dirname "$0")/lib.sh"
		}
	}
	return words
}

func lastLiteral(word *syntax.Word) (string, bool) {
	last := ""
	syntax.Walk(word, func(node syntax.Node) bool {
		if literal, ok := node.(*syntax.Lit); ok {
			last = literal.Value
		}
		return true
	})
	return last, strings.HasPrefix(last, "/")
}

// call follows one command, and returns the directory of the next.
func (f *follower) call(words []string, dir string, direct bool) string {
	for len(words) > 0 && wrapper().MatchString(words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return dir
	}
	operands := slices.DeleteFunc(slices.Clone(words[1:]), func(w string) bool { return strings.HasPrefix(w, "-") })
	f.noteTests(words)
	if direct {
		f.name(words, dir)
	}
	switch program := path.Base(words[0]); {
	case program == "cd" && len(operands) == 1 && !path.IsAbs(operands[0]):
		return path.Join(dir, operands[0])
	case program == "npm" || program == "pnpm" || program == "yarn" || program == "bun":
		f.packageScripts(operands, path.Join(dir, flagValue(words, "--prefix", "-C", "--dir", "--cwd")), direct)
	case program == "make" || program == "gmake":
		f.make(words, operands, dir, direct)
	case strings.HasSuffix(program, "grep") && len(operands) > 1 && flagValue(words, "-f", "--file") == "":
		f.Searched = append(f.Searched, within(dir, operands[1:])...)
	case program == "test" || program == "[" || program == "ls":
		f.Probed = append(f.Probed, within(dir, operands)...)
	case program == "just" || program == "task" || program == "rake":
		f.makefiles(dir, nil, "justfile", "Justfile", "Taskfile.yml", "Taskfile.yaml", "Rakefile")
	case program == "go" && len(operands) > 1 && operands[0] == "run":
		f.script(operands[1], dir, false)
	case syntaxCheck().MatchString(program + " " + strings.Join(words[1:], " ")):
	case interpreter().MatchString(program) && len(operands) > 0:
		if !strings.HasSuffix(program, "sh") || flagValue(words, "-c", "-ec", "-lc") == "" {
			direct = direct && !usesProduct(operands[0], words[slices.Index(words, operands[0])+1:])
			f.script(operands[0], dir, direct && !slices.Contains(words, "-m") && program != "." && program != "source")
		} else {
			f.shell(flagValue(words, "-c", "-ec", "-lc"), dir, direct)
		}
	case strings.Contains(words[0], "/"):
		f.script(words[0], dir, direct && !usesProduct(words[0], words[1:]))
	}
	return dir
}

func flagValue(words []string, flags ...string) string {
	for i, word := range words {
		if name, value, joined := strings.Cut(word, "="); slices.Contains(flags, name) {
			if joined {
				return value
			} else if i+1 < len(words) {
				return words[i+1]
			}
		}
	}
	return ""
}

func within(dir string, names []string) []string {
	var files []string
	for _, name := range names {
		files = append(files, path.Join(dir, name))
	}
	return files
}

// name notes the paths of a command, among them the files that unittest's dotted names stand for.
func (f *follower) name(words []string, dir string) {
	for _, word := range words {
		file, _, _ := strings.Cut(word, "::")
		f.Named = append(f.Named, path.Join(dir, file))
		if slices.Contains(words, "unittest") {
			for module := strings.ReplaceAll(word, ".", "/"); module != "." && module != "/"; module = path.Dir(module) {
				f.Named = append(f.Named, path.Join(dir, module+".py"))
			}
		}
	}
}
