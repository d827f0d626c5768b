package engine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bridle/internal/agent"
	"bridle/internal/check"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/prove"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A Plan is what a run would do.
type Plan struct {
	ledger.Scope
	// Total counts all the tasks of the list, and Tasks holds those that would run, in order.
	Total int           `json:"total"`
	Tasks []PlannedTask `json:"tasks"`
	// Left holds the selected tasks that are not done and would not run.
	Left   []*Entry                 `json:"left,omitempty"`
	Agents map[pipeline.Role]string `json:"agents"`
	Setup  []check.Setup            `json:"setup,omitempty"`
	Checks []check.Check            `json:"checks"`
	// Detected is set if the checks were read from the checkout's files.
	Detected bool   `json:"detected,omitempty"`
	Sandbox  string `json:"sandbox"`
	// Limits holds the limits that are set, by their keys in bridle.yaml.
	Limits []config.Value `json:"limits"`
	// Stopped is set if a limit has been reached already, so that no agent would be launched.
	Stopped string `json:"stopped,omitempty"`
	// Fallback is the agent that takes over when a quota runs out, and Billing Copilot's policy.
	Fallback string         `json:"fallback,omitempty"`
	Billing  *agent.Billing `json:"billing_policy,omitempty"`
	// Orchestrated is set in one-parent mode.
	Orchestrated bool `json:"orchestrated,omitempty"`
	// Prompts is the least number of prompts that the run would pay for.
	Prompts  int      `json:"least_prompts"`
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	selection map[string]bool
	reset     bool
	reached   error
}

// A PlannedTask is one task of a plan.
type PlannedTask struct {
	ID       string        `json:"id"`
	Title    string        `json:"title"`
	Pipeline pipeline.Name `json:"pipeline"`
	Check    string        `json:"task_check,omitempty"`
	// With is the earlier task whose call this one would share.
	With string `json:"with,omitempty"`
}

// Plan works out what a run would do, and refuses where the run would. It writes nothing.
func (p *Project) Plan(options Options) (*Plan, error) {
	if err := cmp.Or(p.NeedRepo(), p.refuseRemoteList()); err != nil {
		return nil, err
	}
	return p.planList(options)
}

// planList also takes a list from GitHub, whose run a courier has begun.
func (p *Project) planList(options Options) (*Plan, error) {
	board, err := p.Board()
	if err = cmp.Or(err, p.refuseBuildList()); err != nil {
		return nil, err
	}
	if len(board.Entries) == 0 {
		return nil, fault.Input("%s holds no tasks", board.List).Try("add some, or name another list with --tasks")
	}
	return p.planBoard(board, options)
}

func (p *Project) planBoard(board *Board, options Options) (_ *Plan, err error) {
	if p.Settings.Jobs > config.MaxJobs && !p.Dispatched {
		return nil, fault.Input("-j %d is too many for one machine", p.Settings.Jobs).Try("use a number of agents from 1 to %d, or bridle-fleet", config.MaxJobs)
	}
	board.lookAhead(options.Reset, p.Settings.Attempts)
	plan := &Plan{Scope: board.Scope, Total: len(board.Entries), Tasks: []PlannedTask{}, reset: options.Reset, Notes: slices.Clone(board.list.Notes)}
	if err := board.checkDependencies(); err != nil {
		return nil, err
	}
	if plan.selection, err = board.selectTasks(options.Tasks); err != nil {
		return nil, err
	}
	if plan.selection, err = board.selectPackages(plan.selection, options); err != nil {
		return nil, err
	}
	p.planChecks(plan)
	p.planTasks(plan, board, options)
	planGroups := func(plan *Plan) error { return p.planGroups(plan, board, p.groupSize(options)) }
	for _, step := range []func(*Plan) error{p.planGate, p.planAgents, p.planParent, planGroups, p.planEvidence, p.planRepository, p.planLimits} {
		if err := step(plan); err != nil {
			return nil, err
		}
	}
	return plan, nil
}

// lookAhead shows each task as a new run would find it.
func (b *Board) lookAhead(reset bool, attempts int) {
	for i, entry := range b.Entries {
		if entry.record == nil {
			continue
		}
		ahead := &Entry{Task: b.list.Tasks[i]}
		if record := *entry.record; !reset || record.Landing != nil {
			record.State = record.State.Observe(pipeline.Resumed{}, attempts)
			ahead.record = &record
		}
		ahead.settle(false)
		b.Entries[i] = ahead
	}
}

