package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bridle/internal/fault"
	"bridle/internal/text"
)

// HarnessFile holds the settings of task-harness.
const HarnessFile = "harness.yaml"

// Harness is the workflow section of [HarnessFile]. Other keys were for the agent to read, and are passed over.
type Harness struct {
	TasksRoot     string   `yaml:"tasks_root"`
	ArtifactsRoot string   `yaml:"artifacts_root"`
	StatusFile    string   `yaml:"status_file"`
	Model         string   `yaml:"default_model"`
	Effort        string   `yaml:"reasoning_effort"`
	Continues     string   `yaml:"max_autopilot_continues"`
	Quality       []string `yaml:"quality_commands"`
	Deny          []string `yaml:"deny_shell_patterns"`
}

// ReadHarness reads the file at root. Without one, every value is empty.
func ReadHarness(root string) (Harness, error) {
	var file struct{ Workflow Harness }
	path := filepath.Join(root, HarnessFile)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Harness{}, nil
	} else if err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		return Harness{}, fault.Input("%s is not a file of at most 1 MB", HarnessFile).Try("replace it with one")
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	}
	if err == nil {
		err = yaml.Unmarshal(data, &file)
	}
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return Harness{}, fault.Input("%s:%d: %s", HarnessFile, syntax.GetToken().Position.Line, text.Line(syntax.GetMessage(), 200)).
			Try("mend it; quality_commands and deny_shell_patterns are lists of strings, and the other keys take one value")
	} else if err != nil {
		return Harness{}, fault.Input("%s: %s", HarnessFile, text.Line(err.Error(), 200)).Try("make it readable YAML")
	}
	return file.Workflow, nil
}
