// Package taskfile reads and writes the files of checks that run in place: task and workflow
// files, artifacts, workflow state and reports.
//
// A file is replaced whole or not at all, and state is changed only under a lock.
// Nothing here needs a Git repository.
package taskfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"

	"bridle/internal/fault"
	"bridle/internal/jsonval"
	"bridle/internal/report"
)

// The largest files that are read: those that people write, and those that grow with use.
const (
	maxWritten   = 16 << 20
	maxGenerated = 256 << 20
)

// A Task is a task.json: an artifact and the checks that judge it.
type Task struct {
	ID, Path  string
	Checks    []jsonval.Value
	Artifacts []report.Artifact
	Raw       jsonval.Value
}

// LoadTask reads a task file. Its checks are left for the runner to make sense of, one by one.
func LoadTask(path string) (Task, error) {
	path = Abs(path)
	raw, err := readObject(path, maxWritten)
	o := raw.Object()
	return Task{
		ID: cmp.Or(o.Get("id").Text(), "unknown_task"), Path: path, Raw: raw,
		Checks: o.Get("checks").Items(), Artifacts: report.ReadArtifacts(o.Get("artifacts")),
	}, err
}

// Root returns the project that a task or workflow file belongs to: its own directory, or the one
// above if that is named tasks or workflows.
func Root(file string) string {
	dir := filepath.Dir(Abs(file))
	if name := filepath.Base(dir); name == "tasks" || name == "workflows" {
		return filepath.Dir(dir)
	}
	return dir
}

// Abs returns an absolute path, or path itself if the working directory is gone.
func Abs(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// Under resolves a path against a root.
func Under(root, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(root, path)
}

// Upward yields dir and the directories above it, as far as the top of a Git repository.
// It stops below a shared directory such as /tmp, where a file could be anyone's.
func Upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir = Abs(dir); yield(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if above, err := os.Stat(filepath.Dir(dir)); IsRepository(dir) || err != nil || above.Mode()&fs.ModeSticky != 0 {
				return
			}
		}
	}
}

// IsRepository reports whether dir is the top of a Git checkout.
func IsRepository(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}

// Find returns the nearest file, from dir upward, that has one of some relative names, or nothing.
func Find(dir string, names ...string) string {
	for at := range Upward(dir) {
		for _, name := range names {
			if path := Under(at, name); IsFile(path) {
				return path
			}
		}
	}
	return ""
}

// IsFile reports whether path is a regular file, or a link to one.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// ReadText reads a file that a person wrote, in UTF-8 or, with a byte order mark, UTF-16.
func ReadText(path string) (string, error) {
	data, err := readText(path, maxWritten)
	return string(data), err
}

func readText(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.Input("%s: %w", path, fs.ErrNotExist).Try("check the path")
	case err == nil && (!info.Mode().IsRegular() || info.Size() > limit):
		return nil, fault.Input("%s is not a regular file of at most %d MB", path, limit>>20).Try("name one that is")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Input("%w", err).Try("make the file readable")
	}
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		data, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
	}
	if err != nil || !utf8.Valid(data) {
		valid := 0
		for clean := bytes.ToValidUTF8(data, nil); valid < len(clean) && clean[valid] == data[valid]; {
			valid++
		}
		return nil, fault.Input("%s:%d: the text is not UTF-8", path, lineOf(data, valid)).Try("save the file as UTF-8")
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}

func readJSON(path string, limit int64) (jsonval.Value, error) {
	data, err := readText(path, limit)
	if err != nil {
		return "", err
	}
	value, err := jsonval.Parse(data)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return "", fault.Input("%s:%d: %w", path, lineOf(data, int(syntax.Offset)-1), err).Try("mend the JSON there")
	}
	return value, err
}

func readObject(path string, limit int64) (jsonval.Value, error) {
	value, err := readJSON(path, limit)
	if err == nil && value.Kind() != jsonval.Map {
		return "", fault.Input("%s:1: the file is not a JSON object", path).Try("write it as {…}")
	}
	return value, err
}

func lineOf(data []byte, offset int) int {
	return 1 + bytes.Count(data[:min(max(offset, 0), len(data))], []byte("\n"))
}

const ownDir = ".bridle"

// OwnDir returns the directory in which Bridle keeps a project's reports, state and notes.
func OwnDir(root string) string { return filepath.Join(root, ownDir) }

// makeDir creates a directory. One directly under .bridle keeps itself out of Git.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fault.Input("create directory: %w", err).Try("choose a place that can be written to")
	}
	if filepath.Base(filepath.Dir(dir)) == ownDir {
		return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o666)
	}
	return nil
}

// beside returns the name of a hidden file that belongs with path.
func beside(path, suffix string) string {
	return filepath.Join(filepath.Dir(path), "."+strings.TrimPrefix(filepath.Base(path), ".")+"."+suffix)
}

// Rewrite replaces a file that must survive a power cut. Its mode is kept, and so is a link to it.
func Rewrite(path, content string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, []byte(content), 0o666, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// replace writes a file through a rename, without the sync of [Rewrite]. What it writes can be
// made again, and the sync would cost more than a quick check.
func replace(path string, data []byte) error {
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".writing-*")
	if err != nil {
		return fault.Input("write %s: %w", path, err).Try("choose a place that can be written to")
	}
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Chmod(0o644), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		os.Remove(file.Name())
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
