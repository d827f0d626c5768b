package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/text"
)

// A ProbeMode says how far a probe goes.
type ProbeMode string

// The modes. Only ProbeLive calls a model.
const (
	ProbeDry       ProbeMode = ""          // builds the fixture
	ProbePreflight ProbeMode = "preflight" // asks Copilot for its version and help
	ProbeLive      ProbeMode = "live"      // does both, then makes one paid call
)

// ProbeOptions are the flags of `bridle doctor --probe`.
type ProbeOptions struct {
	Mode ProbeMode
	// Billing is required for a live probe.
	Billing BillingMode
	// Model defaults to COPILOT_MODEL, and then to Copilot's own choice.
	Model string
	// Timeout is from 10 to 180 seconds. Zero is 120.
	Timeout time.Duration
	// Keep leaves the fixture in place even when all went well.
	Keep bool
	// Env is the user's environment, and Self the path of the bridle binary.
	Env  []string
	Self string
	// Progress, if set, is told when the paid call starts and where a fixture was kept.
	Progress io.Writer
}

// A ProbeVerdict is a probe's conclusion.
type ProbeVerdict string

// The verdicts.
const (
	ProbeDryRun  ProbeVerdict = "DRY_RUN"
	ProbePass    ProbeVerdict = "PASS"
	ProbeFail    ProbeVerdict = "FAIL"
	ProbeBlocked ProbeVerdict = "BLOCKED"
)

// A ProbeResult is the JSON that a probe prints. A part is nil unless its step was taken.
type ProbeResult struct {
	Verdict ProbeVerdict `json:"verdict"`
	Reasons []string     `json:"reason,omitempty"`
	Model   string       `json:"model"`
	Billing BillingMode  `json:"billing_mode"`
	// CopilotExecuted reports that the CLI was started at all, and ModelExecuted that it was given the prompt.
	CopilotExecuted bool `json:"real_copilot_executed"`
	ModelExecuted   bool `json:"model_executed"`
	// UsageVerified is always false: a probe says nothing about the bill.
	UsageVerified bool `json:"usage_verified"`
	// Fixture is the directory that was built. It still exists only if Kept is set.
	Fixture string `json:"fixture,omitempty"`
	Kept    bool   `json:"fixture_kept"`
	Next    string `json:"next,omitempty"`
	*ProbeFlags
	*ProbeEvents
}

// ProbeFlags is what Copilot's version and help show.
type ProbeFlags struct {
	Version      string   `json:"cli_version"`
	MissingFlags []string `json:"missing_flags"`
}

// ProbeEvents is what the hooks saw of the live call.
type ProbeEvents struct {
	ExitCode          int    `json:"copilot_exit_code"`
	Count             int    `json:"event_count"`
	WorkerStarts      int    `json:"worker_start_count"`
	WorkerStops       int    `json:"worker_stop_count"`
	WorkerHash        string `json:"worker_agent_id_hash"`
	SameParentSession bool   `json:"same_parent_session"`
}

// OK reports a pass or a dry run.
func (r ProbeResult) OK() bool { return r.Verdict == ProbePass || r.Verdict == ProbeDryRun }

// Probe finds out, in a throwaway repository, whether the installed Copilot calls its subagent hooks.
// If ctx is cancelled, so is the probe, and the error is that of ctx.
func Probe(ctx context.Context, options ProbeOptions) (ProbeResult, error) {
	p := &probe{ProbeOptions: options}
	if err := p.settle(); err != nil {
		return ProbeResult{}, err
	}
	p.result = ProbeResult{Model: p.Model, Billing: cmp.Or(p.Billing, Unconfigured)}
	if p.Mode != ProbeDry {
		if p.preflight(ctx); p.Mode == ProbePreflight || !p.result.OK() {
			return p.result, ctx.Err()
		}
	}
	dir, err := os.MkdirTemp(proc.Getenv(p.Env, "TMPDIR"), "bridle-probe-")
	if err != nil {
		return ProbeResult{}, fmt.Errorf("build the probe's fixture: %w", err)
	}
	p.result.Fixture = resolved(dir)
	if err = p.buildFixture(); err == nil && p.Mode == ProbeLive {
		err = p.live(ctx)
	} else if err == nil {
		p.result.Verdict, p.result.Next = ProbeDryRun, "add --preflight to check Copilot's flags, or --live with --billing-mode for one paid call"
	}
	if p.result.Kept = p.Keep || err != nil || !p.result.OK(); p.result.Kept {
		fmt.Fprintf(p.Progress, "The probe's files are in %s. Redact them before you share them.\n", dir)
		return p.result, cmp.Or(ctx.Err(), err)
	}
	return p.result, os.RemoveAll(dir)
}

