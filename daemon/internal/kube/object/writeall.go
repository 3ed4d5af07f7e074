package object

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/internal/retry"
)

// Batch is a list of targets to write in their order.
type Batch struct {
	Targets []*Target
	// Check, if set, is asked before each write, and refuses an object that is not the writer's to change.
	Check func(*Target) error
	// IsDone, if set, is asked after that, and passes over an object that needs no write.
	IsDone func(*Target) bool
	// HaltOnFailedCreate keeps an upgrade from rolling out what may need an object that cannot be made.
	HaltOnFailedCreate bool
	// InOrderFor is how long a refused object holds up the kinds that come after it.
	// One of those may be the repair of the webhook that refuses it.
	InOrderFor time.Duration
}

// WriteAll writes a batch kind by kind. Where a refusal may pass, it tries again until
// ctx ends. Where it will not, it goes on with the other objects as far as Helm would.
func (c *Client) WriteAll(ctx context.Context, batch Batch, opts WriteOptions) error {
	q := &writeQueue{client: c, writer: c.newWriter(ctx, opts), batch: batch, nextPause: retry.Policy{}.Pauses()}
	inOrderUntil := time.Now().Add(batch.InOrderFor)
	for targets := range runsOf(batch.Targets, func(t *Target) string { return t.Kind }) {
		q.send(ctx, targets)
		for q.mayRetry() && time.Now().Before(inOrderUntil) {
			q.retry(ctx)
		}
		if q.halted {
			break
		}
	}
	for q.mayRetry() {
		q.retry(ctx)
	}
	return errors.Join(context.Cause(ctx), JoinErrors(slices.Concat(q.failures, q.refusals)))
}

// runsOf yields the runs of neighbours that have the same key.
func runsOf[T any, K comparable](items []T, key func(T) K) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(items) > 0 {
			count := 1
			for count < len(items) && key(items[count]) == key(items[0]) {
				count++
			}
			if !yield(items[:count]) {
				return
			}
			items = items[count:]
		}
	}
}

// writeQueue is how far the writing of a batch has come.
type writeQueue struct {
	client    *Client
	writer    writer
	batch     Batch
	nextPause func() time.Duration
	// refused holds the targets to try again, and refusals the last error of each.
	refused  []*Target
	refusals []error
	failures []error
	// halted is set once nothing more is to be sent.
	halted bool
}

func (q *writeQueue) mayRetry() bool { return len(q.refused) > 0 && len(q.failures) == 0 && !q.halted }

func (q *writeQueue) send(ctx context.Context, targets []*Target) {
	errs := Each(targets, func(t *Target) error { return q.writeOne(ctx, t) })
	q.halted = ctx.Err() != nil
	for i, err := range errs {
		switch t := targets[i]; {
		case err == nil, ctx.Err() != nil:
		case IsRetryable(err):
			q.refused, q.refusals = append(q.refused, t), append(q.refusals, err)
		default:
			q.failures = append(q.failures, err)
			q.halted = q.halted || q.batch.HaltOnFailedCreate && t.Created
		}
	}
}

func (q *writeQueue) retry(ctx context.Context) {
	again, why := q.refused, q.refusals
	q.client.sayRefused(why[0])
	_ = retry.Pause(ctx, q.nextPause()) // send notices the end of ctx
	q.refused, q.refusals = nil, nil
	q.send(ctx, again)
	if ctx.Err() != nil {
		q.refusals = why // they say more than that the time is up
	}
}

func (q *writeQueue) writeOne(ctx context.Context, t *Target) error {
	if t.Stale {
		if err := q.client.ReadOnce(ctx, t); err != nil {
			return err
		}
	}
	if q.batch.Check != nil {
		if err := q.batch.Check(t); err != nil {
			return err
		}
	}
	if q.batch.IsDone != nil && q.batch.IsDone(t) {
		return nil
	}
	askedBefore := t.Created
	t.Created = t.Created || t.Seen == nil
	written, err := q.writer.write(ctx, t)
	if err != nil {
		t.Stale = true // it may have landed all the same
		if askedBefore && t.Seen == nil && apierrors.IsAlreadyExists(err) {
			err = apierrors.NewConflict(t.Resource.GroupResource(), t.Name, errors.New("an earlier request to create it may have landed"))
		}
		return fmt.Errorf("apply %s: %w", t.Object, err)
	}
	t.Seen = written
	return nil
}
