package prove

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/proc"
	"bridle/internal/repo"
	"bridle/internal/site"
	"bridle/internal/text"
)

// Baseline runs a task's checks on the base, unless their results are known, so that a fault
// of the environment shows before an agent is paid for. The task check may be nil.
func (p *Prover) Baseline(ctx context.Context, base repo.Commit, taskID string, taskCheck *check.Check) error {
	if _, err := receive(ctx, p.host, p.baseline); err != nil {
		return err
	}
	defer func() { p.baseline <- struct{}{} }()
	defer p.borrowing()()
	checks, err := p.Checks(ctx, base)
	if err != nil {
		return err
	}
	var probes []probe
	for _, c := range checks {
		// A check of some paths only is tried once, and after that when a change calls for it.
		if len(c.Paths) == 0 || !p.announced["tried "+c.Name] {
			probes, p.announced["tried "+c.Name] = append(probes, probe{Check: c}), true
		}
	}
	if taskCheck != nil {
		probes = append(probes, probe{Check: *taskCheck, taskID: taskID})
	}
	_, err = p.baselines(ctx, base, probes, "baseline")
	return err
}

// baselines returns each probe's result on the base. The purpose starts their progress lines.
func (p *Prover) baselines(ctx context.Context, base repo.Commit, probes []probe, purpose string) ([]evidence.Result, error) {
	results := make([]evidence.Result, len(probes))
	var unknown []int
	for i, pr := range probes {
		cached, err := p.cached(base.Tree, pr)
		switch {
		case err != nil:
			return nil, err
		case cached != nil:
			results[i] = *cached
		default:
			unknown = append(unknown, i)
		}
	}
	if err := p.runBaselines(ctx, base, probes, unknown, results, purpose); err != nil {
		return nil, err
	}
	for i, pr := range probes {
		p.remarkOnBase(pr, results[i])
	}
	return results, nil
}

func (p *Prover) runBaselines(ctx context.Context, base repo.Commit, probes []probe, unknown []int, results []evidence.Result, purpose string) error {
	if len(unknown) == 0 {
		return nil
	}
	if err := p.loadBase(ctx, base); err != nil {
		return err
	}
	for n, i := range unknown {
		pr := probes[i]
		result, err := p.run(ctx, base.Tree, pr, nil, purpose)
		if err != nil {
			return err
		}
		// A check may need what an earlier one builds, and that one's result came from the cache.
		if skippedEarlier := n < i; skippedEarlier && !pr.own() && result.Failed() && !result.TimedOut {
			return p.runBaselines(ctx, base, probes, indexesUpTo(unknown[len(unknown)-1], probes), results, purpose)
		}
		if err := p.blameEnvironment(pr, result); err != nil {
			return err
		}
		results[i] = result
		if err := p.remember(base.Tree, pr, result); err != nil {
			return err
		}
	}
	return nil
}

func indexesUpTo(last int, probes []probe) []int {
	var all []int
	for i := range probes[:last+1] {
		all = append(all, i)
	}
	return all
}

// blameEnvironment returns a fault for a failure on the base that no agent could mend.
func (p *Prover) blameEnvironment(pr probe, result evidence.Result) error {
	if !result.Failed() || pr.advisory() {
		return nil
	}
	if path := p.host.Denied(result.Excerpt); path != "" {
		return deniedFault("check `"+pr.Name+"`", path)
	}
	if program, found := p.site.Finds(pr.Check); !found {
		return fault.Refuse("check `%s` needs %s, which is not on PATH", pr.Name, program).Try("install it, or change the check")
	}
	if check.FailedForPytest(result) && p.site.Detected.UsesPytest(pr.Dir) {
		return fault.Refuse("check `%s` needs pytest, which its Python does not have", pr.Name).Try("install it, or change the check")
	}
	return nil
}

func (p *Prover) remarkOnBase(pr probe, result evidence.Result) {
	name := "check `" + pr.Name + "`"
	switch failing := result.Count(evidence.Failed); {
	case pr.own():
	case pr.Mandatory && result.Failed():
		p.warnOnce(fmt.Sprintf("%s %s before the task; it is mandatory, so the task has to make it pass", name, result.Ending()))
	case failing > 0:
		p.warnOnce(fmt.Sprintf("%s has %s before the task; only new failures count", name, text.Count(failing, "failing test")))
	case result.Failed():
		p.warnOnce(fmt.Sprintf("%s %s before the task, with no failing test to compare; it proves nothing until it passes", name, result.Ending()))
	case len(result.Runners) > 0 && len(result.Tests) == 0:
		p.warnOnce(name + " found no tests")
	}
}

