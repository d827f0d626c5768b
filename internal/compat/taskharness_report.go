package compat

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"bridle/internal/fault"
	"bridle/internal/pipeline"
	"bridle/internal/relay"
	"bridle/internal/text"
)

const maxRoleReport = 256 << 10

// A roleReport is the parent's copy of what a subagent said.
type roleReport struct {
	relay.Claim
	role   pipeline.Role
	sha256 string
}

// isFrom lets the evidence-auditor stand for the post-commit auditor, as one role did both audits.
func (r roleReport) isFrom(role pipeline.Role) bool {
	return r.role == role || r.role == pipeline.Auditor && role == pipeline.CommitAuditor
}

func readRoleReport(dir, name string) (roleReport, error) {
	if filepath.Base(name) != name || filepath.Ext(name) != ".md" {
		return roleReport{}, fault.Refuse("%q is not a bare name that ends in .md", text.Line(name, 100)).Try("save the report in $%s, and give only its name", artifactsVar)
	}
	file := filepath.Join(dir, name)
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxRoleReport {
		return roleReport{}, fault.Refuse("%s is not a regular file of at most 256 KB", file).Try("save the report there")
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return roleReport{}, err
	}
	report, err := parseRoleReport(data)
	if err != nil {
		return report, fault.Refuse("%s: %w", name, err).Try("mend the report")
	}
	return report, nil
}

// parseRoleReport reads the `KEY: value` lines of a report. All others are free text.
func parseRoleReport(data []byte) (roleReport, error) {
	if !utf8.Valid(data) {
		return roleReport{}, errors.New("it is not UTF-8")
	}
	required, values := []string{"ROLE", "GENERATED_BY_ROLE", "AGENT_SESSION_ID", "VERDICT"}, map[string]string{}
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		key, value, isField := strings.Cut(strings.TrimSpace(line), ":")
		if _, repeated := values[key]; isField && repeated {
			return roleReport{}, fmt.Errorf("%s stands twice", key)
		} else if isField && (slices.Contains(required, key) || key == "APPROVED_TASK_PATHS") {
			values[key] = strings.TrimSpace(value)
		}
	}
	for _, key := range required {
		if values[key] == "" {
			return roleReport{}, fmt.Errorf("it has no line `%s: ...`", key)
		}
	}
	role := func(key string) pipeline.Role {
		return pipeline.Role(strings.ReplaceAll(strings.ToLower(values[key]), "_", "-"))
	}
	verdict, _, known := pipeline.ParseVerdict(values["VERDICT"])
	switch {
	case !known:
		return roleReport{}, fmt.Errorf("%q is not a verdict", text.Line(values["VERDICT"], 40))
	case role("ROLE") != role("GENERATED_BY_ROLE"):
		return roleReport{}, errors.New("ROLE and GENERATED_BY_ROLE differ")
	}
	sum := sha256.Sum256(data)
	return roleReport{relay.Claim{Subagent: values["AGENT_SESSION_ID"], Verdict: verdict}, role("ROLE"), hex.EncodeToString(sum[:])}, nil
}
