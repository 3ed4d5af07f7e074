package retry_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/retry"
)

func TestDo(t *testing.T) {
	busy, broken := errors.New("busy"), errors.New("broken")
	isBusy := func(err error) bool { return errors.Is(err, busy) }
	for name, c := range map[string]struct {
		policy   retry.Policy
		deadline time.Duration
		// results are those of the attempts in turn. The last one repeats.
		results  []error
		attempts int
		want     error
	}{
		"success at once":        {results: []error{nil}, attempts: 1},
		"success after failures": {results: []error{busy, broken, nil}, attempts: 3},
		"a lasting error":        {policy: retry.Policy{Retryable: isBusy}, results: []error{busy, broken, nil}, attempts: 2, want: broken},
		"a limit on attempts":    {policy: retry.Policy{Attempts: 4}, results: []error{busy}, attempts: 4, want: busy},
		"pauses double":          {policy: retry.Policy{First: time.Second, Longest: time.Hour, Limit: 10 * time.Second}, results: []error{busy}, attempts: 4, want: busy},
		"pauses stop growing":    {policy: retry.Policy{First: time.Second, Limit: 4500 * time.Millisecond}, results: []error{busy}, attempts: 5, want: busy},
		"the context ends":       {policy: retry.Policy{First: time.Second}, deadline: 1500 * time.Millisecond, results: []error{busy}, attempts: 2, want: busy},
		"the context has ended":  {deadline: -1, results: []error{busy}, attempts: 1, want: busy},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx := t.Context()
				if c.deadline != 0 {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, c.deadline)
					defer cancel()
				}
				attempts, err := retry.Value(ctx, c.policy, counting(c.results))
				assert.Equal(t, c.want, err)
				assert.Equal(t, c.attempts, attempts)
			})
		})
	}
}

func counting(results []error) func() (int, error) {
	made := 0
	return func() (int, error) {
		made++
		return made, results[min(made, len(results))-1]
	}
}

func TestExactPausesDoubleUpToTheLongest(t *testing.T) {
	next := retry.Policy{First: 10 * time.Second, Longest: 30 * time.Second, Exact: true}.Pauses()
	for _, seconds := range []time.Duration{10, 20, 30, 30} {
		assert.Equal(t, seconds*time.Second, next())
	}
}
