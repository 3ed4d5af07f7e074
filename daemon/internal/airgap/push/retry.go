package push

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/events"
)

const maxRetryDelay = 30 * time.Second

// Retry says how a request is repeated after a failure that waiting may cure. The zero value repeats none.
type Retry struct {
	Times int
	// Delay is the first pause. Each further one is twice as long.
	Delay time.Duration
	// Notice is told of each failure that is followed by another try.
	Notice func(string)
}

// RetryUnder returns the retries that an operation's policy asks for.
func RetryUnder(policy events.Policy, notice func(string)) Retry {
	return Retry{Times: policy.Retries, Delay: time.Duration(policy.RetryDelay), Notice: notice}
}

func (r Retry) do(ctx context.Context, try func() error) error {
	policy := retry.Policy{
		Retryable: isRetryable, Attempts: r.Times + 1, First: max(r.Delay, time.Millisecond), Longest: maxRetryDelay, Exact: true,
		Notify: func(err error, pause time.Duration) {
			r.Notice(fmt.Sprintf("%s; trying again in %s", readable(err), pause))
		},
	}
	switch err := policy.Do(ctx, try); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case r.Times > 0 && isRetryable(err):
		return fmt.Errorf("%w (tried %d times)", readable(err), policy.Attempts)
	default:
		return readable(err)
	}
}

// permanent marks an error that another try would meet again.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// refusal is an HTTP status that is no success.
type refusal struct {
	status int
	detail string
}

func (r refusal) Error() string {
	text := strings.TrimSuffix(fmt.Sprintf("the server answered %d %s: %s", r.status, http.StatusText(r.status), r.detail), ": ")
	if r.status == http.StatusUnauthorized || r.status == http.StatusForbidden {
		return text + "; it does not accept the push user of Zarf's state, which `zarf tools update-creds` can correct"
	}
	return text
}

// isRetryable reports whether a later try of a request may succeed.
func isRetryable(err error) bool {
	// A registry that has restarted no longer knows an upload.
	if cause, ok := errors.AsType[errcode.Error](err); ok && strings.HasPrefix(cause.Code, "BLOB_UPLOAD_") {
		return true
	}
	if r, ok := errors.AsType[refusal](readable(err)); ok {
		return r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests || r.status == http.StatusRequestTimeout
	}
	return !errors.As(err, new(permanent)) && !errors.As(err, new(*tls.CertificateVerificationError)) &&
		!errors.Is(err, http.ErrSchemeMismatch) && !apierrors.IsForbidden(err)
}

// readable leaves out a request's URL and its local port, and adds what to do.
func readable(err error) error {
	if answer, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		r := refusal{status: answer.StatusCode}
		if len(answer.Errors) > 0 {
			r.detail = answer.Errors[0].Message
		}
		return r
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if socket, ok := errors.AsType[*net.OpError](err); ok {
		return &net.OpError{Op: socket.Op, Net: socket.Net, Addr: socket.Addr, Err: socket.Err}
	}
	switch {
	case err == io.EOF, err == io.ErrClosedPipe: //nolint:errorlint // one that is wrapped has been explained
		return fmt.Errorf("the connection was dropped (%w)", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w; give --plain-http", err)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("%w; trust its certificate with SSL_CERT_FILE, or give --insecure-skip-tls-verify", err)
	}
	return err
}
