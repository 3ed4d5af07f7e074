package step

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
)

// claims returns what the cluster's other packages need of its registry and its git server.
func (e *Env) claims(ctx context.Context) (claims []reconcile.Claim, _ error) {
	others, err := e.State.Others(ctx)
	for _, other := range others {
		p := &other.Package
		claim := reconcile.ClaimOf(p, other.Generations)
		for _, c := range p.Components {
			if text := p.Definition.Component(c.Name); text.Pushed.IsZero() && p.Definition.Connectivity != events.Connected {
				listed := push.Listed(text)
				claim.Possible.Images = append(claim.Possible.Images, listed.Images...)
				claim.Possible.Branches = append(claim.Possible.Branches, listed.Branches...)
			}
		}
		claims = append(claims, claim)
	}
	return claims, err
}

// RefuseClaimed returns an error if the moves of a rollback to some build would change what another package runs on.
func (e *Env) RefuseClaimed(ctx context.Context, moves events.Moves, build string) error {
	if moves.IsZero() {
		return nil
	}
	claims, err := e.claims(ctx)
	if err != nil {
		return err
	}
	return reconcile.RefuseClaimed(moves, build, claims)
}
