package runner

import (
	"os"
	"path/filepath"
	"testing"
)

func TestBuildToolsReportsAreFoundInModulesTwoFoldersDeep(t *testing.T) {
	dir := t.TempDir()
	want := map[string]bool{
		"target/surefire-reports/TEST-a.xml":           true,
		"[core]/target/failsafe-reports/TEST-a.xml":    true,
		"libs/core/build/test-results/test/TEST-a.xml": true,
		"libs/core/target/other-reports/TEST-a.xml":    false,
		"a/b/c/target/surefire-reports/TEST-a.xml":     false,
	}
	for name := range want {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	files := resultFiles(Command{Dir: dir})
	for name, wanted := range want {
		if _, found := files[filepath.Join(dir, name)]; found != wanted {
			t.Errorf("%s: found is %t, want %t", name, found, wanted)
		}
	}
}
