package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/daemon/timescale"
)

var whileTransient = retry.Policy{Retryable: Transient, Limit: timescale.Of(25 * time.Second)}

// Retry calls fn until it succeeds, fails for a reason that waiting will not
// cure, or has failed for 25 seconds. It does not interrupt fn.
func Retry(ctx context.Context, fn func() error) error { return whileTransient.Do(ctx, fn) }

// Transient reports whether a request failed for a reason that waiting may
// cure: the server is down, overloaded or out of reach.
func Transient(err error) bool {
	var status apierrors.APIStatus
	switch {
	case errors.Is(err, ErrLeaseLost), errors.Is(err, errLogin), errors.As(err, new(*tls.CertificateVerificationError)):
		return false
	case errors.Is(err, errUnreachable):
		return true
	case errors.As(err, &status):
		return status.Status().Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err)
	}
	return errors.As(err, new(*url.Error))
}

// withoutAddresses leaves out the URL and the local port, so that the same
// failure reads the same each time.
func withoutAddresses(err error) error {
	if socket, ok := errors.AsType[*net.OpError](err); ok {
		return &net.OpError{Op: socket.Op, Net: socket.Net, Addr: socket.Addr, Err: socket.Err}
	}
	return withoutURL(err)
}

func withoutURL(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
