package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/forge"
	"bridle/internal/text"
)

// A Repository is what Bridle needs to know of one.
type Repository struct {
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	Archived      bool
	// Permissions are a user's. For an app's token they are missing or all false.
	Permissions struct{ Pull, Push bool }
}

// ReadOnly reports whether GitHub says that nothing can be pushed.
func (r Repository) ReadOnly() bool { return r.Archived || r.Permissions.Pull && !r.Permissions.Push }

// Describe returns the repository. If it has been renamed, the client goes on under the new name.
func (c *Client) Describe(ctx context.Context) (Repository, error) {
	r, err := get[Repository](ctx, c)
	if match := repositoryPath().FindStringSubmatch(r.FullName); err == nil && match != nil {
		c.Owner, c.Name = match[1], match[2]
	} else if err == nil {
		err = fault.Refuse("%s does not answer as GitHub does", c.Endpoint.API).Try("check the remote's host, and GITHUB_API_URL")
	}
	return r, err
}

type authored struct {
	User        struct{ Login, Type string }
	Association string `json:"author_association"`
	Body        string
	URL         string `json:"html_url"`
}

func (a authored) author() forge.Author {
	return forge.Author{Login: cmp.Or(a.User.Login, "unknown"), Association: strings.ToLower(a.Association), Bot: a.User.Type == "Bot"}
}

type issueReply struct {
	authored
	Number       int
	Title, State string
	Pull         *struct{} `json:"pull_request"`
	Repository   string    `json:"repository_url"`
}

func (r issueReply) issue() forge.Issue {
	if text.Line(r.Title, 256) == "" {
		r.Title = "Untitled" // a commit and a pull request need one
	}
	return forge.Issue{Number: r.Number, Title: r.Title, Body: r.Body, URL: r.URL, Author: r.author(), Open: r.State == "open", IsPull: r.Pull != nil}
}

// Issue returns an issue without its comments.
func (c *Client) Issue(ctx context.Context, number int) (forge.Issue, error) {
	r, err := get[issueReply](ctx, c, "issues", number)
	switch status := statusOf(err); {
	case status == http.StatusNotFound || status == http.StatusGone:
		err = fault.Refuse("%s has no issue %d", c.Repository(), number).Try("check the number, and that the token may read issues")
	case err == nil && (r.Number != number || !strings.HasSuffix(strings.ToLower(r.Repository), "/"+strings.ToLower(c.Repository()))):
		err = fault.Refuse("issue %d has been moved to %s", number, r.URL).Try("work on it in that repository")
	}
	return r.issue(), err
}

// Labelled returns the open issues that have every one of the labels, oldest first.
func (c *Client) Labelled(ctx context.Context, labels []string) ([]forge.Issue, error) {
	query := url.Values{"state": {"open"}, "labels": {strings.Join(labels, ",")}, "sort": {"created"}, "direction": {"asc"}}
	replies, err := list[issueReply](ctx, c, query, "issues")
	var issues []forge.Issue
	for _, r := range replies {
		if r.Pull == nil {
			issues = append(issues, r.issue())
		}
	}
	return issues, err
}

type commentReply struct {
	authored
	ID      int64
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
	Path    string
	Line    int
	// Hunk ends with the line that a review's comment is on.
	Hunk string `json:"diff_hunk"`
}

// Comments returns all the comments of an issue, newest first.
func (c *Client) Comments(ctx context.Context, number int) ([]forge.Comment, error) {
	comments, err := c.comments(ctx, "issues", number, "comments")
	forge.NewestFirst(comments)
	return slices.CompactFunc(comments, func(a, b forge.Comment) bool { return a.ID == b.ID }), err
}

func (c *Client) comments(ctx context.Context, path ...any) ([]forge.Comment, error) {
	replies, err := list[commentReply](ctx, c, nil, path...)
	var comments []forge.Comment
	for _, r := range replies {
		comment := forge.Comment{ID: r.ID, Author: r.author(), Body: r.Body, URL: r.URL, Created: r.Created, Updated: r.Updated, Place: r.Path}
		if r.Line > 0 {
			comment.Place += fmt.Sprintf(":%d", r.Line)
		} else if r.Hunk != "" {
			comment.Place += ", at " + r.Hunk[strings.LastIndexByte(r.Hunk, '\n')+1:]
		}
		comments = append(comments, comment)
	}
	return comments, err
}
