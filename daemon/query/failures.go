package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// Failure is a chart, a component, a package or an observed release that failed.
type Failure struct {
	Key events.Key
	projector.Failure
	// Current is false for a failure that is over.
	Current bool
}

// FailureOptions says which failures to list.
type FailureOptions struct {
	// At is the time to answer for. Zero means now.
	At time.Time
	// Since leaves out the failures before it.
	Since time.Time
	// Past adds the failures that were over by then, and sorts the list by time.
	Past bool
	// PendingFor is how long an observed release may be pending before it counts as failing.
	PendingFor time.Duration
}

// Failures lists what is failing. If the stored state is damaged, it returns
// the failures that it could read together with the error.
func (r *Reader) Failures(ctx context.Context, opts FailureOptions) ([]Failure, error) {
	clusters, clustersErr := r.Clusters(ctx)
	failures, err := r.currentFailures(ctx, opts, clusters)
	err = cmp.Or(err, clustersErr)
	if opts.Past {
		past, pastErr := r.recordedFailures(ctx, opts.At, clusters)
		if pastErr != nil {
			return nil, cmp.Or(err, pastErr)
		}
		failures = mergeFailures(failures, past)
	}
	return slices.DeleteFunc(failures, func(f Failure) bool { return f.Time.Before(opts.Since) }), err
}

func (r *Reader) currentFailures(ctx context.Context, opts FailureOptions, clusters *projector.Directory) ([]Failure, error) {
	var failures []Failure
	packages, packagesErr := r.Summaries(ctx, opts.At)
	for _, p := range packages {
		for _, f := range p.Failures {
			failures = append(failures, Failure{p.Key, f, true})
		}
	}
	releases, releasesErr := r.Releases(ctx, opts.At)
	pendingSince := cmp.Or(opts.At, time.Now()).Add(-opts.PendingFor)
	for _, release := range releases {
		if f, failing := release.Failure(pendingSince); failing {
			failures = AddReleaseFailure(clusters, failures, Failure{release.Key, f, true})
		}
	}
	return failures, cmp.Or(packagesErr, releasesErr)
}

// AddReleaseFailure adds a release's failure to a list, unless that has it already, as its package's or from another ledger.
func AddReleaseFailure(clusters *projector.Directory, failures []Failure, f Failure) []Failure {
	same := func(listed Failure) bool {
		sameCluster := clusters.Identity(listed.Key.Cluster) == clusters.Identity(f.Key.Cluster)
		return listed.Current && sameCluster && listed.Release == f.Release
	}
	if slices.ContainsFunc(failures, same) {
		return failures
	}
	return append(failures, f)
}

// failureID identifies a failure in the history: a step of an operation, or an observed revision.
type failureID struct {
	operation, step string
	release, time   string
}

// recordedFailures returns, up to a time, the last failed try of each step, the
// operations that failed without a failed step, and the revisions that were seen to fail.
func (r *Reader) recordedFailures(ctx context.Context, at time.Time, clusters *projector.Directory) (map[failureID]Failure, error) {
	settled, err := r.settledOperations(ctx)
	if err != nil {
		return nil, err
	}
	own, err := r.failedRevisions(ctx)
	if err != nil {
		return nil, err
	}
	failures := map[failureID]Failure{}
	listed := map[string]bool{} // the operations that have a failure in the result
	for _, kind := range []events.Type{events.TypeStepFinished, events.TypeOperationFinished, events.TypeRevisionObserved} {
		keep := until(at, r.source.selects)
		for e, err := range r.source.events(ctx, ledger.Query{Package: r.filter.Package, Type: kind}, false) {
			if err != nil {
				return nil, err
			}
			f, failed := projector.FailureIn(e)
			maskFailure(&f.Failure)
			operation := cmp.Or(settled[e.Operation], e.Operation)
			switch {
			case !failed || !keep(e):
			case e.Operation == "" && own[observedIn(e)]:
			case e.Operation == "":
				failures[failureID{release: clusters.Identity(e.Cluster) + f.Release.String(), time: f.Time.String()}] = Failure{e.Key, f, false}
			case f.Step != "" || !listed[operation]:
				failures[failureID{operation: operation, step: f.Step}] = Failure{e.Key, f, false}
				listed[operation] = true
			}
		}
	}
	return failures, nil
}

// failedRevisions returns the revisions that operations have marked failed. A daemon takes those of
// other ledgers for another tool's, and observes them too. A single home never has both.
func (r *Reader) failedRevisions(ctx context.Context) (map[events.Revision]bool, error) {
	failed := map[events.Revision]bool{}
	err := eachInTeam(ctx, r, func(_ events.Event, changed events.ReleaseStatusChanged) {
		if changed.Status == "failed" {
			failed[changed.Revision] = true
		}
	})
	return failed, err
}

func observedIn(e events.Event) events.Revision {
	payload, _ := e.Payload() // its failure has been read from it
	observed, _ := payload.(events.RevisionObserved)
	return observed.Revision
}

// eachInTeam calls visit with each event of one type. For a single home it does nothing.
func eachInTeam[P events.Payload](ctx context.Context, r *Reader, visit func(events.Event, P)) error {
	if _, alone := r.source.(homeSource); alone {
		return nil
	}
	var wanted P
	for e, err := range r.source.events(ctx, ledger.Query{Package: r.filter.Package, Type: wanted.Type()}, false) {
		var payload events.Payload
		if err == nil {
			payload, err = e.Payload()
		}
		if err != nil {
			return err
		}
		if p, ok := payload.(P); ok {
			visit(e, p)
		}
	}
	return nil
}

// settledOperations returns, by the id of each operation that settled another ledger's, the id of that one. If its
// owner comes back, both end with the same interruption. A single home never has both, and is spared the search.
func (r *Reader) settledOperations(ctx context.Context) (map[string]string, error) {
	settled := map[string]string{}
	err := eachInTeam(ctx, r, func(e events.Event, started events.OperationStarted) {
		if started.Settles != "" {
			settled[e.Operation] = started.Settles
		}
	})
	return settled, err
}

// mergeFailures adds the recorded failures that are not among the current ones, and sorts all by time.
func mergeFailures(current []Failure, recorded map[failureID]Failure) []Failure {
	all := slices.Clone(current)
	for _, f := range recorded {
		observed := f.Key.StateNamespace == ""
		same := func(c Failure) bool { return c.Time.Equal(f.Time) && (!observed || c.Release.Name == f.Release.Name) }
		if !slices.ContainsFunc(current, same) {
			all = append(all, f)
		}
	}
	slices.SortStableFunc(all, func(a, b Failure) int { return a.Time.Compare(b.Time) })
	return all
}
