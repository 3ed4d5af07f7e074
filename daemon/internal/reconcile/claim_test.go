package reconcile

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// goingBack takes the two tags and the branch of [pushedAt] from "new" to "old".
var goingBack = events.Moves{
	Tags: []events.Move{
		{Repository: "team/app", Name: "1-zarf-7", From: "new", To: "old", Image: "example.com/team/app:1"},
		{Repository: "team/app", Name: "1", From: "new", To: "old", Image: "example.com/team/app:1"},
	},
	Branches: []events.Move{{Repository: "config", Name: "refs/heads/main", From: "new", To: "old"}},
}

func pushedAt(version string) events.Pushed {
	return events.Pushed{
		Images:   []events.Image{{Name: "example.com/team/app:1", Digest: version}},
		Branches: []events.Branch{{Repository: "config", Ref: events.Ref{Name: "refs/heads/main", Hash: version}}},
	}
}

func TestNoNameIsTakenFromAnotherPackage(t *testing.T) {
	image := func(name string) events.Pushed {
		return events.Pushed{Images: []events.Image{{Name: name, Digest: "new"}}}
	}
	for name, c := range map[string]struct {
		others []Claim
		// refused is for a rollback, and moves counts those of the three that a failure policy makes.
		refused bool
		moves   int
	}{
		"it runs on the present version": {others: []Claim{{Certain: pushedAt("new")}}, refused: true},
		"it runs on the earlier one":     {others: []Claim{{Certain: pushedAt("old")}}, moves: 3},
		"it runs on a third":             {others: []Claim{{Certain: pushedAt("third")}}, moves: 3},
		"one runs on each":               {others: []Claim{{Certain: pushedAt("new")}, {Certain: pushedAt("old")}}, refused: true, moves: 3},
		"it got halfway":                 {others: []Claim{{Possible: pushedAt("new")}}, refused: true, moves: 3},
		"it has no digests":              {others: []Claim{{Possible: pushedAt("")}}, refused: true, moves: 3},
		"that, but is the earlier build": {others: []Claim{{Possible: pushedAt(""), Build: "earlier"}}, moves: 3},
		"it lists the whole repository":  {others: []Claim{{Possible: events.Pushed{Branches: []events.Branch{{Repository: "config"}}}}}, refused: true, moves: 3},
		"it shares only the branch":      {others: []Claim{{Certain: events.Pushed{Branches: pushedAt("new").Branches}}}, refused: true, moves: 2},
		"it shares only the plain tag":   {others: []Claim{{Certain: image("mirror.example/team/app:1")}}, refused: true, moves: 2},
		"it has another tag":             {others: []Claim{{Certain: image("example.com/team/app:2")}}, moves: 3},
	} {
		t.Run(name, func(t *testing.T) {
			c.others[0].Package = "other"
			if err := RefuseClaimed(goingBack, "earlier", c.others); c.refused {
				assert.ErrorContains(t, err, "would go back for package other too")
			} else {
				assert.NoError(t, err)
			}
			for _, policy := range []events.FailurePolicy{events.Revert, events.RollBack} {
				p, changes := failedDeploy(policy)
				due, kept := PutBack(p, goingBack, changes, c.others)
				assert.Equal(t, c.moves, len(due.Tags)+len(due.Branches), policy)
				assert.Equal(t, c.moves < 3, len(kept) > 0, policy)
			}
		})
	}
}

func TestAPackageClaimsWhatItRunsOn(t *testing.T) {
	component := func(generation int, status events.Status, content string) events.Component {
		return events.Component{Name: "app", Generation: generation, Status: status, Charts: []events.Chart{{Repeats: content}}}
	}
	definition := func(version string) events.Definition {
		return events.Definition{Components: []events.ComponentDefinition{{Name: "app", Pushed: pushedAt(version)}}}
	}
	first := component(1, events.StatusSucceeded, "one")
	good := []events.Generation{{Number: 1, Definition: definition("old"), Components: []events.Component{first}}}
	for name, c := range map[string]struct {
		phase     events.Phase
		component events.Component
		good      []events.Generation
		want      Claim
	}{
		"ready":                  {events.PhaseReady, component(2, events.StatusSucceeded, "two"), good, Claim{Certain: pushedAt("new")}},
		"being deployed":         {events.PhaseDeploying, first, good, Claim{Certain: pushedAt("new")}},
		"not reached":            {events.PhaseFailed, first, good, Claim{Certain: pushedAt("old")}},
		"reverted":               {events.PhaseFailed, component(2, events.StatusFailed, "one"), good, Claim{Certain: pushedAt("old")}},
		"done before a failure":  {events.PhaseFailed, component(2, events.StatusSucceeded, "two"), good, Claim{Certain: pushedAt("new")}},
		"failed, and left so":    {events.PhaseFailed, component(2, events.StatusFailed, "two"), good, Claim{Possible: pushedAt("new")}},
		"a failed first install": {events.PhaseFailed, component(1, events.StatusFailed, "one"), nil, Claim{Possible: pushedAt("new")}},
	} {
		t.Run(name, func(t *testing.T) {
			p := &projector.Package{Key: events.Key{Package: "shop", Override: "prod"}, Definition: definition("new")}
			p.Phase, p.Components, c.want.Package = c.phase, []events.Component{c.component}, "shop -n prod"
			assert.Equal(t, c.want, ClaimOf(p, c.good))
		})
	}
}
