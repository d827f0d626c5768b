package agent

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A failure is an error that a CLI reported. Its message is the CLI's or the provider's, never the model's.
type failure struct {
	ending  Ending
	message string
	retryAt time.Time
	// status is the provider's HTTP status, or 0.
	status int
}

// classify reads an error by its HTTP status, or 0 if that is unknown, and its message.
// A limit that is known to lift at some time is RateLimited, whatever the provider calls it.
func classify(status int, message string, retryAt time.Time) *failure {
	message = tail(message, maxStderr)
	if retryAt.IsZero() {
		retryAt = retryHint(message, time.Now())
	}
	status = cmp.Or(status, statusIn(message))
	f := &failure{ending: endingOf(status, message), message: message, retryAt: retryAt, status: status}
	if f.ending == Quota && !retryAt.IsZero() {
		f.ending = RateLimited
	}
	return f
}

// unexplainedRefusal reports whether the provider rejected the request for a reason that has no ending of its own.
// Codex passes on the body of a 400 without its status.
func (f *failure) unexplainedRefusal() bool {
	return f.ending == Crashed && (f.status/100 == 4 || mentions(f.message, "invalid_request_error"))
}

func endingOf(status int, message string) Ending {
	switch {
	case status == http.StatusUnauthorized:
		return Unauthenticated
	case status == http.StatusPaymentRequired || mentions(message, "insufficient_quota", "quota_exceeded", "quota exceeded",
		"exceeded your current quota", "daily quota", "exhausted your", "credit balance", "usage limit", "usage_limit"):
		return Quota
	case status == http.StatusTooManyRequests:
		return RateLimited
	case mentions(message, "context_length", "context length", "context window", "contextoverflow", "prompt is too long",
		"ran out of room", "exceeds the maximum number of tokens"):
		return ContextFull
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return Overloaded
	case status == http.StatusNotFound || unknownModelPattern().MatchString(message):
		return Unusable
	case status == http.StatusForbidden || mentions(message, "api key", "api_key", "authenticat", "auth method",
		"providerauth", "not logged in", "sign in again", "unauthorized"):
		return Unauthenticated
	case mentions(message, "rate limit", "rate_limit", "too many requests", "resource_exhausted"):
		return RateLimited
	case mentions(message, "overloaded", "high demand", "at capacity", "internal server error", "service unavailable",
		"stream disconnected", "connection", "could not connect", "unable to connect", "cannot connect", "fetch failed",
		"waiting for network", "econn", "enotfound"):
		return Overloaded
	}
	return Crashed
}

// mentions reports whether s holds any of the phrases, which are in lower case.
func mentions(s string, phrases ...string) bool {
	s = strings.ToLower(s)
	for _, phrase := range phrases {
		if strings.Contains(s, phrase) {
			return true
		}
	}
	return false
}

var (
	statusPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:status|code|http|error)[\\":= ]{1,5}([45]\d\d)\b`)
	})
	unknownModelPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(unknown|invalid) model|(model|entity).{0,80}not.?(found|exist|supported|available)`)
	})
	waitPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:try again|retry|retrying|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+,? ?(?:and )?)+)`)
	})
	spanPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(\d+(?:\.\d+)?) ?([a-z]+)`)
	})
)

func statusIn(message string) int {
	match := statusPattern().FindStringSubmatch(message)
	if match == nil {
		return 0
	}
	status, _ := strconv.Atoi(match[1]) // The pattern holds three digits.
	return status
}

// maxWait is the longest wait that is believed.
const maxWait = 366 * 24 * time.Hour

// retryHint reads "try again in 2 hours 5 minutes" or "retry after 1h3m20s". It returns zero if there is none.
func retryHint(message string, now time.Time) time.Time {
	match := waitPattern().FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	var seconds float64
	for _, span := range spanPattern().FindAllStringSubmatch(match[1], -1) {
		amount, _ := strconv.ParseFloat(span[1], 64) // Too large a number is infinite, which after refuses.
		seconds += amount * unitOf(span[2]).Seconds()
	}
	return after(now, seconds)
}

// unitOf returns the span of time that a whole word names, or 0.
func unitOf(word string) time.Duration {
	const day = 24 * time.Hour
	switch strings.ToLower(word) {
	case "ms", "msec", "msecs", "millis", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return day
	case "w", "week", "weeks":
		return 7 * day
	case "mo", "month", "months":
		return 30 * day
	}
	return 0
}

// after returns zero unless seconds is a wait that can be believed.
func after(now time.Time, seconds float64) time.Time {
	if seconds > 0 && seconds <= maxWait.Seconds() {
		return now.Add(time.Duration(seconds * float64(time.Second)))
	}
	return time.Time{}
}
