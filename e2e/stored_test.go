package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// TestStored holds this version to what each earlier format stored and printed; see testdata/stored/record.sh.
func TestStored(t *testing.T) {
	t.Parallel()
	formats, _ := filepath.Glob(filepath.Join("testdata", "stored", "format-*"))
	if len(formats) == 0 {
		t.Fatal("no stored format")
	}
	for _, dir := range formats {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			kept, _ := filepath.Abs(dir)
			a := newArena(t, projects()["shell"], "tar")
			a.must("restore", fmt.Sprintf(`git init -q; git fetch -q --update-head-ok '%[1]s/repository.bundle' 'refs/*:refs/*'; git reset -q --hard; git clean -qfdx
				tar xzf '%[1]s/state.tar.gz' --no-same-owner
				for file in .bridle/state/guide.json .bridle/state/.guide.json.source; do
					sed "s|/tmp/stored\.[^/]*/project|$(pwd -P)|g" $file >moved; mv moved $file
				done`, kept))
			a.printsTheSame(filepath.Join(kept, "printed"))
			a.keepsCommands(filepath.Join(kept, "commands.txt"))
			a.must("carry on", `bridle verify --strict HEAD~2..HEAD
				bridle workflow approve signoff; bridle workflow step; bridle workflow step
				bridle workflow status --json | grep '"status": "completed"'
				bridle task accept T5; bridle task retry T3
				bridle run --task T3 --agent-cmd 'rm -f broken; echo "{\"ticket\": \"$BRIDLE_TICKET\", \"verdict\": \"pass\"}" >"$BRIDLE_REPORT"'
				[ "$(cat five.txt three.txt | tr -d '\n')" = 533 ]
				bridle verify --strict HEAD~4..HEAD`)
		})
	}
}

// printsTheSame runs the command that each file is named for. Its JSON may have gained fields, and nothing else.
func (a *arena) printsTheSame(dir string) {
	files, err := os.ReadDir(dir)
	if err != nil {
		a.t.Fatal(err)
	}
	for _, file := range files {
		command := "bridle " + strings.ReplaceAll(strings.TrimSuffix(file.Name(), ".json"), "_", " ") + " --json"
		then, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			a.t.Fatal(err)
		}
		now, _ := a.shell(command + ` 2>/dev/null | sed "s|$(pwd -P)|PROJECT|g"`)
		losses := lost("", a.documents(string(then)), a.documents(now))
		// What keeps a pull request from being ready depends on cached results, which hold for one environment only.
		for _, loss := range slices.DeleteFunc(losses, func(loss string) bool { return strings.HasPrefix(loss, "[0].pr.in_the_way") }) {
			a.t.Errorf("%s: %s", command, loss)
		}
	}
}

func (a *arena) documents(stream string) (all []any) {
	stream = regexp.MustCompile(`/tmp/stored\.\w+/project`).ReplaceAllString(stream, "PROJECT")
	for decoder := json.NewDecoder(strings.NewReader(stream)); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) && len(all) > 0 {
			return all
		} else if err != nil {
			a.t.Fatalf("%v in %q", err, stream)
		}
		all = append(all, document)
	}
}

// lost lists what is in the JSON value then, and is gone or different in now.
func lost(path string, then, now any) (losses []string) {
	switch then := then.(type) {
	case map[string]any:
		if now, ok := now.(map[string]any); ok {
			for key := range then {
				losses = append(losses, lost(path+"."+key, then[key], now[key])...)
			}
			return losses
		}
	case []any:
		if now, ok := now.([]any); ok && len(now) == len(then) {
			for i := range then {
				losses = append(losses, lost(fmt.Sprintf("%s[%d]", path, i), then[i], now[i])...)
			}
			return losses
		}
	default:
		if then == now {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %v, and is %v", path, then, now)}
}

// keepsCommands reads lines of the form "COMMAND: FLAG...".
func (a *arena) keepsCommands(file string) {
	lines, err := os.ReadFile(file)
	if err != nil {
		a.t.Fatal(err)
	}
	for line := range strings.Lines(string(lines)) {
		command, flags, _ := strings.Cut(line, ":")
		help, _ := a.shell("bridle help " + command)
		if !strings.Contains(help, "\n  "+strings.TrimSpace("bridle "+command)) {
			a.t.Errorf("bridle %s is gone", command)
		}
		words := strings.Fields(strings.ReplaceAll(help, ",", " "))
		for flag := range strings.FieldsSeq(flags) {
			if !slices.Contains(words, flag) {
				a.t.Errorf("bridle %s has lost %s", command, flag)
			}
		}
	}
}
