package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bridle/internal/testenv"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	written, err := os.ReadFile(filepath.Join(testenv.Root(), pagePath))
	if err != nil {
		t.Error(err)
	}
	if diff := cmp.Diff(strings.Split(string(written), "\n"), strings.Split(reference(), "\n")); diff != "" {
		t.Errorf("%s is out of date: run `go run ./tools/reference` (-page +code)\n%s", pagePath, diff)
	}
}
