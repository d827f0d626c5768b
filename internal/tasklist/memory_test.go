package tasklist

import (
	"runtime"
	"testing"
	"unsafe"
	"weak"
)

// A run keeps these of each task, and reads each task from another version of the list.
func TestATasksNamesDoNotKeepTheFileInMemory(t *testing.T) {
	d, err := parse("tasks.md", []byte("- [ ] T001 Build\n  Check: `make`\n  Test file: a_test.go\n"))
	if err != nil {
		t.Fatal(err)
	}
	file, first := weak.Make(unsafe.StringData(d.src.text)), d.Tasks[0]
	kept := [...]string{first.ID, first.Key, first.Title, first.Check, first.TestFile}
	for range 3 { // the pools of the regexps let go after two
		runtime.GC()
	}
	if file.Value() != nil || kept != [...]string{"T001", "T001", "Build", "make", "a_test.go"} {
		t.Errorf("the file is in memory: %t; kept %q", file.Value() != nil, kept)
	}
}
