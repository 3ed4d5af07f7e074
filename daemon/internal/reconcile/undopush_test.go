package reconcile

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func ended(id string, kind events.StepKind, component string, outcome events.Outcome) *projector.StepState {
	return &projector.StepState{
		Step:  events.Step{StepRef: events.StepRef{ID: id, Kind: kind, Component: component}},
		Tries: 1, Failures: 1, Last: projector.Result{Outcome: outcome},
	}
}

func TestAFailurePolicyPutsBackPushesFirst(t *testing.T) {
	for _, policy := range []events.FailurePolicy{events.Keep, events.Revert, events.RollBack} {
		for _, kind := range []events.StepKind{events.StepApply, events.StepAction} {
			images, repository := ended("images", events.StepImages, "db", events.Succeeded), ended("repository", events.StepRepository, "db", events.Succeeded)
			images.Moved.Tags = []events.Move{{Name: "tag", From: "old", To: "new"}}
			repository.Moved.Branches = []events.Move{{Name: "main", From: "old", To: "new"}}
			failed := ended("web", kind, "web", events.Failed)
			failed.Found.Deployed, failed.Last.Revision = events.Revision{Number: 1}, events.Revision{Number: 2}
			next := Next(&projector.Operation{
				Kind: events.Deploy, Policy: events.Policy{OnFailure: policy}, Halt: &projector.Halt{Step: "web"},
				Steps: []*projector.StepState{images, repository, failed},
			})
			if policy == events.Keep {
				assert.NotNil(t, next.Finish)
				continue
			}
			require.Len(t, next.Start, 1, "%s after a failed %s", policy, kind)
			assert.Equal(t, images.Moved.Then(repository.Moved).Reversed(), next.Start[0].Moves)
		}
	}
}

// part is a component of a failed deploy, in which one image and one branch are overwritten.
type part struct {
	// lists is set if the component lists both, and names if its chart names the image.
	lists, names bool
	// apply and action are how its steps have ended. It lacks one whose outcome is empty.
	apply, action events.Outcome
	unselected    bool
}

const notReached events.Outcome = "not reached"

// failedDeploy names its components a, b and so on.
func failedDeploy(policy events.FailurePolicy, parts ...part) (*projector.Package, map[string]events.Changes) {
	op := &projector.Operation{Policy: events.Policy{OnFailure: policy}}
	p, changes := &projector.Package{Operation: op}, map[string]events.Changes{}
	for i, part := range parts {
		text := events.ComponentDefinition{Name: string(rune('a' + i))}
		if part.lists {
			text.Pushed = pushedAt("new")
		}
		p.Definition.Components = append(p.Definition.Components, text)
		if !part.unselected {
			op.Deploys = append(op.Deploys, text.Name)
		}
		if part.apply != "" {
			op.Steps = append(op.Steps, ended(text.Name+"/apply", events.StepApply, text.Name, part.apply))
		}
		if part.action != "" {
			op.Steps = append(op.Steps, ended(text.Name+"/after/1", events.StepAction, text.Name, part.action))
		}
		if part.names {
			content := &events.Content{Images: []string{"127.0.0.1:31999/team/app:1"}}
			changes[text.Name+"/apply"] = events.Changes{Before: content, After: content}
		}
	}
	return p, changes
}

func TestARevertLeavesOnlyWhatTheNewVersionUses(t *testing.T) {
	const ok, failed = events.Succeeded, events.Failed
	for name, c := range map[string]struct {
		parts []part
		// tag and branch name the component for which each stays.
		tag, branch string
	}{
		"never reached":                      {parts: []part{{action: failed}, {lists: true, apply: notReached}}},
		"a failed migration":                 {parts: []part{{lists: true, action: failed}}},
		"a chart that returns":               {parts: []part{{apply: ok}, {lists: true, names: true, apply: failed}}},
		"an unchanged chart, then a failure": {parts: []part{{lists: true, apply: events.Skipped, action: failed}}},
		"a new chart, then a failure":        {parts: []part{{lists: true, apply: ok, action: failed}}, tag: "a", branch: "a"},
		"that, shared with one not reached":  {parts: []part{{lists: true, names: true, apply: ok, action: failed}, {lists: true, apply: notReached}}},
		"that, shared with one not selected": {parts: []part{{lists: true, apply: ok, action: failed}, {lists: true, unselected: true}}},
		"succeeded":                          {parts: []part{{lists: true, apply: ok}, {apply: failed}}, tag: "a", branch: "a"},
		"succeeded, and shared":              {parts: []part{{lists: true, action: ok}, {lists: true, names: true, apply: failed}}, tag: "a", branch: "a"},
		"named by one that succeeded":        {parts: []part{{names: true, apply: ok}, {lists: true, names: true, apply: failed}}, tag: "a"},
		"listed for a chart that returns":    {parts: []part{{lists: true, action: ok}, {names: true, apply: failed}}, branch: "a"},
		"pushed for a chart not reached":     {parts: []part{{lists: true}, {action: failed}, {apply: notReached}}},
		"pushed for charts that stay":        {parts: []part{{lists: true}, {apply: ok}, {action: failed}}, tag: "a", branch: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			var want events.Moves
			var said []string
			if c.tag == "" {
				want.Tags = goingBack.Tags
			} else {
				said = append(said, "example.com/team/app:1 stays at the new version, which component "+c.tag+" uses")
			}
			if c.branch == "" {
				want.Branches = goingBack.Branches
			} else {
				said = append(said, "config:refs/heads/main stays at the new version, which component "+c.branch+" uses")
			}
			p, changes := failedDeploy(events.Revert, c.parts...)
			due, kept := PutBack(p, goingBack, changes, nil)
			assert.ElementsMatch(t, slices.Concat(want.Tags, want.Branches), slices.Concat(due.Tags, due.Branches))
			assert.Equal(t, said, kept)

			p, changes = failedDeploy(events.RollBack, c.parts...)
			due, _ = PutBack(p, goingBack, changes, nil)
			assert.Equal(t, goingBack, due, "the policy rollback")
		})
	}
}

func TestAChartNamesAnImageByAnyHost(t *testing.T) {
	images := []string{"postgres", "127.0.0.1:31999/team/backup:1"}
	for image, named := range map[string]bool{
		"docker.io/library/postgres:latest": true, "docker.io/library/postgres:17": false, "example.com/team/backup:1": true, "": false,
	} {
		assert.Equal(t, named, namesImage(images, events.Move{Image: image}), image)
	}
}
