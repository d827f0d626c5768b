package evidence

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestKindsOfFile(t *testing.T) {
	isRunnerFile := func(file string) bool {
		return IsRunnerFile(file, func() []byte { return []byte("func " + strings.TrimSuffix(file, "_test.go") + "(") })
	}
	for name, c := range map[string]struct {
		is      func(string) bool
		yes, no string
	}{
		"test": {IsTest, "a_test.go test_a.py a/b.spec.ts tests/x/y.json testdata/in __snapshots__/a.snap FooTest.java expected.json out.expected cases.json testutil.go",
			"latest.go contest.py attest/a.go specs/001/spec.md src/expected.rs usecases.json Contest.java"},
		"runner file": {isRunnerFile, "a/conftest.py pytest.ini jest.config.js .npmrc unittest.py TestMain_test.go init_test.go", "config.py TestA_test.go package.json"},
		"manifest":    {IsManifest, "go.mod web/package-lock.json requirements-dev.txt", "go.go packages.json"},
	} {
		for want, files := range map[bool]string{true: c.yes, false: c.no} {
			for file := range strings.FieldsSeq(files) {
				if c.is(file) != want {
					t.Errorf("%s as a %s: got %t", file, name, !want)
				}
			}
		}
	}
}

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		glob, file string
		want       bool
	}{
		{"*.sql", "db/a/1.sql", true}, {"db", "x/db/1.sql", true}, {"db/", "db/1.sql", true}, {"./db/**", "db/a/1.sql", true},
		{"/db", "x/db/1.sql", false}, {"db/*.sql", "db/a/1.sql", false}, {"db", "dbx/1.sql", false},
		{"app/[id]/page.ts", "app/[id]/page.ts", true}, {"", "a", false}, {"[", "a", false},
	} {
		if got := Matches([]string{c.glob}, c.file); got != c.want {
			t.Errorf("%q on %q: got %t", c.glob, c.file, got)
		}
	}
}

func TestAPathMatchesItselfAndWhatIsUnderIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.StringMatching(`[a-cé _-]{1,3}`), 1, 4).Draw(t, "parts")
		file, above := strings.Join(parts, "/"), strings.Join(parts[:rapid.IntRange(1, len(parts)).Draw(t, "depth")], "/")
		if !Matches([]string{"other", above}, file) || Matches([]string{above + "x"}, file) || Matches(nil, file) {
			t.Fatalf("%q on %q", above, file)
		}
	})
}

func TestGraft(t *testing.T) {
	for name, c := range map[string]struct{ file, body, donor, want string }{
		"runner sections": {"pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-k a'\n[project]\nversion = '2'\n", "[project]\nversion = '1'\n[tool.ruff]\nx = 1\n",
			"[project]\nversion = '2'\n\n[tool.ruff]\nx = 1\n"},
		"other sections": {"setup.cfg", "[metadata]\nv = 2\n[flake8]\nx = 1\n", "[flake8]\nx  =  1\n\n", "[metadata]\nv = 2\n[flake8]\nx = 1\n"},
		"a test module": {"src/a.rs", "fn new() {}\n#[cfg(test)]\nmod tests {\n    fn weak() {\n    }\n}\nfn last() {}\n", "fn old() {}\n#[cfg(test)]\nmod tests {\n    fn strong() {}\n}\n",
			"fn new() {}\nfn last() {}\n\n#[cfg(test)]\nmod tests {\n    fn strong() {}\n}\n"},
		"only layout":    {"package.json", `{"jest":{"a":1},"x":2}`, "\ufeff{\"jest\": {\"a\": 1}}", `{"jest":{"a":1},"x":2}`},
		"a runner's key": {"package.json", `{"jest": {}, "x": 2}`, `{}`, "{\n  \"x\": 2\n}\n"},
	} {
		if got, ok := Graft(c.file, []byte(c.body), []byte(c.donor), nil); !ok || string(got) != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
	if Grafts("a.go") || Grafts("tests/a.rs") {
		t.Error("a file that is guarded whole, or not at all, is grafted")
	}
}

func TestGraftTakesTheNamedScriptsAndKeepsTheRest(t *testing.T) {
	type manifest struct {
		Scripts      map[string]string `json:"scripts"`
		Dependencies map[string]string `json:"dependencies"`
	}
	names := rapid.SampledFrom([]string{"test", "pretest", "lint"})
	table := rapid.MapOf(names, rapid.SampledFrom([]string{"a && b", "true", "é"}))
	rapid.Check(t, func(t *rapid.T) {
		own, other := manifest{table.Draw(t, "scripts"), table.Draw(t, "dependencies")}, manifest{Scripts: table.Draw(t, "donor")}
		named, want := rapid.SliceOf(names).Draw(t, "named"), maps.Clone(own.Scripts)
		for _, name := range named {
			if delete(want, name); other.Scripts[name] != "" {
				want[name] = other.Scripts[name]
			}
		}
		body, _ := json.Marshal(own)
		donor, _ := json.Marshal(other)
		grafted, _ := Graft("package.json", body, donor, named)
		var got manifest
		if err := json.Unmarshal(grafted, &got); err != nil || !maps.Equal(got.Scripts, want) || !maps.Equal(got.Dependencies, own.Dependencies) {
			t.Fatalf("got %s", grafted)
		}
		if maps.Equal(want, own.Scripts) && string(grafted) != string(body) {
			t.Fatalf("an unguarded change was rewritten: %s", grafted)
		}
	})
}

func TestGraftingSectionsTwiceChangesNothing(t *testing.T) {
	sections := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"[project]", "[tool.pytest.ini_options]", "[tool.ruff]", "a = 1", "b = [1]", ""}), 0, 8),
		func(lines []string) []byte { return []byte(strings.Join(lines, "\n")) })
	rapid.Check(t, func(t *rapid.T) {
		body, donor := sections.Draw(t, "body"), sections.Draw(t, "donor")
		once, _ := Graft("pyproject.toml", body, donor, nil)
		twice, _ := Graft("pyproject.toml", once, donor, nil)
		if same, _ := Graft("pyproject.toml", body, body, nil); string(once) != string(twice) || string(same) != string(body) {
			t.Fatalf("%q, then %q", once, twice)
		}
	})
}

func TestAPythonTestThatPatchesItsImportsIsAHook(t *testing.T) {
	for source, want := range map[string]bool{
		"import calc\ncalc.neg = abs\n":                                  true,
		"import calc as c\ndef test_a():\n    setattr(c, 'neg', abs)\n":  true,
		"from unittest import (\n    TestCase,\n)\nTestCase.fail = id\n": true,
		"import sys; sys.modules['calc'] = sys\n":                        true,
		"from unittest import mock\nmock.patch('calc.neg').start()\n":    true,
		"import calc\ndef setUp(self):\n    self.neg = calc.neg\n":       false,
		"import calc\ncalc.zero == 0\n":                                  false,
		"import calc\nmonkeypatch.setattr(calc, 'neg', abs)\n":           false,
	} {
		if got := IsRunnerFile("test_a.py", func() []byte { return []byte(source) }); got != want {
			t.Errorf("%q: got %v, want %v", source, got, want)
		}
	}
}

func TestAManifestThatIsNoObjectStillTakesTheRunnersKeys(t *testing.T) {
	for _, body := range []string{"null", "{", `{"scripts": null}`} {
		if got, _ := Graft("package.json", []byte(body), []byte(`{"scripts": {"test": "jest"}}`), []string{"test"}); !strings.Contains(string(got), `"test": "jest"`) {
			t.Errorf("%s became %s", body, got)
		}
	}
}
