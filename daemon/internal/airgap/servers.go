package airgap

import (
	"context"
	"fmt"
	"strings"

	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Servers is the way to a cluster's registry and git server.
type Servers struct {
	Steps *step.Env
	Push  spec.PushOptions
	Retry push.Retry
}

// PlanRestore has a rollback first put back the tags and branches of its generation. It refuses one that cannot.
func (s Servers) PlanRestore(ctx context.Context, p *projector.Package, good []events.Generation, to events.Generation, plan *reconcile.Plan) error {
	// A generation that Helm made only borrows the definition of the deploy that found it.
	if to.Definition.Connectivity != events.AirGapped || to.By == events.ByHelm {
		return nil
	}
	moves, err := s.movesTo(ctx, p, good, to.Definition, plan.Start.Deploys)
	if err == nil {
		err = plan.RestoreFirst(p, moves)
	}
	if err == nil {
		err = s.Steps.RefuseClaimed(ctx, moves, plan.Definition.Definition.Digest)
	}
	if err != nil {
		return badinput.Mark(fmt.Errorf("cannot return to generation %d: %w", to.Number, err))
	}
	return nil
}

// movesTo returns what has to move for some components to have the images and commits of an earlier definition.
func (s Servers) movesTo(ctx context.Context, p *projector.Package, good []events.Generation, earlier events.Definition, components []string) (moves events.Moves, err error) {
	if err := refuseUnrecorded(p.Definition, earlier, components); err != nil {
		return moves, err
	}
	wanted := earlier.Pushed(components...)
	if len(wanted.Images) > 0 {
		if moves.Tags, err = s.tagMoves(ctx, wanted.Images); err != nil {
			return moves, err
		}
	}
	if len(wanted.Branches) == 0 {
		return moves, nil
	}
	onServer, err := s.resolveBranches(ctx, wanted.Branches)
	if err == nil {
		moves.Branches, err = reconcile.BranchMoves(wanted.Branches, onServer, branchesOf(p.Definition), OwnBranches(p, good))
	}
	return moves, err
}

func (s Servers) tagMoves(ctx context.Context, wanted []events.Image) (moves []events.Move, err error) {
	var lost []string
	err = s.Steps.WithRegistry(ctx, s.Push, s.Retry, func(registry *push.Registry) (err error) {
		moves, lost, err = registry.MovesTo(ctx, wanted)
		return err
	})
	if len(lost) > 0 {
		return nil, fmt.Errorf("the registry no longer has %s; deploy that version again instead", strings.Join(lost, ", "))
	}
	return moves, err
}

func (s Servers) resolveBranches(ctx context.Context, branches []events.Branch) ([]events.Branch, error) {
	servers, err := s.Steps.Servers(ctx)
	if err != nil {
		return nil, err
	}
	return servers.GitServer(s.Push, s.Retry).Resolve(ctx, branches)
}

// OwnBranches lists the commits at which a package has its branches on record, now and in its good generations.
func OwnBranches(p *projector.Package, good []events.Generation) []events.Branch {
	own := branchesOf(p.Definition)
	for _, g := range good {
		own = append(own, branchesOf(g.Definition)...)
	}
	return own
}

func branchesOf(d events.Definition) (branches []events.Branch) {
	for _, component := range d.Components {
		branches = append(branches, component.Pushed.Branches...)
	}
	return branches
}
