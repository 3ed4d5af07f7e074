package reconcile_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// settler is another home that has adopted and settled an operation whose owner died.
type settler struct {
	*world
	heads map[events.Release]reconcile.Head
}

// settlerAt returns the home that finds the package secret as it was after the first events.
func (w *world) settlerAt(count int) settler {
	dead := w.recovering(count)
	found := dead.p.Clone()
	found.Progress, found.Handover = dead.p.CurrentProgress(), dead.p.CurrentHandover()
	found.Interrupt("its owner is gone", time.Time{})

	s := settler{newWorld(w.t), map[events.Release]reconcile.Head{}}
	s.helm = maps.Clone(dead.helm)
	s.append(events.DefinitionRecorded{Definition: found.Definition})
	s.append(events.RecordAdopted{Record: found.Record})
	for _, e := range dead.log {
		if changed, ok := must(e.Payload()).(events.ReleaseStatusChanged); ok && dead.helm[changed.Release].Latest.Exists() {
			authors := s.heads[changed.Release].Authors
			authors = append(authors, e.Operation)
			s.heads[changed.Release] = reconcile.Head{Revision: changed.Revision, Status: changed.Status, Author: e.Operation, Authors: authors}
		}
	}
	return s
}

// settlerOnceStarted is [world.settlerAt] just after the last start of a step.
func (w *world) settlerOnceStarted(step string) settler {
	for i, e := range slices.Backward(w.log) {
		if started, ok := must(e.Payload()).(events.StepStarted); ok && short(started.ID) == step {
			return w.settlerAt(i + 1)
		}
	}
	require.FailNow(w.t, "no such step", step)
	return settler{}
}

func (s settler) finish() {
	s.tries = nil
	if s.p.Handover != nil {
		s.run(reconcile.Finish(s.p, s.heads))
	}
}

// installed says of each release whether it has a deployed revision.
func (w *world) installed() map[string]bool {
	all := map[string]bool{}
	for name, found := range w.helm {
		all[name.Name] = found.Deployed == found.Latest
	}
	return all
}

func TestAnotherHomeEndsWhereTheOwnersHomeWould(t *testing.T) {
	for name, operation := range map[string]func(*world){
		"keep":     func(w *world) { w.with(script{"b/apply/b": {fails}}).deploy(events.Keep, "a:a", "b:b") },
		"revert":   func(w *world) { w.with(script{"b/apply/b": {fails}}).deploy(events.Revert, "a:a", "b:b") },
		"rollback": func(w *world) { w.with(script{"b/apply/b": {fails}}).deploy(events.RollBack, "a:a", "new:new", "b:b") },
		"success":  func(w *world) { w.deploy(events.RollBack, "a:a", "new:new", "b:b") },
		"remove":   func(w *world) { w.remove(nil) },
		"partly":   func(w *world) { w.remove([]string{"c", "b"}) },
		"waived":   func(w *world) { w.remove(nil, "a/uninstall/ns/a") },
		"prune":    func(w *world) { w.deploy(events.Keep, "a:a"); w.prune() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.deploy(events.Keep, "a:a", "b:b", "c:c")
			operation(w)
			compared := 0
			for i, e := range w.log {
				// Between two steps, both homes know the same.
				if f, ok := must(e.Payload()).(events.StepFinished); !ok || f.Try == 0 || e.Operation != w.operation {
					continue
				}
				own, other := w.recovering(i+1), w.settlerAt(i+1)
				own.append(events.OperationResumed{})
				own.drive()
				other.finish()
				compared++
				assert.Equal(t, own.installed(), other.installed(), "after event %d", i)
				if own.p.Operation.End.Reason == events.ReasonDeployed {
					assert.Empty(t, other.tries, "a deploy that got through stands, though only its own home can call it Ready")
					continue
				}
				assert.Equal(t, own.p.Phase, other.p.Phase, "after event %d", i)
				assert.ElementsMatch(t, own.p.Releases(), other.p.Releases(), "after event %d", i)
				assert.Subset(t, other.tries, own.tries, "after event %d", i)
				assert.Nil(t, other.p.Handover)
			}
			assert.Greater(t, compared, 1)
		})
	}
}

