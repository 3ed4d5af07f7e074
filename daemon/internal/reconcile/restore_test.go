package reconcile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestABranchGoesBackOnlyFromThePackagesOwnCommit(t *testing.T) {
	at := func(hash string) []events.Branch {
		return []events.Branch{{Repository: "config", Ref: events.Ref{Name: "refs/heads/main", Hash: hash}}}
	}
	for name, c := range map[string]struct {
		server, present string
		moves, refused  bool
	}{
		"it is there":                        {server: "one", present: "three"},
		"the last deploy moved it":           {server: "three", present: "three", moves: true},
		"an earlier deploy moved it":         {server: "two", present: "three", moves: true},
		"it was deleted":                     {present: "three", moves: true},
		"another pushed after a deploy":      {server: "theirs", present: "three", refused: true},
		"another pushed, and no deploy came": {server: "theirs", present: "one"},
	} {
		t.Run(name, func(t *testing.T) {
			moves, err := BranchMoves(at("one"), at(c.server), at(c.present), at("two"))
			assert.Equal(t, c.refused, err != nil)
			if c.moves {
				assert.Equal(t, []events.Move{{Repository: "config", Name: "refs/heads/main", From: c.server, To: "one"}}, moves)
			} else {
				assert.Empty(t, moves)
			}
		})
	}
}

func TestARollbackOfSomeComponentsMovesNoTagOfAnother(t *testing.T) {
	p := &projector.Package{Record: events.Record{Components: []events.Component{{Name: "web"}, {Name: "db"}}}}
	p.Definition.Components = []events.ComponentDefinition{{Name: "db", Pushed: events.Pushed{Images: []events.Image{{Name: "shared:1", Digest: "new"}}}}}
	restore := func(image string, components ...string) (Plan, error) {
		plan := Plan{Definition: &events.DefinitionRecorded{}}
		plan.Start.Deploys, plan.Start.Steps = components, []events.Step{componentStep(events.StepRollback, "web")}
		err := plan.RestoreFirst(p, events.Moves{Tags: []events.Move{{Image: image, From: "new", To: "old"}}})
		return plan, err
	}
	_, err := restore("shared:1", "web")
	assert.ErrorContains(t, err, "shared:1 would go back for component db too")
	_, err = restore("shared:1", "web", "db")
	assert.NoError(t, err)
	plan, err := restore("web:1", "web")
	require.NoError(t, err)
	assert.Equal(t, []string{plan.Start.Steps[0].ID}, plan.Start.Steps[1].Needs)
}
