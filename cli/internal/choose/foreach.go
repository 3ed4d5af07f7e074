package choose

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/events"
)

// packagesAtOnce bounds the packages that a query asks a cluster about side by side. Each takes several requests in a row.
const packagesAtOnce = 8

// ForEach returns an answer for each package, in their order. After an error, which
// names its package, it starts on no other, and the answers that it lacks are zero.
func ForEach[T any](ctx context.Context, keys []events.Key, ask func(events.Key) (T, error)) ([]T, error) {
	answers := make([]T, len(keys))
	asking, stopped := errgroup.WithContext(ctx)
	asking.SetLimit(packagesAtOnce)
	for i, key := range keys {
		asking.Go(func() (err error) {
			if err = context.Cause(stopped); err == nil {
				answers[i], err = ask(key)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", phrase.Key(key), err)
			}
			return nil
		})
	}
	return answers, asking.Wait()
}
