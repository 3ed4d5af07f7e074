package query_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

func minute(n int) time.Time { return time.Date(2026, 12, 1, 0, n, 0, 0, time.UTC) }

// ran is an operation on the shop between two minutes. Its id is the first of them.
func ran(from, to int, what query.Outline) *query.Outline {
	what.ID, what.Key = fmt.Sprint(from), shop
	what.Started, what.Ended = minute(from), minute(to)
	return &what
}

func sameID(cluster string) string { return cluster }

func TestTally(t *testing.T) {
	type ops = []*query.Outline
	var (
		good        = query.Outline{Kind: events.Deploy, Outcome: events.Succeeded, Changed: true}
		unchanged   = query.Outline{Kind: events.Deploy, Outcome: events.Succeeded}
		failed      = query.Outline{Kind: events.Deploy, Outcome: events.Failed, Changed: true}
		failedEarly = query.Outline{Kind: events.Deploy, Outcome: events.Failed}
		undone      = query.Outline{Kind: events.Deploy, Outcome: events.Failed, Changed: true, Undone: true}
		interrupted = query.Outline{Kind: events.Deploy, Outcome: query.Interrupted, Reason: events.ReasonInterrupted}
		resumed     = query.Outline{Kind: events.Deploy, Outcome: events.Failed, Reason: events.ReasonInterrupted}
		cancelled   = query.Outline{Kind: events.Deploy, Outcome: events.Failed, Reason: events.ReasonCancelled, Changed: true}
		calledOff   = query.Outline{Kind: events.Deploy, Outcome: events.Failed, Reason: events.ReasonCancelled, Undone: true}
		running     = query.Outline{Kind: events.Deploy, Outcome: query.Open, Changed: true}
		settled     = query.Outline{Kind: events.Settle, Outcome: events.Succeeded, Changed: true, Settles: "0"}
		settledBack = query.Outline{Kind: events.Settle, Outcome: events.Succeeded, Changed: true, Undone: true}
		rollback    = query.Outline{Kind: events.Rollback, Outcome: events.Succeeded, Changed: true}
		badRollback = query.Outline{Kind: events.Rollback, Outcome: events.Failed, Changed: true}
		removal     = query.Outline{Kind: events.Remove, Outcome: events.Succeeded, Changed: true}
		prune       = query.Outline{Kind: events.Prune, Outcome: events.Succeeded, Changed: true}
	)
	for name, c := range map[string]struct {
		ops    ops
		since  int
		counts query.Counts
		// durations and recoveries are in minutes.
		durations, recoveries []int
		failing               bool
	}{
		"a deploy without a change is not a deploy": {
			ops: ops{ran(0, 2, good), ran(5, 6, unchanged)}, counts: query.Counts{Deploys: 1, Unchanged: 1}, durations: []int{2},
		},
		"a failure before any change is a deploy too": {
			ops: ops{ran(0, 1, failedEarly), ran(2, 3, failedEarly)}, counts: query.Counts{Deploys: 2, Failures: 2}, failing: true,
		},
		"failures in a row are one outage": {
			ops:    ops{ran(0, 1, failed), ran(5, 6, failed), ran(10, 12, good), ran(20, 21, failed), ran(22, 23, good)},
			counts: query.Counts{Deploys: 5, Failures: 3}, durations: []int{2, 1}, recoveries: []int{12, 3},
		},
		"a deploy without a change recovers": {
			ops: ops{ran(0, 1, failed), ran(5, 6, unchanged)}, counts: query.Counts{Deploys: 1, Failures: 1, Unchanged: 1}, recoveries: []int{6},
		},
		"a rollback recovers once it succeeds": {
			ops:    ops{ran(0, 1, failed), ran(2, 3, badRollback), ran(5, 7, rollback)},
			counts: query.Counts{Deploys: 1, Failures: 1, Rollbacks: 1}, recoveries: []int{7},
		},
		"a deploy that its policy undid has failed and recovered": {
			ops: ops{ran(0, 4, undone)}, counts: query.Counts{Deploys: 1, Failures: 1}, recoveries: []int{4},
		},
		"undoing the second failure does not mend the first": {
			ops: ops{ran(0, 1, failed), ran(2, 4, undone)}, counts: query.Counts{Deploys: 2, Failures: 2}, failing: true,
		},
		"an interrupted deploy counts once, and settling is no recovery": {
			ops: ops{ran(0, 1, interrupted), ran(3, 4, settled)}, counts: query.Counts{Deploys: 1, Failures: 1, Interrupted: 1}, failing: true,
		},
		"a settling that rolls back recovers": {
			ops: ops{ran(0, 1, interrupted), ran(2, 3, settled), ran(3, 4, settledBack)}, counts: query.Counts{Deploys: 1, Failures: 1, Interrupted: 1}, recoveries: []int{4},
		},
		"an interruption that the same home ended": {
			ops: ops{ran(0, 1, resumed)}, counts: query.Counts{Deploys: 1, Failures: 1, Interrupted: 1}, failing: true,
		},
		"a cancel after a change is a failure": {
			ops: ops{ran(0, 1, cancelled)}, counts: query.Counts{Deploys: 1, Failures: 1, Cancelled: 1}, failing: true,
		},
		"a cancel before any change is nothing": {ops: ops{ran(0, 1, calledOff)}},
		"nor does undoing nothing recover": {
			ops: ops{ran(0, 1, failed), ran(2, 3, calledOff)}, counts: query.Counts{Deploys: 1, Failures: 1}, failing: true,
		},
		"an open deploy neither counts nor recovers": {
			ops: ops{ran(0, 1, failed), ran(2, 3, running), ran(4, 5, prune)}, counts: query.Counts{Deploys: 1, Failures: 1}, failing: true,
		},
		"a removal ends an outage without a recovery": {
			ops: ops{ran(0, 1, failed), ran(2, 3, removal), ran(50, 51, good)}, counts: query.Counts{Deploys: 2, Failures: 1}, durations: []int{1},
		},
		"a failure before the period recovers within it": {
			ops:   ops{ran(0, 1, failed), ran(2, 3, good), ran(5, 6, failed), ran(20, 21, good)},
			since: 10, counts: query.Counts{Deploys: 1}, durations: []int{1}, recoveries: []int{16},
		},
		"a failure before the period still lasts": {ops: ops{ran(0, 1, failed)}, since: 10, failing: true},
		"clocks that disagree give no negative time": {
			ops: ops{ran(30, 31, failed), ran(10, 9, good)}, counts: query.Counts{Deploys: 2, Failures: 1}, durations: []int{0}, recoveries: []int{0},
		},
	} {
		t.Run(name, func(t *testing.T) {
			all := query.Tally(c.ops, sameID, minute(c.since))
			require.Len(t, all, 1)
			s := all[0]
			assert.Equal(t, c.counts, s.Counts)
			assert.Equal(t, minutes(c.durations...), s.Durations)
			assert.Equal(t, minutes(c.recoveries...), s.Recoveries())
			assert.Equal(t, c.failing, s.Unrecovered() != nil)
			assert.LessOrEqual(t, s.FailureRate(), 1.0)
		})
	}
	assert.Empty(t, query.Tally(ops{ran(0, 1, failed), ran(2, 3, good)}, sameID, minute(10)), "nothing happened in the period")
}

