package evidence

// A Level says how much is known about a landed task.
type Level string

const (
	// Proven means that a check of this task's failed before the change and passes after it.
	Proven Level = "proven"
	// Reviewed means that an independent role approved, and any checks pass.
	Reviewed Level = "reviewed"
	// Checked means that files changed and the checks pass.
	Checked Level = "checked"
	// Attested means that a person accepted the task.
	Attested Level = "attested"
	// Unproven is a task that someone other than Bridle ticked.
	Unproven Level = "unproven"
)

// A Proof is all that Bridle observed about one tree.
type Proof struct {
	Tree string `json:"tree"`
	// Changed is false if the tree differs from the base only by Bridle's own tick and notes.
	Changed bool          `json:"changed"`
	Checks  []CheckRecord `json:"checks,omitempty"`
	// Problems is empty if the tree passed.
	Problems []Problem `json:"problems,omitempty"`
	// TurnedGreen is set if a check of this task's failed on the base and passes now.
	TurnedGreen bool `json:"turned_green,omitempty"`
	// Doubts are the questions that only a reviewer can settle.
	Doubts []Doubt `json:"doubts,omitempty"`
	// Guarded lists edits that a reviewer or a person must approve, and Why says what they hide.
	Guarded []string `json:"guarded,omitempty"`
	Why     string   `json:"why,omitempty"`
	// Protected lists edits that only a person can approve.
	Protected []string `json:"protected,omitempty"`
	// Permitted lists guarded and protected edits that may_edit allowed.
	Permitted []string `json:"permitted,omitempty"`
	// Promise holds the failing tests that this task lands on purpose.
	Promise *Failures `json:"promise,omitempty"`
	// NewTests names the task's own tests where they failed only to build, and so had no names then.
	NewTests []Test `json:"new_tests,omitempty"`
	// Criteria holds how the commands of a build's contract fared.
	Criteria []CriterionRun `json:"criteria,omitempty"`
	// Remarks are for the user, and block nothing.
	Remarks []string `json:"remarks,omitempty"`
	// Batch is set if the repository checks ran on a tree that holds other tasks' work too.
	Batch *Batch `json:"batch,omitempty"`
}

// CheckedTree returns the tree that the repository checks ran on, which is the only one that the branch may move to.
func (p *Proof) CheckedTree() string {
	if p.Batch != nil {
		return p.Batch.Tree
	}
	return p.Tree
}

// A Batch is one run of the repository checks for several tasks.
type Batch struct {
	// Tree is what they ran on, and Base the commit that their results were compared with.
	Tree string `json:"tree"`
	Base string `json:"base,omitempty"`
	// Tasks holds the ids, in the order of their commits.
	Tasks []string `json:"tasks"`
	// OneCall is set if one agent did all the tasks at once. Their own checks then ran on Tree too.
	OneCall bool `json:"one_call,omitempty"`
}

// A CriterionRun is one run of the command of the criterion with a number, from 1.
type CriterionRun struct {
	Number  int    `json:"number"`
	Met     bool   `json:"met"`
	Account string `json:"account"`
}

// A Doubt is something that checks cannot settle.
type Doubt string

const (
	// NoChange asks whether the task was already true, or only had to be verified.
	NoChange Doubt = "no_change"
	// NoEvidence asks whether the task is done, where no check says anything about it.
	NoEvidence Doubt = "no_evidence"
	// RedByBuild asks whether tests that failed only to build or import really test the task.
	RedByBuild Doubt = "red_by_build"
)

// A Problem is one reason for rework.
type Problem struct {
	// Summary is one line that says what is wrong.
	Summary string `json:"summary"`
	// Remedy says what would satisfy Bridle.
	Remedy string `json:"remedy,omitempty"`
	Output string `json:"output,omitempty"`
}

// Failures are tests that Bridle saw fail, together with the files that hold them.
type Failures struct {
	Tests  []Test   `json:"tests,omitempty"`
	Suites []string `json:"suites,omitempty"`
	// Checks names the checks that they failed in.
	Checks []string `json:"checks,omitempty"`
	Files  []string `json:"files,omitempty"`
}

// A CheckRecord is what a receipt keeps of one check.
type CheckRecord struct {
	Name    string `json:"name"`
	Command string `json:"command"`
	Dir     string `json:"dir,omitempty"`
	// Task marks the task's own check, Hidden one that the agent never sees, and Advisory one of severity warning.
	Task     bool     `json:"task,omitempty"`
	Hidden   bool     `json:"hidden,omitempty"`
	Advisory bool     `json:"advisory,omitempty"`
	Result   Standing `json:"result"`
	ExitCode int      `json:"exit_code"`
	// Mandatory marks the quality gate, where it had to pass in full.
	Mandatory bool `json:"mandatory,omitempty"`
	// FailedBefore is set if the check failed on the base.
	FailedBefore bool `json:"failed_before"`
	// PerTest is false if no per-test results could be had; the counts are then zero.
	PerTest bool     `json:"per_test_results"`
	Passed  int      `json:"passed,omitempty"`
	Skipped int      `json:"skipped,omitempty"`
	Known   []string `json:"known_failures,omitempty"`
	Flaky   []string `json:"flaky,omitempty"`
	// Replayed is set if the check also ran with the base's tests and definition.
	Replayed bool   `json:"replayed,omitempty"`
	Digest   string `json:"output_sha256"`
}
