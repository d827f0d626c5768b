package kit

import (
	"bridle/internal/evidence"
	"bridle/internal/forge"
)

// A Packet is an issue as a task's description.
type Packet struct {
	forge.Issue
	// Amends is set where earlier work on the issue has landed.
	Amends bool
	// Older counts the comments that are left out, and File has them all.
	Older int
	File  string
}

// Describe returns the description.
func (p Packet) Describe() (string, error) { return render("issue.md", p) }

// A Rework is why a branch that was done has to change. One of its parts is set.
type Rework struct {
	// Issue, if any, is what the branch is for.
	Issue *forge.Issue
	// Failures are the remote checks that failed, and Problems what Bridle's own found.
	Failures, Problems []evidence.Problem
	Reviews            []ReviewRequest
	// Conflicts are the files in which a merge could not keep both sides.
	Conflicts []string
}

// A ReviewRequest is a request for changes, with its comments on lines.
type ReviewRequest struct {
	forge.Review
	Comments []forge.Comment
}

// Describe returns the description of the task that does the rework.
func (r Rework) Describe() (string, error) { return render("rework.md", r) }