func minutes(lengths ...int) (all query.Durations) {
	for _, n := range lengths {
		all = append(all, time.Duration(n)*time.Minute)
	}
	return all
}

func TestTallyJoinsAClustersIDsAndRanksCharts(t *testing.T) {
	failed := func(at int, cluster string, charts ...string) *query.Outline {
		op := ran(at, at+1, query.Outline{Kind: events.Deploy, Outcome: events.Failed, FailedCharts: charts})
		op.Key.Cluster = cluster
		return op
	}
	all := query.Tally(
		[]*query.Outline{failed(0, "east", "api", "web"), failed(2, "west", "api"), failed(4, "east-inside", "web", "db")},
		func(cluster string) string { return strings.TrimSuffix(cluster, "-inside") }, time.Time{})
	require.Len(t, all, 2)
	assert.Equal(t, shop, all[0].Key)
	assert.Equal(t, []query.ChartFailures{{Chart: "web", Failures: 2}, {Chart: "api", Failures: 1}, {Chart: "db", Failures: 1}}, all[0].Charts)
	assert.Equal(t, []query.Outage{{Failures: []string{"0", "4"}, Since: minute(0)}}, all[0].Outages)
	assert.Equal(t, 1, all[1].Failures)
}

func TestMedianAndPercentile(t *testing.T) {
	var twenty []int
	for n := range 20 {
		twenty = append(twenty, 40-2*n)
	}
	for _, c := range []struct{ of, want []int }{
		{nil, []int{0, 0}}, {[]int{7}, []int{7, 7}}, {[]int{9, 1}, []int{5, 9}}, {[]int{9, 1, 2}, []int{2, 9}}, {twenty, []int{21, 38}},
	} {
		d := minutes(c.of...)
		assert.Equal(t, minutes(c.want...), query.Durations{d.Median(), d.P95()}, "%v", c.of)
	}
}
