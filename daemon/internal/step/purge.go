package step

import (
	"context"
	"slices"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// purge deletes Helm's records of an uninstalled release.
type purge struct{ onRelease }

// Prepare asks for no projection, as the start of a purge adds nothing to what the package secret says.
func (s *purge) Prepare(ctx context.Context, p *projector.Package) (engine.Intent, error) {
	intent, err := s.onRelease.Prepare(ctx, p)
	intent.Projection = engine.OnProceed
	return intent, err
}

func (s *purge) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	try, op := s.helmTry(ctx, t), t.Package.Operation
	try.IsLast = op.Kind == events.Remove && !slices.ContainsFunc(op.Steps, func(other *projector.StepState) bool { return other.ID != s.step.ID && !other.Done() })
	return s.Helm.Purge(t.Lifetime, try)
}
