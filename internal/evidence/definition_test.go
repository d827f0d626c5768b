package evidence

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var project = map[string]string{
	"package.json":     `{"scripts": {"pretest": "node prepare.js", "test": "node suite.js && npm run lint", "lint": "sh scripts/lint.sh", "start": "node app.js"}}`,
	"web/package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`,
	"Makefile":         "X := a:b\ninclude rules.mk\ntest: build\n\t@sh all.sh\nbuild:\n\tsh gen.sh\n\t$(MAKE) check\ntest-%:\n\ttrue\n",
	"rules.mk":         "include Makefile\ncheck:\n\t./scripts/lint.sh\n",
	"check.sh":         ". ./lib.sh\n. \"$(dirname \"$0\")/assert.sh\"\nsh app.sh 1 2\n",
	"outer.sh":         "set -e\nexec sh all.sh \"$@\"\n",
	"/outside/run.sh":  "grep -q x tests/a.py && test -f b && sh check.sh\n",
	"all.sh":           "true", "app.sh": "true", "app.js": "1", "gen.sh": "true", "lib.sh": "true", "assert.sh": "true",
	"gate.sh": "sh tools/each.sh || exit 1\n. ./lib.sh\n. ./common.sh\necho ok\n", "tools/each.sh": "sh tools/loop.sh\necho done\n",
	"tools/loop.sh": "for t in tests/*.sh; do sh $t; done", "common.sh": "suite() { python3 -m unittest; }",
	"ping.sh": "sh pong.sh; make build", "pong.sh": "sh ping.sh; echo 'see tests/a.sh'", "bin/greet": "echo hi", "bin/rails": "1", "bin/all": "go test ./...",
	"loop/package.json": `{"scripts": {"test": "sh test.sh || npm test"}}`, "loop/test.sh": "sh test.sh",
	"just/justfile": "test:\n    sh test.sh\n", "just/test.sh": "true", "check.go": "package main", "verify.py": "1",
	"verify.cmd": "#!/bin/sh\nsh scripts/lint.sh\necho ok\n", "notes.py": "pytest",
	"prepare.js": "1", "suite.js": "1", "scripts/lint.sh": "true", "checks/7.sh": "true",
}

func define(command string) Definition {
	return Define(command, "", []string{"BRIDLE_TASK_ID=7", "HOME=/outside"}, func(file string) []byte {
		if content, ok := project[file]; ok {
			return []byte(content)
		}
		return nil
	})
}

func existing(files []string) string {
	files = slices.DeleteFunc(slices.Sorted(slices.Values(files)), func(file string) bool { return project[file] == "" })
	return strings.Join(slices.Compact(files), " ")
}

