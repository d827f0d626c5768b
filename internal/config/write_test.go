package config

import (
	"testing"

	"bridle/internal/check"
)

func TestAmendmentChangesOnlyItsOwnKeys(t *testing.T) {
	amendment := Amendment{Tasks: "new.md", Checks: []check.Check{{Run: "make b"}}, Earlier: []check.Check{{Run: "make a"}}}
	const checks = "checks:\n  - run: make b\n"
	for before, want := range map[string]string{
		"":                                     "tasks: new.md\n" + checks,
		"agent: codex":                         "agent: codex\ntasks: new.md\n" + checks,
		"# tasks: tasks.md\n# mine\n":          "tasks: new.md\n# mine\n" + checks,
		"\ufefftasks: old.md # why\r\nchecks:": "\ufefftasks: new.md # why\r\nchecks:\r\n  - run: make b\r\n",
		"checks: [mine]\n":                     "checks: [mine]\ntasks: new.md\n",
		"checks:\n  - run: make a\n# end\n":    checks + "# end\ntasks: new.md\n",
		// These cannot be edited by lines.
		"{tasks: old.md, agent: codex}\n": "",
		"tasks:\n  old.md\n":              "",
		"\xff\xfea\x00:\x00":              "",
	} {
		if got, err := amendment.Apply([]byte(before)); string(got) != want || (err == nil) != (want != "") {
			t.Errorf("%q became %q, %v; want %q", before, got, err, want)
		}
	}
}

func TestWrittenValuesReadBack(t *testing.T) {
	for _, command := range []string{"no", "1e3", "a: b #c", "*x", `grep -q "a\b" 'c'`, "a\nb", "- x", "null", "a,b", "é ", "a\tb"} {
		written := ChecksYAML([]check.Check{{Run: "x" + command}, {Run: command + "x"}, {Run: "x", Name: command}})
		var file draft
		settings, err := file.read([]byte(written))
		if err != nil || settings.Checks[0].Run != "x"+command || settings.Checks[1].Run != command+"x" || settings.Checks[2].Name != command {
			t.Errorf("%q did not read back from %q: %v", command, written, err)
		}
	}
}
