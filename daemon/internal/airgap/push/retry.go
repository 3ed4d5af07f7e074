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
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/internal/refusal"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/events"
)

const maxRetryDelay = 30 * time.Second

// Retry says how a request is repeated after a failure that waiting may cure. The zero value repeats none.
type Retry struct {
	Times int
	// Delay is the first pause. Each further one is twice as long. A server may ask for a longer one.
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
		Retryable: isRetryable, AtLeast: refusal.Pause,
		Attempts: r.Times + 1, First: max(r.Delay, time.Millisecond), Longest: maxRetryDelay, Exact: true,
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
		return withAdvice(readable(err))
	}
}

// permanent marks an error that another try would meet again.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// isRetryable reports whether a later try of a request may succeed.
func isRetryable(err error) bool {
	if refused := refusal.As(err); refused != nil {
		// A registry that has restarted no longer knows an upload.
		return refused.Temporary() || refusal.HasCode(err, "BLOB_UPLOAD_UNKNOWN", "BLOB_UPLOAD_INVALID")
	}
	lasting := errors.As(err, new(permanent)) || errors.As(err, new(sourceError)) || errors.As(err, new(distribution.ProtocolError))
	wrongRoute := errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch) || apierrors.IsForbidden(err)
	return !lasting && !wrongRoute && !tempdir.IsFull(err)
}

// readable leaves out a request's URL and its local port.
func readable(err error) error {
	if source, ok := errors.AsType[sourceError](err); ok {
		return source
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if socket, ok := errors.AsType[*net.OpError](err); ok {
		return &net.OpError{Op: socket.Op, Net: socket.Net, Addr: socket.Addr, Err: socket.Err}
	}
	if err == io.EOF || err == io.ErrClosedPipe { //nolint:errorlint // one that is wrapped has been explained
		return fmt.Errorf("the connection was dropped (%w)", err)
	}
	return err
}

// withAdvice adds what to do about an error of one of the cluster's servers.
func withAdvice(err error) error {
	switch refused := refusal.As(err); {
	case refused != nil && refused.BadLogin:
		return fmt.Errorf("%w; it does not accept the push user of Zarf's state, which `zarf tools update-creds` can correct", err)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("%w; trust its certificate with SSL_CERT_FILE, or give --insecure-skip-tls-verify", err)
	case tempdir.IsFull(err):
		return fmt.Errorf("%w; %s", err, tempdir.FullAdvice)
	}
	return err
}
