// Package github is the only place that speaks to GitHub, through its REST API.
//
// A token goes to the API that it is for and nowhere else: not after a redirect, and not to a paging link on another host.
package github

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"net/url"
	"strings"
	"time"

	"bridle/internal/fault"
	"bridle/internal/proc"
	"bridle/internal/text"
)

// An Address is a repository on a host.
type Address struct {
	// Host is as in the repository's web address, with any port. Plain is set for HTTP without TLS.
	Host        string
	Plain       bool
	Owner, Name string
}

// Repository returns OWNER/NAME.
func (a Address) Repository() string { return a.Owner + "/" + a.Name }

var (
	scpLike        = text.Pattern(`^(?:[^@/]+@)?([^:/@]+):(.+)$`)
	repositoryPath = text.Pattern(`^/?([\w-][\w.-]*)/([\w.-]*[\w-][\w.-]*?)(?:\.git)?/?$`)
)

// ParseRemote reads a git remote in its SSH or HTTPS form.
func ParseRemote(remote string) (Address, bool) {
	var a Address
	var path string
	if strings.Contains(remote, "://") {
		parsed, err := url.Parse(remote)
		if err != nil {
			return a, false
		}
		switch path = parsed.Path; parsed.Scheme {
		case "https", "http":
			a.Host, a.Plain = strings.TrimSuffix(parsed.Host, ":443"), parsed.Scheme == "http" && isLoopback(parsed.Hostname())
		case "ssh", "git+ssh", "git":
			a.Host = parsed.Hostname()
		}
	} else if match := scpLike().FindStringSubmatch(remote); match != nil {
		a.Host, path = match[1], match[2]
	}
	match := repositoryPath().FindStringSubmatch(strings.TrimSuffix(strings.TrimSuffix(path, "/"), ".git"))
	if a.Host == "" || match == nil {
		return Address{}, false
	}
	if a.Host = strings.ToLower(a.Host); a.Host == "ssh.github.com" || a.Host == "www.github.com" {
		a.Host = publicHost
	}
	a.Owner, a.Name = match[1], match[2]
	return a, true
}

const publicHost = "github.com"

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// isCloud reports whether GitHub itself runs a host, as opposed to an Enterprise Server.
func isCloud(host string) bool { return host == publicHost || strings.HasSuffix(host, ".ghe.com") }

// An Endpoint is an API, and the host whose API it is.
type Endpoint struct {
	Host string
	API  *url.URL
	// named is set where the user's environment names this host, and so says that its token is for it.
	named bool
}

// Locate returns the API of a repository's host, or the one in GITHUB_API_URL.
func Locate(a Address, env []string) (Endpoint, error) {
	if given := proc.Getenv(env, "GITHUB_API_URL"); given != "" {
		api, err := url.Parse(strings.TrimRight(given, "/"))
		if err != nil || api.Host == "" || api.User != nil || api.Scheme != "https" && (api.Scheme != "http" || !isLoopback(api.Hostname())) {
			return Endpoint{}, fault.Input("$GITHUB_API_URL is not an https address without a user").Try("write it as https://HOST/api/v3, or unset it")
		}
		host := strings.ToLower(api.Host)
		if web := strings.TrimPrefix(host, "api."); isCloud(web) {
			host = web
		}
		return Endpoint{Host: host, API: api, named: true}, nil
	}
	e := Endpoint{Host: a.Host, API: &url.URL{Scheme: "https", Host: a.Host, Path: "/api/v3"}}
	if isCloud(a.Host) {
		e.API = &url.URL{Scheme: "https", Host: "api." + a.Host}
	} else if a.Plain {
		e.API.Scheme = "http"
	}
	e.named = strings.EqualFold(proc.Getenv(env, "GH_HOST"), a.Host)
	return e, nil
}

// tokenVariables returns the variables that hold a token for this host, in order. A remote can name any
// host, so none goes to an Enterprise Server unless the environment names that too.
func (e Endpoint) tokenVariables() []string {
	switch {
	case isCloud(e.Host):
		return cloudVariables
	case e.named:
		return allVariables
	}
	return nil
}

var (
	cloudVariables = []string{"GH_TOKEN", "GITHUB_TOKEN"}
	allVariables   = []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"}
)

// Token returns the host's token, from the environment or else from `gh auth token`.
func (e Endpoint) Token(ctx context.Context, env []string) (string, error) {
	for _, name := range e.tokenVariables() {
		if token := strings.TrimSpace(proc.Getenv(env, name)); token != "" {
			if !isToken(token) {
				return "", fault.Input("$%s holds spaces or other characters that no token has", name).Try("set it to the token alone")
			}
			return token, nil
		}
	}
	var out bytes.Buffer
	result, err := proc.Tool(ctx, proc.Spec{
		Argv: []string{"gh", "auth", "token", "--hostname", e.Host}, Env: proc.Unsetenv(env, allVariables...), Stdout: &out, Timeout: 30 * time.Second,
	})
	if token := strings.TrimSpace(out.String()); err == nil && result.Code == 0 && isToken(token) {
		return token, nil
	}
	missing := fault.Refuse("there is no token for %s", e.Host).Try("set GH_TOKEN, or run `gh auth login --hostname %s`", text.ShellWord(e.Host))
	if e.tokenVariables() == nil {
		missing.WayOut += "; GH_TOKEN goes there only with GH_HOST set to that host, and for an SSH alias GITHUB_API_URL has to name the API"
	}
	return "", cmp.Or[error](ctx.Err(), missing)
}

func isToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' })
}
