package engine

import (
	"path/filepath"
	"slices"

	"bridle/internal/taskfile"
	"bridle/internal/text"
	"bridle/internal/workflow"
)

// A Workflow is one of the project's workflows, or the reason why it cannot be drawn.
type Workflow struct {
	File    string          `json:"file"`
	Graph   *workflow.Graph `json:"graph,omitempty"`
	Problem string          `json:"problem,omitempty"`
}

// workflows returns those that have been started in the project's root or in the current directory, and any workflow.json there.
func (p *Project) workflows() []Workflow {
	var files []string
	for _, dir := range slices.Compact([]string{p.Dir, p.Root}) {
		for _, file := range taskfile.States(dir) {
			if state, err := file.Read(); err == nil {
				files = append(files, state.Source.Path)
			}
		}
		files = append(files, filepath.Join(dir, taskfile.WorkflowFile))
	}
	slices.Sort(files)
	all := []Workflow{}
	for _, file := range slices.Compact(files) {
		if taskfile.IsWorkflow(file) {
			all = append(all, p.drawWorkflow(file))
		}
	}
	return all
}

func (p *Project) drawWorkflow(file string) Workflow {
	drawn := Workflow{File: p.listPath(file)}
	w, findings, err := taskfile.LoadWorkflow(file)
	var state *workflow.State
	if err == nil && !findings.Valid() {
		drawn.Problem = text.Line(findings.Text(), 1000)
		return drawn
	}
	if err == nil && taskfile.StateOf(w).Exists() {
		state, err = taskfile.StateOf(w).Read()
	}
	if err != nil {
		drawn.Problem = text.Line(err.Error(), 1000)
		return drawn
	}
	drawn.Graph = workflow.NewGraph(w, state)
	return drawn
}
