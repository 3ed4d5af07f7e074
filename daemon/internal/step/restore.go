package step

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// restore puts back the tags and branches that a deploy has overwritten. A try whose owner died is simply made again.
type restore struct{ pushing }

func (r *restore) Preview(context.Context, Plan) (preview Preview, _ error) {
	// An image's tags are listed together.
	for _, tag := range slices.CompactFunc(slices.Clone(r.step.Moves.Tags), func(a, b events.Move) bool { return a.Image == b.Image }) {
		preview.Pushes = append(preview.Pushes, diff.Push{Kind: diff.Image, Name: tag.Image, Digest: tag.To, Back: true})
	}
	for _, branch := range r.step.Moves.Branches {
		refs := []events.Ref{{Name: branch.Name, Hash: branch.To}}
		preview.Pushes = append(preview.Pushes, diff.Push{Kind: diff.Repository, Name: branch.Repository, Refs: refs, Back: true})
	}
	return preview, nil
}

func (r *restore) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	if !r.step.Cleanup {
		// Another package may have been deployed since the rollback was planned.
		if err := r.RefuseClaimed(ctx, r.step.Moves, t.Package.Definition.Digest); err != nil {
			return r.outcome(events.ReasonPushFailed, err), nil
		}
		return r.putBack(ctx, r.step.Moves, t.Package.Operation.Policy), nil
	}
	changes, err := r.changes(t.Lifetime, t.Package.Operation)
	if err != nil {
		return events.StepFinished{}, err
	}
	claims, err := r.claims(ctx)
	if err != nil {
		return r.outcome(events.ReasonPushFailed, err), nil
	}
	moves, kept := reconcile.PutBack(t.Package, r.step.Moves, changes, claims)
	f := r.putBack(ctx, moves, t.Package.Operation.Policy)
	f.Kept = kept
	return f, nil
}

func (r *restore) putBack(ctx context.Context, moves events.Moves, policy events.Policy) events.StepFinished {
	if moves.IsZero() {
		return r.unchanged("all that was overwritten is in use at the new version")
	}
	made, err := r.move(ctx, moves, policy)
	if err == nil && made.IsZero() {
		return r.unchanged("every tag and branch is where it was")
	}
	f := r.outcome(events.ReasonPushFailed, err)
	if err == nil {
		f.Message = "put back " + strings.Join(reconcile.NameMoves(made), ", ")
	}
	return f
}

// move returns the moves that were still to be made. It takes the branches first: whether a git server will take one back cannot be asked beforehand.
func (r *restore) move(ctx context.Context, moves events.Moves, policy events.Policy) (made events.Moves, _ error) {
	servers, err := r.Servers(ctx)
	if err != nil {
		return made, err
	}
	made.Branches, err = servers.GitServer(r.Exec.Push, r.retry(policy)).Move(ctx, moves.Branches)
	// A rollback stops here with its charts as they are. The charts of a failed deploy go back in any case.
	if len(moves.Tags) == 0 || err != nil && !r.step.Cleanup {
		return made, err
	}
	tagsErr := r.WithRegistry(ctx, r.Exec.Push, r.retry(policy), func(registry *push.Registry) (err error) {
		made.Tags, err = registry.Move(ctx, moves.Tags)
		return err
	})
	return made, errors.Join(err, tagsErr)
}

// changes returns what an operation's steps have changed in their releases, by step. The fold keeps none of that.
func (r *restore) changes(ctx context.Context, op *projector.Operation) (map[string]events.Changes, error) {
	all := map[string]events.Changes{}
	for e, err := range r.Home.Ledger.Events(ctx, ledger.Query{Operation: op.ID, Type: events.TypeChangesRecorded}) {
		if err != nil {
			return nil, err
		}
		payload, err := e.Payload()
		if err != nil {
			return nil, err
		}
		if recorded, ok := payload.(events.ChangesRecorded); ok && !recorded.Continued {
			all[recorded.ID] = recorded.Changes
		}
	}
	return all, nil
}
