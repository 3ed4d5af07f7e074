package projector_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// longDeploy is a deploy of some charts, without its end.
func longDeploy(charts int) []events.Payload {
	start := events.OperationStarted{Kind: events.Deploy, Generation: 1, Deploys: []string{"front"}}
	var tries []events.Payload
	for i := range charts {
		step := apply
		step.ID, step.Release.Name = fmt.Sprint("apply-", i), fmt.Sprint("web-", i)
		start.Steps = append(start.Steps, step)
		tries = append(tries, events.StepStarted{Step: step, Try: 1}, events.StepFinished{StepRef: step.StepRef, Outcome: events.Succeeded})
	}
	return append([]events.Payload{start}, tries...)
}

func TestALongOperationIsReadWholeBetweenItsSnapshots(t *testing.T) {
	s, want, snapshots := newStore(t), &projector.Package{}, map[string]bool{}
	payloads := append(longDeploy(50), succeeded)
	for _, payload := range payloads {
		loaded := s.append(shop, "op", payload)
		require.NoError(t, want.Apply(s.log[len(s.log)-1]))
		listed, err := projector.List(s, projector.Filter{})
		require.NoError(t, err)
		require.Equal(t, []*projector.Package{loaded}, listed)
		require.Equal(t, []any{want.Head, want.Components, want.Operation.Steps}, []any{loaded.Head, loaded.Components, loaded.Operation.Steps})
		snapshots[string(s.docs["package/east/shop//zarf"])] = true
	}
	assert.Less(t, len(snapshots), len(payloads)/5)
	assert.Empty(t, slices.Collect(s.Scan("since/")), "an operation ends with a snapshot")
}

func TestTheDocumentsDoNotDependOnBatches(t *testing.T) {
	payloads, single := longDeploy(30), newStore(t)
	for i, payload := range payloads {
		single.append(shop, "op", payload)
		batched := newStore(t)
		batched.append(shop, "op", payloads[:i/2]...)
		batched.append(shop, "op", payloads[i/2:i+1]...)
		require.Equal(t, single.docs, batched.docs)
	}
}

func TestDamagedEventsSinceASnapshotAreUnreadableState(t *testing.T) {
	s := newStore(t)
	s.append(shop, "op", longDeploy(30)[:2]...)
	s.docs["since/east/shop//zarf/00000000"] = []byte("{")
	_, err := projector.Load(s, shop)
	assert.ErrorIs(t, err, projector.ErrUnreadable)
}

func TestAnEventOfALongOperationStoresAndAllocatesWhatItChanges(t *testing.T) {
	cost := func(charts int) (stored int, allocations float64) {
		s, memo, payloads := newStore(t), &projector.Memo{}, longDeploy(charts)
		s.append(shop, "op", payloads[:2]...)
		waiting := events.StepWaiting{StepRef: payloads[1].(events.StepStarted).StepRef}
		allocations = testing.AllocsPerRun(10, func() {
			stored = 0
			for _, doc := range s.fold(memo.NewFold(s.Get), shop, "op", waiting) {
				stored += len(doc)
			}
		})
		return stored, allocations
	}
	fewStored, fewAllocations := cost(200)
	manyStored, manyAllocations := cost(2000)
	assert.InDelta(t, fewStored, manyStored, 20)
	assert.InDelta(t, fewAllocations, manyAllocations, 20)
}
