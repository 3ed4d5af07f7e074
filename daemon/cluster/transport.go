package cluster

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/client-go/rest"

	"github.com/decklog/decklog/daemon/timescale"
)

// requestTimeout is the API server's own limit, and a little more.
var requestTimeout = timescale.Of(65 * time.Second)

const (
	// writeGrace is how long a write that was already sent may take after a stop.
	writeGrace = 2 * time.Second
	// slowAfter is how long a request may take before the user is told of it.
	slowAfter = 5 * time.Second
	// maxInFlight bounds the unanswered requests of one set of clients. Helm
	// sends all objects of a kind at once, and on a slow server the renewal of
	// the Lease would wait behind them.
	maxInFlight = 16
)

var errNoAnswer = fmt.Errorf("no answer within %s", requestTimeout)

type stopKey struct{}

// Stoppable returns a config whose requests are refused once stop has ended.
// Reads in flight are cut off. Writes in flight get a moment to be answered,
// since one that was cut off could still land after the caller has moved on.
func (c *Clients) Stoppable(stop context.Context) *rest.Config {
	return wrapped(c.Config, func(next http.RoundTripper, req *http.Request) (*http.Response, error) {
		return next.RoundTrip(req.WithContext(context.WithValue(req.Context(), stopKey{}, stop)))
	})
}

// stopOf returns the context that [Clients.Stoppable] gave a request, or one that never ends.
func stopOf(req *http.Request) context.Context {
	if stop, ok := req.Context().Value(stopKey{}).(context.Context); ok {
		return stop
	}
	return context.Background()
}

type uncompressedKey struct{}

// Uncompressed returns a context whose requests ask for a plain answer. It is for data that is compressed already.
func Uncompressed(ctx context.Context) context.Context {
	return context.WithValue(ctx, uncompressedKey{}, true)
}

// middleware handles a request on its way to next.
type middleware func(next http.RoundTripper, req *http.Request) (*http.Response, error)

// wrapped returns a config whose requests pass m after they have got their
// credentials, and before any middleware that the config already has.
func wrapped(config *rest.Config, m middleware) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return link{m, next} })
	return config
}

type link struct {
	handle middleware
	next   http.RoundTripper
}

func (l link) RoundTrip(req *http.Request) (*http.Response, error) { return l.handle(l.next, req) }

// guard is the innermost middleware of a set of clients. It queues each request,
// checks the fence, and then limits the time for the server's answer.
type guard struct {
	Options
	// ctx ends all requests.
	ctx context.Context
	// limiter may be nil.
	limiter *rate.Limiter
	// inFlight holds a token for each request that has left the queue and has no answer yet.
	inFlight chan struct{}
}

func (g guard) roundTrip(next http.RoundTripper, req *http.Request) (*http.Response, error) {
	ctx, cancel := requestContext(g.ctx, req)
	defer cancel()
	if err := g.awaitTurn(ctx, req); err != nil {
		return refuse(req, err)
	}
	// A watch costs the server little, and whatever waits on it must not wait for the queue too.
	// A log comes from a node, which may never answer, and must not fill the queue.
	if !isStream(req) {
		select {
		case g.inFlight <- struct{}{}:
			defer func() { <-g.inFlight }()
		case <-ctx.Done():
			return refuse(req, context.Cause(ctx))
		}
	}
	if err := g.permit(ctx, req); err != nil {
		return refuse(req, err)
	}
	return g.send(next, req)
}

// permit returns nil once a request may be sent.
func (g guard) permit(ctx context.Context, req *http.Request) error {
	if isWrite(req) && g.Hold != nil {
		if err := g.Hold(ctx); err != nil {
			return err
		}
	}
	// These are checked directly, since ctx ends only a moment after they do.
	return cmp.Or(context.Cause(g.ctx), context.Cause(stopOf(req)))
}

// send limits the whole of an answer, but only the start of a watch or a log.
func (g guard) send(next http.RoundTripper, req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	stop, grace := stopOf(req), time.Duration(0)
	if isWrite(req) {
		grace = writeGrace
	}
	unhookEnd := context.AfterFunc(g.ctx, func() { cancel(context.Cause(g.ctx)) })
	unhookStop := context.AfterFunc(stop, func() {
		time.AfterFunc(grace, func() { cancel(context.Cause(stop)) })
	})
	deadline := time.AfterFunc(requestTimeout, func() { cancel(errNoAnswer) })
	done := func() {
		unhookEnd()
		unhookStop()
		deadline.Stop()
		cancel(nil)
	}
	if !isLog(req) { // no work waits for a log
		slow := time.AfterFunc(slowAfter, func() { g.Waiting("the API server to answer " + req.Method + " " + req.URL.Path) })
		defer slow.Stop()
	}

	sent := req.WithContext(ctx)
	if ctx.Value(uncompressedKey{}) != nil {
		sent.Header = req.Header.Clone()
		sent.Header.Set("Accept-Encoding", "identity")
	}
	resp, err := next.RoundTrip(sent)
	if err != nil {
		defer done()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if isStream(req) {
		deadline.Stop()
	}
	resp.Body = closeHook{resp.Body, done}
	return resp, nil
}

// requestContext returns a context that ends with ctx, with a request's own and with its stop.
func requestContext(ctx context.Context, req *http.Request) (context.Context, context.CancelFunc) {
	merged, cancel := context.WithCancelCause(req.Context())
	stop := stopOf(req)
	unhookEnd := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	unhookStop := context.AfterFunc(stop, func() { cancel(context.Cause(stop)) })
	return merged, func() {
		unhookEnd()
		unhookStop()
		cancel(nil)
	}
}

// isStream reports whether the answer to a request may go on for any length of time.
func isStream(req *http.Request) bool { return req.URL.Query().Get("watch") == "true" || isLog(req) }

var logPath = regexp.MustCompile(`/api/v1/namespaces/[^/]+/pods/[^/]+/log$`)

func isLog(req *http.Request) bool { return logPath.MatchString(req.URL.Path) }

func isWrite(req *http.Request) bool {
	return req.Method != http.MethodGet && !req.URL.Query().Has("dryRun")
}

// refuse fails a request that was not sent.
func refuse(req *http.Request, err error) (*http.Response, error) {
	if req.Body != nil {
		_ = req.Body.Close()
	}
	return nil, err
}

type closeHook struct {
	io.ReadCloser
	done func()
}

func (c closeHook) Close() error {
	defer c.done()
	return c.ReadCloser.Close()
}
