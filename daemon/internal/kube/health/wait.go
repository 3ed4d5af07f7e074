// Package health waits, by watch, for objects to become ready or to go, and finds out why they do not.
package health

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/internal/kube/podlog"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

const (
	// diagnosisDelay is how long a wait runs before it looks at pods and Events, so that a short one watches none.
	diagnosisDelay = 300 * time.Millisecond
	getsAtOnce     = 8
	// ManyOfAKind is how many objects of one kind and namespace it takes for a list to cost less than a request for each.
	ManyOfAKind = 10
)

// Waiter waits for objects.
type Waiter struct {
	Watches *Watches
	// Progress is told what is missing, whenever that changes.
	Progress func(string)
	// Diagnoser, if set, looks into the objects that are not ready, and gives up on those that will not be.
	Diagnoser *Diagnoser
	// MinReady is how long pods must have stayed ready without a restart. It needs a Diagnoser.
	MinReady time.Duration
	// HookLogs is set if the subjects are a hook's. The whole logs of its Jobs and Pods are then shown as the policy says,
	// in place of those of containers in trouble. It needs a Diagnoser with Logs.
	HookLogs *podlog.Policy
}

// Wait returns once all the subjects satisfy the judge at one time. It keeps trying while the API server is down.
func (w Waiter) Wait(ctx context.Context, subjects []Subject, judge Judge) (err error) {
	run := w.begin(subjects, judge)
	defer run.close()
	if run.holdsAsSeen() {
		run.succeed()
		return nil
	}
	if err := run.getAll(ctx); err != nil {
		return err
	}
	if d := w.Diagnoser; d != nil && d.Begin != nil && !run.holdsAsSeen() {
		d.Begin(ctx)
	}
	run.openLogs(ctx)
	defer func() {
		if crash := run.closeLogs(ctx, err); crash != nil {
			err = errors.Join(err, crash)
		}
	}()

	for reported := ""; ; {
		pending, err := run.look(ctx, time.Now())
		switch err := cmp.Or(run.crashed(), err); {
		case err != nil:
			return err
		case len(pending) == 0:
			run.succeed()
			return nil
		case summary(pending) != reported:
			reported = summary(pending)
			w.Progress(reported)
		}
		select {
		case <-run.changed:
		case <-run.timer():
		case <-ctx.Done():
			return &UnfinishedError{Pending: pending, Cause: context.Cause(ctx)}
		}
	}
}

// waiting is one run of a [Waiter].
type waiting struct {
	Waiter
	*reader
	tracked []*tracked
	started time.Time
	// due is when to look again even if nothing changes, or zero.
	due time.Time

	// wanted names the objects of each cache that is not to list its kind.
	wanted map[cacheKey]map[string]bool
	// lateClasses holds, for each StorageClass that was asked for, whether it waits for a first consumer.
	lateClasses map[string]bool
	// deleted holds the pods whose deletion was asked for.
	deleted map[types.UID]bool
	// logs is nil if none are to be shown.
	logs *podlog.Follower
}

func (w Waiter) begin(subjects []Subject, judge Judge) *waiting {
	run := &waiting{
		Waiter: w, reader: w.Watches.newReader(), started: time.Now(),
		wanted: map[cacheKey]map[string]bool{}, lateClasses: map[string]bool{}, deleted: map[types.UID]bool{},
	}
	for _, s := range subjects {
		run.tracked = append(run.tracked, track(s, judge))
	}
	return run
}

func (w *waiting) holdsAsSeen() bool {
	return !slices.ContainsFunc(w.tracked, func(t *tracked) bool { return t.missing != "" || t.failure != nil || w.mustStayUp(t) })
}

// getAll reads the subjects for which that may spare a watch. A workload's controller takes longer than a request.
// It fails only by a panic.
func (w *waiting) getAll(ctx context.Context) error {
	byKind := map[events.Object][]*tracked{}
	for _, t := range w.tracked {
		if t.Seen == nil || t.missing != "" && !hasPods(t.Object) {
			kind := events.Object{Group: t.Group, Kind: t.Kind, Namespace: t.Namespace}
			byKind[kind] = append(byKind[kind], t)
		}
	}
	gets := parallel.NewGroup(getsAtOnce)
	for kind, unread := range byKind {
		for _, t := range unread {
			if len(unread) >= ManyOfAKind && t.Seen != nil && !t.alone && !isBulky(kind) {
				continue // the watch's list reads them all
			}
			gets.Go(func() error {
				t.get(ctx)
				return nil
			})
		}
	}
	return gets.Wait()
}

// look goes over the subjects as they are now, and returns those that are pending.
func (w *waiting) look(ctx context.Context, now time.Time) (pending []Pending, _ error) {
	w.due = time.Time{}
	for _, t := range w.tracked {
		p, err := w.lookAt(ctx, t, now)
		if err != nil {
			return nil, err
		}
		if p.Missing != "" {
			pending = append(pending, p)
		}
	}
	sortPending(pending)
	return pending, nil
}

func (w *waiting) lookAt(ctx context.Context, t *tracked, now time.Time) (Pending, error) {
	p := Pending{Object: t.Object}
	if t.isDone() {
		return p, w.clear(t)
	}
	var unread error
	if t.failure == nil {
		unread = w.follow(t)
	}
	switch {
	case t.failure != nil:
		return p, fmt.Errorf("%s: %w%s", t.Object, t.failure, causes(w.explainFailure(ctx, t)))
	case apierrors.IsForbidden(unread) && t.missing != "":
		return p, unread
	case unread != nil && t.missing != "":
		p.Missing, p.Symptoms = "cannot be read: "+unread.Error(), t.history.last
		return p, nil
	case t.object == nil:
		p.Missing = t.missing
		return p, nil
	}

	p.Missing = t.missing
	p.Finalizers = t.object.GetFinalizers()
	switch begin := w.started.Add(diagnosisDelay); {
	case w.Diagnoser == nil:
	case t.missing == "" && !w.mustStayUp(t):
		return p, w.clear(t)
	case now.Before(begin) && !w.mustStayUp(t):
		w.lookAgain(begin)
	default:
		return w.diagnose(ctx, t, p, now)
	}
	return p, nil
}

// lookAgain asks for another look at a time, unless that is zero.
func (w *waiting) lookAgain(at time.Time) { w.due = earlier(w.due, at) }

func (w *waiting) timer() <-chan time.Time {
	if w.due.IsZero() {
		return nil
	}
	return time.After(time.Until(w.due))
}

// earlier returns the first of two times, of which zero means never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
