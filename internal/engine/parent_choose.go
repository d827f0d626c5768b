package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"bridle/internal/agent"
	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/relay"
	"bridle/internal/repo"
	"bridle/internal/text"
)

// orchestrated reports whether one-parent mode is asked for, or is the default since every launch is a paid prompt.
func (p *Project) orchestrated() bool {
	if asked := p.Settings.Orchestrated; asked != nil {
		return *asked
	}
	if billing, err := agent.CopilotBilling(p.Env); err != nil || billing.Mode != agent.LegacyPremiumRequests {
		return false
	}
	found, err := p.resolveAgent(p.Settings.Agent)
	return err == nil && found.Name() == "copilot"
}

// takesParent reports whether a pipeline has calls enough for a parent to save any.
func takesParent(name pipeline.Name) bool {
	return slices.Contains([]pipeline.Name{pipeline.Review, pipeline.TDD, pipeline.Team}, name)
}

// isSubagent reports whether a role can be a subagent. One with an agent, a model or MCP servers of its own
// gets a process of its own, and so do a build's roles.
func (p *Project) isSubagent(role pipeline.Role) bool {
	return slices.Contains(pipeline.Roles(), role) && p.Settings.AgentFor(role) == p.Settings.Agent && len(p.Settings.Roles[role].MCP) == 0
}

// planParent refuses one-parent mode where it cannot work, and counts one prompt for each parent.
func (p *Project) planParent(plan *Plan) error {
	if !p.orchestrated() || !slices.ContainsFunc(plan.Tasks, func(t PlannedTask) bool { return takesParent(t.Pipeline) }) {
		return nil
	}
	name, err := p.plannedAgent(p.Settings.Agent)
	if err != nil {
		return err
	}
	if !agent.CanBeParent(name) {
		return fault.Input("one-parent mode needs the subagent hooks of copilot or claude, and the agent is %s", name).
			Try("choose one of those with --agent, or use --orchestrated=false")
	}
	unasked := p.Settings.Orchestrated == nil && len(p.Settings.ApprovedHooks) == 0
	if err := p.checkProjectHooks(plan.Branch, name); unasked && fault.KindOf(err) == fault.Refused {
		plan.Warnings = append(plan.Warnings, "every role is a paid prompt of its own, since "+err.Error())
		return nil
	} else if err != nil {
		return err
	}
	plan.Orchestrated = true
	for _, t := range plan.Tasks {
		subagents := slices.DeleteFunc(p.stages(t.Pipeline), func(role pipeline.Role) bool { return !p.isSubagent(role) })
		if takesParent(t.Pipeline) {
			plan.Prompts -= max(len(subagents)-1, 0)
		}
	}
	plan.Notes = append(plan.Notes, "one-parent mode: subagents of one process take each task's roles; hooks observe them, which attests nothing")
	return nil
}

func (p *Project) checkProjectHooks(branch, agentName string) error {
	approved, err := relay.ParseApprovals(p.Settings.ApprovedHooks)
	if err != nil {
		return fault.Refuse("approved hooks: %w", err).Try("name each file once, with the id that `git hash-object FILE` prints")
	}
	tip, err := p.tipOrStart(branch)
	if err != nil {
		return err
	}
	files, err := p.hookFiles(tip.Tree, agentName)
	if err != nil {
		return err
	}
	if untrusted := approved.Untrusted(files); len(untrusted) > 0 {
		f := untrusted[0]
		if f.Content == nil {
			return fault.Refuse("the project's hook file %s is not a regular file of at most %d KB", f.Path, relay.MaxHookFile>>10).
				Try("remove it, or use --orchestrated=false")
		}
		return fault.Refuse("the project's hook file %s could change what subagents are told or are seen to say", f.Path).
			Try("read it, and approve it with --approved-project-hook %s", text.ShellWord(f.Approval()))
	}
	for _, file := range slices.Sorted(maps.Keys(approved)) {
		if entry, err := p.Repo.Lookup(tip.Tree, file); err != nil || entry.ID != approved[file] {
			return cmp.Or(err, error(fault.Refuse("%s is approved as %.8s, and is not committed as that", file, approved[file]).Try("take the approval out")))
		}
	}
	return nil
}

