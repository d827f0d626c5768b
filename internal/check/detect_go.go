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

func goTestFile(p project, _ string) (Check, bool) {
	module, _ := p.nearest("go.mod")
	pkg := "."
	if p.dir != module.dir {
		pkg = "./" + module.relative(p.dir)
	}
	return module.check("", "go test "+text.ShellWord(pkg)), true
}
