// Package forge holds the rules for taking an issue to a pull request: which branch belongs to it, what
// may be pushed, what the remote checks and reviews call for, and what the pull request says.
//
// It is pure. The github package fills its types, and the engine carries out its decisions.
package forge

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"bridle/internal/text"
)

// An Author is who wrote something. A deleted account is "unknown".
type Author struct {
	Login string
	// Association is GitHub's word for the author's tie to the repository, in lower case.
	Association string
	Bot         bool
}

// Insider reports whether the author belongs to the project, as opposed to anyone with an account.
func (a Author) Insider() bool {
	return slices.Contains([]string{"owner", "member", "collaborator"}, a.Association)
}

// An Issue is an issue with all its comments.
type Issue struct {
	Number           int
	Title, Body, URL string
	Author           Author
	Open             bool
	// IsPull is set where the number is that of a pull request.
	IsPull bool
	// Comments are newest first.
	Comments []Comment
}

// A Comment is a comment on an issue, or on a line of a pull request.
type Comment struct {
	ID               int64
	Author           Author
	Body, URL        string
	Created, Updated time.Time
	// Place is the file and line of a review's comment.
	Place string
}

// NewestFirst sorts comments by when they were written. Of two in one second, the later id is the newer.
func NewestFirst(comments []Comment) {
	slices.SortFunc(comments, func(a, b Comment) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.ID, a.ID)) })
}

// Wording is a digest of what can amend the issue once work on it has landed: its body, and the comments
// of its author and of insiders. So neither a bot nor a passer-by can set an agent to work.
func (i Issue) Wording() string {
	parts := []string{i.Body}
	for _, c := range i.Comments {
		if !c.Author.Bot && (c.Author.Insider() || c.Author.Login == i.Author.Login) {
			parts = append(parts, c.Body)
		}
	}
	return text.Digest(parts...)
}

var checkbox = text.Pattern(`(?m)^[ \t]*[-*+] \[[ xX]\] +(\S.*?)\s*$`)

// Criteria returns the check boxes of the issue's body, other than those of a block of code.
func (i Issue) Criteria() []string {
	const most = 50
	var criteria []string
	for n, part := range strings.Split(i.Body, "```") {
		for _, match := range checkbox().FindAllStringSubmatch(part, -1) {
			if n%2 == 0 && len(criteria) < most {
				criteria = append(criteria, text.Line(match[1], 500))
			}
		}
	}
	return criteria
}

// A Pull is a pull request.
type Pull struct {
	Number           int
	URL, Title, Body string
	Branch, Head     string
	Base             string
	Open, Merged     bool
	Draft            bool
	// Stale is set where GitHub says that the branch conflicts with its base, or has to be brought up to date.
	Stale bool
}

var issueSegment = text.Pattern(`(?i)^(?:issue[-_])?([0-9]+)(?:$|[-_])`)

// IssueOf returns the issue that a branch's name claims, as in 42, fix/42-login and Issue_42, or 0.
func IssueOf(branch string) int {
	match := issueSegment().FindStringSubmatch(branch[strings.LastIndexByte(branch, '/')+1:])
	if match == nil {
		return 0
	}
	number, err := strconv.Atoi(match[1])
	if err != nil {
		return 0
	}
	return number
}

var releaseLine = text.Pattern(`(?i)(?:^|/)(?:releases?|stable|support|maint(?:enance)?|versions?|v)/[0-9][^/]*$|(?:^|/)[0-9]+[-_](?:[0-9]+|x|stable|lts)(?:$|[-_.])`)

// Suggests reports whether a name alone is reason to take a branch for an issue's. That of a
// release or a date is not, as in release/3, 7-0-stable and backup/2024-05-01.
func Suggests(branch string, issue int) bool {
	return IssueOf(branch) == issue && !releaseLine().MatchString(branch)
}

// BranchFor returns the name of a new branch. Only ASCII letters and digits of the title reach it.
func BranchFor(issue Issue) string {
	name := "bridle/issue-" + strconv.Itoa(issue.Number)
	if slug := strings.ToLower(text.Slug(issue.Title)); slug != "x" {
		name += "-" + slug
	}
	return name
}

// Heads is where a branch stands here and on the remote. An empty commit is a branch that is not there.
type Heads struct {
	Local, Remote string
	// Known is the last remote head that the local branch is known to have held, and Expected one that the user vouches for.
	Known, Expected string
	// Ahead says that Local contains Remote, and Behind that Remote contains Local.
	Ahead, Behind bool
}

// A Move is what has to happen to the local branch before it is worked on or pushed.
type Move int

const (
	// Stay means that a push would drop nothing but what the user has rewritten.
	Stay Move = iota
	// Follow fast-forwards to the remote head, and Join merges it.
	Follow
	Join
	// Foreign means that someone else has pushed, and a person has to look first.
	Foreign
)

// Reconcile never lets a push drop a commit that the local branch has not had.
func (h Heads) Reconcile() Move {
	switch {
	case h.Remote == "" || h.Remote == h.Local || h.Ahead:
		return Stay
	case h.Local == "" || h.Behind && (h.Known == "" || h.Remote == h.Known || h.Remote == h.Expected):
		return Follow
	case h.Remote == h.Known:
		return Stay
	case h.Remote == h.Expected:
		return Join
	}
	return Foreign
}
