// Package policy decides whether an agent may run a shell command line.
//
// It is a guard rail against carelessness, not a boundary: it reads the line, not the programs that the
// line starts. It touches no files, so paths are compared as written.
//
// A line is parsed and then walked as a shell would run it, keeping track of the working directory,
// variables and what flows through pipes. Each command that the walk reaches passes three layers:
// what is always denied, what the profile allows, and the context of its paths and input.
package policy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"bridle/internal/fault"
)

// A Profile is how much an agent may run, beyond what is always denied.
type Profile string

// The profiles, strictest first.
const (
	// Locked allows file operations.
	Locked Profile = "locked"
	// Safe adds local git, the toolchains, the configured checks and the workspace's own scripts.
	Safe Profile = "safe"
	// Dev allows anything that is not denied.
	Dev Profile = "dev"
)

// ParseProfile reads a profile's name. An empty name is Safe.
func ParseProfile(name string) (Profile, error) {
	switch profile := Profile(strings.ToLower(strings.TrimSpace(name))); profile {
	case Locked, Safe, Dev:
		return profile, nil
	case "":
		return Safe, nil
	}
	return "", fault.Input("unknown profile %q", name).Try("use locked, safe or dev")
}

// A Policy is everything that a decision depends on.
type Policy struct {
	Profile Profile `json:"profile"`
	// Workspace is the absolute path of the agent's checkout. If it is empty, the command's directory stands in.
	Workspace string `json:"workspace"`
	// Writable lists other directories in which deletion is fine, such as the private TMPDIR.
	Writable []string `json:"writable,omitempty"`
	// Granted lists paths that may be written but not deleted recursively, such as those that the sandbox leaves open.
	Granted []string `json:"granted,omitempty"`
	// Home is what ~ and $HOME stand for.
	Home string `json:"home,omitempty"`
	// Allow and Deny are the user's rules: the first words of a command, each of which may be a glob.
	// Allow widens the profile, and never lifts what every profile denies.
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// Checks are the configured check and setup command lines, which Safe allows.
	Checks []string `json:"checks,omitempty"`
	// Toolchains names the toolchains that Safe allows, such as "go" or "node". Empty means all known.
	Toolchains []string `json:"toolchains,omitempty"`
	// Handoff, if set, is all that the main agent may say to a subagent.
	Handoff string `json:"handoff,omitempty"`
}

// A Decision is the answer for one command line. The other fields are set only for a denial.
type Decision struct {
	Allowed bool `json:"allowed"`
	// Rule is the stable name of the rule that denied the line.
	Rule    string `json:"rule,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Instead string `json:"instead,omitempty"`
}

// String returns the decision as one line for an agent or a person.
func (d Decision) String() string {
	if d.Allowed {
		return "allowed"
	}
	return "denied by rule " + d.Rule + ": " + d.Reason + "; " + d.Instead
}

// Validate reports a profile or a rule that cannot be understood.
func (p Policy) Validate() error {
	if _, err := ParseProfile(string(p.Profile)); err != nil {
		return err
	}
	for _, rule := range slices.Concat(p.Allow, p.Deny) {
		if _, err := parseRule(rule); err != nil {
			return fault.Input("policy rule %q: %w", rule, err).Try(`write the first words of one command, such as "docker compose *"`)
		}
	}
	return nil
}

// LongestLine is the size, in bytes, past which a command line is denied unread.
const LongestLine = 256 << 10

// Check decides on a command line that would start in cwd. An empty cwd is the workspace.
// It fails closed: a line or a policy that it cannot read is denied.
func (p Policy) Check(commandLine, cwd string) Decision {
	if err := p.Validate(); err != nil {
		return Decision{Rule: "invalid-policy", Reason: err.Error(), Instead: "report that you are blocked"}
	}
	p.Profile, _ = ParseProfile(string(p.Profile))
	p.Workspace = path.Join("/", cmp.Or(p.Workspace, cwd, "workspace"))
	if !path.IsAbs(cwd) {
		cwd = path.Join(p.Workspace, cwd)
	}
	w := newWalker(p)
	w.script(commandLine, w.newShell(cwd), input{})
	if w.denial != nil {
		return *w.denial
	}
	return Decision{Allowed: true}
}

// CheckHandoff decides on the prompt that the main agent would give a subagent.
func (p Policy) CheckHandoff(prompt string) Decision {
	const decoration = " \t\r\n.`\"'"
	if p.Handoff == "" || strings.EqualFold(strings.Trim(prompt, decoration), strings.Trim(p.Handoff, decoration)) {
		return Decision{Allowed: true}
	}
	return Decision{Rule: "handoff", Reason: "a role hears only from Bridle", Instead: "start a new subagent with exactly this prompt: " + p.Handoff}
}
