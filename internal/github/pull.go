package github

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"bridle/internal/forge"
)

type pullReply struct {
	authored
	Number       int
	Title, State string
	Draft        bool
	Merged       *time.Time `json:"merged_at"`
	Mergeable    string     `json:"mergeable_state"`
	Head, Base   struct {
		Ref, SHA string
		Repo     Repository
	}
}

func (r pullReply) pull() forge.Pull {
	return forge.Pull{
		Number: r.Number, URL: r.URL, Title: r.Title, Body: r.Body, Branch: r.Head.Ref, Head: r.Head.SHA, Base: r.Base.Ref,
		Open: r.State == "open", Merged: r.Merged != nil, Draft: r.Draft, Stale: r.Mergeable == "dirty" || r.Mergeable == "behind",
	}
}

// Pulls returns the open pull requests from a branch of the repository itself.
func (c *Client) Pulls(ctx context.Context, branch string) ([]forge.Pull, error) {
	replies, err := list[pullReply](ctx, c, url.Values{"state": {"open"}, "head": {c.Owner + ":" + branch}}, "pulls")
	var pulls []forge.Pull
	for _, r := range replies {
		if r.Head.Ref == branch && strings.EqualFold(r.Head.Repo.FullName, c.Repository()) {
			pulls = append(pulls, r.pull())
		}
	}
	return pulls, err
}

// Pull returns one pull request.
func (c *Client) Pull(ctx context.Context, number int) (forge.Pull, error) {
	r, err := get[pullReply](ctx, c, "pulls", number)
	return r.pull(), err
}

// OpenPull opens a pull request, as a draft where the repository has drafts. Whenever the outcome of a
// request is in doubt it looks before it asks again, so there is never a second one.
func (c *Client) OpenPull(ctx context.Context, wanted forge.Pull) (forge.Pull, error) {
	request := struct {
		Title string `json:"title"`
		Head  string `json:"head"`
		Base  string `json:"base"`
		Body  string `json:"body"`
		Draft bool   `json:"draft"`
	}{wanted.Title, wanted.Branch, wanted.Base, wanted.Body, true}
	for retries := 0; ; retries++ {
		r, err := decode[pullReply](c.do(ctx, http.MethodPost, c.address(nil, "pulls"), request))
		rejected := statusOf(err) == http.StatusUnprocessableEntity
		if rejected && request.Draft && strings.Contains(strings.ToLower(err.Error()), "draft pull requests are not supported") {
			request.Draft = false
			continue
		}
		if !rejected && !errors.Is(err, errUnsure) {
			return r.pull(), err
		}
		if !rejected {
			if err := c.Sleep(ctx, backoff(retries), "GitHub did not say whether it opened the pull request"); err != nil {
				return forge.Pull{}, err
			}
		}
		switch open, listing := c.Pulls(ctx, wanted.Branch); {
		case len(open) > 0:
			return open[0], nil
		case listing != nil || rejected || retries >= maxRetries:
			return forge.Pull{}, err
		}
	}
}

// SetBody replaces a pull request's body.
func (c *Client) SetBody(ctx context.Context, number int, body string) error {
	_, err := c.do(ctx, http.MethodPatch, c.address(nil, "pulls", number), map[string]string{"body": body})
	return err
}

// Reviews returns a pull request's reviews.
func (c *Client) Reviews(ctx context.Context, number int) ([]forge.Review, error) {
	replies, err := list[struct {
		authored
		ID        int64
		State     forge.ReviewState
		Submitted time.Time `json:"submitted_at"`
	}](ctx, c, nil, "pulls", number, "reviews")
	var reviews []forge.Review
	for _, r := range replies {
		reviews = append(reviews, forge.Review{ID: r.ID, Author: r.author(), State: r.State, Body: r.Body, URL: r.URL, Submitted: r.Submitted})
	}
	return reviews, err
}

// ReviewComments returns the comments that a review made on lines.
func (c *Client) ReviewComments(ctx context.Context, number int, review int64) ([]forge.Comment, error) {
	return c.comments(ctx, "pulls", number, "reviews", review, "comments")
}
