package mirror

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

var errNoAnswer = fmt.Errorf("no answer within %s: %w", requestTimeout, context.DeadlineExceeded)

// denials passes on the server's permission errors. The server reports them on the
// connection, and leaves the request itself unanswered.
type denials struct {
	mu sync.Mutex
	// last is the latest denial that has not been taken.
	last     error
	watchers map[context.Context]context.CancelCauseFunc
}

// report is the connection's error handler. Requests report all other errors themselves.
func (d *denials) report(_ *nats.Conn, _ *nats.Subscription, err error) {
	if !denied(err) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.last = err
	for _, cancel := range d.watchers {
		cancel(err)
	}
}

func denied(err error) bool {
	return errors.Is(err, nats.ErrPermissionViolation) || errors.Is(err, nats.ErrMaxSubscriptionsExceeded) || errors.Is(err, ErrForbidden)
}

// take returns the latest denial, once.
func (d *denials) take() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.last
	d.last = nil
	return err
}

// watch returns a context that the next denial ends, as its cause.
func (d *denials) watch(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.watchers == nil {
		d.watchers = map[context.Context]context.CancelCauseFunc{}
	}
	d.watchers[ctx] = cancel
	return ctx, func(cause error) {
		cancel(cause)
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.watchers, ctx)
	}
}

// request makes one call to the JetStream API. If that gets no answer, the error says why.
func request[T any](ctx context.Context, m *Mirror, call func(context.Context) (T, error)) (T, error) {
	ctx, stop := m.denials.watch(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, errNoAnswer)
	defer cancel()
	answer, err := call(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return answer, err
}

// electionTimeout is how long a cluster of servers has to choose a new leader.
const electionTimeout = 30 * time.Second

// retryDuringElection repeats a call for a time, where its failure may be that of one server of several.
func (m *Mirror) retryDuringElection(ctx context.Context, try func() error) error {
	var deadline time.Time
	return wait.Retry(ctx, wait.Interval, func(err error) bool {
		if deadline.IsZero() {
			deadline = time.Now().Add(electionTimeout) // from the first failure, since a scan may be long
		}
		answered := denied(err) || errors.Is(err, jetstream.ErrStreamNotFound)
		return !answered && m.dialer == nil && len(m.conn.Servers()) > 1 && time.Now().Before(deadline)
	}, try)
}

// messageAt returns the message with a stream sequence, or nil if there is none.
func (m *Mirror) messageAt(ctx context.Context, place uint64) (*nats.RawStreamMsg, error) {
	return unlessNotFound(request(ctx, m, func(ctx context.Context) (*nats.RawStreamMsg, error) {
		return m.leader.GetMsg(Stream, place, nats.Context(ctx))
	}))
}

// lastMessage returns a stream's last message on some subjects, or nil if there is none.
func (m *Mirror) lastMessage(ctx context.Context, stream, subjects string) (*nats.RawStreamMsg, error) {
	return unlessNotFound(request(ctx, m, func(ctx context.Context) (*nats.RawStreamMsg, error) {
		return m.leader.GetLastMsg(stream, subjects, nats.Context(ctx))
	}))
}

func unlessNotFound(msg *nats.RawStreamMsg, err error) (*nats.RawStreamMsg, error) {
	if errors.Is(err, nats.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}
