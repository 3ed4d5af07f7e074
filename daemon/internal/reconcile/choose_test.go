package reconcile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// past is a package, its good generations and Helm's records, as some deploys have left them.
type past struct {
	p         projector.Package
	good      []events.Generation
	histories map[events.Release]reconcile.History
}

// newPast reads each deploy as "RELEASE=CONTENT ...", where each release is a component too, and a bare name is a
// component without a chart. After the content, "?" means that it was not waited for, "+" that it was not but a later
// step found it ready, and "*" that it was forced. A leading "!" fails the deploy, with each release left at that content.
// A leading "helm " has Helm deploy one release, and a leading "repair " has decklog do so without a generation.
// The generations record no repeats, as those of a released binary do not.
func newPast(deploys ...string) *past {
	s := &past{histories: map[events.Release]reconcile.History{}}
	s.p.Key.Package = "shop"
	healthy := map[events.Release][]string{}
	for _, deploy := range deploys {
		if by, word, _ := strings.Cut(deploy, " "); by == "helm" || by == "repair" {
			name, content, _ := strings.Cut(word, "=")
			revision := s.store(release(name), content, true)
			s.histories[release(name)].Revisions[revision.Number-1].ByOthers = by == "helm"
			continue
		}
		deploy, failed := strings.CutPrefix(deploy, "!")
		s.p.Generation++
		s.p.Components, s.p.Phase = nil, events.PhaseFailed
		state := &projector.State{Releases: map[string]projector.ReleaseState{}}
		for word := range strings.FieldsSeq(deploy) {
			name, text, hasChart := strings.Cut(word, "=")
			component := events.Component{Name: name, Status: events.StatusSucceeded}
			if hasChart {
				chart := events.Chart{Release: release(name), NoWait: strings.ContainsAny(text, "?+")}
				chart.Revision = s.store(chart.Release, strings.TrimRight(text, "?+*"), failed || strings.Contains(text, "*"))
				if strings.Contains(text, "+") {
					healthy[chart.Release] = append(healthy[chart.Release], chart.Content())
				}
				chart.Healthy = healthy[chart.Release]
				component.Charts = []events.Chart{chart}
				state.Releases[chart.Release.String()] = projector.ReleaseState{Content: chart.Content(), Unwaited: chart.NoWait}
			}
			s.p.Components = append(s.p.Components, component)
		}
		if !failed {
			s.p.Phase, s.p.Good = events.PhaseReady, append(s.p.Good, projector.Generation{Number: s.p.Generation, State: state})
			s.good = append(s.good, s.p.Content(s.p.Good[len(s.p.Good)-1]))
		}
	}
	return s
}

// store returns a release's newest revision, once that has some content.
func (s *past) store(name events.Release, content string, forced bool) events.Revision {
	h := s.histories[name]
	if n := len(h.Revisions); n == 0 || forced || h.Revisions[n-1].Content != content {
		revision := events.Revision{Number: n + 1, UID: fmt.Sprint(name.Name, n+1)}
		h.Revisions = append(h.Revisions, reconcile.StoredRevision{Revision: revision, Content: content, Inert: content == "config"})
	}
	h.Deployed, h.Condition = true, reconcile.Ready
	if content == "slow" {
		h.Condition = reconcile.NotReady
	} else if strings.HasPrefix(content, "broken") {
		h.Condition = reconcile.Troubled
	}
	s.histories[name] = h
	return h.Revisions[len(h.Revisions)-1].Revision
}

func (s *past) choose(goal reconcile.Goal) string {
	target, err := reconcile.Choose(&s.p, s.good, s.histories, goal)
	if err != nil {
		return err.Error()
	}
	text := fmt.Sprint(target.Number, ":")
	for _, component := range target.Components {
		for _, chart := range component.Charts {
			text += fmt.Sprintf(" %s@%d", chart.Release.Name, chart.Revision.Number)
		}
	}
	return text + "."
}

