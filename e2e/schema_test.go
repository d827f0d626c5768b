package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"bridle/internal/cli"
	"bridle/internal/config"
	"bridle/internal/schema"
)

func published(name string) schema.Document {
	documents := cli.Schemas()
	return documents[slices.IndexFunc(documents, func(d schema.Document) bool { return d.Name == name })]
}

func TestPublishedSchemasAreCurrent(t *testing.T) {
	const mend = "run `go run ./cmd/bridle schema --out docs/schemas`"
	for _, document := range cli.Schemas() {
		want, err := document.Encode()
		if got, _ := os.ReadFile(filepath.Join("..", "docs", "schemas", document.File())); err != nil || !bytes.Equal(got, want) {
			t.Errorf("docs/schemas/%s is out of date (%v): %s", document.File(), err, mend)
		}
	}
	if files, _ := filepath.Glob("../docs/schemas/*"); len(files) != len(cli.Schemas()) {
		t.Errorf("docs/schemas has %d files for %d schemas: empty it, and %s", len(files), len(cli.Schemas()), mend)
	}
}

// Every settings file of the scripts and the manual that Bridle takes, an editor takes too.
func TestPublishedSchemaTakesRealSettings(t *testing.T) {
	files := map[string]string{}
	scripts, _ := filepath.Glob("testdata/*/*.txtar")
	for _, script := range scripts {
		archive, err := txtar.ParseFile(script)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			if strings.HasSuffix(file.Name, ".yaml") {
				files[string(file.Data)] = script
			}
		}
	}
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range pages {
		content, _ := os.ReadFile(page)
		for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(content, -1) {
			files[string(example[1])] = page
		}
	}
	dir, taken := t.TempDir(), 0
	for content, source := range files {
		if err := os.WriteFile(filepath.Join(dir, config.FileName), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := config.Load(dir, config.Flags{}, nil); err != nil {
			continue
		}
		data, err := yaml.YAMLToJSON([]byte(content))
		if taken++; err == nil {
			err = published("settings").Validate(data)
		}
		if err != nil {
			t.Errorf("%s: %v\n%s", source, err, content)
		}
	}
	if taken < 30 {
		t.Errorf("only %d settings files were found", taken)
	}
}

// conforms requires a file to hold JSON values, one or more, of a published schema.
func conforms(ts *testscript.TestScript, negated bool, args []string) {
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile(args[1])))
	var err error
	for first := true; err == nil; first = false {
		var value json.RawMessage
		if err = decoder.Decode(&value); err == nil {
			err = published(args[0]).Validate(value)
		} else if errors.Is(err, io.EOF) && !first {
			err = nil
			break
		}
	}
	if (err != nil) != negated {
		ts.Fatalf("%s against the schema %s: %v", args[1], args[0], err)
	}
}
