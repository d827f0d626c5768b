// Package kit holds the Markdown that Bridle gives to agents, embedded in the binary: the prompts of
// its own calls, and the agents, commands, instructions and skills that it adds to a project.
// Each of those has one source, from which every tool's variant is made.
package kit

import (
	"embed"
	"fmt"
	"strings"
	"sync"
	"text/template"

	"bridle/internal/evidence"
	"bridle/internal/pipeline"
	"bridle/internal/task"
	"bridle/internal/text"
)

//go:embed prompts agents commands instructions project skills taskharness
var sources embed.FS

// A Brief is all that an agent, which starts with no memory, is told about one call.
type Brief struct {
	Role pipeline.Role
	// Instructions, if set, replace the role's own.
	Instructions string
	Task         *task.Task
	List         string
	// Bounded is set where Bridle wrote the task's description to size, so that it is not cut again.
	Bounded bool
	// Several is set where the call has more tasks than that one, and lists them all.
	Several []Part
	// Project is the list's own description of the project.
	Project   string
	Documents []string
	// Checks are commands, each with its directory where it has one.
	Checks    []string
	TaskCheck string
	// Notes are the last few tasks that landed.
	Notes   []string
	Protect []string
	MayEdit []string

	Attempt, Attempts int
	// Resumes is set if the files already hold earlier work on this task.
	Resumes  bool
	Feedback []evidence.Problem
	// Red is set once the task's tests are written and frozen.
	Red        *pipeline.Red
	MayDispute bool

	// Proof, Said and Fallback are for a judge: what Bridle observed, what the writer claimed,
	// and why the task is not test-first after all.
	Proof          *evidence.Proof
	Said, Fallback string
	// Patch is the change, and GuardedPatch the part of it that needs approval.
	Patch, GuardedPatch string

	// Team is set in the team pipeline, and Paths are the files that its auditor has to approve.
	Team  *pipeline.Teamwork
	Paths []string
	// Findings are the open ones, and Refusal says why this role's last answer did not count.
	Findings []pipeline.OpenFinding
	Refusal  string

	Ticket, ReportFile string
	// Supervised is set for an agent that a person works with, in their own checkout.
	Supervised *Supervised
}

// A Part is one of several tasks of a call, with the command of its own check.
type Part struct {
	Task  *task.Task
	Check string
	// Bounded is as in a [Brief].
	Bounded bool
}

// Supervised is where supervised work stands.
type Supervised struct {
	// Standing is the list's progress in one line.
	Standing  string
	TestFirst bool
	// Files are those that the task has changed, and Earlier those with the user's own uncommitted work.
	Files, Earlier []string
	Checkpoints    []string
	// Kept is the ref of work that is not in the checkout.
	Kept string
}

// maxTaskText bounds each part of a task's own text in a prompt.
const maxTaskText = 16 << 10

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"fence":   text.CodeBlock,
		"list":    text.List,
		"ordinal": func(index int) int { return index + 1 },
		"add":     func(a, b int) int { return a + b },
		"plain":   text.Plain,
		"names":   evidence.Names,
		"clip":    func(s string) string { return text.Clip(text.Plain(s), maxTaskText) },
	}).ParseFS(sources, "prompts/*.md", "project/*.tmpl"))
})

// Prompt returns the prompt of a call.
func Prompt(b Brief) (string, error) {
	var err error
	if b.Instructions == "" {
		name := string(b.Role)
		if b.Supervised != nil {
			name = "supervised"
		}
		if b.Instructions, err = render(name+".md", b); err != nil {
			return "", err
		}
	}
	return render("call.md", b)
}

// SendBack returns what a running agent is told when it stops while checks fail.
func SendBack(problems []evidence.Problem) (string, error) { return render("send-back.md", problems) }

func render(name string, data any) (string, error) {
	var out strings.Builder
	if err := templates().ExecuteTemplate(&out, name, data); err != nil {
		return "", fmt.Errorf("write prompt %s: %w", name, err)
	}
	return strings.TrimSpace(out.String()) + "\n", nil
}
