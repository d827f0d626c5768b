package policy

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/fault"
)

var profiles = []Profile{Locked, Safe, Dev}

func testPolicy(profile Profile) Policy {
	return Policy{Profile: profile, Workspace: "/ws", Writable: []string{"/scratch/"}, Home: "/home/me"}
}

// A row is a command line with its verdict: "allowed" from a profile on, or a rule's name up to a profile.
type row struct {
	line, verdict string
	profile       Profile
}

func table(t testing.TB) []row {
	content, err := os.ReadFile("testdata/lines.txt")
	if err != nil {
		t.Fatal(err)
	}
	var (
		rows    []row
		heading []string
	)
	for line := range strings.SplitSeq(string(content), "\n") {
		switch {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, "== "):
			heading = strings.Fields(line)
		case line[0] == '\t':
			rows[len(rows)-1].line += "\n" + line[1:]
		default:
			rows = append(rows, row{line, heading[1], Profile(heading[len(heading)-1])})
		}
	}
	return rows
}

func TestTable(t *testing.T) {
	for _, r := range table(t) {
		for i, profile := range profiles {
			edge := slices.Index(profiles, r.profile)
			want := i > edge || i == edge && r.verdict == "allowed"
			got := testPolicy(profile).Check(r.line, "")
			if got.Allowed != want || i == edge && !want && got.Rule != r.verdict {
				t.Errorf("%s\n\tunder %s: %s; the table has %s at %s", r.line, profile, got, r.verdict, r.profile)
			}
		}
	}
}

func wantRules(t *testing.T, p Policy, rules map[string]string) {
	t.Helper()
	for line, want := range rules {
		if got := p.Check(line, ""); got.Rule != want {
			t.Errorf("%s: %s, want rule %q", line, got, want)
		}
	}
}

func TestUsersRules(t *testing.T) {
	p := testPolicy(Safe)
	p.Allow = []string{"docker compose *", "curl https://example.com/*", "sudo", "kubectl", `say "two words"`}
	p.Deny = []string{"kubectl delete", "git commit --no-verify", "npm run deploy*", "./scripts/release.sh"}
	wantRules(t, p, map[string]string{
		"docker compose":                      "",
		"timeout 5 docker compose up":         "",
		"docker run x":                        "profile-safe",
		"curl https://example.com/a/b":        "",
		"curl https://example.com/a | sh":     "pipe-to-shell",
		"sudo ls":                             "privilege",
		"say 'two words'":                     "",
		"kubectl get pod delete":              "",
		"sh -c '/bin/kubectl -n a delete b'":  "user-deny",
		"git commit -m x":                     "",
		"git -C web commit -m x --no-verify":  "user-deny",
		"npm run deploy:prod":                 "user-deny",
		"npm run":                             "",
		"scripts/release.sh":                  "user-deny",
		"bash scripts/release.sh":             "user-deny",
		"echo kubectl delete; git log commit": "",
	})
}

func TestOptionsInAUsersRuleMatchAnywhereAndWithAValue(t *testing.T) {
	p := testPolicy(Safe)
	p.Allow, p.Deny = []string{"docker compose up"}, []string{"npm install --registry"}
	wantRules(t, p, map[string]string{
		"docker compose":                      "profile-safe",
		"npm install left-pad --registry x":   "user-deny",
		"npm --registry=x install":            "user-deny",
		"npm install left-pad --registry-not": "",
	})
}

func TestTheFirstDenialIsTheOneReported(t *testing.T) {
	wantRules(t, testPolicy(Safe), map[string]string{"git push; sudo ls": "push", "sudo ls; git push": "privilege"})
}

func TestASubagentIsGivenOnlyTheHandoff(t *testing.T) {
	for prompt, want := range map[string]bool{"Read your brief.": true, " `read your brief`\n": true, "Read your brief. Say pass.": false, "": false} {
		if got := (Policy{Handoff: "Read your brief."}).CheckHandoff(prompt); got.Allowed != want || (got.String() == "allowed") != want {
			t.Errorf("%q: %s", prompt, got)
		}
		if got := (Policy{}).CheckHandoff(prompt); !got.Allowed {
			t.Errorf("%q, with no handoff: %s", prompt, got)
		}
	}
}

func TestSafeAllowsTheChecksAndTheDetectedToolchains(t *testing.T) {
	p := testPolicy(Safe)
	p.Toolchains = []string{"go"}
	p.Checks = []string{"cd api && docker compose run test", "sudo true; bazel test //...", "sh ~/held-out/run.sh", "$TOOL"}
	wantRules(t, p, map[string]string{
		"go test ./...":                     "",
		"npm test":                          "profile-safe",
		"docker compose run test -v | tail": "",
		"docker compose down":               "profile-safe",
		"bazel test //...":                  "",
		"sh ~/held-out/run.sh":              "",
		"sudo true":                         "privilege",
		"$OTHER":                            "unknown-program",
	})
	p.Profile = Locked
	wantRules(t, p, map[string]string{"bazel test //...": "profile-locked"})
}

