package reconcile

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestKeptDataGetsOneStepAfterAllOthers(t *testing.T) {
	db := events.Release{Namespace: "shop", Name: "db"}
	kept := []events.KeptData{{Release: db, Object: events.Object{Name: "data"}}, {Release: db, Object: events.Object{Name: "logs"}}}
	for name, c := range map[string]struct {
		onRecord bool
		planned  []events.StepKind
		want     bool
	}{
		"the release has gone":         {want: true},
		"it comes back":                {planned: []events.StepKind{events.StepApply}, want: true},
		"it is installed and left":     {onRecord: true},
		"it is to be uninstalled":      {onRecord: true, planned: []events.StepKind{events.StepUninstall, events.StepPurge}},
		"only its purge is left to do": {onRecord: true, planned: []events.StepKind{events.StepPurge}, want: true},
	} {
		p := &projector.Package{Record: events.Record{KeptData: kept}}
		if c.onRecord {
			p.Components = []events.Component{{Name: "db", Charts: []events.Chart{{Release: db}}}}
		}
		var start events.OperationStarted
		var needs []string
		for _, kind := range c.planned {
			step := releaseStep(kind, "db", "db", db)
			start.Steps, needs = append(start.Steps, step), append(needs, step.ID)
		}
		added := deleteKeptData(p, start)[len(start.Steps):]
		if c.want {
			assert.Equal(t, []events.Step{{StepRef: events.StepRef{ID: "delete-data/shop/db", Kind: events.StepDeleteData, Release: db}, Needs: needs}}, added, name)
		} else {
			assert.Empty(t, added, name)
		}
	}
}

func TestNothingIsUndoneOnceDataIsBeingDeleted(t *testing.T) {
	db := events.Release{Namespace: "shop", Name: "db"}
	applied := &projector.StepState{Step: releaseStep(events.StepApply, "db", "db", db)}
	applied.Found.Deployed, applied.Last.Revision = events.Revision{Number: 1, UID: "a"}, events.Revision{Number: 2, UID: "b"}
	op := &projector.Operation{Halt: &projector.Halt{Reason: events.ReasonCancelled}}
	op.Kind, op.Policy.OnFailure = events.Deploy, events.RollBack
	op.Steps = []*projector.StepState{applied, {Step: releaseStep(events.StepDeleteData, "", "", db)}}
	assert.Len(t, undo(op), 1)

	op.Steps[1].Tries = 1
	assert.Empty(t, undo(op))
	assert.False(t, failure(op).Undone)
}
