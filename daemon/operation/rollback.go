package operation

import (
	"context"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/rollback"
	"github.com/decklog/decklog/daemon/internal/session"
)

// AsFound stands for generation 0: the releases as the package's first deploy found them.
const AsFound = reconcile.AsFound

// Rollback returns a package to a generation that ended Ready. For 0, that is the last one that was seen healthy and
// differs from what runs. It refuses if nothing would change, or if a revision or a pushed image that it needs is gone.
// For 0, it also refuses if another operation makes the package Ready while it waits.
func (r *Runner) Rollback(ctx context.Context, req Request, generation int) (Result, error) {
	return r.RollbackComponents(ctx, req, generation, nil)
}

// RollbackComponents is [Runner.Rollback] for the components that some globs name, or for all if there are
// none. The others stay as they are, and play no part in the choice of the generation.
func (r *Runner) RollbackComponents(ctx context.Context, req Request, generation int, components []string) (Result, error) {
	req = req.withDefaults(nil)
	return session.Read(ctx, r.caller(), req.Site, req.Key, func(s *session.Session) (Result, error) {
		return rollback.Run(s, req.rollbackOptions(generation, components))
	})
}

// PreviewRollback chooses and checks as [Runner.RollbackComponents] does, and says what
// that would change, with secrets masked. It writes nothing, to the cluster or to the ledger.
func (r *Runner) PreviewRollback(ctx context.Context, req Request, generation int, components []string) (diff.Package, error) {
	req = req.withDefaults(nil)
	return session.Read(ctx, r.caller(), req.Site, req.Key, func(s *session.Session) (diff.Package, error) {
		return rollback.Preview(s, req.rollbackOptions(generation, components))
	})
}

func (req Request) rollbackOptions(generation int, components []string) rollback.Options {
	goal := reconcile.Goal{Generation: generation, Components: components, IfFailed: req.IfFailed}
	return rollback.Options{Options: req.options(), Goal: goal, Push: req.Push, Returning: req.Returning}
}
