package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/projector"
)

// lookAsGate adds to s.broken what other tools have done to the selected packages' releases
// in one cluster. It returns an error if there may be a failure that it cannot see.
func (s *scope) lookAsGate(ctx context.Context, site *operation.Site, filter projector.Filter) error {
	if err := site.CheckSecrets(ctx, filter.StateNamespace); err != nil {
		return err
	}
	runner := operation.Runner{Home: s.home}
	filter.AndLocal = false
	keys, err := runner.Keys(ctx, site, filter)
	if err != nil {
		return err
	}
	if len(keys) == 0 && !isNarrowed(filter) {
		return checkNoPackages(ctx, site)
	}
	for _, key := range keys {
		failures, err := runner.ReleaseFailures(ctx, site, key)
		if err != nil {
			return fmt.Errorf("%s: %w", label(key), err)
		}
		for _, f := range failures {
			s.broken = append(s.broken, query.Failure{Key: key, Failure: f, Current: true})
		}
	}
	return nil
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
	return f.Override != "" || f.NoOverride || f.StateNamespace != "" && f.StateNamespace != operation.DefaultStateNamespace
}

// unmatched returns an error if the flags select nothing, in the ledger or in the cluster, so that no failure could have been found.
func (s *scope) unmatched(r *query.Reader, stale []operation.Stale) error {
	filter := s.filter(nil)
	if !isNarrowed(filter) || len(stale) > 0 {
		return nil
	}
	packages, err := r.Summaries(s.interrupts.once, s.at.Time)
	if err != nil || len(packages) > 0 {
		return err
	}
	// Only --namespace selects among observed releases. The failures of this ledger's own are listed as their packages'.
	releases, err := r.Releases(s.interrupts.once, s.at.Time)
	ofOthers := func(release *projector.Release) bool {
		return len(release.Revisions) > 0 && !release.Revisions[len(release.Revisions)-1].Own
	}
	if err != nil || filter.Override != "" && slices.ContainsFunc(releases, ofOthers) {
		return err
	}
	return errors.New("no package matches; check the context, --state-namespace and --namespace, which selects by a package's namespace override")
}

// withBrokenReleases adds those of some failures of releases that are not listed yet.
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
