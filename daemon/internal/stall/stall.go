// Package stall bounds the waits for servers and programs outside the cluster, and tells the
// user what a slow one is for. A wait may take any time, as long as something moves.
package stall

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// Limit is how long a server or a program may give no sign of life.
	Limit = 2 * time.Minute
	// slowAfter is how long it may do so before the user is told.
	slowAfter = 3 * time.Second
)

// ErrStalled is matched by the error of a wait that has reached its limit.
var ErrStalled = errors.New("nothing has moved")

type noticeKey struct{}

// OnSlow returns a context under which each slow wait calls notice with its reason.
func OnSlow(ctx context.Context, notice func(string)) context.Context {
	return context.WithValue(ctx, noticeKey{}, notice)
}

// Notify tells the user the reason for a wait, if the context comes from [OnSlow].
func Notify(ctx context.Context, reason string) {
	if notice, ok := ctx.Value(noticeKey{}).(func(string)); ok {
		notice(reason)
	}
}

// Watch times one wait. It is safe for concurrent use.
type Watch struct {
	ctx          context.Context
	cancel       context.CancelCauseFunc
	limit        time.Duration
	slow, expiry *time.Timer
}

// Start begins a wait for something. Its context ends once nothing has moved for the limit. The caller calls Stop.
func Start(ctx context.Context, what string, limit time.Duration) (context.Context, *Watch) {
	w := &Watch{limit: limit}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.expiry = time.AfterFunc(limit, func() { w.cancel(fmt.Errorf("%w for %s while waiting for %s", ErrStalled, limit, what)) })
	w.slow = time.AfterFunc(slowAfter, func() {
		if w.ctx.Err() == nil {
			Notify(ctx, "waiting for "+what)
		}
	})
	return w.ctx, w
}

// Moved starts the clock again.
func (w *Watch) Moved() {
	w.slow.Reset(slowAfter)
	w.expiry.Reset(w.limit)
}

// Write takes any output for movement, and discards it.
func (w *Watch) Write(p []byte) (int, error) {
	w.Moved()
	return len(p), nil
}

// pause stops the clock until the next call of Moved.
func (w *Watch) pause() {
	w.slow.Stop()
	w.expiry.Stop()
}

// Stop ends the wait and its context.
func (w *Watch) Stop() {
	w.pause()
	w.cancel(nil)
}

// Explain returns the error of the work that was waited for or, if that was cut off by the limit, says so.
func (w *Watch) Explain(err error) error {
	if cause := context.Cause(w.ctx); err != nil && errors.Is(cause, ErrStalled) {
		return cause
	}
	return err
}
