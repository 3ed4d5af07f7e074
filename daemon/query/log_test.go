package query_test

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// recordOnShop appends some events of one operation, or of none.
func recordOnShop(t *testing.T, home *operation.Home, id string, payloads ...events.Payload) {
	t.Helper()
	var drafts []events.Event
	for _, payload := range payloads {
		e, err := events.New(shop, id, events.Actor{User: "root", Host: "runner", Person: "oncall"}, payload)
		require.NoError(t, err)
		drafts = append(drafts, e)
	}
	_, err := home.Ledger.Append(t.Context(), func(*ledger.View) ([]events.Event, error) { return drafts, nil })
	require.NoError(t, err)
}

func logLine(op *query.Operation) string {
	if op.Start.Kind == query.Drift {
		return fmt.Sprint("drift ", op.Outcome, " ", len(op.Found)+len(op.Repaired))
	}
	return fmt.Sprint(op.ID, " ", op.Outcome)
}

func logLines(t *testing.T, r *query.Reader, opts query.LogOptions) (lines []string) {
	t.Helper()
	for op, err := range r.Log(t.Context(), opts) {
		require.NoError(t, err)
		lines = append(lines, logLine(op))
	}
	return lines
}

func driftOf(name string) events.DriftFound {
	return events.DriftFound{Drift: events.Drift{Kind: events.DriftDeleted, Object: events.Object{Kind: "Service", Name: name}}}
}

var bareDeploy = events.OperationStarted{Kind: events.Deploy, Generation: 1, Target: targetOf(shop)}

func TestTheLogSelectsByOutcomeAndHasDrift(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	deploy(t, home, shop, "good", events.Succeeded)
	recordOnShop(t, home, "", driftOf("web"), driftOf("db"), driftOf("web"))
	deploy(t, home, blog, "slow", events.Failed)
	recordOnShop(t, home, "", events.DriftCleared{Object: driftOf("db").Object})
	recordOnShop(t, home, "stopped", bareDeploy, events.OperationFinished{Outcome: events.Failed, Reason: events.ReasonCancelled})
	recordOnShop(t, home, "crashed", bareDeploy, events.OperationFinished{Outcome: events.Failed, Reason: events.ReasonInterrupted})
	recordOnShop(t, home, "running", bareDeploy)
	outcomes := func(words ...string) query.LogOptions {
		chosen, err := query.ParseOutcomes(words...)
		require.NoError(t, err)
		return query.LogOptions{Outcomes: chosen, Drift: true}
	}
	forEachSource(t, home, func(t *testing.T, open func(projector.Filter) *query.Reader) {
		for _, c := range []struct {
			opts query.LogOptions
			want []string
		}{
			{query.LogOptions{}, []string{"good Succeeded", "slow Failed", "stopped Failed", "crashed Failed", "running Open"}},
			{outcomes("succeeded", "failed", "drift"), []string{"good Succeeded", "drift Found 2", "slow Failed", "drift Cleared 1", "stopped Failed", "crashed Failed"}},
			{outcomes("Canceled"), []string{"stopped Failed"}},
			{outcomes("interrupted", "open"), []string{"crashed Failed", "running Open"}},
			{outcomes("timeout"), []string{"slow Failed"}},
			{query.LogOptions{Drift: true, Type: events.TypeDriftFound}, []string{"drift Found 2"}},
			{query.LogOptions{Drift: true, Actor: "oncall", Tail: new(4)}, []string{"stopped Failed", "crashed Failed", "running Open"}},
			{query.LogOptions{Drift: true, Actor: "slow-account"}, []string{"slow Failed"}},
			{query.LogOptions{Drift: true, Operation: "good"}, []string{"good Succeeded"}},
		} {
			assert.Equal(t, c.want, logLines(t, open(projector.Filter{}), c.opts))
		}
	})
	_, err := query.ParseOutcomes("broken")
	require.ErrorIs(t, err, operation.ErrInput)
	assert.ErrorContains(t, err, "succeeded, unchanged, failed")
}

func TestTheTeamsLogJoinsTheHomeAndFollowsAnInterruption(t *testing.T) {
	t.Parallel()
	runner, settler, stream := newHome(t), newHome(t), query.Stream{NATS: startNATS(t)}
	recordOnShop(t, runner, "dead", bareDeploy)
	publish(t, stream.NATS, runner)
	deploy(t, settler, blog, "published", events.Succeeded)
	publish(t, stream.NATS, settler)
	deploy(t, settler, blog, "waiting", events.Failed)
	team, err := query.ReadTeam(t.Context(), stream, query.TeamOptions{})
	require.NoError(t, err)
	r := query.FromFleet(team.WithHome(settler), projector.Filter{})
	require.Equal(t, []string{"dead Open", "published Succeeded", "waiting Failed"}, logLines(t, r, query.LogOptions{}))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	next, stop := iter.Pull2(r.Log(ctx, query.LogOptions{Follow: true, Drift: true, Tail: new(1)}))
	defer stop()
	expect := func(want string) {
		t.Helper()
		op, err, more := next()
		require.True(t, more)
		require.NoError(t, err)
		require.Equal(t, want, logLine(op))
	}
	expect("waiting Failed")
	recordOnShop(t, settler, "", events.InterruptionRecorded{Operation: "dead"})
	expect("dead Interrupted")
	recordOnShop(t, settler, "", driftOf("web"), driftOf("db"))
	expect("drift Found 2")
	publish(t, stream.NATS, settler)
	recordOnShop(t, runner, "dead", events.OperationFinished{Outcome: events.Succeeded})
	publish(t, stream.NATS, runner)
	expect("dead Succeeded")
}
