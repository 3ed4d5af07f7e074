package operation

import (
	"context"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/drift"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Drift compares the live objects and releases of a package with what it deployed, whoever deployed it.
// It needs no source, and writes nothing, to the cluster or to the ledger.
func (r *Runner) Drift(ctx context.Context, at *Site, key events.Key) (diff.Drifts, error) {
	report := diff.Drifts{Name: key.Package, Override: key.Override, StateNamespace: key.StateNamespace, Drift: []diff.Drift{}}
	err := session.Do(ctx, r.caller(), at, key, func(s *session.Session) error {
		p, err := s.Preview()
		if err != nil || at.IsLocal() {
			return err
		}
		report.Charts = len(p.Releases())
		if !reconcile.Comparable(p) {
			report.Skipped = []string{drift.WhyNotComparable(p)}
			return nil
		}
		findings, err := findDrift(s.Ctx, s.RecordedSteps(p), p)
		report.Drift, report.Skipped = findings.Report()
		return err
	})
	return report, err
}

// Repair undoes the drift that [Runner.Drift] finds and can be undone, as an operation. With
// objectsOnly, it leaves the releases that another tool has changed. The result has no operation if there is nothing to undo.
func (r *Runner) Repair(ctx context.Context, req Request, objectsOnly bool) (Result, error) {
	req = req.withDefaults(nil)
	return session.Write(ctx, r.caller(), req.Site, req.Key, session.Terms{}, func(s *session.Owned) (Result, error) {
		return repair(s, req.options(), objectsOnly)
	})
}

func repair(s *session.Owned, opts session.Options, objectsOnly bool) (Result, error) {
	p, err := s.CatchUp()
	if err == nil {
		err = s.RefuseIfDeleted(p)
	}
	if err != nil {
		return Result{}, err
	}
	if !reconcile.Comparable(p) {
		return Result{}, badinput.Errorf("%s cannot be repaired: %s", s.Key.Package, drift.WhyNotComparable(p))
	}
	steps := s.RecordedSteps(p)
	findings, err := findDrift(s.Ctx, steps, p)
	if err != nil {
		return Result{}, err
	}
	found := findings.Repairable(objectsOnly)
	if len(found) == 0 {
		return Result{Package: p}, nil
	}
	plan := reconcile.Repair(p, found, opts.Policy, findings.Latest())
	if err := opts.Ask(plan); err != nil {
		return Result{}, err
	}
	plan.Start.Message = opts.Message
	// The history says what was undone, and whose it was, even if no daemon has seen it.
	news := reconcile.DriftNews(p, found, func(events.Drift) bool { return false })
	return s.Run(session.Work{Plan: plan, Steps: steps, Extra: news})
}

func findDrift(ctx context.Context, steps *step.Env, p *projector.Package) (drift.Findings, error) {
	steps.LearnState(ctx, p)
	return drift.Find(ctx, steps.Helm, p)
}

// ReleaseFailures returns the releases of a package that another tool has uninstalled, or left failed.
// It reads no object, and writes nothing, to the cluster or to the ledger.
func (r *Runner) ReleaseFailures(ctx context.Context, at *Site, key events.Key) ([]projector.Failure, error) {
	return session.Read(ctx, r.caller(), at, key, func(s *session.Session) ([]projector.Failure, error) {
		p, err := s.Preview()
		if err != nil || !reconcile.Comparable(p) {
			return nil, err
		}
		return drift.ReleaseFailures(s.Ctx, s.Helm, p)
	})
}
