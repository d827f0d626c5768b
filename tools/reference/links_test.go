package main

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"testing"

	"bridle/internal/doctest"
	"bridle/internal/testenv"
)

func manual(t *testing.T) []doctest.Page {
	t.Helper()
	found, err := doctest.Manual()
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestEveryLinkResolvesAndEveryPageHasOne(t *testing.T) {
	pages, anchors, linked := manual(t), map[string]map[string]bool{}, map[string]bool{"README.md": true}
	for _, page := range pages {
		anchors[page.Path] = page.Anchors
	}
	for _, page := range pages {
		for _, link := range page.Links {
			to, err := url.Parse(link)
			if err != nil {
				t.Errorf("%s: %v", page.Path, err)
			}
			if err != nil || to.IsAbs() {
				continue
			}
			file := page.Path
			if to.Path != "" {
				file = path.Join(path.Dir(page.Path), to.Path)
				linked[file], linked[file+"/README.md"] = true, true
			}
			if _, err := os.Stat(filepath.Join(testenv.Root(), file)); err != nil || !filepath.IsLocal(file) {
				t.Errorf("%s links to %s, which is not there", page.Path, link)
			} else if to.Fragment != "" && !anchors[file][to.Fragment] {
				t.Errorf("%s links to %s, but %s has no such heading", page.Path, link, file)
			}
		}
	}
	for _, page := range pages {
		if !linked[page.Path] {
			t.Errorf("no page links to %s", page.Path)
		}
	}
}
