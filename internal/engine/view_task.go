package engine

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/land"
	"bridle/internal/ledger"
	"bridle/internal/pipeline"
	"bridle/internal/secret"
	"bridle/internal/task"
	"bridle/internal/text"
)

// The limits on what a task's view holds. The whole of each is a command or a link away.
const (
	maxShownDiff   = 256 << 10
	maxShownOutput = 4 << 10
	maxShownFiles  = 100
)

// A TaskView is one task in full.
type TaskView struct {
	*Card
	Description string     `json:"description,omitempty"`
	Criteria    []string   `json:"criteria,omitempty"`
	Usage       task.Usage `json:"usage,omitempty"`
	// History holds the attempts of every run, oldest first.
	History []*Attempt    `json:"history"`
	Receipt *land.Receipt `json:"receipt,omitempty"`
}

// An Attempt is one try at a task.
type Attempt struct {
	// Number counts from 1 again after a retry.
	Number  int       `json:"number"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	// Status is empty for an attempt that was sent back or cut short, and Outcome says how it ended.
	Status  task.Status `json:"status,omitempty"`
	Outcome string      `json:"outcome,omitempty"`
	Steps   []*Step     `json:"steps"`
	// Diff is all the work so far, against the commit that it builds on. NoDiff says why there is none.
	Diff   string `json:"diff,omitempty"`
	NoDiff string `json:"no_diff,omitempty"`

	work ledger.Work
	// commit is set if the work has landed.
	commit string
	called bool
}

// A Step is one event of an attempt. Its Log is a name for [Viewer.OpenFile], and a check's Detail is the end of its output.
type Step struct {
	ledger.Event
	// Baseline marks a check that ran on the base, where a failure is no fault of the work.
	Baseline bool       `json:"baseline,omitempty"`
	Files    []KeptFile `json:"files,omitempty"`
}

// A KeptFile is a file that a check left, and that its `keep` globs saved.
type KeptFile struct {
	// Name is its path in the checkout, and Path a name for [Viewer.OpenFile].
	Name string `json:"name"`
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// Task returns a task of a run's list, with all its attempts.
func (v *Viewer) Task(run int64, id string) (*TaskView, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	o, err := v.read(run)
	if err != nil {
		return nil, err
	}
	entry, err := o.board.Find(id)
	if err != nil {
		return nil, err
	}
	p := o.project
	view := &TaskView{Card: o.card(entry), Description: text.Plain(entry.Description), History: []*Attempt{}}
	for _, criterion := range entry.Criteria {
		view.Criteria = append(view.Criteria, text.Plain(criterion))
	}
	events, err := p.ledger.TaskEventsWithBatches(o.board.Scope, entry.Key, entry.ID)
	if err != nil {
		return nil, err
	}
	view.History = attempts(events)
	for i, attempt := range view.History {
		for _, step := range attempt.Steps {
			view.Usage = view.Usage.Plus(step.Usage)
			p.attachFiles(step)
		}
		if i == len(view.History)-1 && entry.begun() {
			attempt.work = entry.record.Work()
		}
		attempt.Diff, attempt.NoDiff = p.showWork(attempt)
	}
	if entry.Commit != "" {
		note, err := p.Repo.Note(entry.Commit)
		if receipt, unreadable := land.ParseReceipt(note); err == nil && unreadable == nil {
			view.Receipt = &receipt
		}
	}
	return view, nil
}

// attempts cuts a task's events into attempts. A new start in which no agent was called, as after
// a person's accepting, belongs to the attempt before it.
func attempts(events []*ledger.Event) []*Attempt {
	all := []*Attempt{}
	for _, e := range events {
		if n := len(all); n == 0 || e.Kind != ledger.Decision && (e.Attempt != all[n-1].Number && e.Attempt > 0 || e.Kind == ledger.TaskStarted && all[n-1].Status != "") {
			all = append(all, &Attempt{Number: max(e.Attempt, 1), Started: e.Time, Steps: []*Step{}})
		}
		all[len(all)-1].add(*e)
	}
	for i := len(all) - 1; i > 0; i-- {
		if a, before := all[i], all[i-1]; !a.called && a.Number == before.Number {
			before.Ended, before.Status, before.Outcome, before.work = a.Ended, a.Status, a.Outcome, cmp.Or(a.work, before.work)
			before.commit, before.Steps, all = a.commit, append(before.Steps, a.Steps...), slices.Delete(all, i, i+1)
		}
	}
	return all
}

func (a *Attempt) add(e ledger.Event) {
	switch e.Kind {
	case ledger.Stage:
		if e.Role != "" {
			a.called, a.Outcome = true, ""
		}
	case ledger.Rework:
		a.Outcome = cmp.Or(a.Outcome, e.Told())
	case ledger.TaskFinished:
		a.Status, a.Outcome, a.commit = e.Status, e.Message, e.Commit
	case ledger.AgentFinished:
		e.Detail = pipeline.Prose(e.Detail)
	}
	if e.Kind != ledger.Decision {
		a.Ended, a.work = e.Time, cmp.Or(e.Work, a.work)
	}
	if e.Kind != ledger.Stage && e.Kind != ledger.TaskStarted {
		purpose, _, _ := strings.Cut(e.Message, ":")
		a.Steps = append(a.Steps, &Step{Event: e, Baseline: e.Kind == ledger.CheckFinished && strings.HasSuffix(purpose, "baseline")})
	}
}

func (p *Project) logsDir() string {
	dir, _ := p.StateDir() // without one, there are no logs to find
	return filepath.Join(dir, "logs")
}

// attachFiles finds a step's files by their place under the logs, which holds even if the project has been moved.
func (p *Project) attachFiles(step *Step) {
	const marker = "/logs/run-"
	at := strings.LastIndex(step.Log, marker)
	if at < 0 {
		step.Log = ""
		return
	}
	name, logs := step.Log[at+len("/logs/"):], os.DirFS(p.logsDir())
	if _, err := fs.Stat(logs, name); err != nil {
		step.Log = ""
		return
	}
	if step.Log = name; step.Kind != ledger.CheckFinished {
		return
	}
	step.Detail = strings.TrimSpace(text.Plain(ledger.LogTail(filepath.Join(p.logsDir(), name), maxShownOutput)))
	kept := strings.TrimSuffix(name, ".log") + "-kept"
	_ = fs.WalkDir(logs, kept, func(path string, entry fs.DirEntry, err error) error { // most checks keep nothing
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		if len(step.Files) == maxShownFiles {
			return fs.SkipAll
		}
		if info, err := entry.Info(); err == nil {
			step.Files = append(step.Files, KeptFile{Name: text.Line(path[len(kept)+1:], 300), Path: path, Size: info.Size()})
		}
		return nil
	})
}

func (p *Project) showWork(attempt *Attempt) (diff, none string) {
	const gone = "This attempt's work is no longer in the repository."
	work := attempt.work
	if attempt.commit != "" && p.Repo != nil {
		landed, err := p.Repo.Resolve(attempt.commit)
		parent, noParent := p.Repo.Resolve(attempt.commit + "^")
		if err != nil || noParent != nil || landed.ID == "" {
			return "", gone
		}
		work = ledger.Work{Base: parent.Tree, Tree: landed.Tree}
	}
	switch {
	case p.Repo == nil || work.Base == "" || work.Tree == "":
		return "", "This attempt's change was not recorded."
	case work.Base == work.Tree:
		return "", "No file has changed."
	}
	patch := text.NewBuffer(maxShownDiff, 0)
	masked := secret.NewMasker(p.Env).Writer(patch)
	if err := cmp.Or(p.Repo.Patch(masked, work.Base, work.Tree), masked.Close()); err != nil {
		return "", gone
	}
	return text.Plain(patch.String()), ""
}

// OpenFile opens a log or a kept file, by the name that a [Step] gives. No name leads out of the logs.
func (v *Viewer) OpenFile(name string) (*os.File, error) {
	missing := fault.Input("there is no log or kept file %q", text.Line(name, 200)).Try("`bridle clean --all` may have removed it")
	file, err := os.OpenInRoot(v.project.logsDir(), name)
	if err != nil {
		return nil, missing
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, missing
	}
	return file, nil
}
