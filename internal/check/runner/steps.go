package runner

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

var namesRunner = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(pytest|unittest|jest|vitest|(go|cargo|playwright|npm|pnpm|yarn|make) test|node .*--test)\b`)
})

// mayFollowTests matches a command that may run tests, or may pass on how they ended.
var mayFollowTests = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$|\S+test|test\S|\w test\b|\b(jest|spec|e2e|tox|nox|grep|wait)\b`)
})

// laterStepDecides reports whether a script runs tests but takes its exit status from a later step,
// as `pytest; lint` does. It looks into the script that a line ends by starting.
func laterStepDecides(script, dir string) bool {
	const depth = 4
	for range depth {
		file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
		if err != nil || len(file.Stmts) == 0 {
			return false
		}
		last := file.Stmts[len(file.Stmts)-1]
		earlier, testsRan := file.Stmts[:len(file.Stmts)-1], false
		for _, stmt := range earlier {
			testsRan = testsRan || namesRunner().MatchString(source(stmt))
		}
		shebang, _, _ := strings.Cut(script, "\n")
		stopsEarly := strings.HasPrefix(shebang, "#!") && strings.Contains(shebang, " -e") || slices.ContainsFunc(earlier, mayExit)
		if testsRan && !stopsEarly && !mayFollowTests().MatchString(source(last)) {
			return true
		}
		script = startedScript(last, dir)
	}
	return false
}

func source(node syntax.Node) string {
	var b strings.Builder
	_ = syntax.NewPrinter().Print(&b, node)
	return b.String()
}

func mayExit(stmt *syntax.Stmt) bool {
	for node := range syntax.Preorder(stmt) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		switch call.Args[0].Lit() {
		case "exit", "exec", "trap", ".", "source":
			return true
		case "set":
			if slices.ContainsFunc(call.Args[1:], func(word *syntax.Word) bool {
				option := word.Lit()
				return option == "errexit" || strings.HasPrefix(option, "-") && strings.Contains(option, "e")
			}) {
				return true
			}
		}
	}
	return false
}

// startedScript returns the text of the shell script or package script that a statement runs, if that is plain to see.
func startedScript(stmt *syntax.Stmt, dir string) string {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return ""
	}
	var words []string
	for _, word := range call.Args {
		words = append(words, strings.Trim(source(word), `'"`))
	}
	switch program, operand := words[0], words[len(words)-1]; {
	case (program == "sh" || program == "bash") && len(words) == 3 && words[1] == "-c":
		return operand
	case (program == "sh" || program == "bash") && len(words) == 2:
		return readStart(dir, operand)
	case program == "npm" || program == "pnpm" || program == "yarn":
		var manifest struct{ Scripts map[string]string }
		_ = json.Unmarshal([]byte(readStart(dir, "package.json")), &manifest)
		return manifest.Scripts[operand]
	case strings.Contains(program, "/"):
		script := readStart(dir, program)
		if shebang, _, _ := strings.Cut(script, "\n"); strings.HasPrefix(shebang, "#!") && strings.Contains(shebang, "sh") {
			return script
		}
	}
	return ""
}

// readStart returns the start of a regular file, or nothing.
func readStart(dir, name string) string {
	const limit = 256 << 10
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(content)
}
