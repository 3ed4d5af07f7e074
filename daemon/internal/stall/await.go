package stall

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/parallel"
)

// Await runs work that takes no context, and abandons it when ctx ends. A panic in the work becomes its error.
func Await[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	done := make(chan error, 1)
	go func() {
		done <- parallel.Safely(func() (err error) {
			result, err = work()
			return err
		})
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
