package check

import (
	"strings"

	"bridle/internal/text"
)

func detectRust(p project) ([]Setup, []Check) {
	var setup []Setup
	if p.has("Cargo.lock") {
		setup = append(setup, p.setup("cargo fetch", "Cargo.toml", "Cargo.lock"))
	}
	scope := ""
	if strings.Contains(p.read("Cargo.toml"), "[workspace]") {
		scope = " --workspace"
	}
	return setup, []Check{p.check("cargo-build", "cargo build"+scope), p.check("cargo-test", "cargo test"+scope)}
}

func rustTestFile(p project, file string) (Check, bool) {
	crate, _ := p.nearest("Cargo.toml")
	inTests, ok := strings.CutPrefix(crate.relative(file), "tests/")
	if !ok {
		return crate.check("", "cargo test"), true
	}
	target, _, _ := strings.Cut(strings.TrimSuffix(inTests, ".rs"), "/")
	return crate.check("", "cargo test --test="+text.ShellWord(target)), true
}
