package live

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"bridle/internal/config"
	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/taskfile"
	"bridle/internal/workflow"
)

// protect finds the files that say what is acceptable, and keeps the agent's hands off them.
func (d *driver) protect() {
	d.protected = append(definingFiles(d.flow.Workflow), filepath.Join(d.crew.Root, config.FileName))
	slices.Sort(d.protected)
	d.protected = slices.DeleteFunc(slices.Compact(d.protected), func(path string) bool { return !taskfile.IsFile(path) })
	host := d.crew.Host
	if host.Sandbox == proc.Bubblewrap {
		host.ReadOnly = slices.Concat(host.ReadOnly, d.protected, []string{string(d.flow.State), taskfile.OwnDir(d.flow.Root)})
		return
	}
	// Landlock can spare a path only by forbidding new files beside it and above it. The agent
	// has to make files in its project, so nothing inside that is spared, not even .git.
	inside := func(path string) bool {
		relative, err := filepath.Rel(resolved(d.flow.Root), resolved(path))
		return err == nil && filepath.IsLocal(relative)
	}
	if host.ReadOnly = slices.DeleteFunc(host.ReadOnly, inside); inside(host.Records) {
		host.Records = ""
	}
}

// definingFiles lists a workflow's files, checklists and schemas, and the scripts under a checks
// directory that its commands name. Any other file in a command may be the work itself.
func definingFiles(w *workflow.Workflow) []string {
	names := []string{w.Source.Path}
	for _, a := range w.DeclaredArtifacts() {
		names = append(names, a.SchemaFile())
	}
	for _, n := range w.Nodes {
		commands := strings.Join(n.Policy.Command, " ")
		for _, e := range taskfile.ReadEntries(n.Checks) {
			if commands += " " + e.Run; e.Judge != nil {
				names = append(names, e.Judge.Checklist)
			}
		}
		for word := range strings.FieldsFuncSeq(commands, func(r rune) bool { return strings.ContainsRune(" \t\n'\";&|<>()=", r) }) {
			if strings.Contains("/"+word, "/checks/") {
				names = append(names, word)
			}
		}
		if n.Child != nil {
			names = append(names, definingFiles(n.Child)...)
		}
	}
	for i, name := range names {
		names[i] = taskfile.Under(w.Root, name)
	}
	return names
}

// guard returns a function that says, after an agent's turn, whether it touched what is not its own.
// Progress that it wrote into the state is undone; a person's decision or cancel is kept.
func (d *driver) guard(ctx context.Context) (verify func() error, err error) {
	before, err := d.flow.State.Read()
	digests := make([]string, len(d.protected))
	for i, path := range d.protected {
		digests[i], _ = taskfile.Fingerprint("", "", []string{path})
	}
	return func() error {
		_, err := d.flow.State.Update(context.WithoutCancel(ctx), before, func(now *workflow.State) error {
			if !now.FollowsByHand(before) {
				*now = *before
			}
			return nil
		})
		for i, path := range d.protected {
			if now, _ := taskfile.Fingerprint("", "", []string{path}); now != digests[i] {
				return fault.New(fault.Failed, "%s, which defines the workflow or a check, changed during the agent's turn", path).
					Try("review the change or undo it, then run the same command")
			}
		}
		return err
	}, err
}
