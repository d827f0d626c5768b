package repo

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestACommitIsTheOneThatGitWouldMake(t *testing.T) {
	now := regexp.MustCompile(`> \d{10} `)
	for name, test := range map[string]struct {
		env   []string
		plain bool
	}{
		"usual":          {nil, true},
		"another author": {[]string{"GIT_AUTHOR_NAME=Zoë <the> 100%s", "GIT_COMMITTER_EMAIL=c@example.com"}, true},
		"a fixed date":   {[]string{"GIT_AUTHOR_DATE=@999999999 +0130"}, false},
		"a POSIX zone":   {[]string{"TZ=XYZ-9:17"}, false},
		"an encoding":    {[]string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=i18n.commitEncoding", "GIT_CONFIG_VALUE_0=latin1"}, false},
	} {
		env := test.env
		if zone, set := os.LookupEnv("TZ"); set && name != "a POSIX zone" {
			env = append(env, "TZ="+zone)
		}
		r := newRepo(t, env...)
		if plain := r.plainIdentities() != nil; plain != test.plain {
			t.Errorf("%s: plain is %t", name, plain)
		}
		stored := func(c Commit, err error) string {
			return now.ReplaceAllString(string(must(r.Read(must(c, err).ID))), "> now ")
		}
		head := must(r.Resolve("HEAD"))
		for _, message := range []string{"é 100%d\n\n# body \n\nTask-ID: 1\n", "no end", "caf\xe9\n", "\ufffe\n"} {
			for _, parent := range []Commit{head, {}} {
				if got, want := stored(r.Commit(head.Tree, parent, message)), stored(r.commitTree(head.Tree, message, parent)); got != want {
					t.Errorf("%s: got %q, want %q", name, got, want)
				}
			}
		}
	}
}

func TestALaterCommitFollowsAChangeOfAddress(t *testing.T) {
	r := newRepo(t)
	head := must(r.Resolve("HEAD"))
	must(r.Commit(head.Tree, head, "first\n"))
	must(r.git("config", "user.email", "new@example.com"))
	r.asked.at = r.asked.at.Add(-3 * time.Second)
	if commit := string(must(r.Read(must(r.Commit(head.Tree, head, "second\n")).ID))); strings.Count(commit, "<new@example.com>") != 2 {
		t.Error(commit)
	}
}
