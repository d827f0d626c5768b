package proc

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestToolCaches(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("caches matter only where there is a sandbox")
	}
	for _, c := range []struct {
		name, programs, env string
		files               map[string]string
		want                string
	}{
		{name: "nothing is made for tools that are not installed", want: ".cache"},
		{name: "a fresh home", programs: "go npm", want: ".cache .cache/go-build .config/go/telemetry .npm go/pkg go/pkg/mod"},
		{name: "a cache that exists needs no program", files: map[string]string{".gradle/x": ""}, want: ".cache .gradle"},
		{
			name: "the environment moves them", programs: "npm",
			env:  "XDG_CACHE_HOME=~/c NPM_CONFIG_CACHE=~/n CARGO_TARGET_DIR=~/t GOCACHE=off",
			want: "c n t",
		},
		{
			name: "settings files move them", programs: "go", env: "GOCACHE=~/first",
			files: map[string]string{
				".config/go/env": "GOCACHE=~/second\nGOPATH=~/p:/other\n",
				".npmrc":         "\ufeffcache = \"${HOME}/n\"\r\n; cache=~/old\r\n",
			},
			want: ".cache .config/go/telemetry first n p/pkg p/pkg/mod",
		},
		{name: "never a whole home or /tmp", env: "XDG_CACHE_HOME=/tmp PIP_CACHE_DIR=~/ UV_CACHE_DIR=/ CARGO_HOME=~/.."},
	} {
		t.Run(c.name, func(t *testing.T) {
			home, bin := t.TempDir(), t.TempDir()
			for program := range strings.FieldsSeq("sh " + c.programs) {
				write(t, bin+"/"+program, "")
			}
			for name, content := range c.files {
				write(t, home+"/"+name, content)
			}
			env := append(strings.Fields(strings.ReplaceAll(c.env, "~", home)), "HOME="+home, "PATH="+bin)
			var got []string
			for _, dir := range ToolCaches(env) {
				if strings.HasPrefix(dir, "/tmp/") && !within(dir, home) {
					continue // A tool's own directory under XDG_CACHE_HOME=/tmp, if this machine has one.
				}
				got = append(got, strings.TrimPrefix(dir, home+"/"))
			}
			slices.Sort(got)
			if diff := cmp.Diff(c.want, strings.Join(got, " ")); diff != "" {
				t.Error(diff)
			}
			entries, _ := os.ReadDir(home)
			for _, entry := range entries {
				if entry.IsDir() && !strings.Contains(c.want, entry.Name()) {
					t.Errorf("%s was made for nothing", entry.Name())
				}
			}
		})
	}
}

func TestEnvironmentHelpersLeaveTheirInputAlone(t *testing.T) {
	env := []string{"A=1", "B=x=y", "A=2"}
	for want, got := range map[string][]string{
		"B=x=y A=3 C=":  Setenv(env, "A=3", "C="),
		"B=x=y":         Unsetenv(env, "A", "Z"),
		"2 x=y ":        {Getenv(env, "A"), Getenv(env, "B"), Getenv(env, "Z")},
		"A=1 B=x=y A=2": env,
	} {
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