func (b *Board) selectTasks(ids []string) (map[string]bool, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	selection := map[string]bool{}
	for _, id := range ids {
		entry, err := b.Find(id)
		if err != nil {
			return nil, err
		}
		selection[entry.Key] = true
	}
	for _, entry := range b.Entries {
		if !selection[entry.Key] || !entry.open() {
			continue
		}
		for _, id := range entry.DependsOn {
			if needed, err := b.Find(id); err == nil && !needed.cleared() && !selection[needed.Key] {
				return nil, fault.Refuse("task %s depends on %s, which is %s", entry.ID, needed.ID, needed.Status).
					Try("add --task %s, or run `bridle task skip %[1]s`", text.ShellWord(needed.ID))
			}
		}
	}
	return selection, nil
}

func (p *Project) planChecks(plan *Plan) {
	detected := p.detect()
	if plan.Setup = p.Settings.Setup; len(plan.Setup) == 0 {
		plan.Setup = detected.Setup
	}
	if plan.Checks = p.Settings.Checks; len(plan.Checks) == 0 {
		plan.Checks, plan.Detected = append([]check.Check{}, detected.Checks...), true
	}
}

// planGate adds the quality gate, which counts only once it is committed.
func (p *Project) planGate(plan *Plan) error {
	tip, err := p.tipOrStart(plan.Branch)
	if err != nil {
		return err
	}
	if script, _ := p.Repo.Leaf(tip.Tree, check.GateScript); !script.Exists() {
		if _, err := os.Lstat(filepath.Join(p.Root, check.GateScript)); err == nil {
			plan.Warnings = append(plan.Warnings, check.GateScript+" is not committed on "+plan.Branch+", so it is not run")
		}
	}
	plan.Checks, err = prove.Gated(p.Repo, tip.Tree, plan.Checks)
	return err
}

func (p *Project) planTasks(plan *Plan, board *Board, options Options) {
	selected := func(e *Entry) bool { return plan.selection == nil || plan.selection[e.Key] }
	order := board.schedule(selected)
	if options.Once {
		order = order[:min(len(order), 1)]
	}
	for _, entry := range order {
		own := p.taskCheck(&entry.Task, entry.record, p.Root)
		planned := PlannedTask{ID: entry.ID, Title: entry.Title, Pipeline: p.firstState(board, &entry.Task, own).Pipeline}
		if entry.begun() && (p.Settings.Pipeline == "" || entry.record.Reopened > 0) {
			planned.Pipeline = entry.record.State.Pipeline
		}
		if own != nil {
			planned.Check = own.Run
		}
		plan.Tasks, plan.Prompts = append(plan.Tasks, planned), plan.Prompts+len(p.stages(planned.Pipeline))
	}
	for _, entry := range board.Entries {
		if selected(entry) && entry.needsAttention() {
			plan.Left = append(plan.Left, entry)
		}
	}
}

// planEvidence refuses a task that nothing could show to be done.
func (p *Project) planEvidence(plan *Plan) error {
	gates := slices.ContainsFunc(plan.Checks, func(c check.Check) bool { return c.Severity != check.Warning })
	for _, t := range plan.Tasks {
		if !gates && t.Check == "" && t.Pipeline == pipeline.Solo {
			return fault.Refuse("nothing could prove task %s: no check was given or detected, and the %s pipeline has no reviewer", t.ID, t.Pipeline).
				Try("add --check or --task-check, or use --pipeline review")
		}
	}
	if !gates && slices.ContainsFunc(plan.Tasks, func(t PlannedTask) bool { return t.Check == "" }) {
		plan.Warnings = append(plan.Warnings, "no check was given or detected, so a reviewer is the only evidence until the project has one")
	}
	return nil
}

func (p *Project) planLimits(plan *Plan) error {
	for _, value := range p.Settings.Values {
		if value.Value != "" && strings.HasPrefix(value.Key, "limits.") {
			plan.Limits = append(plan.Limits, value)
		}
	}
	if limit, set := p.Settings.Spend[task.Prompts]; set && float64(plan.Prompts) > limit {
		plan.Notes = append(plan.Notes, fmt.Sprintf("the list needs at least %d prompts, and limits.prompts is %g", plan.Prompts, limit))
	}
	spent, err := p.spend(plan.Scope)
	if err != nil {
		return err
	}
	if plan.reset {
		spent = nil
	}
	previous, err := p.ledger.LastRunUntil(plan.Scope, p.Settings.Until)
	until := deadline(p.Settings.Until, previous, time.Now())
	if p.Standing != nil {
		until = p.Standing.Deadline
	}
	if reached := LimitsOf(p.Settings, until).Reached(time.Now(), spent); reached != nil && len(plan.Tasks) > 0 {
		plan.Stopped, plan.reached = reached.Error(), reached
	}
	return err
}
