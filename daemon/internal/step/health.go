package step

import (
	"context"
	"time"

	"github.com/decklog/decklog/daemon/internal/action"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/events"
)

// healthCheck waits until the objects of a component's health checks are ready.
type healthCheck struct{ local }

func (h *healthCheck) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	policy := t.Package.Operation.Policy
	waiter := health.Waiter{Watches: h.Watches, Progress: t.Waiting, Diagnoser: h.diagnoser(t), MinReady: time.Duration(policy.MinReady)}
	waiter.Diagnoser.DeletesPods = false // the workload need not be the package's
	err := action.CheckHealth(ctx, h.step.Checks, time.Duration(policy.Timeout), waiter)
	return h.outcome(events.ReasonUnhealthy, err), nil
}
