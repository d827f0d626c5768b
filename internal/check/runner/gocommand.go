package runner

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"bridle/internal/text"
)

// A goOutput reads what the go command says about packages, and tests from -v or -json output in case the hook was lost.
type goOutput struct {
	in       *reading
	packages *report
	seen     bool
	// building holds the compiler's complaints since the last package that did not build.
	building *text.Buffer
	inBuild  bool
	// binaries is keyed by package under -json. Plain output names the package only at its end.
	binaries map[string]*goBinary
	done     []*report
}

func newGoOutput(in *reading) parser {
	return &goOutput{in: in, packages: in.report("go", 1), building: newMessage(), binaries: map[string]*goBinary{}}
}

func (g *goOutput) line(line string) {
	var event struct{ Action, Package, Output string }
	if strings.HasPrefix(line, `{"`) && json.Unmarshal([]byte(line), &event) == nil && event.Action != "" {
		if event.Output == "" {
			return
		}
		line = strings.TrimSuffix(event.Output, "\n")
	}
	if g.verdict(line, event.Package) {
		g.inBuild = false
		return
	}
	if strings.HasPrefix(line, "=== RUN ") && g.binaries[event.Package] == nil && g.in.admit() {
		g.binaries[event.Package] = newGoBinary(g.in)
	}
	g.inBuild = g.inBuild || strings.HasPrefix(line, "# ")
	if g.inBuild {
		addLine(g.building, line)
	}
	if b := g.binaries[event.Package]; b != nil && !b.status(line) {
		b.log(line)
	}
}

// verdict reads the go command's line about a package, and reports whether it was one.
func (g *goOutput) verdict(line, key string) bool {
	if line == "no packages to test" {
		g.seen, g.packages.noTests = true, true
		return true
	}
	word, rest, _ := strings.Cut(line, "\t")
	if rest == "" || word != "FAIL" && word != "ok  " && word != "?   " {
		return false
	}
	pkg, _, _ := strings.Cut(rest, "\t")
	pkg, why, _ := strings.Cut(pkg, " ")
	switch b := g.binaries[key]; {
	case why == "[build failed]" || why == "[setup failed]":
		g.packages.addBroken(pkg, g.building.String()+why)
		g.seen, g.building = true, newMessage()
	case word == "?   ":
		g.seen = true
	case b != nil:
		g.conclude(b, pkg, word == "FAIL")
		delete(g.binaries, key)
	}
	return true
}

func (g *goOutput) conclude(b *goBinary, pkg string, failed bool) {
	r := b.report(pkg, failed)
	r.fallback = true
	g.done = append(g.done, r)
}

func (g *goOutput) reports() []*report {
	for _, pkg := range slices.Sorted(maps.Keys(g.binaries)) {
		b := g.binaries[pkg]
		g.conclude(b, pkg, g.in.failed && !b.concluded)
	}
	if g.seen {
		return append(g.done, g.packages)
	}
	return g.done
}
