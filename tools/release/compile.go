package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

const allTargets = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64"

type target struct{ os, arch string }

func (t target) String() string { return t.os + "/" + t.arch }

// parseTargets returns targets in one order, however they were given.
func parseTargets(list string) (targets []target, err error) {
	list = strings.ReplaceAll(list, "host", runtime.GOOS+"/"+runtime.GOARCH)
	known, wanted := strings.Split(allTargets, ","), strings.Split(strings.ReplaceAll(list, " ", ""), ",")
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no target %q; use host, or some of %s", name, allTargets)
		}
	}
	for _, name := range known {
		if system, arch, _ := strings.Cut(name, "/"); slices.Contains(wanted, name) {
			targets = append(targets, target{system, arch})
		}
	}
	return targets, nil
}

// A stamp is what the go command recorded of the commit. It is read back, so a package cannot disagree with `bridle version`.
type stamp struct {
	version string
	time    time.Time
}

// A build is both programs for one target.
type build struct {
	target
	stamp
	programs []file
}

func (b build) name() string {
	return strings.Join([]string{"bridle", strings.TrimPrefix(b.version, "v"), b.os, b.arch}, "_")
}

func compile(ctx context.Context, t target, scratch string) (build, error) {
	b, dir := build{target: t}, filepath.Join(scratch, t.os+"-"+t.arch)
	// The linker drops debug information, so the compiler need not make it.
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-gcflags=all=-dwarf=false", "-buildvcs=true", "-ldflags=-s -w", "-o", dir+"/", "./cmd/bridle", "./cmd/bridle-fleet")
	// These outrank the builder's own settings. An empty GOFLAGS would not: it falls back on `go env -w`.
	cmd.Env = append(os.Environ(), "GOOS="+t.os, "GOARCH="+t.arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off")
	cmd.Stderr = os.Stderr
	err := cmd.Run()
	if err != nil {
		return b, err
	}
	for _, name := range []string{"bridle", "bridle-fleet"} {
		b.programs = append(b.programs, file{path: "bin/" + name, source: filepath.Join(dir, name)})
	}
	b.stamp, err = readStamp(b.programs[0].source)
	return b, err
}

func readStamp(program string) (stamp, error) {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return stamp{}, err
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" && strings.HasPrefix(info.Main.Version, "v") {
			committed, err := time.Parse(time.RFC3339, setting.Value)
			return stamp{info.Main.Version, committed}, err
		}
	}
	return stamp{}, fmt.Errorf("the go command found no version, only %q; see that the clone has a commit", info.Main.Version)
}