// hookFiles returns the files of a tree from which an agent could load hooks. Copilot also reads Claude Code's.
func (p *Project) hookFiles(tree, agentName string) (files []relay.HookFile, err error) {
	paths := relay.SettingsFiles()
	if dir, err := p.Repo.Lookup(tree, relay.HookDir); err != nil {
		return nil, err
	} else if dir.Mode == repo.Directory {
		entries, err := p.Repo.List(dir.ID)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			// Hooks keep their scripts here too, and only JSON is loaded.
			if strings.HasSuffix(strings.ToLower(name), ".json") {
				paths = append(paths, relay.HookDir+"/"+name)
			}
		}
	}
	// A link in place of a directory would hide the files in it.
	for _, file := range append(paths, ".claude", ".github", ".github/copilot", relay.HookDir) {
		entry, err := p.Repo.Lookup(tree, file)
		if err != nil {
			return nil, err
		}
		if !entry.Exists() || entry.Mode == repo.Directory || agentName == "claude" && !strings.HasPrefix(file, ".claude") {
			continue
		}
		f := relay.HookFile{Path: file, Blob: entry.ID}
		if size, err := p.Repo.Size(entry.ID); err == nil && entry.IsFile() && size <= relay.MaxHookFile {
			content, err := p.Repo.Read(entry.ID)
			if err != nil {
				return nil, err
			}
			f.Content = append([]byte{}, content...)
		}
		files = append(files, f)
	}
	return files, nil
}

// parentFor returns the parent that is to take a role, or nil where the role gets a process of its own.
func (j *job) parentFor(role pipeline.Role) (*parent, error) {
	if j.offer != nil || j.record.Supervision != nil || !takesParent(j.record.State.Pipeline) || !j.orchestrated() || !j.isSubagent(role) {
		return nil, nil
	}
	found, err := j.resolveAgent(j.Settings.Agent)
	if err != nil {
		return nil, nil //nolint:nilerr // the call itself reports it
	}
	// The work may have added hooks, which a CLI would load even while it runs.
	files, err := j.hookFiles(j.record.State.Work, found.Name())
	if err != nil {
		return nil, err
	}
	approved, _ := relay.ParseApprovals(j.Settings.ApprovedHooks) // the plan has reported any fault, and then none counts
	if untrusted := approved.Untrusted(files); len(untrusted) > 0 {
		j.notice("the %s gets a process of its own, since the hook file %s is not approved", role, untrusted[0].Path)
		return nil, j.parent.dismiss()
	}
	if j.parent == nil {
		calls, err := j.store.Calls(j.book.Scope, j.record.Key)
		if err != nil {
			return nil, err
		}
		j.parent = &parent{job: j, changed: make(chan struct{}), checkpoints: checkpointsOf(calls), gate: relay.Gate{Status: relay.GateNotRun}}
		for _, point := range j.parent.checkpoints {
			if point.Subagent != "" {
				j.parent.desk.Used = append(j.parent.desk.Used, point.Subagent)
			}
		}
		if proof := j.record.State.Proof; proof != nil {
			j.parent.gate = relay.GateOf(*proof)
		}
	}
	j.parent.turn = nil
	return j.parent, nil
}

// takes reports whether the parent can be the agent that a call has come to, which may be the fallback.
func (p *parent) takes(runner agent.Agent, choice config.Agent) bool {
	return p != nil && agent.CanBeParent(runner.Name()) && (choice == p.job.Settings.Agent || choice.Command == "")
}

// checkLimits leaves spend out while a parent runs: its prompt is paid for, and the rest is known only when it ends.
func (j *job) checkLimits() error {
	if j.parent.running() {
		return j.limits().Reached(time.Now(), nil)
	}
	return j.Session.checkLimits()
}

// blockIfUnobserved turns a role that no hook saw through into a halt of its task, and not of the run.
func blockIfUnobserved(seen pipeline.Observation, err error) (pipeline.Observation, error) {
	if errors.Is(err, errUnobserved) {
		return pipeline.Halted{Cause: pipeline.AgentBlocked, Reason: err.Error(), Outcome: pipeline.BlockedEnvironment}, nil
	}
	return seen, err
}

func checkpointsOf(calls []*ledger.Call) (checkpoints []relay.Checkpoint) {
	for _, call := range calls {
		if call.Checkpoint != nil {
			checkpoints = append(checkpoints, *call.Checkpoint)
		}
	}
	return checkpoints
}

// RoleStatus returns the checkpoints that the ledger holds of a task.
func (p *Project) RoleStatus(id string) (relay.Status, error) {
	history, err := p.History(id)
	if err != nil {
		return relay.Status{}, err
	}
	status := relay.Status{State: relay.StateNoEvidence, Task: history.ID, Checkpoints: checkpointsOf(history.Calls)}
	if len(status.Checkpoints) > 0 {
		status.State = relay.StateCheckpointed
	}
	return status, nil
}
