package query_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestAnObservedFailureOfAFailedChartIsListedOnce(t *testing.T) {
	t.Parallel()
	failure := func(cluster, release string, reason events.Reason) query.Failure {
		f := projector.Failure{Release: events.Release{Namespace: "shop", Name: release}, Failure: events.Failure{Reason: reason}}
		return query.Failure{Key: events.Key{Cluster: cluster}, Failure: f, Current: true}
	}
	for _, c := range []struct {
		cluster, release string
		want             int
	}{{"east", "web", 1}, {"east", "db", 2}, {"west", "web", 2}} {
		listed := []query.Failure{failure("east", "web", events.ReasonChartFailed)}
		assert.Len(t, query.AddReleaseFailure(nil, listed, failure(c.cluster, c.release, events.ReasonReleaseFailed)), c.want, c)
	}
}

func TestThePastListsNoObservationOfARunnersOwnFailure(t *testing.T) {
	nats, runner, observer := startNATS(t), newHome(t), newHome(t)
	web := events.Release{Namespace: "shop", Name: "web"}
	ofRunner, ofHelm := events.Revision{Number: 1, UID: "runner"}, events.Revision{Number: 2, UID: "helm"}
	deploy(t, runner, shop, "good", events.Succeeded)
	recordOnShop(t, runner, "good", events.ReleaseStatusChanged{StepRef: events.StepRef{Release: web}, Revision: ofRunner, Status: "failed"})
	deploy(t, observer, inClusterOfShop("other"), "known", events.Succeeded)
	for _, revision := range []events.Revision{ofRunner, ofHelm} {
		recordOnShop(t, observer, "", events.RevisionObserved{Release: web, Revision: revision, Status: "failed"})
	}
	publish(t, nats, runner)
	publish(t, nats, observer)

	all, err := teamReader(t, nats, newHome(t)).Failures(t.Context(), query.FailureOptions{Past: true})
	require.NoError(t, err)
	require.Len(t, all, 1)
	assert.Contains(t, all[0].Message, "revision 2")
}
