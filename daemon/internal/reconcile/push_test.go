package reconcile

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func TestOneStepPushesAllImagesBeforeAnyChartThatHasSome(t *testing.T) {
	component := func(name string, images ...string) spec.Component {
		c := spec.Component{Name: name, Selected: true, Charts: []spec.Chart{{Release: events.Release{Namespace: "ns", Name: name}}}}
		for _, image := range images {
			c.Images = append(c.Images, spec.Image{Name: image})
		}
		return c
	}
	pkg := &spec.Package{Components: []spec.Component{component("a"), component("b", "one", "two"), component("c", "two", "three")}}
	pkg.Components[2].Repositories = []spec.Repository{{}}
	pkg.Components[2].Injections = []spec.Injection{{}}
	outline := func(connectivity string, parallel int) (lines []string) {
		pkg.Definition.Connectivity = connectivity
		plan, err := Deploy(&projector.Package{}, pkg, events.Policy{Parallel: parallel})
		require.NoError(t, err)
		for _, step := range plan.Start.Steps {
			lines = append(lines, fmt.Sprint(step.ID, " ", len(step.Images), " ", step.Needs))
		}
		return lines
	}

	assert.Equal(t, []string{
		"a/apply/ns/a 0 []", "b/images 3 [a/apply/ns/a]", "b/apply/ns/b 0 [b/images]",
		"c/repository/1 0 [b/apply/ns/b b/images]", "c/inject 0 [c/repository/1]", "c/apply/ns/c 0 [c/repository/1]",
	}, outline(events.AirGapped, 0))
	assert.Equal(t, []string{
		"a/apply/ns/a 0 []", "b/images 3 []", "b/apply/ns/b 0 [b/images]",
		"c/repository/1 0 [b/images]", "c/inject 0 [c/repository/1]", "c/apply/ns/c 0 [c/repository/1]",
	}, outline(events.AirGapped, 3))
	assert.Len(t, outline(events.Connected, 0), 4)
}

func TestAnInjectionRunsBesideItsReleasesAndFallsWithThem(t *testing.T) {
	pkg := &spec.Package{Components: []spec.Component{
		{Name: "a", Selected: true, Injections: []spec.Injection{{}}, Charts: []spec.Chart{{Release: events.Release{Namespace: "ns", Name: "a"}}}},
		{Name: "b", Selected: true, Charts: []spec.Chart{{Release: events.Release{Namespace: "ns", Name: "b"}}}},
	}}
	plan, err := Deploy(&projector.Package{}, pkg, events.Policy{})
	require.NoError(t, err)
	op := &projector.Operation{Kind: events.Deploy}
	for _, step := range plan.Start.Steps {
		op.Steps = append(op.Steps, &projector.StepState{Step: step})
	}
	inject, apply, later := op.Steps[0], op.Steps[1], op.Steps[2]
	set := func(step *projector.StepState, outcome events.Outcome) {
		step.Tries, step.Failures, step.Running, step.Last.Outcome = 1, 1, outcome == "", outcome
	}
	assert.ElementsMatch(t, []*projector.StepState{inject, apply}, Next(op).Start)

	set(inject, "")
	set(apply, events.Succeeded)
	assert.Empty(t, Next(op).Start)
	set(inject, events.Succeeded)
	assert.Equal(t, []*projector.StepState{later}, Next(op).Start)

	op.Halt = &projector.Halt{}
	set(inject, "")
	set(apply, "")
	assert.False(t, Stops(op, inject.Step) || Stops(op, apply.Step), "another component's failure lets both end")
	set(apply, events.Failed)
	assert.True(t, Stops(op, inject.Step))
	set(apply, "")
	set(inject, events.Failed)
	assert.True(t, Stops(op, apply.Step))
}