func TestDefineFindsWhatDecidesACheck(t *testing.T) {
	for command, want := range map[string]string{
		"go test ./...":                     "",
		"sh check.sh":                       "assert.sh check.sh",
		"CI=1 timeout 5m ./all.sh":          "all.sh",
		"bash -c 'cd scripts && ./lint.sh'": "scripts/lint.sh",
		"sh checks/$BRIDLE_TASK_ID.sh":      "checks/7.sh",
		"sh outer.sh":                       "all.sh outer.sh",
		"sh ~/run.sh":                       "/outside/run.sh assert.sh check.sh",
		"npm test":                          "scripts/lint.sh suite.js",
		"npm t":                             "scripts/lint.sh suite.js",
		"pnpm test":                         "scripts/lint.sh suite.js",
		"yarn test":                         "scripts/lint.sh suite.js",
		"bun run test":                      "scripts/lint.sh suite.js",
		"npm --prefix=loop test":            "loop/test.sh",
		"gmake build":                       "Makefile rules.mk scripts/lint.sh",
		"cd just && just test":              "just/justfile just/test.sh",
		"cd just && task test":              "just/justfile just/test.sh",
		"cd just && rake test":              "just/justfile just/test.sh",
		"go run check.go":                   "check.go",
		"python3 verify.py -c all":          "verify.py",
		"./verify.cmd":                      "scripts/lint.sh verify.cmd",
		"python3 notes.py | cat":            "",
		"make test":                         "Makefile all.sh rules.mk scripts/lint.sh",
		"make build":                        "Makefile rules.mk scripts/lint.sh",
		"sh app.sh | grep 3":                "",
		`test "$(node app.js)" = 3`:         "",
		"sh check.sh | tee log":             "assert.sh check.sh",
		"node --check app.js":               "",
		"npm start":                         "",
		"sh gate.sh":                        "common.sh gate.sh tools/each.sh tools/loop.sh",
		"sh ping.sh | grep 3":               "",
		"./bin/greet --help":                "",
		"node app.js add 1 2":               "",
		"node app.js":                       "app.js",
		"bin/rails test":                    "bin/rails",
		"bin/all -v":                        "bin/all",
		"sh all.sh 3":                       "all.sh",
		"sh 'unclosed":                      "",
	} {
		if got := existing(define(command).Files); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestDefineFindsWhatIsMissing(t *testing.T) {
	for command, want := range map[string]string{
		"make test": "", "make -j 2 check X=1": "", "make test-unit": "", "make -f rules.mk check": "", "make -C . check": "", "make docs": "Makefile", "make X": "Makefile",
		"npm test": "", "npm run docs": "package.json", "npm --prefix web test": "web/package.json",
	} {
		var files []string
		for _, target := range define(command).Missing {
			files = append(files, target.File)
		}
		if got := existing(files); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestDefineTellsWhatACheckIsAbout(t *testing.T) {
	d := define("sh /outside/run.sh && grep -f want.txt got.txt && python3 -m unittest pkg.test_a.Case")
	if !slices.Equal(d.Searched, []string{"tests/a.py"}) || !slices.Equal(d.Probed, []string{"b"}) || !slices.Contains(d.Named, "pkg/test_a.py") {
		t.Errorf("got %+v", d)
	}
}

func TestDefineNotesProbedFilesAndAScriptThatIsNotThere(t *testing.T) {
	d := define("[ -f a ] && ls b && sh checks/8.sh")
	if !slices.Contains(d.Probed, "a") || !slices.Contains(d.Probed, "b") || !slices.Equal(d.Missing, []Target{{File: "checks/8.sh"}}) {
		t.Errorf("got %+v", d)
	}
}

func TestDefineLosesNothingWhenCommandsAreJoined(t *testing.T) {
	commands := rapid.SampledFrom([]string{"npm test", "make test", "make build", "sh check.sh", "sh outer.sh", "sh app.sh | grep 3", "sh ~/run.sh", "true"})
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(commands, 1, 4).Draw(t, "commands")
		var want []string
		for _, part := range parts {
			want = append(want, define(part).Files...)
		}
		if got := existing(define(strings.Join(parts, rapid.SampledFrom([]string{" && ", "; ", "\n"}).Draw(t, "joint"))).Files); got != existing(want) {
			t.Fatalf("got %q, want %q", got, existing(want))
		}
	})
}

func TestDefineEndsOnAnyFiles(t *testing.T) {
	words := rapid.SampledFrom([]string{"make", "npm", "test", "sh", "test.sh", "-c", "include ", "Makefile", "test:", "\n", "\t", "$(", ")", "|", "cd", "..", "grep", "-C", "unittest", "/"})
	source := rapid.Map(rapid.SliceOfN(words, 0, 12), func(words []string) string { return strings.Join(words, " ") })
	rapid.Check(t, func(t *rapid.T) {
		content := source.Draw(t, "every file")
		d := Define(source.Draw(t, "command"), "", nil, func(file string) []byte {
			if strings.Count(file, "/") > 1 {
				return nil
			}
			return []byte(content)
		})
		if len(slices.Compact(slices.Sorted(slices.Values(d.Files)))) != len(d.Files) {
			t.Fatalf("a file is listed twice: %q", d.Files)
		}
	})
}

func TestTolerates(t *testing.T) {
	for command, want := range map[string]bool{
		"pytest": false, "go test -run 'A|B' && lint": false, `go test -run "$(a | b)"`: false, "(\na\n) && (\nb\n)": false,
		"! pytest": true, "pytest | grep ok": true, "pytest || true": true, "pytest; test -f x": true, `[ "$(pytest | wc -l)" = 3 ]`: true,
	} {
		if got := Tolerates(command); got != want {
			t.Errorf("%s: got %t", command, got)
		}
	}
}
