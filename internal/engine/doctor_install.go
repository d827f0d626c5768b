package engine

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"bridle/internal/agent"
	"bridle/internal/fault"
	"bridle/internal/proc"
)

// A Tool is something that is missing, with the command that installs it. No part of the command comes from a project.
type Tool struct {
	Name    string `json:"name"`
	Command string `json:"command"`
}

// A manager is a system's package manager.
type manager struct {
	name string
	// refresh, if set, has to run before install.
	refresh, install string
	asUser           bool
	// packages holds the names that differ from those of [packageOf].
	packages map[string]string
}

// managers returns the package managers in the order in which they are looked for.
func managers() []manager {
	return []manager{
		{name: "brew", install: "install", asUser: true, packages: map[string]string{"nodejs npm": "node", "cargo": "rust", "python3": "python"}},
		{name: "apt-get", refresh: "update", install: "install -y", packages: map[string]string{"go": "golang-go"}},
		{name: "dnf", install: "install -y", packages: map[string]string{"go": "golang"}},
		{name: "yum", install: "install -y", packages: map[string]string{"go": "golang"}},
		{name: "pacman", install: "-S --needed --noconfirm", packages: map[string]string{"cargo": "rust", "python3": "python"}},
		{name: "apk", install: "add"},
	}
}

// packageOf returns the usual package of a program, or "".
func packageOf(program string) string {
	return map[string]string{
		"git": "git", "bwrap": "bubblewrap", "node": "nodejs npm", "npm": "nodejs npm", "npx": "nodejs npm",
		"go": "go", "cargo": "cargo", "make": "make", "python3": "python3",
	}[program]
}

// offer adds a program to those that can be installed, if this system's package manager has it.
func (d *doctor) offer(program string) bool {
	all, name := managers(), packageOf(program)
	at := slices.IndexFunc(all, func(m manager) bool { return d.has(m.name) })
	if at < 0 || name == "" {
		return false
	}
	m := all[at]
	run := m.name + " "
	if !m.asUser && os.Geteuid() != 0 {
		run = "sudo " + run
	}
	command := run + m.install + " " + cmp.Or(m.packages[name], name)
	if m.refresh != "" {
		command = run + m.refresh + " && " + command
	}
	d.addMissing(Tool{strings.Fields(name)[0], command})
	return true
}

func (d *doctor) offerAgent(found agent.Diagnosis) {
	if found.Install != "" && (d.has("npm") || d.offer("npm")) {
		d.addMissing(Tool{found.Name, found.Install})
	}
}

func (d *doctor) addMissing(tool Tool) {
	if !slices.Contains(d.Missing, tool) {
		d.Missing = append(d.Missing, tool)
	}
}

// Install runs the tool's command, and sends all that it prints to output. Without a terminal nothing can ask for a password.
func (t Tool) Install(ctx context.Context, env []string, terminal *os.File, output io.Writer) error {
	// A project's own .npmrc must not decide where a global package comes from.
	spec := proc.Spec{Argv: proc.Shell(t.Command), Dir: "/", Env: env, Stdin: terminal, Stdout: output, Stderr: output}
	if terminal == nil {
		spec.Argv, spec.Stdin = proc.Shell(strings.ReplaceAll(t.Command, "sudo ", "sudo -n ")), nil
		spec.Env = proc.Setenv(env, "DEBIAN_FRONTEND=noninteractive")
	}
	code, err := proc.Attended(ctx, spec)
	if err == nil && code != 0 {
		return fault.Refuse("install %s: `%s` exited %d", t.Name, t.Command, code).Try("mend what it printed, or install it your own way")
	}
	return err
}