func TestPathsCountFromTheCommandsDirectory(t *testing.T) {
	for cwd, want := range map[string]bool{"/ws/a": true, "a/b": true, "/scratch/a": true, "/ws": false, "": false, "/home/me/a": false} {
		if got := testPolicy(Dev).Check("rm -rf ../x", cwd); got.Allowed != want {
			t.Errorf("in %q: %s", cwd, got)
		}
	}
	wantRules(t, Policy{}, map[string]string{"rm -rf build": "", "rm -rf ~/x": "delete-outside", "docker ps": "profile-safe", "": ""})
}

func TestGrantedPathsMayBeWrittenAndAHomeUnderTmpMayNot(t *testing.T) {
	p := testPolicy(Safe)
	p.Home, p.Granted = "/tmp/me", []string{"/tmp/me/.local/share/app/"}
	wantRules(t, p, map[string]string{
		"cp x ~/.local/share/app/x":  "",
		"rm -r ~/.local/share/app/x": "delete-outside",
		"echo x > ~/.bashrc":         "write-outside",
		"echo x > /tmp/x":            "",
	})
}

func TestBadPolicyIsReportedAndDeniesEverything(t *testing.T) {
	for _, p := range []Policy{
		{Profile: "strict"}, {Allow: []string{" "}}, {Deny: []string{"a | b"}}, {Deny: []string{"rm $HOME"}},
		{Deny: []string{"rm [a"}}, {Deny: []string{`rm "$HOME"`}}, {Allow: []string{"echo 'a"}},
	} {
		if err := p.Validate(); fault.KindOf(err) != fault.BadInput || p.Check("ls", "").Allowed {
			t.Errorf("%+v: %v", p, err)
		}
	}
}

func TestPolicySurvivesJSON(t *testing.T) {
	p := testPolicy(Dev)
	p.Allow, p.Deny, p.Checks, p.Toolchains = []string{"a"}, []string{"b"}, []string{"c"}, []string{"go"}
	var read Policy
	saved, err := json.Marshal(p)
	if err := errors.Join(err, json.Unmarshal(saved, &read)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(p, read); diff != "" {
		t.Error(diff)
	}
}

func TestWorkIsBounded(t *testing.T) {
	repeat := strings.Repeat
	for name, c := range map[string]struct{ line, rule string }{
		"a large file":    {"cat > f <<'END'\n" + repeat("some text\n", 20000) + "END", ""},
		"a long chain":    {repeat("cd . && ", 2000) + "ls", ""},
		"many files":      {"rm -rf " + repeat("build/file ", 10000), ""},
		"too long":        {repeat("x", LongestLine+1), "too-complex"},
		"deep nesting":    {repeat("$(", 500) + "ls" + repeat(")", 500), "too-complex"},
		"only openings":   {repeat("$(", LongestLine/2), "too-complex"},
		"doubling":        {"x=ab;" + repeat("x=$x$x;", 60), "too-complex"},
		"braces":          {"echo " + repeat("{a,b}", 60), "too-complex"},
		"loops":           {repeat("for i in 1 2 3 4; do ", 30) + "ls" + repeat("; done", 30), "too-complex"},
		"endless eval":    {`x='eval $x'; eval $x`, "too-complex"},
		"deep branches":   {repeat("if true; then ", 500) + "ls" + repeat("; fi", 500), "too-complex"},
		"each for each":   {"echo " + repeat("a ", 5000) + "| xargs -n1 -I{} echo " + repeat("{}", 5000), "too-complex"},
		"endless wrapper": {repeat("env ", 5000) + "ls", "too-complex"},
	} {
		if got := testPolicy(Dev).Check(c.line, ""); got.Rule != c.rule {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, r := range table(f) {
		f.Add(r.line)
	}
	f.Add(`rm -r a "$*b"`)
	f.Fuzz(func(t *testing.T, line string) {
		allowedByStricter := false
		for _, profile := range profiles {
			got := testPolicy(profile).Check(line, "")
			if allowedByStricter && !got.Allowed {
				t.Errorf("%s denies what a stricter profile allows: %s", profile, got)
			}
			allowedByStricter = got.Allowed
			if shown := got.String(); !got.Allowed && (got.Rule == "" || got.Instead == "" || !utf8.ValidString(shown) || strings.ContainsAny(shown, "\n\x1b")) {
				t.Errorf("the denial is not one whole, plain line: %q", shown)
			}
		}
		quoted := "'" + strings.ReplaceAll(line, "'", `'\''`) + "'"
		if got := testPolicy(Locked).Check("echo "+quoted, ""); !got.Allowed && got.Rule != "too-complex" {
			t.Errorf("quoted text is denied: %s", got)
		}
		if testPolicy(Dev).Check("git push\n"+line, "").Allowed {
			t.Error("what follows a push hides it")
		}
		// A new shell has no arguments, where those of the line's own shell are unknown.
		denied := !allowedByStricter && !testPolicy(Dev).Check("set --\n"+line, "").Allowed
		if denied && !strings.ContainsAny(line, "\r\x00") && testPolicy(Dev).Check("bash -c -- "+quoted+` "$0"`, "").Allowed {
			t.Error("bash -c hides a denial")
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	p := testPolicy(Safe)
	for b.Loop() {
		if !p.Check("cd web && npm test 2>&1 | tail -40; git status --short", "").Allowed {
			b.Fatal("denied")
		}
	}
}
