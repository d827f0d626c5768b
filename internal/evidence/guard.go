package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"bridle/internal/text"
)

var (
	testPath = text.Pattern(`(?i:(^|/)(tests?|spec|e2e|cypress|testdata|test[-_]data|test[-_]?(utils?|helpers?|fixtures|cases)|fixtures?|golden|snapshots|__(tests|snapshots|fixtures|mocks)__)/)` +
		`|(^|/)(tests?|test[-_][^/]*|[^/]*[-_.]tests?|[^/]+[_.]spec|[^/]+\.(cy|e2e))\.\w+$` +
		`|(^|/)(test(utils?|helpers?)\.\w+|(([^/]*[-_.])?(expected|want|wanted|golden|fixtures?)([-_.][^/]*)?|(test)?cases)\.(txt|out|json|jsonl|ya?ml|csv|tsv|xml|html))$|(^|[/.])expected(/|$)` +
		`|[a-z0-9](Tests?|Spec|IT)\.(java|kt|scala|cs|php|swift)$|\.(snap|golden|ambr|bats|feature|t)$|-snapshots/`)
	hookPath = text.Pattern(`(^|/)(conftest\.py|(site|user)customize\.py|[^/]+\.pth|(jest|vitest)[.-]setup\.\w+|setupTests\.\w+|global[-.](setup|teardown)\.\w+` +
		`|(spec|rails|test)_helper\.\w+|tests?/__init__\.py|__mocks__/.*|node_modules/.*)$|(^|/)_?(pytest|unittest)(\.py$|/__(init|main)__\.py$)`)
	goHook       = text.Pattern(`(?m)^func (TestMain|init)\(`)
	pythonImport = text.Pattern(`(?m)^[ \t]*(?:from \S+ )?import (\([^)]*|.*)`)
	pythonName   = text.Pattern(`\w+`)
	pythonPatch  = text.Pattern(`(?m)(?:^|;)[ \t]*(?:(\w+)(?:\.\w+)+(?:\[[^\]\n]*\])?[ \t]*=[^=]|setattr\((\w+)|[\w.]*(patch)\b.*\.start\(\))`)
	settingsPath = text.Pattern(`(^|/)(\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|\.flake8|\.?ruff\.toml|\.?mypy\.ini` +
		`|(jest|vitest|playwright|cypress|eslint|ava)\.(config|workspace)\.\w+|karma\.conf\.\w+|\.(mocha|eslint|nyc|c8)rc(\.\w+)?|\.eslintignore|\.npmrc` +
		`|\.golangci\.\w+|\.cargo/config(\.toml)?|\.config/nextest\.toml|\.?clippy\.toml|phpunit\.xml(\.dist)?|\.rspec|\.pre-commit-config\.yaml|\.?lefthook\.ya?ml)$`)
	manifestPath = text.Pattern(`(^|/)(go\.(mod|sum)|package(-lock)?\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lockb?|Cargo\.(toml|lock)|pyproject\.toml` +
		`|requirements[^/]*\.txt|(uv|poetry)\.lock|Gemfile(\.lock)?|\.gitignore)$`)
)

// IsTest reports whether a path is, by its language's conventions, a test, a fixture or a snapshot.
func IsTest(file string) bool { return testPath().MatchString(file) }

// IsRunnerFile reports whether a test runner or linter loads the file by itself, as settings or
// as a hook, so that merely adding it can change what old tests report. Content is read only if needed.
func IsRunnerFile(file string, content func() []byte) bool {
	return hookPath().MatchString(file) || settingsPath().MatchString(file) ||
		strings.HasSuffix(file, "_test.go") && goHook().Match(content()) ||
		strings.HasSuffix(file, ".py") && IsTest(file) && patchesImports(content())
}

// patchesImports reports whether Python source changes something that it imported. All of a run's
// test files share one process, so the change reaches the others.
func patchesImports(source []byte) bool {
	imported := map[string]bool{}
	for _, match := range pythonImport().FindAllSubmatch(source, -1) {
		for _, name := range pythonName().FindAll(match[1], -1) {
			imported[string(name)] = true
		}
	}
	return slices.ContainsFunc(pythonPatch().FindAllSubmatch(source, -1), func(match [][]byte) bool {
		return imported[string(match[1])+string(match[2])] || len(match[3]) > 0
	})
}

// IsManifest reports whether a path declares dependencies, which a new test may need more of.
func IsManifest(file string) bool { return manifestPath().MatchString(file) }

// Matches reports whether any glob names the file or a directory above it.
// As in .gitignore, a glob without a slash matches at any depth.
func Matches(globs []string, file string) bool {
	for _, glob := range globs {
		if glob == "" {
			continue
		}
		if !strings.Contains(strings.TrimSuffix(glob, "/"), "/") {
			glob = "**/" + glob
		}
		glob = path.Clean(strings.TrimPrefix(glob, "/"))
		if glob == file || doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file) {
			return true
		}
	}
	return false
}

var scriptPath = text.Pattern(`\.(sh|bash|py|[cm]?js|ts|rb|pl|go)$`)

// IsScript reports whether a file's name says that it is a program.
func IsScript(file string) bool { return scriptPath().MatchString(file) }

var (
	selectsByName = text.Pattern(`(?m)(^|[;&(])\s*(go test\b.*\s-run[= ]|node .*--test-name-pattern)`)
	onlyBuilds    = text.Pattern(`\s-(bench|fuzz)[= ]|-run[= ]['"]?(\^\$|NONE|none|XXX|xxx|['"]{2})`)
)

// RanNothing reports whether a command passed without running the tests that it is there to run:
// they were all skipped, or it selects them by name with a runner that is content to find none.
func RanNothing(command string, r Result) bool {
	selects := selectsByName().MatchString(command) && !onlyBuilds().MatchString(command)
	return r.ExitCode == 0 && r.Ran() == 0 && (len(r.Tests) > 0 || selects)
}
