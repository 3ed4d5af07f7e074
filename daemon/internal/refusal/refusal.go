// Package refusal reads the HTTP answers that are no success: what the server
// said, whether the login is at fault, and whether and when to ask again.
package refusal

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// MaxWait is the longest pause that a server may ask for. A request that would have to wait longer fails at once.
const MaxWait = 5 * time.Minute

// Error is an answer that is no success.
type Error struct {
	Status int
	// Codes are a registry's error codes, such as DIGEST_INVALID.
	Codes []string
	// Text is what the server said, on one line and without the request's credentials.
	Text string
	// RetryAfter is the pause that the server asked for, if any.
	RetryAfter time.Duration
	// Elsewhere is the host that answered, if the server had passed the request on to another.
	Elsewhere string
	// BadLogin is set if the server does not accept the credentials. A user who only lacks a right has a good login.
	BadLogin bool
}

// Read reads an answer that is no success, and closes its body.
func Read(resp *http.Response) *Error {
	defer resp.Body.Close()
	e := &Error{Status: resp.StatusCode, RetryAfter: retryAfter(resp.Header)}
	e.Codes, e.Text = readBody(resp)

	first := resp.Request
	for first.Response != nil {
		first = first.Response.Request
	}
	if host := resp.Request.URL.Host; host != first.URL.Host {
		e.Elsewhere = host
	}
	lacksRight := strings.Contains(resp.Header.Get("WWW-Authenticate"), "insufficient_scope")
	if lacksRight {
		e.Text = strings.TrimSpace(e.Text + " (the user lacks the right to that)")
	}
	e.BadLogin = e.Status == http.StatusUnauthorized && e.Elsewhere == "" && !lacksRight
	return e
}

func (e *Error) Error() string {
	server := "the server"
	if e.Elsewhere != "" {
		server = e.Elsewhere + ", to which the server passed the request,"
	}
	text := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", server, e.Status, http.StatusText(e.Status)))
	if e.Text != "" {
		text += ": " + e.Text
	}
	if e.RetryAfter > MaxWait {
		text += fmt.Sprintf("; it asks for a pause of %s, so try again then", e.RetryAfter)
	}
	return text
}

// Temporary reports whether the same request may succeed after a pause of at most [MaxWait].
func (e *Error) Temporary() bool {
	if e.RetryAfter > 0 {
		return e.RetryAfter <= MaxWait
	}
	switch e.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported, http.StatusInsufficientStorage:
		return false
	}
	return e.Status >= http.StatusInternalServerError
}

// As returns the refusal that an error wraps, or nil.
func As(err error) *Error {
	e, _ := errors.AsType[*Error](err)
	return e
}

// HasStatus reports whether an error is a refusal with one of some statuses.
func HasStatus(err error, statuses ...int) bool {
	e := As(err)
	return e != nil && slices.Contains(statuses, e.Status)
}

// HasCode reports whether an error is a registry's refusal with one of some error codes.
func HasCode(err error, codes ...string) bool {
	e := As(err)
	return e != nil && slices.ContainsFunc(e.Codes, func(code string) bool { return slices.Contains(codes, code) })
}

// Pause returns the pause that the server behind an error has asked for, or zero.
func Pause(err error) time.Duration {
	if e := As(err); e != nil {
		return e.RetryAfter
	}
	return 0
}

// retryAfter reads Retry-After, which is seconds or a date. A date counts from the server's own clock, since this machine's may differ.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now().Truncate(time.Second)
	}
	return max(until.Sub(now), 0)
}