func TestChoose(t *testing.T) {
	const (
		noneDiffers = "no earlier generation of shop differs"
		noneHealthy = "no earlier generation of shop was seen healthy"
	)
	only := func(globs ...string) reconcile.Goal { return reconcile.Goal{Components: globs} }
	for name, tt := range map[string]struct {
		deploys string
		goal    reconcile.Goal
		want    string
	}{
		"the one before":                         {deploys: "a=old, a=good, a=bad", want: "2: a@2."},
		"past an unchanged deploy":               {deploys: "a=good, a=bad, a=bad", want: "1: a@1."},
		"past a forced deploy":                   {deploys: "a=good, a=bad, a=bad*, a=bad*", want: "1: a@1."},
		"past a failed deploy":                   {deploys: "a=good, !a=bad, a=next", want: "1: a@1."},
		"the last of equal ones":                 {deploys: "a=good, a=good*, a=bad", want: "2: a@2."},
		"a second rollback undoes the first":     {deploys: "a=good, a=bad, a=good", want: "2: a@2."},
		"an added chart is a difference":         {deploys: "a=good, a=good b=new", want: "1: a@1."},
		"so is an added component":               {deploys: "a=good, a=good script", want: "1: a@1."},
		"but not one that only a deploy can add": {deploys: "a=good script, a=good", want: noneDiffers},
		"a release that is right is left":        {deploys: "a=good b=same, a=bad b=same*", want: "1: a@1 b@2."},
		"unless it is not ready":                 {deploys: "a=good b=broken, a=bad b=broken*", want: "1: a@1 b@1."},
		"the first deploy":                       {deploys: "a=good", want: "knows no earlier generation"},
		"the first deploy failed":                {deploys: "!a=bad", want: "knows no earlier generation"},
		"nothing ever changed":                   {deploys: "a=good, a=good, a=good*", want: noneDiffers},

		"a failure that was kept":            {deploys: "a=old, a=good, !a=bad", want: "2: a@2."},
		"a failure that was reverted":        {deploys: "a=old, a=good, !a=good", want: "2: a@3."},
		"reverted to what has since broken":  {deploys: "a=good, a=broken, !a=broken", want: "1: a@1."},
		"reverted to what was never healthy": {deploys: "a=broken?, !a=broken?", want: noneDiffers},
		"reverted to what is still starting": {deploys: "a=good, a=slow?, !a=slow?", want: "1: a@1."},

		"a failure that changed nothing":   {deploys: "a=old, a=good, !a=good", goal: reconcile.Goal{IfFailed: true}, want: "2: a@3."},
		"if failed, a Ready package stays": {deploys: "a=old, a=good", goal: reconcile.Goal{IfFailed: true}, want: "2: a@2."},

		"past one that nobody saw healthy":        {deploys: "a=good, a=broken?, a=next", want: "1: a@1."},
		"one that the next deploy found ready":    {deploys: "a=old, a=good+, a=bad?", want: "2: a@2."},
		"one that was waited for at another time": {deploys: "a=good, a=bad, a=good?, a=worse", want: "3: a@3."},
		"one with nothing to wait for":            {deploys: "a=config?, a=bad?", want: "1: a@1."},
		"none was seen healthy":                   {deploys: "a=broken?, a=broken2?, a=next", want: "with --to: 2, 1"},
		"a noWait chart that is ready now":        {deploys: "a=old, a=good b=same?, a=bad b=same?", want: "2: a@2 b@1."},
		"a noWait chart that broke":               {deploys: "a=good b=good+, a=good b=broken?, a=bad b=broken?", want: "1: a@1 b@1."},
		"a noWait chart that never was ready":     {deploys: "a=old b=broken?, a=good b=broken?, a=bad b=broken?", want: "2: a@2 b@1."},

		"a hotfix that the bad deploy replaced":    {deploys: "a=old, helm a=hotfix, a=bad, a=bad*", want: "`helm rollback a 2 -n ns`, or go past it with --to 1"},
		"one that a failed deploy was put back to": {deploys: "a=old, helm a=hotfix, !a=bad, repair a=hotfix", want: "keep what it deployed by deploying the same"},
		"one that returned to an older state":      {deploys: "a=old, a=next, helm a=old, a=bad", want: "`helm rollback a 3 -n ns`"},
		"one that runs is what is undone":          {deploys: "a=good, helm a=bad", want: "1: a@1."},
		"so is one that was deployed again":        {deploys: "a=good, helm a=bad, a=bad*", want: "1: a@1."},
		"one that a generation has followed":       {deploys: "a=old, helm a=hotfix, a=good, a=bad", want: "2: a@3."},
		"one that was repaired":                    {deploys: "a=good, helm a=edit, repair a=good, a=bad", want: "1: a@1."},
		"only Helm has a state that differs":       {deploys: "helm a=good, helm a=bad, a=bad*", want: "with `helm rollback a 1 -n ns`"},
		"by number, past a hotfix":                 {"a=old, helm a=hotfix, a=bad", reconcile.Goal{Generation: 1}, "1: a@1."},
		"a hotfix of another component":            {"a=good b=old, helm b=hotfix, a=bad b=new", only("a"), "1: a@1."},

		"by number, though nobody saw it healthy": {"a=broken?, a=next", reconcile.Goal{Generation: 1}, "1: a@1."},
		"by number, a failed one":                 {"a=good, !a=bad, a=next", reconcile.Goal{Generation: 2}, "those are: 3, 1"},
		"by number, the one that runs":            {"a=good, a=good", reconcile.Goal{Generation: 1}, "would change nothing"},

		"a component's own last change": {"a=good b=old, a=bad b=old, a=bad b=new", only("a"), "1: a@1."},
		"all but one":                   {"a=good b=old, a=bad b=old, a=bad b=new", only("*", "-a"), "2: b@1."},
		"a component that was added":    {"a=good, a=next b=new", only("b"), "1:."},
		"a component without a change":  {"a=good b=same, a=bad b=same", only("b"), "no earlier generation of shop (b) differs"},
		"a misspelt component":          {"a=good, a=bad", only("c"), `has no component "c"`},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, newPast(strings.Split(tt.deploys, ", ")...).choose(tt.goal), tt.want)
		})
	}
}

