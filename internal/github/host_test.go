package github

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRemotes(t *testing.T) {
	for remote, want := range map[string]Address{
		"git@github.com:acme/widgets.git":               {Host: "github.com", Owner: "acme", Name: "widgets"},
		"https://user:secret@GitHub.com:443/acme/w.js/": {Host: "github.com", Owner: "acme", Name: "w.js"},
		"ssh://git@ssh.github.com:443/acme/.github.git": {Host: "github.com", Owner: "acme", Name: ".github"},
		"ssh://git@ghe.example:2222/acme/widgets":       {Host: "ghe.example", Owner: "acme", Name: "widgets"},
		"https://ghe.example:8443/acme/widgets.git":     {Host: "ghe.example:8443", Owner: "acme", Name: "widgets"},
		"http://ghe.example/acme/widgets":               {Host: "ghe.example", Owner: "acme", Name: "widgets"},
		"http://127.0.0.1:8080/acme/widgets":            {Host: "127.0.0.1:8080", Plain: true, Owner: "acme", Name: "widgets"},

		"/srv/acme/widgets.git": {}, "../acme/widgets": {}, "file:///acme/widgets": {}, "https://ghe.example/a/b/c": {}, "https://ghe.example/a/..": {}, "": {},
	} {
		if got, ok := ParseRemote(remote); got != want || ok != (want.Host != "") {
			t.Errorf("ParseRemote(%q) = %+v, %t", remote, got, ok)
		}
	}
}

func TestEveryFormOfARemoteNamesTheSameRepository(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Address{Host: "ghe.example", Owner: rapid.StringMatching(`\w[\w-]{0,8}`).Draw(t, "owner"), Name: rapid.StringMatching(`\.?[a-fA-F0-9_-][a-f0-9.-]{0,8}`).Draw(t, "name")}
		remote := rapid.SampledFrom([]string{"git@ghe.example:", "ghe.example:/", "ssh://git@ghe.example:22/", "https://ghe.example/"}).Draw(t, "start") +
			want.Repository() + rapid.SampledFrom([]string{"", ".git", "/", ".git/"}).Draw(t, "end")
		if got, _ := ParseRemote(remote); got != want {
			t.Fatalf("%s is %+v", remote, got)
		}
	})
}

// No request is made here. The gh on PATH is a script that, like the real one, prefers a token from its environment.
func TestEachHostHasItsAPIAndGetsOnlyItsOwnToken(t *testing.T) {
	bin := t.TempDir()
	script := "#!/bin/sh\n[ -z \"$GH_ENTERPRISE_TOKEN\" ] || { echo $GH_ENTERPRISE_TOKEN; exit; }\n[ \"$*\" = \"auth token --hostname $LOGGED_IN\" ] && echo from-gh\n"
	if err := os.WriteFile(filepath.Join(bin, "gh"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ host, env, want string }{
		{"github.com", "GITHUB_TOKEN=b GH_TOKEN=a", "https://api.github.com a"},
		{"github.com", "GITHUB_TOKEN=b GH_TOKEN=", "https://api.github.com b"},
		{"github.com", "GH_ENTERPRISE_TOKEN=e LOGGED_IN=github.com", "https://api.github.com from-gh"},
		{"acme.ghe.com", "GH_TOKEN=a", "https://api.acme.ghe.com a"},
		{"ghe.example", "GH_TOKEN=a GH_ENTERPRISE_TOKEN=e", "there is no token for ghe.example"},
		{"ghe.example", "GH_ENTERPRISE_TOKEN=e GH_HOST=other.example", "there is no token for ghe.example"},
		{"ghe.example", "GH_TOKEN=a LOGGED_IN=ghe.example", "https://ghe.example/api/v3 from-gh"},
		{"ghe.example", "GH_TOKEN=a GH_ENTERPRISE_TOKEN=e GH_HOST=ghe.example", "https://ghe.example/api/v3 e"},
		{"alias", "GH_TOKEN=a GITHUB_API_URL=https://ghe.example/api/v3/", "https://ghe.example/api/v3 a"},
		{"ghe.example", "GH_TOKEN=a GITHUB_API_URL=http://ghe.example", "$GITHUB_API_URL is not an https address"},
		{"github.com", "GH_TOKEN=é", "$GH_TOKEN holds spaces or other characters"},
	} {
		env := append(strings.Fields(c.env), "PATH="+bin)
		endpoint, err := Locate(Address{Host: c.host}, env)
		var got string
		if err == nil {
			got, err = endpoint.Token(t.Context(), env)
			got = endpoint.API.String() + " " + got
		}
		if err == nil && got != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s with %s: got %q, %v; want %q", c.host, c.env, got, err, c.want)
		}
	}
}
