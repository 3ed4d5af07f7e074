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
	broken := slices.DeleteFunc(c.broken, func(f query.Failure) bool { return f.Time.Before(since) })
	failures := withBrokenReleases(withNewerFailures(recorded, stale), broken)
	if c.scope.Gate && len(failures) == 0 {
		if err := cmp.Or(unchecked, c.scope.Incomplete, checkNoneUnderWay(stale), c.checkMatched(r, stale)); err != nil {
			return nil, app.Usagef("cannot tell whether anything is failing: %w", err)
		}
	}
	return failures, nil
}

// findBrokenReleases adds to c.broken what other tools have done to the selected packages' releases
// in one cluster. It returns an error if there may be a failure that it cannot see.
func (c *Check) findBrokenReleases(ctx context.Context, site *operation.Site, filter projector.Filter) error {
	if err := site.CheckSecrets(ctx, filter.StateNamespace); err != nil {
		return err
	}
	runner := operation.Runner{Home: c.app.Home}
	filter.AndLocal = false
	keys, err := runner.Keys(ctx, site, filter)
	if err != nil {
		return err
	}
	if len(keys) == 0 && !isNarrowed(filter) {
		return checkNoPackages(ctx, site)
	}
	found, err := choose.ForEach(ctx, keys, func(key events.Key) ([]projector.Failure, error) { return runner.ReleaseFailures(ctx, site, key) })
	for i, failures := range found {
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
	return f.Override != "" || f.NoOverride || otherStateNamespace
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

// withBrokenReleases adds the broken releases that failures does not list yet.
func withBrokenReleases(failures, broken []query.Failure) []query.Failure {
	for _, b := range broken {
		same := func(f query.Failure) bool {
			return f.Current && f.Key.Cluster == b.Key.Cluster && f.Release == b.Release && f.Reason == b.Reason
		}
		if !slices.ContainsFunc(failures, same) {
			failures = append(failures, b)
		}
	}
	return failures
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

// checkNoneUnderWay returns an error for a package that the ledger is stale for and that is in the middle of an
// operation. Its phase then hides what had failed before, and its owner may be dead.
func checkNoneUnderWay(stale []operation.Stale) error {
	for _, p := range stale {
		if p.Phase == events.PhaseDeploying || p.Phase == events.PhaseRemoving {
			return fmt.Errorf("%s is %s on another machine; ask again once that has ended, or has been settled by `decklog recover %s`", phrase.Key(p.Key), p.Phase, p.Key.Package)
		}
	}
	return nil
}
