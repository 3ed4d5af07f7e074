package step

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

// checksAtOnce bounds the memory that rendering large charts takes.
const checksAtOnce = 4

// Check checks a plan's steps in parallel. It returns an error for each, in their order, which is nil if the step can run.
func (e *Env) Check(ctx context.Context, plan Plan) []error {
	plan = plan.indexed()
	if e.Deploy.Source != nil {
		plan.ahead = e.Helm.ReadAhead(ctx, events.Deploy, plan.Steps)
	}
	faults := make([]error, len(plan.Steps))
	_ = parallel.Each(checksAtOnce, plan.Steps, func(i int, planned events.Step) error { // faults has each error
		faults[i] = parallel.Safely(func() error { return e.New(planned).Check(ctx, plan) })
		return nil
	})
	return faults
}
