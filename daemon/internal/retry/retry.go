// Package retry calls a function again, with growing pauses, while it fails for a reason that waiting may cure.
package retry

import (
	"cmp"
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Policy says which errors are retried, how often and for how long.
type Policy struct {
	// Retryable reports whether a later attempt may succeed. If nil, every error is retried.
	Retryable func(error) bool
	// First is the first pause, 50 ms by default. Each pause doubles, up to Longest, which defaults to a second.
	First, Longest time.Duration
	// Exact keeps each pause at its nominal length, as for pauses that a user has chosen.
	Exact bool
	// AtLeast, if set, returns the pause that an error asks for, which counts if it is the longer one.
	AtLeast func(error) time.Duration
	// Attempts, if set, limits the number of attempts.
	Attempts int
	// Limit, if set, is how long after the first attempt another may start. No attempt is interrupted.
	Limit time.Duration
	// Notify, if set, is given each error that will be retried, and the pause that follows.
	Notify func(err error, pause time.Duration)
}

// Do calls attempt until it succeeds, the policy gives up or ctx ends, and returns the last attempt's error.
// It makes the first attempt even if ctx has ended.
func (p Policy) Do(ctx context.Context, attempt func() error) error {
	if p.Limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.Limit)
		defer cancel()
	}
	nextPause := p.Pauses()
	for made := 1; ; made++ {
		err := attempt()
		retryable := err != nil && (p.Retryable == nil || p.Retryable(err))
		if !retryable || made == p.Attempts || ctx.Err() != nil {
			return err
		}
		pause := nextPause()
		if p.AtLeast != nil {
			pause = max(pause, p.AtLeast(err))
		}
		if p.Notify != nil {
			p.Notify(err, pause)
		}
		if Pause(ctx, pause) != nil {
			return err
		}
	}
}

// Value is [Policy.Do] for a function that returns a value.
func Value[T any](ctx context.Context, p Policy, attempt func() (T, error)) (value T, err error) {
	err = p.Do(ctx, func() error {
		value, err = attempt()
		return err
	})
	return value, err
}

// Pauses returns a function that yields the policy's pauses in turn, for a loop that schedules its own attempts.
// Unless the policy is exact, each is up to a tenth longer than its nominal length, so that clients which failed together
// do not return together.
func (p Policy) Pauses() func() time.Duration {
	first := cmp.Or(p.First, 50*time.Millisecond)
	longest := max(first, cmp.Or(p.Longest, time.Second))
	backoff := wait.Backoff{Duration: first, Factor: 2, Steps: math.MaxInt, Cap: longest}
	if !p.Exact {
		backoff.Jitter = 0.1
	}
	return backoff.DelayFunc()
}

// Pause waits for d. If ctx ends first, it returns the cause.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