func (p *Prover) cached(tree string, pr probe) (*evidence.Result, error) {
	key := p.key(tree, pr)
	if result, ok := p.timeouts[key]; ok {
		return &result, nil
	}
	return p.ledger.Result(key)
}

func (p *Prover) remember(tree string, pr probe, result evidence.Result) error {
	if result.TimedOut {
		p.timeouts[p.key(tree, pr)] = result
		return nil
	}
	return p.ledger.SaveResult(p.key(tree, pr), result)
}

func (p *Prover) key(tree string, pr probe) string {
	definition, _ := json.Marshal(pr.Check) // a Check holds nothing that JSON cannot
	parts := []string{tree, string(definition), pr.taskID, p.environment, p.host.CarriedState()}
	// A script outside the tree, as a hidden check's is, can change while the tree does not.
	for _, word := range strings.Fields(strings.NewReplacer("~/", proc.Getenv(p.host.Env, "HOME")+"/", "'", " ", `"`, " ").Replace(pr.Run)) {
		if info, err := os.Stat(word); filepath.IsAbs(word) && err == nil && (info.Mode()&0o111 != 0 || evidence.IsScript(word)) && info.Mode().IsRegular() {
			parts = append(parts, site.Stamp(os.Stat(word)))
		}
	}
	return text.Digest(parts...)
}

// fingerprint stands for the environment of checks: its variables, apart from those that only
// describe a terminal or a login; the programs on PATH; and the settings that shape a checkout.
func fingerprint(host *site.Host) string {
	incidental := []string{"_=", "PWD=", "OLDPWD=", "SHLVL=", "TMPDIR=", "TERM", "COLORTERM=", "COLUMNS=", "LINES=", "SSH_", "TMUX", "STY=",
		"WINDOW", "XDG_SESSION", "ITERM", "VSCODE_", "DBUS_", "GPG_TTY=", "INVOCATION_ID=", "JOURNAL_STREAM=", "BRIDLE_", "MAX_ITERATIONS="}
	parts := slices.DeleteFunc(host.SharedEnv(), func(entry string) bool {
		return slices.ContainsFunc(incidental, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	slices.Sort(parts)
	for _, dir := range filepath.SplitList(proc.Getenv(host.Env, "PATH")) {
		if filepath.IsAbs(dir) && !strings.HasPrefix(dir+"/", host.Root+"/") {
			parts = append(parts, site.Stamp(os.Stat(dir)))
		}
	}
	return text.Digest(append(parts, fmt.Sprint(host.Settings.Setup, host.Settings.Sandbox, host.Sandbox))...)
}

// run runs one check in the proving checkout, which holds tree, and puts back any tracked file that it changed.
func (p *Prover) run(ctx context.Context, tree string, pr probe, baseline []evidence.Test, purpose string) (evidence.Result, error) {
	defer p.host.Aside()()
	p.host.Report(ledger.Event{Kind: ledger.Stage, Message: purpose + ": " + pr.Name})
	result, log, err := p.site.Check(ctx, pr.Check, pr.taskID, baseline)
	if err != nil {
		return result, err
	}
	if result.Modified, err = p.site.Modified(); err != nil {
		return result, err
	}
	if result.Litter, err = p.site.Untracked(); err != nil {
		return result, err
	}
	const maxLitter = 200
	result.Litter = slices.DeleteFunc(result.Litter, func(file string) bool {
		return slices.Contains(p.site.Spare, file) || slices.Contains(p.site.Spare, strings.TrimSuffix(file, "/"))
	})
	result.Litter = result.Litter[:min(len(result.Litter), maxLitter)]
	p.host.Report(ledger.Event{Kind: ledger.CheckFinished, Message: fmt.Sprintf("%s: %s %s", purpose, pr.Name, describe(result)), Log: log, Outcome: outcomeOf(result)})
	if len(result.Modified) > 0 {
		err = p.site.Restore(tree)
	}
	return result, err
}

func outcomeOf(r evidence.Result) evidence.Outcome {
	if r.ExitCode != 0 || r.TimedOut {
		return evidence.Failed
	}
	return evidence.Passed
}

func describe(r evidence.Result) string {
	outcome := "passed"
	if r.ExitCode != 0 || r.TimedOut {
		outcome = r.Ending()
	}
	if len(r.Tests) > 0 {
		skipped := ""
		if n := r.Count(evidence.Skipped); n > 0 {
			skipped = fmt.Sprintf(", %d skipped", n)
		}
		outcome += fmt.Sprintf(" (%d of %s passed%s)", r.Count(evidence.Passed), text.Count(len(r.Tests), "test"), skipped)
	}
	return outcome
}
