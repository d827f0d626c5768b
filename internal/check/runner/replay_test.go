package runner

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// portable takes the recording machine's paths and name out of a recording.
func portable(content []byte, root, hooks string) []byte {
	host, _ := os.Hostname()
	s := strings.NewReplacer(root, "$ROOT", strings.ReplaceAll(root, " ", "%20"), "$ROOT", hooks, "$HOOKS",
		`hostname="`+host, `hostname="host`).Replace(string(content))
	elsewhere := regexp.MustCompile(`(?m)(^|[\s("'=]|file://|\.\.|\\n)(/[\w.@+-]+)+/([\w.@+-]+)`)
	return []byte(elsewhere.ReplaceAllString(s, "${1}/elsewhere/$3"))
}

// TestRecordedRunners needs none of the runners. Renew its recordings with -run TestRealRunners -record.
func TestRecordedRunners(t *testing.T) {
	for _, s := range scenarios(t) {
		recording, err := txtar.ParseFile(s.recordingFile())
		if err != nil {
			t.Fatal(err)
		}
		for i, g := range s.groups {
			t.Run(fmt.Sprint(s.name, i), func(t *testing.T) {
				root, dir := s.checkout(t), t.TempDir()
				w := newWatch(Command{Line: g.commands[0], Root: root, Dir: root, Mask: unmasked, Results: []string{"out/*"}})
				w.before = resultFiles(w.command)
				exit := -1
				for _, file := range recording.Files {
					name, ours := strings.CutPrefix(file.Name, fmt.Sprint(i, "/"))
					data := bytes.ReplaceAll(file.Data, []byte("$ROOT"), []byte(root))
					switch {
					case !ours:
					case name == "exit":
						exit, _ = strconv.Atoi(strings.TrimSpace(string(data)))
					case name == "output":
						_, _ = w.Write(data)
					case strings.HasPrefix(name, "files/"):
						write(t, filepath.Join(root, strings.TrimPrefix(name, "files/")), data)
					default:
						write(t, filepath.Join(dir, name), data)
					}
				}
				result, failures := w.finish(filepath.Join(dir, reportsDir), exit, false)
				g.verify(t, g.commands[0], result, failures)
			})
		}
	}
}

func write(t testing.TB, path string, data []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}
