package evidence

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// IsOnlyTest is [IsTest] for where a wrong yes costs more than a wrong no: the file's own language has to treat it as a test.
func IsOnlyTest(file string) bool {
	dir, name := path.Split(file)
	byPrefix := []string{".py", ".rb", ".sh", ".bash", ".c", ".cc", ".cpp", ".js", ".cjs", ".mjs", ".lua", ".R", ".m"}
	switch ext := path.Ext(name); {
	case IsTest(dir+"x") || name == "conftest.py":
		return true
	case ext == ".go":
		return strings.HasSuffix(name, "_test.go")
	case (strings.HasPrefix(name, "test_") || strings.HasPrefix(name, "test-")) && !slices.Contains(byPrefix, ext):
		return IsTest("x" + name)
	}
	return IsTest(file)
}

// SameButForTests reports whether two versions of a source file differ only in the tests that it holds, and in white space.
func SameButForTests(file string, old, now []byte) bool {
	words := func(source []byte) [][]byte {
		bare, _ := Graft(file, source, nil, nil)
		return bytes.Fields(bare)
	}
	return slices.EqualFunc(words(old), words(now), bytes.Equal)
}
