package operation

import (
	"fmt"
	"strings"

	"github.com/decklog/decklog/daemon/internal/push"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// planRestore has a rollback first put back the tags and branches of its generation. It refuses one that cannot.
func (s *session) planRestore(req Request, p *projector.Package, good []events.Generation, to events.Generation, plan *reconcile.Plan) error {
	// A generation that Helm made only borrows the definition of the deploy that found it.
	if to.Definition.Connectivity != events.AirGapped || to.By == events.ByHelm {
		return nil
	}
	s.push = req.Push
	moves, err := s.movesTo(p, good, to.Definition, plan.Start.Deploys, push.RetryUnder(req.Policy, s.warn))
	if err == nil {
		err = plan.RestoreFirst(p, moves)
	}
	if err == nil {
		err = s.steps.RefuseClaimed(s.ctx, moves, plan.Definition.Definition.Digest)
	}
	if err != nil {
		return Refuse(fmt.Errorf("cannot return to generation %d: %w", to.Number, err))
	}
	return nil
}

// movesTo returns what has to move for some components to have the images and commits of an earlier definition.
func (s *session) movesTo(p *projector.Package, good []events.Generation, earlier events.Definition, components []string, retry push.Retry) (moves events.Moves, err error) {
	if err := refuseUnrecorded(p.Definition, earlier, components); err != nil {
		return moves, err
	}
	wanted := earlier.Pushed(components...)
	if len(wanted.Images) > 0 {
		if moves.Tags, err = s.tagMoves(wanted.Images, retry); err != nil {
			return moves, err
		}
	}
	if len(wanted.Branches) == 0 {
		return moves, nil
	}
	onServer, err := s.resolveBranches(wanted.Branches, retry)
	if err == nil {
		moves.Branches, err = reconcile.BranchMoves(wanted.Branches, onServer, branchesOf(p.Definition), ownBranches(p, good))
	}
	return moves, err
}

func (s *session) tagMoves(wanted []events.Image, retry push.Retry) (moves []events.Move, err error) {
	var lost []string
	err = s.steps.WithRegistry(s.ctx, s.push, retry, func(registry *push.Registry) (err error) {
		moves, lost, err = registry.MovesTo(s.ctx, wanted)
		return err
	})
	if len(lost) > 0 {
		return nil, fmt.Errorf("the registry no longer has %s; deploy that version again instead", strings.Join(lost, ", "))
	}
	return moves, err
}

func (s *session) resolveBranches(branches []events.Branch, retry push.Retry) ([]events.Branch, error) {
	servers, err := s.steps.Servers(s.ctx)
	if err != nil {
		return nil, err
	}
	return servers.GitServer(s.push, retry).Resolve(s.ctx, branches)
}

// ownBranches lists the commits at which a package has its branches on record, now and in its good generations.
func ownBranches(p *projector.Package, good []events.Generation) []events.Branch {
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
