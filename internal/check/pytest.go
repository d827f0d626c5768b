package check

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bridle/internal/evidence"
	"bridle/internal/proc"
)

// UsesPytest reports whether the project in dir has pytest tests. One that has none may get pytest from a task.
func (d Detected) UsesPytest(dir string) bool {
	return slices.ContainsFunc(d.Checks, func(c Check) bool { return c.Dir == dir && strings.Contains(c.Run, "pytest") })
}

// FailedForPytest reports whether a check failed because its Python has no pytest.
func FailedForPytest(result evidence.Result) bool {
	return strings.Contains(result.Excerpt+"\n", ": No module named pytest\n")
}

// findPytest exits 3 if there is no pytest. It leaves the working directory off the path, so that none of the project's code runs.
const findPytest = "import sys; sys.path = [p for p in sys.path if p]; import importlib.util as u; sys.exit(0 if u.find_spec('pytest') else 3)"

// LacksPytest reports, without running c, whether it starts with `python -m pytest` and that Python has no pytest.
func LacksPytest(ctx context.Context, c Check, root string, env []string) bool {
	call := openingCall(c)
	if call == nil || setsPath(call) {
		return false
	}
	var words []string
	for _, arg := range call.Args {
		words = append(words, arg.Lit())
	}
	module := slices.Index(words, "pytest")
	isOperand := func(word string) bool { return !strings.HasPrefix(word, "-") }
	if module < 2 || words[module-1] != "-m" || !strings.HasPrefix(words[0], "python") || slices.ContainsFunc(words[1:module], isOperand) {
		return false
	}
	result, err := proc.Tool(ctx, proc.Spec{
		Argv: append(words[:module-1], "-B", "-c", findPytest), Dir: filepath.Join(root, c.Dir), Env: env, Timeout: time.Minute,
	})
	return err == nil && result.Code == 3
}
