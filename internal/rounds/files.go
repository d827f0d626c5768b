package rounds

import (
	"bytes"
	"encoding/json"
	"fmt"

	"bridle/internal/schema"
	"bridle/internal/task"
	"bridle/internal/text"
)

// ReportFile is the last file of a build, and is there only while the build is halted.
const ReportFile = "final-report.json"

// A File is one file of a build's folder. Files show the state, and are never read back into it.
type File struct {
	Name    string
	Content []byte
}

// Schemas returns the published schemas of a build's files.
func Schemas() []schema.Document {
	return []schema.Document{specSchema(), contractSchema(), evaluationSchema(), graphSchema(), reportSchema()}
}

func specSchema() schema.Document {
	return describe[Spec]("build-spec", "A build's product_spec.json")
}

func contractSchema() schema.Document {
	return describe[Contract]("build-contract", "A build's round-NN-contract.json")
}

func evaluationSchema() schema.Document {
	return describe[Evaluation]("build-evaluation", "A build's round-NN-evaluation.json")
}

func graphSchema() schema.Document {
	return describe[Graph]("build-graph", "A build's task-graph.json")
}

func reportSchema() schema.Document {
	return describe[FinalReport]("build-report", "A build's final-report.json")
}

func describe[T any](name, title string) schema.Document {
	return schema.Document{Name: name, Title: title, Build: func() *schema.Schema {
		return schema.Of[T](schema.Enum(Pass, Fail, Undecided), schema.Enum(causes()...),
			schema.Enum(NodePending, NodeInProgress, NodeCompleted, NodeFailed, NodeBlocked))
	}}
}

// Files returns the build's files, each validated against its schema. The final report comes last.
func (s State) Files(working bool) (files []File, err error) {
	add := func(name string, value any, shape schema.Document) {
		content := encode(value)
		if unfit := shape.Validate(content); unfit != nil {
			err = fmt.Errorf("write %s: %w", name, unfit)
		}
		files = append(files, File{name, content})
	}
	files = append(files, File{listFile, encode(s.list())})
	add("task-graph.json", s.Graph(working), graphSchema())
	if s.Spec != nil {
		add("product_spec.json", s.Spec, specSchema())
	}
	for _, round := range s.rounds() {
		if round.Contract != nil {
			add(TaskID(round.Contract.Round)+"-contract.json", round.Contract, contractSchema())
		}
		if round.Evaluation != nil {
			add(TaskID(round.Evaluation.Round)+"-evaluation.json", round.Evaluation, evaluationSchema())
		}
	}
	if report := s.Report(); report != nil {
		add(ReportFile, report, reportSchema())
	}
	return files, err
}

// rounds returns the past rounds, and the current one as far as it has got.
func (s State) rounds() []Outcome {
	if s.Over() {
		return s.Past
	}
	return append(s.Past[:len(s.Past):len(s.Past)], Outcome{Contract: s.Contract, Evaluation: s.Evaluation})
}

// Task returns the current round as a task.
func (s State) Task() task.Task { return s.task(s.Round, s.Contract) }

func (s State) task(round int, contract *Contract) task.Task {
	t := task.Task{ID: TaskID(round), Key: TaskID(round), Title: s.Title(), Status: task.Pending}
	if contract != nil {
		t.Title = text.Line(contract.Goal, 200)
	}
	return t
}

type listed struct {
	ID     string      `json:"id"`
	Title  string      `json:"title"`
	Status task.Status `json:"status"`
}

// list returns the rounds as a task list. A failed round that another has followed is skipped.
func (s State) list() (list struct {
	Tasks []listed `json:"tasks"`
}) {
	for i, round := range s.rounds() {
		t := s.task(i+1, round.Contract)
		if round.Commit != "" || i+1 == s.Round && s.landed() {
			t.Status = task.Done
		} else if i+1 < s.Round {
			t.Status = task.Skipped
		}
		list.Tasks = append(list.Tasks, listed{t.ID, t.Title, t.Status})
	}
	if s.Contract != nil && len(s.Contract.Deferred) > 0 {
		list.Tasks = append(list.Tasks, listed{TaskID(s.Round + 1), text.Line("Deferred: "+text.List(s.Contract.Deferred, 5), 200), task.Pending})
	}
	return list
}

func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // these types hold nothing that JSON cannot
	return out.Bytes()
}
