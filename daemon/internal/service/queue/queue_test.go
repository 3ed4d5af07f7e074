package queue

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAKeyThatPanicsIsRetriedAndOneThatHangsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Hour)
		defer stop()
		q := New[string](ctx)
		q.Add("hangs", 0)
		q.Add("panics", 0)

		start := time.Now()
		var tries []time.Duration
		failures := 0
		q.Work(ctx, func(ctx context.Context, key string) error {
			if key == "hangs" {
				<-ctx.Done()
				return ctx.Err()
			}
			tries = append(tries, time.Since(start))
			if len(tries) < 3 {
				panic("broken")
			}
			return nil
		}, func(key string, err error) {
			failures++
			assert.Equal(t, "panics", key)
			assert.ErrorContains(t, err, "panic: broken")
		})
		assert.Equal(t, []time.Duration{0, time.Second, 3 * time.Second}, tries)
		assert.Equal(t, 2, failures)
	})
}
