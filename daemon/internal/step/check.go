package step

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/decklog/decklog/daemon/internal/parallel"
)

// checksAtOnce bounds the memory that rendering large charts takes.
const checksAtOnce = 4

// Check checks a plan's steps side by side. It returns an error for each, in their order, which is nil if the step can run.
func (e *Env) Check(ctx context.Context, plan Plan) []error {
	faults := make([]error, len(plan.Steps))
	var checks errgroup.Group
	checks.SetLimit(checksAtOnce)
	for i, planned := range plan.Steps {
		checks.Go(func() error {
			faults[i] = parallel.Safely(func() error { return e.New(planned).Check(ctx, plan) })
			return nil
		})
	}
	_ = checks.Wait() // none returns an error
	return faults
}
