package stack

import (
	"testing"
	"testing/fstest"
)

func TestDetect(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"":                            {"README.md": "react", "node_modules/package.json": "{}", "a/b/go.mod": ""},
		"go, make":                    {"go.mod": "", "Makefile": ""},
		"python, django, pip, pytest": {"requirements-dev.txt": "\ufeffDjango>=5\r\npytest[testing] # tests\r\n"},
		"python, fastapi, uv":         {"pyproject.toml": "description = 'Not a flask app'\ndependencies = ['fastapi~=1.0']", "uv.lock": ""},
		"rust, javascript, vue, vite": {"Cargo.toml": "", "web/package.json": `{"dependencies": {"vue": "3"}}`, "web/vite.config.js": ""},
	} {
		tree := fstest.MapFS{}
		for name, content := range files {
			tree[name] = &fstest.MapFile{Data: []byte(content)}
		}
		if got := Detect(tree).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
