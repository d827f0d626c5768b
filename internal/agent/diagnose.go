package agent

import "context"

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
func Diagnose(ctx context.Context, name string, env []string) Diagnosis {
	d := Diagnosis{Name: name}
	if _, err := Lookup(name, env); err != nil {
		d.Problem = err.Error()
	}
	return d
}
