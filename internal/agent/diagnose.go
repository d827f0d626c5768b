package agent

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/text"
)

// A Diagnosis is what can be learnt about an agent without calling a model.
type Diagnosis struct {
	Name string `json:"name"`
	// Path is empty if the agent is not installed.
	Path    string `json:"path,omitempty"`
	Version string `json:"version,omitempty"`
	// Tested is the version that the conformance suite runs.
	Tested string `json:"tested_version,omitempty"`
	// MissingFlags are the flags that Bridle passes and the CLI's help does not list.
	MissingFlags []string `json:"missing_flags,omitempty"`
	// Install is the command line that installs or updates the agent.
	Install string `json:"install,omitempty"`
	// Problem is empty if nothing is known to be wrong. Login and quota are not looked at.
	Problem string `json:"problem,omitempty"`
	Cure    string `json:"cure,omitempty"`
}

// Diagnose asks an agent's CLI for its version and its help. It calls no model.
// Of an ACP agent it only finds the program.
func Diagnose(ctx context.Context, name string, env []string) Diagnosis {
	d := Diagnosis{Name: name}
	if a, ok := cliNamed(name); ok {
		d.Tested, d.Install = a.tested, a.install()
	}
	found, err := Lookup(name, env)
	switch a := found.(type) {
	case installed:
		d.Path = a.path
		if d.Version, d.MissingFlags, err = a.inspect(ctx, env, a.flags); err == nil {
			err = CheckSettings(name, env)
		}
	case acpAgent:
		d.Path = a.path
	}
	if f, ok := errors.AsType[*fault.Error](err); ok {
		d.Problem, d.Cure = f.Cause.Error(), f.WayOut
	}
	return d
}

var (
	versionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+\.\d+\.\d+(-[\w.]*\w)?`) })
	flagPattern    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`--[\w-]+`) })
)

// inspect returns the CLI's version, and those of flags that its help does not list. Any error is a fault.
func (a installed) inspect(ctx context.Context, env, flags []string) (version string, missing []string, err error) {
	said, err := a.ask(ctx, env, "--version")
	if err != nil {
		return "", nil, err
	}
	version = versionPattern().FindString(said)
	if said, err = a.ask(ctx, env, a.help...); err != nil {
		return version, nil, err
	}
	listed := flagPattern().FindAllString(said, -1)
	for _, flag := range flags {
		if !slices.Contains(listed, flag) {
			missing = append(missing, flag)
		}
	}
	if missing != nil {
		err = fault.Refuse("%s %s lacks %s", a.name, version, text.List(missing, 5)).Try("update it with `%s`", a.install())
	}
	return version, missing, err
}

// askTimeout allows for a first start, at which Copilot unpacks itself.
const askTimeout = 2 * time.Minute

func (a installed) ask(ctx context.Context, env []string, args ...string) (string, error) {
	said := text.NewBuffer(256<<10, 0)
	result, err := proc.Tool(ctx, proc.Spec{
		Argv:    append([]string{a.path}, args...),
		Dir:     "/", // Some CLIs load, and even rewrite, the settings of the directory they start in.
		Env:     proc.Setenv(env, "PWD=/", "COPILOT_AUTO_UPDATE=false", "DISABLE_AUTOUPDATER=1", "OPENCODE_DISABLE_AUTOUPDATE=1"),
		Stdout:  said,
		Stderr:  said,
		Timeout: askTimeout,
	})
	switch {
	case err == nil && result.Ending != proc.Exited:
		err = errors.New("no answer")
	case err == nil && result.Code != 0:
		err = fmt.Errorf("exit %d: %s", result.Code, text.Line(said.String(), maxDetail))
	}
	if err != nil {
		return "", fault.Refuse("run `%s %s`: %w", a.name, strings.Join(args, " "), err).Try("install it again with `%s`", a.install())
	}
	return text.Plain(said.String()), nil
}
