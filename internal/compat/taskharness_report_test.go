package compat

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bridle/internal/pipeline"
	"bridle/internal/relay"
)

func reportFields() []string {
	return []string{"ROLE: Evidence-Auditor", "GENERATED_BY_ROLE: evidence_auditor", "AGENT_SESSION_ID: agent-7f3a", "VERDICT: Waiting_External"}
}

func TestARoleReportsFieldsMayStandAnywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	prose := []string{"", "Note: twice is fine", "The VERDICT: is below", "verdict: pass", "VERDICT", "# ROLE"}
	for range 500 {
		lines := reportFields()
		for range random.IntN(8) {
			lines = append(lines, prose[random.IntN(len(prose))])
		}
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		text := []string{"", "\ufeff"}[random.IntN(2)] + strings.Join(lines, []string{"\n", "\r\n", " \n\t"}[random.IntN(3)])
		report, err := parseRoleReport([]byte(text))
		if want := (relay.Claim{Subagent: "agent-7f3a", Verdict: pipeline.Blocked}); err != nil || report.Claim != want || !report.isFrom(pipeline.Auditor) {
			t.Fatalf("%q gives %+v, %v", text, report, err)
		}
	}
}

func TestAFaultyRoleReportIsRefused(t *testing.T) {
	for want, lines := range map[string][]string{
		"VERDICT stands twice":        append(reportFields(), "VERDICT: PASS"),
		"no line `AGENT_SESSION_ID: ": slices.Delete(reportFields(), 2, 3),
		`"fine" is not a verdict`:     append(reportFields()[:3], "VERDICT: fine"),
		"GENERATED_BY_ROLE differ":    append(reportFields()[1:], "ROLE: reviewer"),
		"not UTF-8":                   append(reportFields(), "\xff"),
	} {
		if _, err := parseRoleReport([]byte(strings.Join(lines, "\n"))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, and got %v", want, err)
		}
	}
}