func TestChooseUndoesNoSuccessWithAFailure(t *testing.T) {
	for name, tt := range map[string]struct {
		last        string
		generationB int
		goal        reconcile.Goal
		want        string
	}{
		"one deploy":              {"!a=bad b=new", 2, reconcile.Goal{IfFailed: true}, "1: a@1 b@1."},
		"b deployed later":        {"!a=bad b=new", 3, reconcile.Goal{IfFailed: true}, "with --components a, or go past it with --to 1"},
		"without a change":        {"!a=bad b=old", 3, reconcile.Goal{IfFailed: true}, "1: a@1 b@2."},
		"only what has failed":    {"!a=bad b=new", 3, reconcile.Goal{IfFailed: true, Components: []string{"a"}}, "1: a@1."},
		"by number":               {"!a=bad b=new", 3, reconcile.Goal{IfFailed: true, Generation: 1}, "1: a@1 b@1."},
		"whatever has been since": {"!a=bad b=new", 3, reconcile.Goal{}, "1: a@1 b@1."},
	} {
		s := newPast("a=good b=old", tt.last)
		a, b := &s.p.Components[0], &s.p.Components[1]
		a.Status, a.Generation, b.Generation = events.StatusFailed, 2, tt.generationB
		assert.Contains(t, s.choose(tt.goal), tt.want, name)
	}
}

func TestChooseDoesNotMerelyCallAnUnreadyPackageReady(t *testing.T) {
	for deploys, want := range map[string]string{
		"a=good": "1: a@1.",
		"a=slow": "already runs what generation 1 had, but is not ready in ns/a",
	} {
		s := newPast(strings.Split(deploys, ", ")...)
		s.p.Phase = events.PhaseFailed
		assert.Contains(t, s.choose(reconcile.Goal{}), want, deploys)
	}
}

