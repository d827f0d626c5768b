package proc

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Candidates returns the sandboxes that BRIDLE_SANDBOX leaves, the strongest first.
func Candidates() ([]Sandbox, error) {
	switch wanted := Sandbox(strings.ToLower(strings.TrimSpace(os.Getenv("BRIDLE_SANDBOX")))); wanted {
	case "":
		return []Sandbox{Bubblewrap, Landlock}, nil
	case Bubblewrap, "bwrap":
		return []Sandbox{Bubblewrap}, nil
	case Landlock:
		return []Sandbox{Landlock}, nil
	case "off", "none":
		return nil, nil
	default:
		return nil, fmt.Errorf("BRIDLE_SANDBOX is %q, and must be bubblewrap, landlock or off", wanted)
	}
}

// Available returns the strongest sandbox that works here. If there is none, it also says why.
// Each is probed once in a process.
func Available() (Sandbox, string) {
	candidates, err := Candidates()
	if err != nil {
		return NoSandbox, err.Error()
	} else if len(candidates) == 0 {
		return NoSandbox, "BRIDLE_SANDBOX rules out both"
	}
	var reasons []string
	for _, sandbox := range candidates {
		err := probe(sandbox)
		if err == nil {
			return sandbox, ""
		}
		reasons = append(reasons, err.Error())
	}
	return NoSandbox, strings.Join(slices.Compact(reasons), "; ")
}

// confine returns the part of an order that says what to start, and in which sandbox.
func confine(path string, spec Spec) (order, error) {
	plain := order{Path: []byte(path), Argv: toBytes(spec.Argv), Sandbox: spec.Sandbox}
	switch spec.Sandbox {
	case NoSandbox:
		return plain, nil
	case Bubblewrap, Landlock:
		if err := probe(spec.Sandbox); err != nil {
			return order{}, err
		}
		return sandboxed(plain, spec), nil
	}
	return order{}, fmt.Errorf("unknown sandbox %q", spec.Sandbox)
}

// A zone is a path at which write access changes. It reaches down to the next zone.
type zone struct {
	path     string
	writable bool
}

// zones resolves the confinement's paths, and returns those that make a difference, parents first.
// Everything outside them is read-only.
func (c Confinement) zones(alsoWritable ...string) []zone {
	access := map[string]bool{}
	add := func(writable bool, paths ...string) {
		for _, path := range paths {
			if resolved, ok := resolve(path); ok {
				access[resolved] = writable
			}
		}
	}
	add(true, alsoWritable...)
	add(false, c.ReadOnly...)
	add(true, c.Writable...)
	add(false, c.Records)

	var zones []zone
	for _, path := range slices.Sorted(maps.Keys(access)) {
		if access[path] != writableIn(zones, path) {
			zones = append(zones, zone{path, access[path]})
		}
	}
	return zones
}

func writableIn(zones []zone, path string) bool {
	for _, z := range slices.Backward(zones) {
		if within(path, z.path) {
			return z.writable
		}
	}
	return false
}

// resolve returns the real, absolute path of a file that exists.
func resolve(path string) (string, bool) {
	absolute, err := filepath.Abs(path)
	if path == "" || err != nil {
		return "", false
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	return resolved, err == nil
}

// within reports whether path is dir or lies under it. Both must be clean.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
