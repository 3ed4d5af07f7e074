package reconcile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func ended(id string, kind events.StepKind, component string, outcome events.Outcome) projector.Step {
	return projector.Step{
		Step:  events.Step{StepRef: events.StepRef{ID: id, Kind: kind, Component: component}},
		Tries: 1, Failures: 1, Last: projector.Result{Outcome: outcome},
	}
}

func TestAFailurePolicyPutsBackPushesBeforeCharts(t *testing.T) {
	forward := func(name string) []events.Move { return []events.Move{{Name: name, From: "old", To: "new"}} }
	back := func(names ...string) (moves []events.Move) {
		for _, name := range names {
			moves = append(moves, events.Move{Name: name, From: "new", To: "old"})
		}
		return moves
	}
	for name, c := range map[string]struct {
		policy       events.FailurePolicy
		firstInstall bool
		want         events.Moves
	}{
		"keep":                      {policy: events.Keep},
		"revert":                    {policy: events.Revert, want: events.Moves{Tags: back("tag"), Branches: back("alone", "web")}},
		"revert with none to do":    {policy: events.Revert, firstInstall: true},
		"rollback":                  {policy: events.RollBack, want: events.Moves{Tags: back("tag"), Branches: back("db", "alone", "web")}},
		"rollback of a new release": {policy: events.RollBack, firstInstall: true, want: events.Moves{Tags: back("tag"), Branches: back("db", "alone", "web")}},
	} {
		t.Run(name, func(t *testing.T) {
			images, failed := ended("images", events.StepImages, "db", events.Succeeded), ended("web", events.StepApply, "web", events.Failed)
			images.Moved.Tags, failed.Last.Revision = forward("tag"), events.Revision{Number: 2}
			if !c.firstInstall {
				failed.Found.Deployed = events.Revision{Number: 1}
			}
			op := &projector.Operation{
				Kind: events.Deploy, Policy: events.Policy{OnFailure: c.policy}, Halt: &projector.Halt{Step: "web"},
				Steps: []projector.Step{images, ended("db", events.StepApply, "db", events.Succeeded), failed},
			}
			for _, component := range []string{"db", "alone", "web"} {
				repository := ended(component+"/repository", events.StepRepository, component, events.Succeeded)
				repository.Moved.Branches = forward(component)
				op.Steps = append(op.Steps, repository)
			}
			next := Next(op)
			if c.want.IsZero() {
				assert.NotNil(t, next.Finish)
				return
			}
			require.Len(t, next.Start, 1)
			assert.Equal(t, c.want, next.Start[0].Moves)
		})
	}
}

func TestARevertSparesOnlyTheTagsOfWhatStaysUpgraded(t *testing.T) {
	op := &projector.Operation{Steps: []projector.Step{
		ended("db", events.StepApply, "db", events.Succeeded), ended("web", events.StepApply, "web", events.Failed),
	}}
	changes := map[string]events.Changes{
		"db":  {After: &events.Content{Images: []string{"postgres", "127.0.0.1:31999/team/backup:1", "team/proxy:1"}}},
		"web": {Before: &events.Content{Images: []string{"team/web:1", "team/proxy:1"}}},
	}
	for image, goesBack := range map[string]bool{
		"docker.io/library/postgres:latest": false,
		"docker.io/library/postgres:17":     true,
		"example.com/team/backup:1":         false,
		"docker.io/team/proxy:1":            true,
		"docker.io/team/web:1":              true,
		"docker.io/team/unnamed:1":          true,
	} {
		assert.Equal(t, goesBack, len(TagsToRevert(op, []events.Move{{Image: image}}, changes)) == 1, image)
	}
}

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
