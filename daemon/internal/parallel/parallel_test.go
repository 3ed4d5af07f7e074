package parallel_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/parallel"
)

func TestPanicEndsTheGroupWithAnError(t *testing.T) {
	group, ctx := parallel.WithContext(t.Context(), parallel.NoLimit)
	group.Go(func() error {
		<-ctx.Done()
		return nil
	})
	group.Go(func() error { panic("out of range") })

	assert.ErrorContains(t, group.Wait(), "a bug in decklog: panic: out of range")
	assert.ErrorContains(t, context.Cause(ctx), "out of range")
}

func TestEachReturnsTheEarliestItemsError(t *testing.T) {
	first := errors.New("first")
	lastFailed := make(chan struct{})
	ran := make([]bool, 3)

	err := parallel.Each(3, []string{"slow", "fine", "panics"}, func(i int, item string) error {
		ran[i] = true
		switch item {
		case "slow":
			<-lastFailed
			return first
		case "panics":
			defer close(lastFailed)
			panic("last")
		}
		return nil
	})

	assert.Equal(t, first, err)
	assert.Equal(t, []bool{true, true, true}, ran)
}
