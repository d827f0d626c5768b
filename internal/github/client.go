package github

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/text"
)

const (
	apiVersion     = "2022-11-28"
	requestTimeout = 30 * time.Second
	// maxReply bounds one reply, and maxPages one list.
	maxReply           = 32 << 20
	maxPages, pageSize = 100, 100
	// maxRetries bounds the repeats of one request after errors of the server or the network, and
	// maxLimited those after rate limits.
	maxRetries, maxLimited = 4, 6
)

// A Client is one repository's API. It makes one request at a time, as GitHub asks.
type Client struct {
	Address
	Endpoint Endpoint
	// Patience bounds the waits of one request for rate limits.
	Patience time.Duration
	// Sleep carries out every wait. The reason is empty for one that is too short to mention.
	Sleep func(ctx context.Context, wait time.Duration, reason string) error

	token string
	http  *http.Client
	// seen holds the last reply for each address, so that polling an unchanged one costs no quota.
	seen      map[string]*reply
	lastWrite time.Time
}

// New returns a client. The caller sets Patience and Sleep.
func New(a Address, e Endpoint, token string) *Client {
	c := &Client{Address: a, Endpoint: e, token: token, seen: map[string]*reply{}}
	c.http = &http.Client{Timeout: requestTimeout, CheckRedirect: c.redirect}
	return c
}

// redirect is stricter than net/http, which keeps a token for subdomains and other ports.
func (c *Client) redirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > 5 || next.Method != earlier[0].Method || next.URL.Scheme != "https" && c.Endpoint.API.Scheme == "https" {
		return http.ErrUseLastResponse
	}
	if !c.isOwn(next.URL) {
		next.Header.Del("Authorization")
	}
	return nil
}

func (c *Client) isOwn(address *url.URL) bool {
	return address.Scheme == c.Endpoint.API.Scheme && strings.EqualFold(address.Host, c.Endpoint.API.Host)
}

// address returns the URL of a path under the repository. Each element is escaped as one segment.
func (c *Client) address(query url.Values, path ...any) string {
	address := c.Endpoint.API.String() + "/repos/" + c.Repository()
	for _, segment := range path {
		address += "/" + url.PathEscape(fmt.Sprint(segment))
	}
	if len(query) > 0 {
		address += "?" + query.Encode()
	}
	return address
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// A StatusError is GitHub's refusal of a request.
type StatusError struct {
	Request string
	Status  int
	Message string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("GitHub answered %s with %d (%s)", e.Request, e.Status, e.Message)
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Status
	}
	return 0
}

// errUnsure marks a request that may have taken effect although no answer says so.
var errUnsure = errors.New("GitHub cannot be reached")

// do makes a request. It waits out rate limits, and repeats all but a POST after an error of the server or the network.
func (c *Client) do(ctx context.Context, method, address string, body any) (*reply, error) {
	var waited time.Duration
	for retries, limited := 0, 0; ; {
		r, err := c.once(ctx, method, address, body)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil && r.status < 300 {
			return r, nil
		}
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return nil, fault.Refuse("%w", err).Try("add the host's authority to the system's certificates, or name it in SSL_CERT_FILE")
		}
		var wait time.Duration
		var reason string
		if err == nil {
			wait, err = r.rateLimit(limited, time.Now()), c.refusal(method, address, r)
		}
		switch {
		case wait > 0:
			if limited, waited = limited+1, waited+wait; waited > c.Patience || limited > maxLimited {
				return nil, fault.New(fault.Waiting, "GitHub's rate limit is reached").Try("run the same command after %s", time.Now().Add(wait).Format("2006-01-02 15:04 MST"))
			}
			reason = "GitHub's rate limit is reached"
		case r != nil && r.status < 500:
			return nil, c.explain(err)
		case method == http.MethodPost || retries == maxRetries:
			return nil, fault.New(fault.Waiting, "%w: %w", errUnsure, err).Try("run the same command later")
		default:
			wait, reason, retries = backoff(retries), err.Error(), retries+1
		}
		if err := c.Sleep(ctx, wait, reason); err != nil {
			return nil, err
		}
	}
}

func backoff(retries int) time.Duration { return time.Second << retries }

func (c *Client) once(ctx context.Context, method, address string, body any) (*reply, error) {
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body) // requests hold nothing that JSON cannot
		// GitHub asks for a second between writes.
		if err := c.Sleep(ctx, time.Until(c.lastWrite.Add(time.Second)), ""); err != nil {
			return nil, err
		}
		c.lastWrite = time.Now()
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("X-GitHub-Api-Version", apiVersion)
	request.Header.Set("User-Agent", "bridle")
	request.Header.Set("Authorization", "Bearer "+c.token)
	known := c.seen[address]
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	} else if known != nil {
		request.Header.Set("If-None-Match", known.header.Get("ETag"))
	}
	response, err := c.http.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%s: %w", request.URL.Host, failure.Err) // after a redirect, the address holds a signature
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified && known != nil {
		return known, nil
	}
	r := &reply{status: response.StatusCode, header: response.Header}
	if r.body, err = io.ReadAll(io.LimitReader(response.Body, maxReply)); err != nil {
		return nil, err
	}
	if body == nil && r.status == http.StatusOK && r.header.Get("ETag") != "" {
		c.seen[address] = r
	}
	return r, nil
}

