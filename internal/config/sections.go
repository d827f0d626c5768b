package config

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"bridle/internal/check"
	"bridle/internal/pipeline"
	"bridle/internal/planning"
	"bridle/internal/rounds"
)

func roleNames() (names []string) {
	for _, role := range append(pipeline.Roles(), rounds.Roles()...) {
		names = append(names, string(role))
	}
	for _, step := range planning.Steps() {
		names = append(names, string(step.Role()))
	}
	return names
}

func (l *loader) readRoles(n *node) {
	names := roleNames()
	l.fail(n.only(names...))
	l.Roles = map[pipeline.Role]Role{}
	for _, name := range names {
		own := n.at(name)
		if own == nil {
			continue
		}
		own.expand("agent")
		l.fail(own.only("agent", "command", "model", "prompt", "mcp"))
		field := func(key string) string {
			if value := own.at(key); value != nil {
				l.Values = append(l.Values, Value{"roles." + name + "." + key, value.text, value.source()})
			}
			return l.scalar(own.at(key))
		}
		role := Role{Agent{Name: field("agent"), Command: field("command"), Model: field("model")}, field("prompt"), l.servers(name, own.at("mcp"))}
		if role.Name != "" && role.Command != "" {
			l.fail(own.fault("%s has both an agent and a command", name).Try("keep one of them"))
		}
		l.Roles[pipeline.Role(name)] = role
	}
}

func (l *loader) setup(n *node) check.Setup {
	n.expand("run")
	l.fail(n.only("run", "dir", "inputs"))
	return check.Setup{Run: l.command(n), Dir: l.dir(n.at("dir")), Inputs: l.globs(n.at("inputs"))}
}

func (l *loader) check(n *node) check.Check {
	n.expand("run")
	l.fail(n.only("run", "name", "dir", "paths", "severity", "serve", "keep", "hidden", "tasks", "inputs", "timeout", "results",
		"command", "config", "parallel", "cache"))
	c := check.Check{
		Name: l.scalar(n.at("name")), Dir: l.dir(n.at("dir")), Cache: l.globs(n.at("cache")),
		Paths: l.globs(n.at("paths")), Keep: l.globs(n.at("keep")), Inputs: l.globs(n.at("inputs")), Results: l.globs(n.at("results")),
		Severity: check.Severity(l.scalar(n.at("severity"))), Hidden: l.toggle(n.at("hidden")),
		Tasks: l.words(n.at("tasks")), Timeout: l.duration(n.at("timeout")),
	}
	c = l.withCommand(c, n)
	if c.Severity != "" && c.Severity != check.Error && c.Severity != check.Warning {
		l.fail(n.at("severity").fault("%q is not a severity", c.Severity).Try("use error or warning"))
	}
	if serve := n.at("serve"); serve != nil {
		l.fail(serve.only("run", "port", "timeout"))
		port, err := strconv.ParseUint(l.scalar(serve.at("port")), 10, 16)
		if err != nil || port == 0 {
			l.fail(cmp.Or(serve.at("port"), serve).fault("serve needs a port").Try("give the one that the server listens on, from 1 to 65535"))
		}
		c.Serve = &check.Serve{Run: l.command(serve), Port: int(port), Timeout: l.duration(serve.at("timeout"))}
	}
	return c
}

func (l *loader) command(n *node) string {
	command := l.scalar(n.at("run"))
	if strings.TrimSpace(command) == "" {
		l.fail(n.fault("an entry of %s has no command", n.key).Try("add `run:` with one"))
	}
	return command
}

func (l *loader) scalar(n *node) string {
	if n == nil {
		return ""
	}
	if !n.scalar {
		l.fail(n.fault("%s takes a single value", n.key).Try("write one, in quotes if it holds brackets or a colon"))
	}
	return n.text
}

func (l *loader) words(n *node) []string {
	var values []string
	for _, item := range n.list() {
		values = append(values, l.scalar(item))
	}
	return values
}

func (l *loader) globs(n *node) []string {
	globs := l.words(n)
	for _, glob := range globs {
		if !doublestar.ValidatePattern(glob) || !filepath.IsLocal(strings.TrimPrefix(glob, "/")) {
			l.fail(n.fault("%q is not a glob inside the project", glob).Try("write it from the root, as in src/**/*.go"))
		}
	}
	return globs
}

func (l *loader) dir(n *node) string {
	dir := l.scalar(n)
	if dir != "" && !filepath.IsLocal(dir) {
		l.fail(n.fault("dir %q is outside the project", dir).Try("write it from the root, as in web"))
	}
	return dir
}

func (l *loader) toggle(n *node) bool {
	on, err := strconv.ParseBool(cmp.Or(l.scalar(n), "false"))
	if err != nil {
		l.fail(n.fault("%q is not a value for %s", n.text, n.key).Try("use true or false"))
	}
	return on
}

func (l *loader) duration(n *node) time.Duration {
	d, err := parseDuration(cmp.Or(l.scalar(n), "0"))
	if err != nil {
		l.fail(n.fault("%q is not a value for %s", n.text, n.key).Try("%v", err))
	}
	return d
}
