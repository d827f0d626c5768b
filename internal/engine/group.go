package engine

import (
	"cmp"
	"slices"
	"strings"

	"bridle/internal/check"
	"bridle/internal/evidence"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/task"
	"bridle/internal/text"
)

// A group is the tasks that --batch gives to one call. The first one's job carries them all: its record has the work
// and the pipeline's state, so limits, conflicts and recovery are a single task's. The others' records stay empty until they land.
type group struct {
	// members starts with that job.
	members []*job
	// proofs are the members', for as long as the first one's state has a proof.
	proofs []evidence.Proof
	// blame holds, for each member, what the last step found wrong with it, and shared what could be anyone's.
	blame  [][]evidence.Problem
	shared []evidence.Problem
}

// party returns the same word, and not "", for tasks that may share a call.
func (p *Project) party(board *Board, entry *Entry) string {
	if record := entry.record; record != nil && len(record.Group) > 0 && !record.State.Accepted {
		return text.Digest(record.Group...)
	} else if record != nil && !untouched(record) {
		return ""
	}
	t := &entry.Task
	named := slices.ContainsFunc(p.Settings.Checks, func(c check.Check) bool { return slices.Contains(c.Tasks, t.ID) })
	if named || t.File != "" || t.Issue || len(t.MayEdit) > 0 || t.NeedsPerson() || t.WritesFailingTests() {
		return ""
	}
	if name := p.firstState(board, t, nil).Pipeline; name != pipeline.Solo && name != pipeline.Review {
		return ""
	}
	return "small"
}

func untouched(record *ledger.Record) bool {
	state := record.State
	return state.Work == record.Base.Tree && state.Attempt <= 1 && len(state.Feedback) == 0 && state.Approval == nil && !state.Accepted &&
		record.Landing == nil && record.Supervision == nil
}

// groupSize returns how many tasks one call may have.
func (p *Project) groupSize(options Options) int {
	if options.Once {
		return 1
	}
	return max(p.Settings.Batch, 1)
}

// members returns the jobs that this one carries, itself first.
func (j *job) members() []*job {
	if j.group == nil {
		return []*job{j}
	}
	return j.group.members
}

func (j *job) memberIDs() (ids []string) {
	for _, m := range j.members() {
		ids = append(ids, m.task.ID)
	}
	return ids
}

func keysOf(jobs []*job) (keys []string) {
	for _, j := range jobs {
		keys = append(keys, j.task.Key)
	}
	return keys
}

// gather begins the job's task, and those that it carries. Work that was done for another set of tasks is set aside.
func (j *job) gather() error {
	keys := keysOf(j.members())
	for _, m := range j.members() {
		if record := m.record; j.berth != nil && record != nil && len(record.Group) > 1 && !record.State.Accepted && (m != j || !slices.Equal(record.Group, keys)) {
			m.focus(record)
			m.check = m.taskCheck(&m.task, record, m.Root)
			if err := m.startAfresh(nil); err != nil {
				return err
			}
		}
		if m != j {
			m.counted = 1 // one call is one iteration
		}
		if err := m.begin(); err != nil {
			return err
		}
	}
	if j.group == nil {
		return nil
	}
	for _, m := range j.members() {
		if m.record.Group = keys; m.record.State.Pipeline.Judged() {
			j.record.State.Pipeline = pipeline.Review
		}
		if j.errand == nil || j.errand.due == Turn {
			m.notice("one call has %s; `%s %s` shows it", text.List(j.memberIDs(), 12), j.ownCommand("bridle log"), text.ShellWord(j.task.ID))
		}
	}
	return j.saveMembers()
}

func (j *job) saveMembers() error {
	var records []*ledger.Record
	for _, m := range j.members() {
		records, j.records[m.task.Key] = append(records, m.record), m.record
	}
	return cmp.Or(j.store.SaveAll(j.book.Scope, records), j.troubled())
}

// startAfresh takes a member back to before its first attempt. The group's work stays under its ref.
func (j *job) startAfresh(feedback []evidence.Problem) (err error) {
	record := j.record
	if strings.HasSuffix(record.Ref, landingPin) {
		if err := j.Repo.DeleteRefs(record.Ref); err != nil {
			return err
		}
	} else if record.Ref != "" {
		j.notice("the work of the call is set aside, and kept at %s", record.Ref)
	}
	if record.Base, err = j.tip(); err != nil {
		return err
	}
	record.State = j.firstState(j.start, &j.task, j.check)
	record.State.Work, record.State.Feedback = record.Base.Tree, feedback
	record.Group, record.Ref, record.Session = nil, "", nil
	return nil
}

// setsBack reports whether an observation would cost the group an attempt or leave one of its tasks undone, and notes whose fault that is.
func (j *job) setsBack(seen pipeline.Observation) bool {
	g, before := j.group, j.record.State
	after := before.Observe(seen, j.Settings.Attempts)
	failed := after.Attempt > before.Attempt || after.Person != "" || after.Halt != nil && after.Halt.Cause != pipeline.Landed && after.Halt.Cause != pipeline.InTheWay
	var report *pipeline.Report
	switch seen := seen.(type) {
	case pipeline.Wrote:
		report, g.shared = seen.Report, seen.Problems
	case pipeline.Judged:
		if report = seen.Report; report != nil && report.Verdict == pipeline.Rework {
			g.shared = after.Feedback
		}
	}
	for i, m := range g.members {
		if word := report.On(m.task.ID); word.Verdict != "" && !word.Clears() {
			failed = true
			g.blame[i] = []evidence.Problem{{Summary: "the " + string(before.Next().Role) + " said " + string(word.Verdict), Output: cmp.Or(word.Summary, word.NeedsPerson)}}
		}
	}
	return failed
}

// split sets the group's work aside, and has its tasks tried in smaller groups. That uses up no attempt.
func (j *job) split() error {
	g := j.group
	failed := make([]bool, len(g.members))
	for i, m := range g.members {
		failed[i] = len(g.blame[i]) > 0 || m == j.berth.cancelled
	}
	j.notice("%s were not all done by one call, so they are tried in parts", text.List(j.memberIDs(), 12))
	for i, m := range g.members {
		var feedback []evidence.Problem
		if failed[i] || !slices.Contains(failed, true) {
			feedback = slices.Concat(g.blame[i], g.shared)
		}
		for n, problem := range feedback {
			if n < len(g.blame[i]) || m == j {
				m.Emit(ledger.Event{Kind: ledger.Rework, Message: problem.Summary, Detail: problem.Output})
			}
			feedback[n].Summary = "An earlier try, together with other tasks, was set aside: " + problem.Summary
		}
		if err := m.startAfresh(feedback); err != nil {
			return err
		}
	}
	rest := g.members
	for _, size := range task.Split(failed) {
		for _, m := range rest[:size] {
			m.record.Group = keysOf(rest[:size])
		}
		rest = rest[size:]
	}
	if m := j.berth.cancelled; m != nil {
		m.record.State = m.record.State.Observe(pipeline.Halted{Cause: pipeline.AgentBlocked, Reason: errStopped.Error()}, j.Settings.Attempts)
		m.finished = append(m.finished, m.record)
		m.reportHalt(m.record)
	}
	if j.errand != nil {
		j.errand.parted = append(j.errand.parted, keysOf(g.members)...)
		j.handOn()
	}
	return j.saveMembers()
}