// rateLimit returns how long GitHub's documentation says to wait after this reply, or 0 if it is no rate limit.
func (r *reply) rateLimit(earlier int, now time.Time) time.Duration {
	if r.status != http.StatusForbidden && r.status != http.StatusTooManyRequests {
		return 0
	}
	if seconds, err := strconv.ParseUint(r.header.Get("Retry-After"), 10, 31); err == nil {
		return max(time.Duration(seconds), 1) * time.Second
	}
	if reset, err := strconv.ParseInt(r.header.Get("X-RateLimit-Reset"), 10, 40); err == nil && r.header.Get("X-RateLimit-Remaining") == "0" {
		// The reset is by the server's clock.
		if date, err := http.ParseTime(r.header.Get("Date")); err == nil {
			now = date
		}
		return max(time.Unix(reset, 0).Sub(now), 0) + time.Second
	}
	if r.status == http.StatusTooManyRequests || bytes.Contains(bytes.ToLower(r.body), []byte("rate limit")) {
		return time.Minute << earlier
	}
	return 0
}

func (c *Client) refusal(method, address string, r *reply) error {
	var said struct {
		Message string
		Errors  []struct{ Message, Field, Code string }
	}
	_ = json.Unmarshal(r.body, &said) // a proxy's error page says nothing more than its status
	message := cmp.Or(said.Message, http.StatusText(r.status))
	for _, detail := range said.Errors {
		message += ": " + cmp.Or(detail.Message, detail.Field+" "+detail.Code)
	}
	path, _, _ := strings.Cut(strings.TrimPrefix(address, c.Endpoint.API.String()), "?")
	return &StatusError{Request: method + " " + path, Status: r.status, Message: text.Line(strings.ReplaceAll(message, c.token, "[masked]"), 300)}
}

func (c *Client) explain(err error) error {
	refused := fault.Refuse("%w", err)
	switch statusOf(err) {
	case http.StatusUnauthorized:
		return refused.Try("the token for %s is wrong or has expired; renew it", c.Endpoint.Host)
	case http.StatusForbidden, http.StatusNotFound:
		return refused.Try("check that it exists, and that the token may read the repository's contents, issues, checks and statuses, and write its pull requests")
	}
	return refused
}

func decode[T any](r *reply, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(r.body, &value); err != nil {
		return value, fault.Refuse("the answer is not that of GitHub's API: %s", text.Line(err.Error(), 200)).Try("check the remote's host, any proxy, and GITHUB_API_URL")
	}
	return value, nil
}

func get[T any](ctx context.Context, c *Client, path ...any) (T, error) {
	return decode[T](c.do(ctx, http.MethodGet, c.address(nil, path...), nil))
}

var nextLink = text.Pattern(`<([^>]+)>\s*;\s*rel="next"`)

// pages returns every page of a list.
func pages[P any](ctx context.Context, c *Client, query url.Values, path ...any) (all []P, err error) {
	if query == nil {
		query = url.Values{}
	}
	query.Set("per_page", strconv.Itoa(pageSize))
	for address := c.address(query, path...); len(all) < maxPages; {
		r, err := c.do(ctx, http.MethodGet, address, nil)
		page, err := decode[P](r, err)
		if err != nil {
			return nil, err
		}
		all = append(all, page)
		link := nextLink().FindStringSubmatch(strings.Join(r.header.Values("Link"), ","))
		if link == nil {
			// A full page gains a link to the next without changing its ETag.
			if items, _ := decode[[]json.RawMessage](r, nil); len(items) == pageSize {
				delete(c.seen, address)
			}
			return all, nil
		}
		next, err := c.Endpoint.API.Parse(link[1])
		if err != nil || !c.isOwn(next) {
			return nil, fault.Refuse("the next page of a list is not on %s, so the token is not sent there", c.Endpoint.API.Host).
				Try("set GITHUB_API_URL to the API's own address")
		}
		address = next.String()
	}
	return nil, fault.Refuse("GitHub's list of %v has more than the %d items that Bridle reads", path[len(path)-1], maxPages*pageSize)
}

// list returns the items of every page of a plain array.
func list[T any](ctx context.Context, c *Client, query url.Values, path ...any) (items []T, err error) {
	all, err := pages[[]T](ctx, c, query, path...)
	for _, page := range all {
		items = append(items, page...)
	}
	return items, err
}
