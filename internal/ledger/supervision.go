package ledger

import (
	"time"

	"bridle/internal/config"
	"bridle/internal/repo"
	"bridle/internal/task"
)

// A Supervision is a task that a person and an agent work on in the user's own checkout.
type Supervision struct {
	// Task, Flags, MayEdit and Protect are as they were at the start, so that the work cannot change the rules that it is held to.
	Task    task.Task    `json:"task"`
	Flags   config.Flags `json:"flags"`
	MayEdit []string     `json:"may_edit,omitempty"`
	Protect []string     `json:"protect,omitempty"`
	// Open holds the keys of the tasks of its package that were not done.
	Open []string `json:"open,omitempty"`

	// Head is the branch's tip at the start, and Before the tree of the checkout then.
	Head   repo.Commit `json:"head"`
	Before string      `json:"before"`
	// At is when the task was started, and Aside holds the commits that were made while it was put aside.
	At    time.Time `json:"at"`
	Aside []string  `json:"aside,omitempty"`
	// Staged and Ignored are the paths that were so at the start.
	Staged  []string `json:"staged,omitempty"`
	Ignored []string `json:"ignored,omitempty"`
	// Offered is the work as it was last taken from the checkout.
	Offered string `json:"offered,omitempty"`

	Checkpoints []Checkpoint `json:"checkpoints,omitempty"`
	// Paused is set while the task is put aside.
	Paused bool `json:"paused,omitempty"`
}

// A Checkpoint is a note, with the work as it then stood.
type Checkpoint struct {
	At   time.Time `json:"at"`
	Note string    `json:"note,omitempty"`
	// Ref keeps Work, which builds on Base. It is empty if nothing had changed.
	Ref  string      `json:"ref,omitempty"`
	Base repo.Commit `json:"base"`
	Work string      `json:"work"`
}
