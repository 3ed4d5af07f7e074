package cluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

const (
	// requestTimeout is the API server's own limit, and a little more.
	requestTimeout = 65 * time.Second
	// writeGrace is how long a write that was already sent may take after a stop.
	writeGrace = 2 * time.Second
)

// Stoppable returns a config whose requests are refused once stop has ended.
// Reads in flight are cut off. Writes in flight get a moment to be answered,
// since one that was cut off could still land after the caller has moved on.
func (c *Clients) Stoppable(stop context.Context) *rest.Config {
	return guarded(c.Config, guard{ctx: stop, grace: writeGrace})
}

func guarded(config *rest.Config, g guard) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		g := g
		g.next = next
		return g
	})
	return config
}

// guard ties requests to a context and to a fence.
type guard struct {
	next  http.RoundTripper
	ctx   context.Context
	fence func() error
	grace time.Duration
}

func (g guard) RoundTrip(req *http.Request) (*http.Response, error) {
	write := req.Method != http.MethodGet && !req.URL.Query().Has("dryRun")
	err := context.Cause(g.ctx)
	if err == nil && write && g.fence != nil {
		err = g.fence()
	}
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}

	ctx, cancel := context.WithCancel(req.Context())
	deadline := time.AfterFunc(requestTimeout, cancel)
	if req.URL.Query().Get("watch") == "true" {
		deadline.Stop()
	}
	unhook := context.AfterFunc(g.ctx, func() {
		if write {
			deadline.Reset(g.grace)
		} else {
			cancel()
		}
	})
	done := func() {
		unhook()
		deadline.Stop()
		cancel()
	}
	resp, err := g.next.RoundTrip(req.WithContext(ctx))
	if err != nil {
		done()
		return nil, err
	}
	resp.Body = closeHook{resp.Body, done}
	return resp, nil
}

type closeHook struct {
	io.ReadCloser
	done func()
}

func (c closeHook) Close() error {
	defer c.done()
	return c.ReadCloser.Close()
}

// Persist calls fn until it succeeds, fails for a reason that waiting will not
// cure, or has failed for some seconds.
func Persist(ctx context.Context, fn func() error) error {
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.1, Steps: 8}
	for {
		err := fn()
		if !transient(err) || backoff.Steps == 0 {
			return err
		}
		select {
		case <-time.After(backoff.Step()):
		case <-ctx.Done():
			return err
		}
	}
}

func transient(err error) bool {
	var network *url.Error
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return status.Status().Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err)
	}
	return errors.As(err, &network) && !errors.Is(err, ErrLeaseLost)
}

func withoutURL(err error) error {
	if network, ok := errors.AsType[*url.Error](err); ok {
		return network.Err
	}
	return err
}
