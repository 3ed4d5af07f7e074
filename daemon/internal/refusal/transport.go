package refusal

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"syscall"
	"time"

	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/internal/stall"
)

// readAttempts is how often [Retrying] sends a request. Its pauses add up to 4 s, unless the server asks for more.
const readAttempts = 5

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// AsErrors returns a transport on which an answer from 400 up, but for some statuses, is an [*Error].
// So its text and its headers get past a library that would drop them.
func AsErrors(next http.RoundTripper, except ...int) http.RoundTripper {
	return transportFunc(func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if err != nil || resp.StatusCode < http.StatusBadRequest || slices.Contains(except, resp.StatusCode) {
			return resp, err
		}
		return nil, Read(resp)
	})
}

// Retrying returns a transport for downloads. It repeats a GET or a HEAD that meets a busy server or a dropped
// connection, after the pause that the server asks for. If the server stays busy, the error is an [*Error].
func Retrying(next http.RoundTripper) http.RoundTripper {
	return transportFunc(func(req *http.Request) (*http.Response, error) {
		if req.Method != http.MethodGet && req.Method != http.MethodHead {
			return next.RoundTrip(req)
		}
		ctx := req.Context()
		policy := retry.Policy{
			Retryable: mayRecover, AtLeast: Pause, Attempts: readAttempts, First: 250 * time.Millisecond, Longest: 2 * time.Second,
			Notify: func(err error, pause time.Duration) {
				if Pause(err) > 0 {
					stall.Notify(ctx, fmt.Sprintf("waiting for %s, which asks for a pause of %s", req.URL.Host, pause.Round(time.Second)))
				}
			},
		}
		resp, err := retry.Value(ctx, policy, func() (*http.Response, error) {
			resp, err := next.RoundTrip(req)
			if err == nil && isBusy(resp) {
				return nil, Read(resp)
			}
			return resp, err
		})
		if err != nil && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return resp, err
	})
}

func isBusy(resp *http.Response) bool {
	return resp.StatusCode >= http.StatusBadRequest && (retryAfter(resp.Header) > 0 || (&Error{Status: resp.StatusCode}).Temporary())
}

func mayRecover(err error) bool {
	if e := As(err); e != nil {
		return e.Temporary()
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}
