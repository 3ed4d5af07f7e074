package staleness

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestWhatAPackagesNewerPhaseMeansForAGate(t *testing.T) {
	shop := events.Key{Cluster: "c", Package: "shop"}
	for phase, want := range map[events.Phase]struct{ failing, underWay bool }{
		events.PhaseReady:         {},
		events.PhaseFailed:        {failing: true},
		events.PhaseRemovalFailed: {failing: true},
		events.PhaseDeploying:     {underWay: true},
		events.PhaseRemoving:      {underWay: true},
	} {
		stale := []operation.Stale{{Key: shop, Phase: phase}}
		assert.Equal(t, want.failing, len(withNewerFailures(nil, stale)) == 1, phase)
		assert.Equal(t, want.underWay, checkNoneUnderWay(stale) != nil, phase)
		assert.Len(t, withNewerFailures([]query.Failure{{Key: shop, Current: true}}, stale), 1, "%s is listed once", phase)
	}
}

func TestABrokenReleaseIsListedOnce(t *testing.T) {
	failure := func(release string, current bool) query.Failure {
		return query.Failure{Failure: projector.Failure{Release: events.Release{Name: release}}, Current: current}
	}
	web := failure("web", true)
	assert.Equal(t, []query.Failure{web}, query.AddReleaseFailure(nil, []query.Failure{web}, web))
	for _, other := range []query.Failure{failure("db", true), failure("web", false)} {
		assert.Equal(t, []query.Failure{other, web}, query.AddReleaseFailure(nil, []query.Failure{other}, web))
	}
}
