package query_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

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