func TestFinishingLeavesWhatAnotherWriterHasChanged(t *testing.T) {
	undoing := func(w *world) settler {
		w.deploy(events.RollBack, "a:a", "b:b")
		return w.settlerOnceStarted("b/apply/b")
	}
	removing := func(w *world) settler {
		w.remove(nil)
		return w.settlerOnceStarted("b/uninstall/b")
	}
	upgrade := func(h reconcile.Head) reconcile.Head {
		return reconcile.Head{Revision: events.Revision{Number: h.Revision.Number + 1, UID: "helm"}, Status: "deployed", Authors: h.Authors}
	}
	for name, c := range map[string]struct {
		dead   func(*world) settler
		change func(reconcile.Head) reconcile.Head
	}{
		"upgraded":                {undoing, upgrade},
		"uninstalled":             {undoing, func(reconcile.Head) reconcile.Head { return reconcile.Head{} }},
		"uninstalled, history":    {undoing, func(h reconcile.Head) reconcile.Head { h.Status = "uninstalled"; return h }},
		"upgraded before removal": {removing, upgrade},
		"installed anew":          {removing, func(h reconcile.Head) reconcile.Head { h.Revision.UID, h.Author = "new", ""; return h }},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.deploy(events.Keep, "a:a", "b:b")
			s := c.dead(w)
			s.heads[release("a")] = c.change(s.heads[release("a")])
			s.finish()
			assert.Empty(t, s.tries)
			assert.Contains(t, s.p.Message, "another writer has")
			assert.Nil(t, s.p.Handover, "nobody tries again")
		})
	}
}

func TestContinuedRemovalStopsAtACommand(t *testing.T) {
	backup := []events.Action{{Cmd: "backup"}}
	for name, c := range map[string]struct {
		actions     events.ActionSet
		globs, skip []string
		tries       []string
		command     string
	}{
		"before": {events.ActionSet{Before: backup}, nil, nil, []string{"c/uninstall/c", "c/purge/c"}, "decklog remove shop"},
		"after": {events.ActionSet{After: backup}, []string{"b", "c"}, nil,
			[]string{"c/uninstall/c", "c/purge/c", "b/uninstall/b", "b/purge/b"}, "decklog remove shop --components b"},
		"waiver": {events.ActionSet{Before: backup}, nil, []string{"a/uninstall/ns/a"},
			[]string{"c/uninstall/c", "c/purge/c"}, "decklog remove shop --skip a/uninstall/ns/a"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.onRemove = map[string]events.ActionSet{"b": c.actions}
			w.deploy(events.Keep, "a:a", "b:b", "c:c")
			w.remove(c.globs, c.skip...)
			s := w.settlerOnceStarted("c/uninstall/c")
			s.finish()
			assert.Equal(t, c.tries, s.tries)
			assert.Equal(t, events.PhaseRemovalFailed, s.p.Phase)
			assert.Equal(t, []string{"to remove the rest: " + c.command}, s.p.Manual)
			assert.NotNil(t, s.p.Component("b"))
		})
	}
}

func TestStoppedRemovalIsNotHandedOver(t *testing.T) {
	for _, stop := range [][]outcome{{cancelled}, keepsFailing} {
		w := newWorld(t)
		w.deploy(events.Keep, "a:a", "b:b")
		w.with(script{"b/uninstall/b": stop}).remove(nil)
		assert.Nil(t, w.settlerAt(len(w.log)-1).p.Handover)
	}
}

