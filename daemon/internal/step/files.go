package step

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/events"
)

// files writes a component's files to this machine.
type files struct{ local }

func (f *files) Run(ctx context.Context, _ *engine.Try) (events.StepFinished, error) {
	err := f.AwaitLease(ctx)
	if err == nil {
		err = f.component().PlaceFiles(f.scope)
	}
	return f.outcome(events.ReasonActionFailed, err), nil
}
