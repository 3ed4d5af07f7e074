package operation

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// releasesAtOnce bounds the memory that Helm's records of large charts take.
const releasesAtOnce = 4

// Drift compares the live objects and releases of a package with what it deployed, whoever deployed it.
// It needs no source, and writes nothing, to the cluster or to the ledger.
func (r *Runner) Drift(ctx context.Context, site *Site, key events.Key) (diff.Drifts, error) {
	report := diff.Drifts{Name: key.Package, Override: key.Override, StateNamespace: key.StateNamespace, Drift: []diff.Drift{}}
	s, err := r.newSession(ctx, site, key)
	if err != nil {
		return report, err
	}
	defer s.end(nil)
	p, err := s.store.Preview(s.ctx, s.actor())
	if err != nil || key.Local() {
		return report, err
	}
	if !reconcile.Comparable(p) {
		report.Skipped = []string{whyNotComparable(p)}
		return report, nil
	}
	releases, err := s.findDrift(p)
	for _, release := range releases {
		report.Drift = append(report.Drift, release.report()...)
		if release.Skipped != "" {
			report.Skipped = append(report.Skipped, release.Skipped)
		}
	}
	return report, err
}

func whyNotComparable(p *projector.Package) string {
	switch {
	case p.Unfinished(), p.Abandoned != "":
		return "an operation on it has not ended; if its owner is gone, run `decklog recover`"
	case !p.Live():
		return "it has been removed"
	}
	return fmt.Sprintf("its phase is %s", p.Phase)
}

// releaseDrift is all that has drifted of one release.
type releaseDrift struct {
	*helm.Baseline
	objects []helm.ObjectDrift
}

func (s *session) findDrift(p *projector.Package) ([]releaseDrift, error) {
	releases := make([]releaseDrift, len(p.Releases()))
	s.helm.Style = recordedStyle(p)
	s.steps.LearnState(s.ctx, p)
	opts := helm.DriftOptions{FieldManager: helm.FieldManager(p.Definition.MadeByInstall()), Masker: compare.Masker{Redactor: s.steps.Redactor}}
	// All are read before any is described, as one release may repeat another's secret.
	err := forEachChart(p, func(i int, chart events.Chart) (err error) {
		releases[i].Baseline, err = s.helm.Baseline(s.ctx, chart)
		return err
	})
	if err == nil {
		err = forEachChart(p, func(i int, _ events.Chart) (err error) {
			releases[i].objects, err = s.helm.Drift(s.ctx, releases[i].Baseline, opts)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return releases, nil
}

func forEachChart(p *projector.Package, work func(int, events.Chart) error) error {
	var all errgroup.Group
	all.SetLimit(releasesAtOnce)
	for i, release := range p.Releases() {
		_, chart := p.Chart(release)
		all.Go(func() error { return work(i, *chart) })
	}
	return all.Wait()
}

func (r releaseDrift) report() (all []diff.Drift) {
	if d := r.Drift; d != nil {
		all = append(all, diff.Drift{Kind: d.Kind, Release: d.Release, Message: d.String(), Since: d.Since, Unrepairable: r.unrepairable()})
	}
	for _, d := range r.objects {
		all = append(all, diff.Drift{Kind: d.Kind, Release: d.Release, Object: d.Object, Message: d.String(), Fields: d.Fields, Unrepairable: d.Unrepairable})
	}
	return all
}

func (r releaseDrift) unrepairable() string {
	switch {
	case r.Restorable:
		return ""
	case events.Unfinished(r.Drift.Status):
		return "the other tool may still be at work on it"
	}
	return "Helm no longer has the revision on record; deploy the package again"
}

// Repair undoes the drift that [Runner.Drift] finds and can be undone, as an operation. With
// objectsOnly, it leaves the releases that another tool has changed. The result has no operation if there is nothing to undo.
func (r *Runner) Repair(ctx context.Context, req Request, objectsOnly bool) (result Result, err error) {
	req = req.withDefaults(nil)
	err = r.own(ctx, req.Site, req.Key, func(s *ownedSession) (err error) {
		result, err = s.repair(req, objectsOnly)
		return err
	})
	return result, err
}

func (s *ownedSession) repair(req Request, objectsOnly bool) (Result, error) {
	p, err := s.current()
	if err != nil {
		return Result{}, err
	}
	if err := s.refuseIfDeleted(p); err != nil {
		return Result{}, err
	}
	if !reconcile.Comparable(p) {
		return Result{}, inputf("%s cannot be repaired: %s", s.key.Package, whyNotComparable(p))
	}
	releases, err := s.findDrift(p)
	if err != nil {
		return Result{}, err
	}
	var drift []events.Drift
	latest := map[events.Release]events.Revision{}
	for _, release := range releases {
		latest[release.Release] = release.Latest
		if release.Drift != nil && release.Restorable && !objectsOnly {
			drift = append(drift, *release.Drift)
		}
		for _, d := range release.objects {
			if release.Drift == nil && d.Unrepairable == "" {
				drift = append(drift, d.Drift)
			}
		}
	}
	if len(drift) == 0 {
		return Result{Package: p}, nil
	}
	plan := reconcile.Repair(p, drift, req.Policy, latest)
	if err := req.confirm(plan); err != nil {
		return Result{}, err
	}
	plan.Start.Message = req.Message
	// The history says what was undone, and whose it was, even if no daemon has seen it.
	return s.run(plan, nil, reconcile.DriftNews(p, drift, func(events.Drift) bool { return false })...)
}

// recordReleaseDrift records what other tools have done to a package's releases. It reads no object.
func (r *Runner) recordReleaseDrift(ctx context.Context, site *Site, key events.Key) error {
	s, err := r.newSession(ctx, site, key)
	if err != nil {
		return err
	}
	defer s.end(nil)
	p, err := s.state()
	if err != nil || !reconcile.Comparable(p) {
		return err
	}
	found, err := s.findReleaseDrift(p)
	if apierrors.IsForbidden(err) {
		s.warn(fmt.Sprintf("what Helm has done to the releases of %s is not known: %v", key.Slug(), err))
		return nil
	} else if err != nil {
		return err
	}
	news := func(p *projector.Package) []events.Payload {
		return reconcile.DriftNews(p, found, events.Drift.OfRelease)
	}
	if len(news(p)) > 0 {
		_, err = s.store.RecordDrift(s.ctx, r.writer(), p, news)
	}
	return err
}

// ReleaseFailures returns the releases of a package that another tool has uninstalled, or left failed.
// It reads no object, and writes nothing, to the cluster or to the ledger.
func (r *Runner) ReleaseFailures(ctx context.Context, site *Site, key events.Key) ([]projector.Failure, error) {
	s, err := r.newSession(ctx, site, key)
	if err != nil {
		return nil, err
	}
	defer s.end(nil)
	p, err := s.store.Preview(s.ctx, s.actor())
	if err != nil || !reconcile.Comparable(p) {
		return nil, err
	}
	found, err := s.findReleaseDrift(p)
	return p.FailuresOf(found, time.Now()), err
}

func (s *session) findReleaseDrift(p *projector.Package) (found []events.Drift, err error) {
	heads, err := s.helm.Survey(s.ctx, p.Releases())
	if err != nil {
		return nil, err
	}
	for _, chart := range p.Charts() {
		if !heads[chart.Release].MayHaveDrifted(*chart) {
			continue
		}
		baseline, err := s.helm.Baseline(s.ctx, *chart)
		if err != nil {
			return nil, err
		}
		if baseline.Drift != nil {
			found = append(found, *baseline.Drift)
		}
	}
	return found, nil
}