type probe struct {
	ProbeOptions
	copilot installed
	result  ProbeResult
}

// settle fills in the defaults and refuses bad options.
func (p *probe) settle() error {
	p.Timeout, p.Model = cmp.Or(p.Timeout, 120*time.Second), cmp.Or(p.Model, proc.Getenv(p.Env, "COPILOT_MODEL"))
	if p.Progress == nil {
		p.Progress = io.Discard
	}
	known := p.Billing == AICredits || p.Billing == LegacyPremiumRequests
	switch {
	case !slices.Contains([]ProbeMode{ProbeDry, ProbePreflight, ProbeLive}, p.Mode):
		return fmt.Errorf("unknown probe mode %q", p.Mode)
	case !known && (p.Billing != "" || p.Mode == ProbeLive):
		return fault.Input("a live probe is a paid call, and needs to know how it is billed").
			Try("give --billing-mode %s or %s", AICredits, LegacyPremiumRequests)
	case p.Timeout < 10*time.Second || p.Timeout > 180*time.Second:
		return fault.Input("the probe's timeout is %s", p.Timeout).Try("give one from 10 to 180 seconds")
	}
	return nil
}

func (p *probe) args() []string {
	args := []string{"--prompt=Delegate once to hook-probe-worker, then reply DONE.", "--agent=hook-probe-coordinator",
		"--available-tools=task", "--deny-tool=shell", "--deny-tool=write", "--deny-tool=url",
		"--disable-builtin-mcps", "--no-ask-user", "--no-auto-update"}
	if p.Model != "" {
		args = append(args, "--model="+p.Model)
	}
	if p.Billing == AICredits {
		args = append(args, "--max-ai-credits="+strconv.Itoa(minCredits))
	}
	return args
}

func (p *probe) preflight(ctx context.Context) {
	var flags []string
	for _, arg := range p.args() {
		flags = append(flags, flagPattern().FindString(arg))
	}
	p.result.ProbeFlags = &ProbeFlags{MissingFlags: []string{}}
	found, err := Lookup("copilot", p.Env)
	if p.copilot, p.result.CopilotExecuted = found.(installed); err == nil {
		var missing []string
		p.result.Version, missing, err = p.copilot.inspect(ctx, p.Env, slices.Compact(flags))
		p.result.MissingFlags = append(p.result.MissingFlags, missing...)
	}
	if p.result.Verdict = ProbePass; err != nil {
		p.result.Verdict, p.result.Reasons, p.result.Next = ProbeBlocked, []string{"CLI_FLAGS_UNVERIFIED"}, err.Error()
	}
}

func (p *probe) live(ctx context.Context) error {
	fmt.Fprintln(p.Progress, "LIVE_PROBE_START")
	output := text.NewBuffer(maxMessage, maxMessage)
	result, err := proc.Run(ctx, proc.Spec{
		Argv: append([]string{p.copilot.path}, p.args()...), Dir: p.repository(),
		Env:    proc.Setenv(p.Env, "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true"),
		Stdout: output, Stderr: output, Timeout: p.Timeout,
	})
	if err != nil {
		return err
	}
	p.result.ModelExecuted = true
	if p.result.ProbeEvents, p.result.Reasons = judgeProbe(result, p.sightings(), p.repository()); p.result.Reasons != nil {
		p.result.Verdict = ProbeFail
	}
	return os.WriteFile(filepath.Join(p.result.Fixture, "copilot-output.log"), []byte(output.String()), 0o600)
}
