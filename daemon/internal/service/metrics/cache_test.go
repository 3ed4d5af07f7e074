package metrics

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/projector"
)

func TestScrapesOutliveAReadThatHangsOrFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results, reads := make(chan error, 1), 0
		team := &history{packages: []*projector.Summary{{}}}
		cache := newHistoryCache(func(ctx context.Context, _ *history) (*history, error) {
			reads++
			select {
			case err := <-results:
				return team, err
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		})
		defer cache.stop()

		results <- nil
		first := cache.get()
		assert.Same(t, team, first.history)
		assert.NotNil(t, first.teamPackages())

		for range 3 {
			assert.Equal(t, first, cache.get(), "while a read hangs")
		}
		assert.Equal(t, scrapePatience, time.Since(first.checked), "only the first of them has waited")

		results <- errors.New("no servers available")
		synctest.Wait()
		stale := cache.get()
		assert.Equal(t, reading{history: team, checked: first.checked, failed: true}, stale)
		assert.Nil(t, stale.teamPackages())
		assert.Equal(t, 2, reads, "a slow read is not repeated at once")

		<-time.After(longestRest)
		results <- nil
		assert.NotNil(t, cache.get().teamPackages())
	})
}
