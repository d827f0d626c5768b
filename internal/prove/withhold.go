package prove

import (
	"bridle/internal/evidence"
	"bridle/internal/repo"
	"bridle/internal/secret"
	"bridle/internal/site"
)

// Withhold returns work without its changes to the files that a proof would refuse for holding a secret or being too large.
func Withhold(r *repo.Repo, masker *secret.Masker, base, work string, mayEdit []string) (tree string, left []evidence.Problem, err error) {
	q := &inquiry{Prover: &Prover{bench: &bench{repo: r}, host: &site.Host{Masker: masker}}, Subject: Subject{Base: repo.Commit{Tree: base}}}
	if q.changes, err = r.Diff(base, work); err != nil {
		return "", nil, err
	}
	undo := map[string]repo.Entry{}
	for _, change := range q.changes {
		if !change.New.IsFile() || evidence.Matches(mayEdit, change.Path) {
			continue
		}
		what, _, err := q.unfit(change)
		if err != nil {
			return "", nil, err
		}
		if what != "" {
			undo[change.Path] = change.Old
			left = append(left, evidence.Problem{
				Summary: "the change to " + change.Path + " stayed on the machine that made it, since that file " + what,
				Remedy:  "If the task needs the change, make it again without that.",
			})
		}
	}
	tree, err = r.Edit(work, undo)
	return tree, left, err
}
