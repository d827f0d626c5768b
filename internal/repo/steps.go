package repo

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Step is a commit that is no merge, with its parent.
type Step struct {
	From, To Commit
	// At is when it was committed, and ByUser says that this was under the user's own address.
	At     time.Time
	ByUser bool
}

// Range names the commits that to has and from lacks. From may be the tip of a branch that had no commit.
func Range(from, to Commit) string {
	if from.ID == "" {
		return to.ID
	}
	return from.ID + ".." + to.ID
}

// Steps returns the commits of [Range] other than merges, oldest first.
func (r *Repo) Steps(from, to Commit) ([]Step, error) {
	if to.ID == "" || to.ID == from.ID {
		return nil, nil
	}
	const fields = 5
	user, userErr := r.git("var", "GIT_COMMITTER_IDENT")
	out, err := r.git("log", "-z", "--no-show-signature", "--no-merges", "--topo-order", "--reverse",
		"--format=%H%x00%T%x00%P%x00%ct%x00%ce", "--end-of-options", Range(from, to), "--")
	if err = cmp.Or(err, userErr); err != nil {
		return nil, err
	}
	var steps []Step
	for f := range slices.Chunk(strings.Split(out, "\x00"), fields) {
		if len(f) < fields {
			break
		}
		seconds, _ := strconv.ParseInt(f[3], 10, 64) // a date that cannot be read is long ago
		step := Step{Commit{Tree: r.EmptyTree()}, Commit{f[0], f[1]}, time.Unix(seconds, 0), strings.Contains(user, "<"+f[4]+">")}
		if last := len(steps) - 1; last >= 0 && steps[last].To.ID == f[2] {
			step.From = steps[last].To
		} else if f[2] != "" {
			if step.From, err = r.Resolve(f[2]); err != nil {
				return nil, err
			}
		}
		steps = append(steps, step)
	}
	return steps, nil
}
