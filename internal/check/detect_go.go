package check

import (
	"strings"

	"bridle/internal/text"
)

func detectGo(p project) ([]Setup, []Check) {
	var setup []Setup
	if p.has("go.sum") && !p.has("vendor/modules.txt") {
		setup = append(setup, p.setup("go mod download", "go.mod", "go.sum"))
	}
	checks := []Check{p.check("go-build", "go build -o /dev/null ./..."), p.check("go-test", "go test ./...")}
	// With no packages, go vet fails.
	if len(p.find(1, func(base string) bool { return strings.HasSuffix(base, ".go") })) > 0 {
		checks = append(checks, p.check("go-vet", "go vet ./..."))
	}
	return setup, checks
}

// goTestFile selects the file's tests by name as the check runs, since go test takes only whole
// packages, whose other tests may be failing, and the file may be yet to be written.
func goTestFile(p project, file string) (Check, bool) {
	module, _ := p.nearest("go.mod")
	pkg := "."
	if p.dir != module.dir {
		pkg = "./" + module.relative(p.dir)
	}
	word := pathWord(module.relative(file))
	names := `grep -Eo '^func (Test|Example|Fuzz)[^( ]*' ` + word + ` | cut -c6- | paste -sd'|' -`
	return module.check("", "test -f "+word+" && go test "+text.ShellWord(pkg)+` -run "^($(`+names+`))\$"`), true
}
