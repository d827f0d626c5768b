package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/fault"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/planning"
	"bridle/internal/rounds"
	"bridle/internal/text"
)

// BuildOptions say which build to start or carry on.
type BuildOptions struct {
	// Idea starts a build, unless an earlier one on the branch has the same. With neither it nor ID, the newest carries on.
	Idea, ID string
	// New starts a build even so, and Reset counts its spend from zero.
	New, Reset bool
	// Note goes to every role from now on.
	Note string
}

// A BuildPlan is what a build would do.
type BuildPlan struct {
	*Plan
	ID   string `json:"id"`
	Idea string `json:"idea"`
	// Round is the one that a build which was begun before has reached.
	Round int `json:"round,omitempty"`
	// Servers holds the names of each role's MCP servers.
	Servers    map[pipeline.Role][]string `json:"mcp_servers,omitempty"`
	MinScore   int                        `json:"min_score"`
	MostRounds int                        `json:"max_rounds"`

	options BuildOptions
}

// PlanBuild works out which build some options stand for, and refuses where the build would. It writes nothing.
func (p *Project) PlanBuild(options BuildOptions) (*BuildPlan, error) {
	if err := p.NeedRepo(); err != nil {
		return nil, err
	}
	if len(options.Idea) > maxIdea || len(options.Note) > maxIdea {
		return nil, fault.Input("the idea or the note is over %d KB", maxIdea>>10).Try("commit the long text as a file, and name that file instead")
	}
	options.Idea, options.Note = p.mask(strings.TrimSpace(options.Idea)), p.mask(strings.TrimSpace(options.Note))
	target, err := p.bookOf(ledger.Scope{Branch: p.Settings.Branch})
	if err != nil {
		return nil, err
	}
	plan := &BuildPlan{Plan: &Plan{Scope: target.Scope, reset: options.Reset}, MinScore: p.Settings.MinScore, MostRounds: p.Settings.Rounds, options: options}
	state, err := p.chooseBuild(plan)
	if err != nil {
		return nil, err
	}
	plan.List, plan.Total, plan.Tasks = rounds.List(plan.ID), state.Round, []PlannedTask{}
	if state.Halt == nil || state.Halt.Cause != rounds.Complete {
		t := state.Task()
		plan.Tasks, plan.Prompts = []PlannedTask{{ID: t.ID, Title: t.Title, Pipeline: rounds.Name}}, state.LeastPrompts()
	} else if options.Note != "" && !slices.Contains(state.Notes, options.Note) {
		return nil, fault.Input("build %s is complete, so no role would read the note", plan.ID).Try("give what you want next as a new idea")
	}
	p.Settings.Tasks = plan.List
	if p.book, err = p.bookOf(plan.Scope); err != nil {
		return nil, err
	}
	p.planChecks(plan.Plan)
	return plan, cmp.Or(p.planGate(plan.Plan), p.planRoles(plan), p.planRepository(plan.Plan), p.planLimits(plan.Plan))
}

func (p *Project) chooseBuild(plan *BuildPlan) (rounds.State, error) {
	options := plan.options
	builds, highest, err := p.builds(plan.Branch)
	if err != nil {
		return rounds.State{}, err
	}
	var ids []string
	for _, state := range builds {
		named := options.ID == "" || state.ID == options.ID || strings.HasPrefix(state.ID, options.ID+"-")
		if !options.New && named && (options.Idea == "" || slices.Equal(strings.Fields(state.Idea), strings.Fields(options.Idea))) {
			plan.ID, plan.Idea, plan.Round = state.ID, state.Idea, state.Round
			return state, nil
		}
		ids = append(ids, state.ID)
	}
	switch {
	case options.ID != "":
		return rounds.State{}, fault.Input("no build on %s is called %q", plan.Branch, text.Line(options.ID, 80)).Try("its builds are: %s", cmp.Or(text.List(ids, 8), "none"))
	case options.Idea == "":
		return rounds.State{}, fault.Input("there is no idea to build").Try("say in a sentence what you want: bridle build \"your idea\"")
	}
	plan.ID, plan.Idea = fmt.Sprintf("%03d-%s", highest+1, planning.Name(options.Idea)), options.Idea
	return rounds.Start(plan.ID, plan.Idea, ""), nil
}

// builds returns a branch's builds, the one that ran last first, and the highest number that any build has had.
func (p *Project) builds(branch string) (states []rounds.State, highest int, err error) {
	store, err := p.Ledger()
	if err != nil {
		return nil, 0, err
	}
	entries, _ := os.ReadDir(filepath.Join(p.Root, rounds.Dir)) // with no folder there are none
	for _, entry := range entries {
		highest = max(highest, planning.Feature(entry.Name()).Number())
	}
	runs, err := store.LastRuns()
	for _, run := range runs {
		if !rounds.IsList(run.List) {
			continue
		}
		highest = max(highest, planning.Feature(path.Base(path.Dir(run.List))).Number())
		records, err := store.Records(run.Scope)
		if err != nil {
			return nil, 0, err
		}
		if record := lastRound(records); record != nil && run.Branch == branch {
			states = append(states, record.Round())
		}
	}
	return states, highest, err
}

// lastRound returns the record that holds a build's present state, or nil.
func lastRound(records map[string]*ledger.Record) (last *ledger.Record) {
	for _, record := range records {
		if record.Build != nil && (last == nil || record.Build.Round > last.Build.Round) {
			last = record
		}
	}
	return last
}

func (p *Project) planRoles(plan *BuildPlan) error {
	plan.Agents, plan.Servers = map[pipeline.Role]string{}, map[pipeline.Role][]string{}
	for _, role := range rounds.Roles() {
		if err := p.planAgent(plan.Plan, role); err != nil {
			return err
		}
		for name := range p.Settings.Roles[role].MCP {
			plan.Servers[role] = append(plan.Servers[role], name)
		}
		slices.Sort(plan.Servers[role])
	}
	return p.planFallback(plan.Plan)
}

// Build takes an idea through its rounds. The summary is nil if the build could not start, and the error is nil only if it is complete.
func (p *Project) Build(ctx context.Context, plan *BuildPlan, report func(ledger.Event)) (*Summary, error) {
	book := p.book
	if _, _, err := p.bookToRecover(ctx, report); err != nil {
		return nil, err
	}
	p.book = book
	r, err := p.beginRunner(ctx, book, Options{}, report)
	if err != nil {
		return nil, err
	}
	b := &builder{job: &job{runner: r}, plan: plan}
	r.attend(func() { err = b.build(ctx) })
	return r.endRun(err)
}

// refuseBuildList keeps a build's rounds from every way of landing but their own.
func (p *Project) refuseBuildList() error {
	if p.book == nil || !rounds.IsList(p.book.List) {
		return nil
	}
	return fault.Refuse("%s holds the rounds of a build, which land only by passing", p.book.List).Try("carry on with `%s`, and guide it with --note", p.buildCommand())
}

func (p *Project) buildCommand() string {
	return "bridle build --id " + text.ShellWord(path.Base(path.Dir(p.book.List)))
}
