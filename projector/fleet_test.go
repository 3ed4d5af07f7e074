package projector_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestNewestGoesByWhoLookedLast(t *testing.T) {
	state := func(name string, target events.Target, current, changed int64) *projector.Package {
		return &projector.Package{
			Key: events.Key{Cluster: target.Endpoint, Package: name}, Target: target, Current: time.Unix(current, 0), Changed: time.Unix(changed, 0),
		}
	}
	east, tunnel, withoutUID := events.Target{Endpoint: "east", UID: "1"}, events.Target{Endpoint: "tunnel", UID: "1"}, events.Target{Endpoint: "east"}
	west := events.Target{Endpoint: "west", UID: "2"}

	resumed := state("shop", east, 10, 99) // it closed its old operation long after the others
	takenOver, elsewhere := state("shop", tunnel, 20, 21), state("shop", west, 5, 6)
	parent, restored := state("blog", east, 10, 11), state("blog", withoutUID, 10, 12)
	assert.Equal(t, []*projector.Package{restored, takenOver, elsewhere}, projector.Newest([]*projector.Package{resumed, takenOver, elsewhere, parent, restored}))
}

func TestStateIsCurrentWhenItsSecretIsWritten(t *testing.T) {
	s := newStore(t)
	open := s.append(shop, "op", opening(1)...)
	done := s.append(shop, "op", events.OperationResumed{}, applied, succeeded, events.SecretProjected{})
	assert.Equal(t, s.log[0].Time, open.Current)
	assert.Equal(t, s.log[len(s.log)-1].Time, done.Current, "another ledger may have looked while the operation lay open")
}

func TestNewestGoesByCauseWhateverTheClocksSay(t *testing.T) {
	// Each state follows the one before it, on a machine whose clock is further behind.
	var states []*projector.Package
	for i, record := range []events.Record{
		{Phase: events.PhaseReady, Generation: 1},
		{Phase: events.PhaseDeploying, Generation: 2},
		{Phase: events.PhaseFailed, Generation: 2},
		{Phase: events.PhaseFailed, Generation: 2, LaterOperations: 1},
		{Phase: events.PhaseRemovalFailed, Generation: 2, LaterOperations: 2},
		{Phase: events.PhaseRemoved},
	} {
		p := &projector.Package{Key: shop, Record: record, FirstDeployed: time.Unix(100, 0), Current: time.Unix(int64(100-i), 0)}
		if record.Phase == events.PhaseDeploying {
			p.Operation = &projector.Operation{}
		}
		states = append(states, p)
		assert.Equal(t, []*projector.Package{p}, projector.Newest(states), record)
	}
	anew := &projector.Package{Key: shop, Record: states[0].Record, FirstDeployed: time.Unix(96, 0), Current: time.Unix(96, 0)}
	assert.Equal(t, []*projector.Package{anew}, projector.Newest(append(states, anew)))
}

func TestALaterLookHidesNeitherTheLastOperationNorDrift(t *testing.T) {
	state := func(generation int, current int64, drift ...projector.Drift) *projector.Package {
		return &projector.Package{Key: shop, Record: events.Record{Phase: events.PhaseReady, Generation: generation}, Current: time.Unix(current, 0), Drift: drift}
	}
	edited := func(name string) projector.Drift {
		return projector.Drift{Drift: events.Drift{Kind: events.DriftEdited, Object: events.Object{Kind: "ConfigMap", Name: name}}}
	}
	sinceUndone := projector.Drift{Drift: events.Drift{Kind: events.DriftUpgraded}}
	earlier, runner, observer, refresher := state(1, 1, edited("old")), state(2, 2), state(2, 3, edited("web"), sinceUndone), state(2, 4)
	earlier.Operation = &projector.Operation{ID: "first", End: &events.OperationFinished{}}
	runner.Operation = &projector.Operation{ID: "second", End: &events.OperationFinished{}}

	want := state(2, 4, edited("web"))
	want.Operation = runner.Operation
	assert.Equal(t, []*projector.Package{want}, projector.Newest([]*projector.Package{earlier, runner, observer, refresher}))
	assert.Equal(t, state(2, 4), refresher, "a ledger's own state is left as it is")
}

func TestTheRemoversOwnRecordBeatsALedgerThatOnlyNoticed(t *testing.T) {
	s := func(reason events.Reason, current int64) *projector.Package {
		return &projector.Package{Key: shop, Record: events.Record{Phase: events.PhaseRemoved, Reason: reason}, Current: time.Unix(current, 0)}
	}
	remover, daemon := s(events.ReasonRemoved, 1), s(events.ReasonRemovedOutside, 2)
	assert.Equal(t, []*projector.Package{remover}, projector.Newest([]*projector.Package{daemon, remover}))
}