func TestChooseTakesARepeatForARevisionThatWasTrimmed(t *testing.T) {
	s := newPast("a=good", "a=good*", "a=bad")
	h := s.histories[release("a")]
	h.Revisions = h.Revisions[1:]
	h.Revisions[0].Content = "a1"
	s.histories[release("a")] = h
	assert.Equal(t, "1: a@2.", s.choose(reconcile.Goal{Generation: 1}))
}

func TestChooseTakesAnOverwrittenTagForADifference(t *testing.T) {
	s := newPast("a=same", "a=same", "a=same")
	pushed := func(digest string) []events.ComponentDefinition {
		return []events.ComponentDefinition{{Name: "a", Pushed: events.Pushed{Images: []events.Image{{Name: "web:1", Digest: digest}}}}}
	}
	s.good[0].Definition.Components, s.good[1].Definition.Components = pushed("good"), pushed("bad")
	s.good[2].Definition.Components, s.p.Definition.Components = pushed("bad"), pushed("bad")
	assert.Equal(t, "1: a@1.", s.choose(reconcile.Goal{}))
}

func TestChooseRefusesHalfOfAMove(t *testing.T) {
	s := newPast("a=good b=same", "a=bad b=same")
	moved := &s.p.Components[1]
	moved.Charts, s.p.Components[0].Charts = slices.Concat(moved.Charts, s.p.Components[0].Charts), nil
	require.Contains(t, s.choose(reconcile.Goal{Components: []string{"b"}}), "release ns/a was in component a in generation 2, and is in b now")
}

func TestChooseReturnsAReleaseWhoseVersionAloneDiffers(t *testing.T) {
	s := newPast("a=good b=same", "a=bad b=same*")
	s.p.Components[1].Charts[0].Version = "1.0.1"
	assert.Equal(t, "1: a@1 b@1.", s.choose(reconcile.Goal{}))
}

func TestRollbackIsOvertakenOnlyByANewSuccess(t *testing.T) {
	in := func(phase events.Phase, generation int) *projector.Package {
		return &projector.Package{Record: events.Record{Phase: phase, Generation: generation}}
	}
	for name, c := range map[string]struct {
		to           int
		awaited, now *projector.Package
		want         bool
	}{
		"no wait":                   {now: in(events.PhaseReady, 2)},
		"a wait for a reader":       {awaited: in(events.PhaseReady, 2), now: in(events.PhaseReady, 2)},
		"a deploy that failed":      {awaited: in(events.PhaseDeploying, 2), now: in(events.PhaseFailed, 2)},
		"a deploy that succeeded":   {awaited: in(events.PhaseDeploying, 2), now: in(events.PhaseReady, 2), want: true},
		"one that had yet to begin": {awaited: in(events.PhaseReady, 1), now: in(events.PhaseReady, 2), want: true},
		"a named generation":        {to: 1, awaited: in(events.PhaseDeploying, 2), now: in(events.PhaseReady, 2)},
		"as found":                  {to: reconcile.AsFound, awaited: in(events.PhaseDeploying, 2), now: in(events.PhaseReady, 2)},
	} {
		assert.Equal(t, c.want, reconcile.Goal{Generation: c.to}.Overtaken(c.awaited, c.now), name)
	}
}

func TestARollbackThatStoppedHalfwayIsContinued(t *testing.T) {
	s := newPast("a=good b=good", "a=bad b=bad", "!a=good b=bad")
	assert.Equal(t, "2: a@2 b@3.", s.choose(reconcile.Goal{}), "after a failed deploy")
	s.p.Progress = &events.Progress{Kind: events.Rollback, Restores: 1}
	for _, goal := range []reconcile.Goal{{}, {IfFailed: true}} {
		assert.Regexp(t, `^1: a@\d b@1.$`, s.choose(goal))
	}
	assert.Equal(t, "2: a@2 b@2.", s.choose(reconcile.Goal{Generation: 2}))
	s.p.Progress.Only = []string{"b"}
	assert.Equal(t, "1: b@1.", s.choose(reconcile.Goal{}))
}
