package ledger

import (
	"time"

	"bridle/internal/evidence"
	"bridle/internal/forge"
	"bridle/internal/repo"
)

// A Delivery is a branch on its way to a pull request. GitHub and Git say what has happened; this says what is expected of them.
type Delivery struct {
	Repository string `json:"repository"`
	Branch     string `json:"branch"`
	Base       string `json:"base"`
	Worktree   string `json:"worktree,omitempty"`
	// Start is the branch's head at the first run.
	Start string `json:"start,omitempty"`
	// Known is the last head of the remote branch that the local branch has held.
	Known string `json:"remote_head,omitempty"`
	// Wording is the digest of the issue that the tasks were last written from.
	Wording string `json:"wording,omitempty"`

	// Merging is a merge that was begun and has not been seen to finish.
	Merging *Merging `json:"merging,omitempty"`
	// Refresh is how the branch was last brought up to date, and Proof holds the checks on Refresh.HeadAfter.
	Refresh *forge.Refresh         `json:"refresh,omitempty"`
	Proof   []evidence.CheckRecord `json:"proof,omitempty"`
	// Rework holds the ids of the tasks that count against github.rework.
	Rework []string `json:"rework,omitempty"`

	// Publishes is set if the last run was to go on to a pull request.
	Publishes bool   `json:"publishes,omitempty"`
	Pull      int    `json:"pr,omitempty"`
	PullURL   string `json:"pr_url,omitempty"`
	// Published is the head that the pull request was last given, and Ready the one on which its checks were seen to pass.
	Published string       `json:"published,omitempty"`
	Ready     string       `json:"ready,omitempty"`
	Checks    forge.Checks `json:"checks,omitempty"`
}

// A Merging is all that is needed to finish a move of the branch after a crash.
type Merging struct {
	From repo.Commit `json:"from"`
	To   repo.Commit `json:"to"`
	At   time.Time   `json:"at"`
	// Conflicts are the files that To takes from the other side, and Work the tree that has both sides of them.
	Conflicts []string `json:"conflicts,omitempty"`
	Work      string   `json:"work,omitempty"`
}

// Delivery returns the delivery of a list, or nil.
func (l *Ledger) Delivery(list string) (*Delivery, error) {
	return first[Delivery](l, "SELECT delivery FROM deliveries WHERE list = ?", list)
}

// SaveDelivery stores the delivery of a list.
func (l *Ledger) SaveDelivery(list string, delivery *Delivery) error {
	return l.exec("INSERT OR REPLACE INTO deliveries VALUES (?, ?)", list, document(delivery))
}

// RunsOf returns all the runs of a list, oldest first.
func (l *Ledger) RunsOf(list string) ([]*Run, error) {
	return query[Run](l, "SELECT json_set(run, '$.id', id) FROM runs WHERE list = ? ORDER BY id", list)
}
