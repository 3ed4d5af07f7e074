package operation

import (
	"context"
	"fmt"
	"strings"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// Rollback returns a package to a generation that ended Ready or, for 0, to
// the last such one before the present. It starts only if Helm still has every
// revision that this needs.
func (r *Runner) Rollback(ctx context.Context, req Request, generation int) (Result, error) {
	var result Result
	err := r.own(ctx, req.Site, req.Key, func(s *session) (err error) {
		result, err = s.rollback(req, generation)
		return err
	})
	return result, err
}

func (s *session) rollback(req Request, generation int) (Result, error) {
	p, err := s.current()
	if err != nil {
		return Result{}, err
	}
	if err := s.refuseIfDeleted(p); err != nil {
		return Result{}, err
	}
	good, err := reconcile.Generation(p, generation)
	if err != nil {
		return Result{}, Refuse(err)
	}
	past, err := projector.Replay(s.Home.Ledger.Events(s.ctx, ledger.Query{Package: s.key.Package}),
		func(e events.Event) bool { return e.Key == s.key && e.Seq <= good.Seq })
	if err != nil {
		return Result{}, err
	}
	past[0].PassTo(s.Home.Ledger.ID())
	f, heads, err := s.finalizing(req, p)
	if err != nil {
		return Result{}, err
	}
	plan, err := reconcile.Rollback(p, past[0], f)
	if err != nil {
		return Result{}, Refuse(err)
	}

	var lost []string
	for _, step := range plan.Start.Steps {
		if step.Kind != events.StepRollback {
			continue
		}
		if err := heads[step.Release].Available(step.Release); err != nil {
			return Result{}, Refuse(err)
		}
		if held, err := s.helm.Holds(s.ctx, step.Release, step.To); err != nil {
			return Result{}, err
		} else if !held {
			lost = append(lost, fmt.Sprintf("revision %d of %s", step.To.Number, step.Release))
		}
	}
	if len(lost) > 0 {
		return Result{}, inputf("cannot return to generation %d: Helm no longer has %s; deploy that version again instead",
			good.Number, strings.Join(lost, ", "))
	}
	if err := req.confirm(plan); err != nil {
		return Result{}, err
	}
	plan.Start.Message = req.Message
	return s.run(plan, heads)
}
