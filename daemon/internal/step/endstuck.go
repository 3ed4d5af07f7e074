package step

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// endStuck ends the revisions that an earlier operation left pending.
type endStuck struct{ onRelease }

// Prepare minds no other writer, as the step touches only revisions that decklog's labels claim.
func (s *endStuck) Prepare(ctx context.Context, p *projector.Package) (engine.Intent, error) {
	return s.read(ctx, p)
}

func (s *endStuck) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	return s.Helm.EndStuck(t.Lifetime, s.helmTry(ctx, t))
}
