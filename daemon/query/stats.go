package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Stats is the figures of one package in one cluster, over a period.
type Stats struct {
	// Key has the cluster's identity, which is the same whichever way a ledger reached the cluster.
	Key events.Key
	Counts
	// Durations are those of the deploys that changed something and succeeded.
	Durations Durations
	// Outages are those that lasted into the period, oldest first. Only the last can be unfinished.
	Outages []Outage
	// Missing counts the generations that the history lacks, and that the other figures therefore leave out.
	Missing int
	// Charts lists the charts that failed in a deploy, the most frequent first.
	Charts []ChartFailures
}

// ChartFailures says in how many failed deploys a chart failed.
type ChartFailures struct {
	Chart    string `json:"chart"`
	Failures int    `json:"failures"`
}

// Stats returns the figures of each selected package that had an operation or an outage between two times.
func (r *Reader) Stats(ctx context.Context, since, until time.Time) ([]Stats, error) {
	outlines, err := r.Outlines(ctx, time.Time{}, until) // an outage may have begun at any time before
	if err != nil {
		return nil, err
	}
	clusters, err := r.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	return Tally(outlines, clusters.Identity, since), nil
}

// Tally is the pure function behind [Reader.Stats]. It takes operations in causal order, and a function that gives
// a cluster's identity. The operations that started before since are not counted, and serve only to find outages.
func Tally(outlines []*Outline, identity func(cluster string) string, since time.Time) []Stats {
	packages := map[events.Key]*Stats{}
	listed := map[events.Key]bool{}
	for _, op := range outlines {
		key := op.Key
		key.Cluster = identity(key.Cluster)
		if packages[key] == nil {
			packages[key] = &Stats{Key: key}
		}
		s := packages[key]
		s.followOutages(op)
		if !op.Started.Before(since) {
			s.count(op)
			listed[key] = true
		}
	}

	all := []Stats{}
	for key, s := range packages {
		s.Outages = slices.DeleteFunc(s.Outages, func(o Outage) bool { return o.Over() && o.Until.Before(since) })
		slices.SortFunc(s.Charts, func(a, b ChartFailures) int {
			return cmp.Or(cmp.Compare(b.Failures, a.Failures), cmp.Compare(a.Chart, b.Chart))
		})
		if listed[key] || len(s.Outages) > 0 {
			all = append(all, *s)
		}
	}
	slices.SortFunc(all, func(a, b Stats) int {
		return cmp.Or(cmp.Compare(a.Key.Slug(), b.Key.Slug()), projector.CompareKeys(a.Key, b.Key))
	})
	return all
}

func (s *Stats) count(op *Outline) {
	s.Add(op)
	s.Missing += op.Missing
	switch {
	case isFailure(op):
		for _, chart := range op.FailedCharts {
			s.countChart(chart)
		}
	case isGoodDeploy(op):
		s.Durations = append(s.Durations, elapsed(op.Started, op.Ended))
	}
}

func (s *Stats) countChart(chart string) {
	if i := slices.IndexFunc(s.Charts, func(c ChartFailures) bool { return c.Chart == chart }); i >= 0 {
		s.Charts[i].Failures++
	} else {
		s.Charts = append(s.Charts, ChartFailures{chart, 1})
	}
}

// Counts says how some operations went.
type Counts struct {
	// Deploys counts those that changed something or failed, and Failures those of them that failed.
	Deploys, Failures int
	// Interrupted and Cancelled count the failures whose process died, and those that somebody stopped.
	Interrupted, Cancelled int
	// Unchanged counts the successful deploys that had nothing to change. They are not among Deploys.
	Unchanged int
	// Rollbacks counts those that succeeded.
	Rollbacks int
}

// Add counts an operation.
func (c *Counts) Add(op *Outline) {
	switch {
	case isFailure(op):
		c.addFailure(op)
	case isGoodDeploy(op):
		c.Deploys++
	case succeeded(op, events.Deploy):
		c.Unchanged++
	case succeeded(op, events.Rollback):
		c.Rollbacks++
	}
}

func (c *Counts) addFailure(op *Outline) {
	c.Deploys++
	c.Failures++
	if op.Reason == events.ReasonInterrupted {
		c.Interrupted++
	}
	if op.Reason == events.ReasonCancelled {
		c.Cancelled++
	}
}

// FailureRate is the share of the deploys that failed, from 0 to 1. Without deploys it is 0.
func (c Counts) FailureRate() float64 { return float64(c.Failures) / float64(max(c.Deploys, 1)) }

// isFailure reports whether an operation is a deploy that went wrong. One that was called off before it changed anything did not.
func isFailure(op *Outline) bool {
	calledOff := op.Reason == events.ReasonCancelled && !op.Changed
	return op.Kind == events.Deploy && !calledOff && (op.Outcome == events.Failed || op.Outcome == Interrupted)
}

func isGoodDeploy(op *Outline) bool { return succeeded(op, events.Deploy) && op.Changed }

func succeeded(op *Outline, kind events.OperationKind) bool {
	return op.Kind == kind && op.Outcome == events.Succeeded
}
