// Package wait repeats the mirror's failed calls, bounds its waits, and tells
// the user the reason for a slow one.
package wait

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// LockTimeout bounds a wait for another process of the home.
const LockTimeout = time.Minute

// These are variables so that tests can shorten them.
var (
	// Interval is the usual time between two tries.
	Interval = 250 * time.Millisecond
	// Slow is how long a wait may last before its reason is given.
	Slow = 2 * time.Second
)

// Pause waits for a duration. It reports false if ctx ends first.
func Pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Retry calls try until it succeeds, its error is not retryable, or ctx ends,
// and returns the last try's error. It always makes the first try.
func Retry(ctx context.Context, interval time.Duration, isRetryable func(error) bool, try func() error) error {
	for {
		if err := try(); err == nil || !isRetryable(err) || !Pause(ctx, interval) {
			return err
		}
	}
}

// WhileBusy repeats try for as long as its error is busy, within a [Limit] that
// starts after the first try.
func WhileBusy(ctx context.Context, what string, limit time.Duration, busy error, try func() error) error {
	isBusy := func(err error) bool { return errors.Is(err, busy) }
	if err := try(); !isBusy(err) {
		return err
	}
	ctx, cancel := Limit(ctx, what, limit)
	defer cancel()
	if err := Retry(ctx, Interval, isBusy, try); !isBusy(err) {
		return err
	}
	return fmt.Errorf("wait for %s: %w", what, context.Cause(ctx))
}

// Limit returns a context that ends after a limit. Unless it is cancelled
// within [Slow], it gives notice of what is awaited.
func Limit(parent context.Context, what string, limit time.Duration) (context.Context, context.CancelFunc) {
	timer := time.AfterFunc(Slow, func() { Notify(parent, "waiting for "+what) })
	ctx, cancel := context.WithTimeoutCause(parent, limit, fmt.Errorf("gave up after %s", limit))
	return ctx, func() {
		timer.Stop()
		cancel()
	}
}

type noticeKey struct{}

// WithNotice returns a context under which [Notify] calls notice.
func WithNotice(ctx context.Context, notice func(string)) context.Context {
	return context.WithValue(ctx, noticeKey{}, notice)
}

// Notify passes a text to the context's function for notices, if it has one.
func Notify(ctx context.Context, text string) {
	if notice, ok := ctx.Value(noticeKey{}).(func(string)); ok {
		notice(text)
	}
}
