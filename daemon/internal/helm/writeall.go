package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// orderLimit is how long a refused object holds up the kinds that come after it.
// One of those may be the repair of the webhook that refuses it.
const orderLimit = 20 * time.Second

// writeAll writes targets kind by kind, in their order. Where a refusal may pass, it tries again
// for as long as the try lasts. Where it will not, it goes on with the others as far as Helm would.
func (w objectWriter) writeAll(targets []*target) error {
	q := &writeQueue{objectWriter: w, pause: w.newPause()}
	inOrderUntil := time.Now().Add(min(orderLimit, w.timeout()/2))
	for len(targets) > 0 && !q.halted {
		count := leadingOfKind(targets)
		q.send(targets[:count])
		targets = targets[count:]
		for q.mayRetry() && time.Now().Before(inOrderUntil) {
			q.retry()
		}
	}
	for q.mayRetry() {
		q.retry()
	}
	return errors.Join(context.Cause(w.ctx), firstOf(slices.Concat(q.failures, q.refusals)))
}

// leadingOfKind counts the targets that have the first one's kind, up to one that has not.
func leadingOfKind(targets []*target) int {
	if end := slices.IndexFunc(targets, func(t *target) bool { return t.Kind != targets[0].Kind }); end >= 0 {
		return end
	}
	return len(targets)
}

// writeQueue is how far the writing of some targets has come.
type writeQueue struct {
	objectWriter
	pause func(refusal error)
	// refused holds the targets to try again, and refusals the last error of each.
	refused  []*target
	refusals []error
	failures []error
	// halted is set once nothing more is to be sent.
	halted bool
}

func (q *writeQueue) mayRetry() bool { return len(q.refused) > 0 && len(q.failures) == 0 && !q.halted }

func (q *writeQueue) send(targets []*target) {
	errs := each(targets, q.writeOne)
	q.halted = q.ctx.Err() != nil
	for i, err := range errs {
		switch t := targets[i]; {
		case err == nil, q.ctx.Err() != nil:
		case mayPass(err):
			q.refused, q.refusals = append(q.refused, t), append(q.refusals, err)
		default:
			q.failures = append(q.failures, err)
			q.halted = q.halted || q.haltOnFailedCreate && t.created
		}
	}
}

func (q *writeQueue) retry() {
	again, why := q.refused, q.refusals
	q.pause(why[0])
	q.refused, q.refusals = nil, nil
	q.send(again)
	if q.ctx.Err() != nil {
		q.refusals = why // they say more than that the time is up
	}
}

func (w objectWriter) writeOne(t *target) error {
	if t.stale {
		if err := w.read(t); err != nil {
			return err
		}
	}
	if w.check != nil {
		if err := w.check(t); err != nil {
			return err
		}
	}
	askedBefore := t.created
	t.created = t.created || t.Seen == nil
	written, err := w.write(t)
	if err != nil {
		t.stale = true // it may have landed all the same
		if askedBefore && t.Seen == nil && apierrors.IsAlreadyExists(err) {
			err = apierrors.NewConflict(t.resource.GroupResource(), t.Name, errors.New("an earlier request to create it may have landed"))
		}
		return fmt.Errorf("apply %s: %w", t.Object, err)
	}
	t.Seen = written
	return nil
}
