// Package queue runs a service's work, with one goroutine for each key, so that a key which hangs holds up no other.
package queue

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/timescale"
)

// The pause before a key that has failed is handled again starts at firstPause, and doubles up to longestPause.
var (
	firstPause   = timescale.Of(time.Second)
	longestPause = timescale.Of(time.Minute)
)

// Queue holds the keys that need handling. It holds each at most once, and never handles one twice at a time.
type Queue[K comparable] struct {
	keys workqueue.TypedRateLimitingInterface[K]
}

// New returns a queue that closes when ctx ends.
func New[K comparable](ctx context.Context) Queue[K] {
	keys := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[K](firstPause, longestPause))
	context.AfterFunc(ctx, keys.ShutDown)
	return Queue[K]{keys}
}

// Add queues a key after a delay, which may be zero.
func (q Queue[K]) Add(key K, delay time.Duration) { q.keys.AddAfter(key, delay) }

// Work handles keys until ctx, which is the queue's, has ended and all handlers have returned.
// If a handler fails or panics, failed is told, and the key is queued again after a pause.
func (q Queue[K]) Work(ctx context.Context, handle func(context.Context, K) error, failed func(K, error)) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	for {
		key, closed := q.keys.Get()
		if closed {
			return
		}
		handlers.Go(func() {
			defer q.keys.Done(key)
			err := parallel.Safely(func() error { return handle(ctx, key) })
			if err == nil || ctx.Err() != nil {
				q.keys.Forget(key)
				return
			}
			failed(key, err)
			q.keys.AddRateLimited(key)
		})
	}
}
