package staleness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Failures adds to the ledger's failures those that only the cluster shows, from the time since on.
// In a gate, it returns an error in place of an empty list that it cannot vouch for.
func (c *Check) Failures(r *query.Reader, recorded []query.Failure, since time.Time) ([]query.Failure, error) {
	stale, unchecked := c.run()
	if err := c.checkNamed(r, stale); err != nil {
		return nil, errors.Join(err, unchecked)
	}
	stale = append(stale, c.openElsewhere...)
	failures := withNewerFailures(recorded, stale)
	for _, f := range c.broken {
		if !f.Time.Before(since) {
			failures = query.AddReleaseFailure(c.scope.Clusters, failures, f)
		}
	}
	if !c.scope.Gate || len(failures) > 0 {
		return failures, nil
	}
	incomplete := c.scope.Incomplete
	if c.asked {
		incomplete = nil // the clusters have shown whatever the stream lacks
	}
	if err := cmp.Or(unchecked, incomplete, checkNoneUnderWay(stale), c.checkMatched(r, stale)); err != nil {
		return nil, app.Usagef("cannot tell whether anything is failing: %w", err)
	}
	return failures, nil
}

// checkNamed refuses a package's name that neither the record nor the cluster has.
func (c *Check) checkNamed(r *query.Reader, stale []operation.Stale) error {
	if name := c.scope.Selected.Package; name != "" && len(stale) == 0 {
		return choose.RequireKnown(c.app.Context(), r, name)
	}
	return nil
}

// findBrokenReleases adds to c.broken what other tools have done to the selected packages' releases in one cluster,
// which has an id in the answer. It returns an error if there may be a failure that it cannot see.
func (c *Check) findBrokenReleases(ctx context.Context, site *operation.Site, id string, stateNamespaces []string) error {
	for _, namespace := range stateNamespaces {
		if err := site.CheckSecrets(ctx, namespace); err != nil {
			return err
		}
	}
	runner := &operation.Runner{Home: c.app.Home}
	filter := c.scope.Selected
	filter.AndLocal = false
	keys, err := choose.Keys(ctx, runner, site, filter, stateNamespaces)
	if err != nil {
		return err
	}
	if len(keys) == 0 && !isNarrowed(filter) {
		return checkNoPackages(ctx, site)
	}
	found, err := choose.ForEach(ctx, keys, func(key events.Key) ([]projector.Failure, error) { return runner.ReleaseFailures(ctx, site, key) })
	for i, failures := range found {
		keys[i].Cluster = id
		for _, f := range failures {
			c.broken = append(c.broken, query.Failure{Key: keys[i], Failure: f, Current: true})
		}
	}
	return err
}

// checkNoPackages returns an error if a cluster whose default state namespace is empty has packages in another.
func checkNoPackages(ctx context.Context, site *operation.Site) error {
	elsewhere, err := site.StateNamespaces(ctx)
	if len(elsewhere) > 0 {
		return fmt.Errorf("the state namespace %s has no package; name one of these with --state-namespace: %s",
			operation.DefaultStateNamespace, strings.Join(elsewhere, ", "))
	}
	return err
}

// isNarrowed reports whether a filter asks for other packages than a command without flags does.
func isNarrowed(f projector.Filter) bool {
	otherStateNamespace := f.StateNamespace != "" && f.StateNamespace != operation.DefaultStateNamespace
	return f.Package != "" || f.Override != "" || f.NoOverride || otherStateNamespace
}

// checkMatched returns an error if the flags select nothing, in the ledger or in the cluster, so that no failure could have been found.
func (c *Check) checkMatched(r *query.Reader, stale []operation.Stale) error {
	filter := choose.Filter(c.app, nil)
	if !isNarrowed(filter) || len(stale) > 0 {
		return nil
	}
	packages, err := r.Summaries(c.app.Context(), c.scope.At.Time)
	if err != nil || len(packages) > 0 {
		return err
	}
	// Only --namespace selects among observed releases. The failures of this ledger's own are listed as their packages'.
	releases, err := r.Releases(c.app.Context(), c.scope.At.Time)
	ofOthers := func(release *projector.Release) bool {
		return len(release.Revisions) > 0 && !release.Revisions[len(release.Revisions)-1].Own
	}
	if err != nil || filter.Override != "" && slices.ContainsFunc(releases, ofOthers) {
		return err
	}
	return errors.New("no package matches; check the context, --state-namespace and --namespace, which selects by a package's namespace override")
}

// withNewerFailures adds the packages that are failing in the cluster, and not in the ledger.
func withNewerFailures(failures []query.Failure, stale []operation.Stale) []query.Failure {
	for _, p := range stale {
		listed := slices.ContainsFunc(failures, func(f query.Failure) bool { return f.Key == p.Key && f.Current })
		if !listed && (p.Phase == events.PhaseFailed || p.Phase == events.PhaseRemovalFailed) {
			failure := events.Failure{Reason: p.Reason, Message: p.String() + "; --refresh reads why", Time: p.Changed, Since: p.Changed}
			failures = append(failures, query.Failure{Key: p.Key, Failure: projector.Failure{Failure: failure}, Current: true})
		}
	}
	return failures
}

// checkNoneUnderWay returns an error for a package whose secret shows another machine in the middle of an
// operation. Its phase then hides what had failed before, and its owner may be dead.
func checkNoneUnderWay(stale []operation.Stale) error {
	for _, p := range stale {
		if p.Phase == events.PhaseDeploying || p.Phase == events.PhaseRemoving {
			return fmt.Errorf("%s is %s on another machine; ask again once that has ended, or has been settled by `decklog recover %s`", phrase.Key(p.Key), p.Phase, p.Key.Package)
		}
	}
	return nil
}
