package taskfile

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/google/jsonschema-go/jsonschema"

	"bridle/internal/jsonval"
	"bridle/internal/report"
)

// Inspect looks at an artifact on disk. Its path may name a file or a directory, or be a glob.
func Inspect(root string, a report.Artifact) (found report.Found) {
	if a.Path == "" {
		return found
	}
	for _, path := range matches(root, a.Path) {
		found.Exists = true
		if a.MinBytes > 0 {
			eachFile(path, func(_ string, size int64) { found.Bytes += size })
		}
		if found.Mismatch == nil {
			found.Mismatch = validate(root, path, a)
		}
	}
	return found
}

func matches(root, pattern string) (paths []string) {
	if _, err := os.Stat(Under(root, pattern)); err == nil {
		return []string{Under(root, pattern)}
	}
	if !strings.ContainsAny(pattern, "*?[{") {
		return nil
	}
	names, _ := doublestar.Glob(os.DirFS(root), strings.TrimPrefix(pattern, "./"), doublestar.WithNoFollow())
	for _, name := range names {
		paths = append(paths, filepath.Join(root, name))
	}
	return paths
}

// eachFile visits a regular file, or those under a directory.
func eachFile(top string, visit func(path string, size int64)) {
	if resolved, err := filepath.EvalSymlinks(top); err == nil {
		top = resolved
	}
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == ownDir) {
			return fs.SkipDir
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			visit(path, info.Size())
		}
		return nil
	})
}

// validate holds a file to its artifact's JSON Schema, if there is one.
func validate(root, path string, a report.Artifact) (err error) {
	declared := a.Schema
	if file := a.SchemaFile(); file != "" {
		if declared, err = readObject(Under(root, file), maxWritten); err != nil {
			return err
		}
	}
	if declared.Kind() != jsonval.Map {
		return nil
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(declared), &schema); err != nil {
		return fmt.Errorf("read the schema: %w", err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return fmt.Errorf("read the schema: %w", err)
	}
	content, err := readJSON(path, maxGenerated)
	if err != nil {
		return err
	}
	var instance any
	if err := json.Unmarshal([]byte(content), &instance); err != nil {
		return err
	}
	return resolved.Validate(instance)
}

// Fingerprint digests a salt and the names and content of the files that some paths or globs
// match. It also says whether they matched any.
func Fingerprint(root, salt string, patterns []string) (digest string, matched bool) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q\n", salt)
	for _, pattern := range patterns {
		for _, top := range matches(root, pattern) {
			eachFile(top, func(path string, size int64) {
				matched = true
				fmt.Fprintf(hash, "%q %d\n", path, size)
				if file, err := os.Open(path); err == nil {
					_, _ = io.Copy(hash, file) // What cannot be read cannot matter to a check either.
					file.Close()
				}
			})
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), matched
}

// Tail returns the end of a regular file, or nothing if it cannot be read.
func Tail(path string, limit int64) string {
	if !IsFile(path) {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-limit, io.SeekEnd) // A shorter file is read from its start.
	data, _ := io.ReadAll(io.LimitReader(file, limit))
	return string(data)
}
