package taskfile

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"

	"bridle/internal/jsonval"
	"bridle/internal/workflow"
)

// WorkflowFile is the name under which a workflow is found without being named.
const WorkflowFile = "workflow.json"

// maxSubworkflows bounds how often a workflow may include others, at any depth.
const maxSubworkflows = 200

// LoadWorkflow reads a workflow file with its subworkflows, and validates them all.
// An error means that the file is not a JSON object.
func LoadWorkflow(path string) (*workflow.Workflow, workflow.Findings, error) {
	return new(workflowLoader).load(Abs(path), nil)
}

type workflowLoader struct{ included int }

func (l *workflowLoader) load(path string, outer []string) (*workflow.Workflow, workflow.Findings, error) {
	raw, err := readObject(path, maxWritten)
	if err != nil {
		return nil, workflow.Findings{}, err
	}
	w, findings := workflow.Read(raw)
	w.Root = Root(path)
	digest := sha256.New()
	digest.Write([]byte(jsonval.Line(raw))) // A change of layout is not an edit.
	for _, n := range w.Nodes {
		if n.File == "" {
			continue
		}
		file := Under(filepath.Dir(path), n.File)
		if !IsFile(file) && IsFile(Under(w.Root, n.File)) {
			file = Under(w.Root, n.File)
		}
		if l.include(n, file, append(slices.Clip(outer), path), &findings); n.Child != nil {
			digest.Write([]byte(n.Child.Source.Digest))
		}
	}
	w.Source = workflow.Source{Path: path, Digest: hex.EncodeToString(digest.Sum(nil))}
	return w, findings, nil
}

func (l *workflowLoader) include(n *workflow.Node, file string, outer []string, findings *workflow.Findings) {
	at := n.At + ".workflow"
	if slices.ContainsFunc(outer, func(other string) bool { return SameFile(file, other) }) {
		findings.Fail(at, "The workflow %s includes itself.", n.File)
		return
	}
	if l.included++; l.included > maxSubworkflows {
		findings.Fail(at, "There are more than %d subworkflows.", maxSubworkflows)
		return
	}
	child, inner, err := l.load(file, outer)
	if err != nil {
		findings.Fail(at, "%v.", err)
		return
	}
	for _, f := range inner.Errors {
		findings.Fail(at, "%s: %s", n.File, f)
	}
	for _, f := range inner.Warnings {
		findings.Warn(at, "%s: %s", n.File, f)
	}
	n.Child = child
}

// SameFile reports whether two paths are equal, or lead to one file.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return Abs(a) == Abs(b) || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// IsWorkflow tells a workflow file from a task file by its content.
func IsWorkflow(path string) bool {
	raw, _ := readObject(path, maxWritten)
	return raw.At("nodes").Given() && !raw.At("checks").Given()
}
