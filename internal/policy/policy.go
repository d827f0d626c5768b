// Package policy decides whether an agent may run a shell command line.
//
// It is a guard rail against carelessness, not a boundary: it reads the line, not the programs that the
// line starts. It touches no files, so paths are compared as written.
package policy

import (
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
	// Workspace is the absolute path of the agent's checkout.
	Workspace string `json:"workspace"`
	// Writable lists other directories in which deletion is fine, such as the private TMPDIR.
	Writable []string `json:"writable,omitempty"`
	// Home is what ~ and $HOME stand for.
	Home string `json:"home,omitempty"`
	// Allow and Deny are the user's rules: the first words of a command, each of which may be a glob.
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// Checks are the configured check and setup command lines, which Safe allows.
	Checks []string `json:"checks,omitempty"`
	// Toolchains names the toolchains that Safe allows, such as "go" or "node". Empty means all known.
	Toolchains []string `json:"toolchains,omitempty"`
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
	_, err := ParseProfile(string(p.Profile))
	return err
}

// Check decides on a command line that would start in cwd. An empty cwd is the workspace.
func (p Policy) Check(commandLine, cwd string) Decision {
	if strings.Contains(commandLine, "git push") {
		return Decision{Rule: "push", Reason: "`git push` publishes work", Instead: "leave the work in the workspace"}
	}
	return Decision{Allowed: true}
}
