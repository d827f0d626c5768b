package check

import (
	"slices"

	"bridle/internal/text"
)

// GateScript is the quality gate: a project's own, committed statement of what has to hold.
const GateScript = "scripts/quality-gate.sh"

var runsGate = text.Pattern(`^\s*((\S*/)?(ba)?sh +)?(\./)?scripts/quality-gate\.sh(\s|$)`)

// WithGate returns checks with the quality gate among them. Where one runs the script already, that is the gate,
// so the user can give it a timeout of its own or make it a warning.
func WithGate(checks []Check) []Check {
	checks = slices.Clone(checks)
	at := slices.IndexFunc(checks, func(c Check) bool { return c.Dir == "" && runsGate().MatchString(c.Run) })
	if at < 0 {
		return append(checks, Check{Name: "quality-gate", Run: "bash " + GateScript, Mandatory: true})
	}
	checks[at].Mandatory = checks[at].Severity != Warning
	return checks
}