func TestSetbacksKeepTheHandover(t *testing.T) {
	w := newWorld(t)
	w.deploy(events.Keep, "a:a", "b:b")
	w.deploy(events.RollBack, "a:a", "b:b")
	s := w.settlerOnceStarted("b/apply/b")

	s.run(reconcile.Finish(s.p, s.heads).WithoutRights(s.p.Key, "daemon", []string{"patch widgets"}))
	assert.Empty(t, s.tries)
	assert.Equal(t, events.LackedRights, s.p.Handover.Setback)
	assert.Equal(t, []string{"with more rights, carry out the deploy's failure policy: decklog recover shop"}, s.p.Manual)

	s.with(script{"a/rollback/a": {fails | early}})
	s.finish()
	assert.Equal(t, events.UndoFailed, s.p.Handover.Setback)
	assert.False(t, s.p.Operation.End.Undone)

	s.finish()
	assert.Equal(t, []string{"a/rollback/a"}, s.tries)
	assert.True(t, s.p.Operation.End.Undone)
	assert.Nil(t, s.p.Handover)
	assert.Empty(t, s.p.Manual)
}

func TestDeployStandsIfItsLastChartGotThrough(t *testing.T) {
	w := newWorld(t)
	w.deploy(events.RollBack, "a:a", "b:b")
	s := w.settlerOnceStarted("b/apply/b")
	s.heads[release("b")] = reconcile.Head{Revision: events.Revision{Number: 1}, Status: "deployed", Author: w.operation, Authors: []string{w.operation}}
	s.finish()
	assert.Empty(t, s.tries)
	assert.Contains(t, s.p.Message, "all its steps had succeeded")
}

func TestFullRollbackRestoresTheDefinition(t *testing.T) {
	w := newWorld(t)
	deploy := func(version string, components ...string) {
		pkg := pack(version, nil, components...)
		pkg.Definition.Digest = version
		w.run(must(reconcile.Deploy(w.p, pkg, events.Policy{OnFailure: events.RollBack})))
	}
	deploy("v1", "a:a", "old:old", "last:last")
	good := w.p.Content(w.p.Good[0])
	deploy("v2", "a:a", "new:new", "last:last")

	s := w.settlerOnceStarted("last/apply/last")
	plan := reconcile.Finish(s.p, s.heads)
	plan.RestoreDefinition(s.p, []events.Generation{good})
	s.run(plan)
	assert.Equal(t, good.Definition, s.p.Definition)
	assert.Equal(t, []events.Release{release("a"), release("old"), release("last")}, s.p.Releases())
	for component, chart := range s.p.Charts() {
		assert.False(t, component.Dropped || chart.Dropped, chart.Release)
	}
	assert.Equal(t, "v1", s.p.Components[0].Charts[0].Version)
}

func TestStillFinished(t *testing.T) {
	step := func(id, chart string, needs ...string) events.Step {
		s := events.Step{StepRef: events.StepRef{ID: id}, Needs: needs}
		if chart != "" {
			s.Kind, s.Release = events.StepApply, release(chart)
		}
		return s
	}
	steps := []events.Step{step("before", ""), step("apply", "a", "before"), step("after", "", "apply"), step("later", "", "after"), step("beside", "")}
	owed := &events.Handover{
		Policy: events.Policy{OnFailure: events.RollBack}, Applied: []events.AppliedChart{{Step: steps[1]}},
	}
	for name, c := range map[string]struct {
		undone   []events.Release
		handover *events.Handover
		byHelm   bool
		want     []string
	}{
		"changed by Helm": {byHelm: true, want: []string{"before", "beside"}},
		"nothing undone":  {want: []string{"before", "after", "later", "beside"}},
		"undone":          {undone: []events.Release{release("a")}, want: []string{"before", "beside"}},
		"yet to undo":     {handover: owed, want: []string{"before", "beside"}},
	} {
		finished := []events.FinishedAction{{ID: "before"}, {ID: "after"}, {ID: "later"}, {ID: "beside"}}
		p := &projector.Package{Record: events.Record{Handover: c.handover, Resumable: &events.Resumable{Actions: finished, Undone: c.undone}}}
		var got []string
		head := reconcile.Head{Author: "op", Status: "deployed"}
		if c.byHelm {
			head.Author = ""
		}
		for _, action := range reconcile.StillFinished(p, steps, map[events.Release]reconcile.Head{release("a"): head}) {
			got = append(got, action.ID)
		}
		assert.Equal(t, c.want, got, name)
	}
}
