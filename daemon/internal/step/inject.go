package step

import (
	"context"
	"time"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/kube/pods"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/events"
)

// inject copies the files of a component's data injections into its pods.
type inject struct{ local }

func (i *inject) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	injector := pods.Injector{
		Clients: i.Clients, Fence: i.AwaitLease, Injections: i.component().Injections, Marker: i.scope.Builtins[scope.MarkerToken],
		Timeout: time.Duration(t.Package.Operation.Policy.Timeout), Waiting: t.Waiting,
	}
	return i.outcome(events.ReasonInjectionFailed, injector.Run(ctx)), nil
}
