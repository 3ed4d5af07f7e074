package reconcile_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// needs holds, for each component, the others that it needs directly or through any.
type needs map[string][]string

func TestComponentsRunAsSoonAsTheGraphAllows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.Permutation([]string{"a", "b", "c", "d", "e", "f"}).Draw(t, "an order that the needs allow")
		direct, all := needs{}, needs{}
		for i, name := range names {
			for _, earlier := range names[:i] {
				if rapid.IntRange(0, 2).Draw(t, name+" needs "+earlier) == 0 {
					direct[name], all[name] = append(direct[name], earlier), slices.Concat(all[name], all[earlier], []string{earlier})
				}
			}
		}
		var components []string
		for _, name := range slices.Sorted(slices.Values(names)) {
			components = append(components, fmt.Sprintf(rapid.SampledFrom([]string{"%s:%[1]s1", "%s:%[1]s1,%[1]s2", "%s:", "-%s:%[1]s1"}).Draw(t, name), name))
		}
		pkg := pack("v1", nil, components...)
		for i, c := range pkg.Definition.Components {
			pkg.Definition.Components[i].Spec = fmt.Appendf(nil, `{"name":%q,"x-needs":%s}`, c.Name, must(json.Marshal(direct[c.Name])))
		}

		w := newWorld(t)
		w.runSideBySide(t, must(reconcile.Deploy(w.p, pkg, events.Policy{Parallel: rapid.IntRange(1, 4).Draw(t, "parallel")})),
			func(c, other string) bool { return slices.Contains(all[c], other) })
		require.Equal(t, events.PhaseReady, w.p.Phase)

		f := w.finalizing()
		f.Policy.Parallel = rapid.IntRange(0, 4).Draw(t, "parallel")
		w.runSideBySide(t, must(reconcile.Remove(w.p, f, nil, nil)), func(c, other string) bool { return slices.Contains(all[other], c) })
		require.Equal(t, events.PhaseRemoved, w.p.Phase)
	})
}

// runSideBySide lets steps succeed in any order. It checks that a component
// runs only when it may, and waits only when it must.
func (w *world) runSideBySide(t *rapid.T, plan reconcile.Plan, waitsFor func(component, other string) bool) {
	w.operation = fmt.Sprint("op", len(w.log))
	w.append(plan.Start)
	if plan.Definition != nil {
		w.append(*plan.Definition)
	}
	op := w.p.Operation
	for reconcile.Next(op).Finish == nil {
		for _, step := range reconcile.Next(op).Start {
			w.append(events.StepStarted{Step: step.Step, Try: 1})
		}
		running := slices.DeleteFunc(slices.Clone(op.Steps), func(s *projector.StepState) bool { return !s.Running })
		limit := max(op.Policy.Parallel, 1)
		require.LessOrEqual(t, len(running), limit)
		for i, step := range op.Steps {
			held := slices.ContainsFunc(op.Steps, func(s *projector.StepState) bool { return !s.Done() && waitsFor(step.Component, s.Component) }) ||
				slices.ContainsFunc(op.Steps[:i], func(s *projector.StepState) bool { return !s.Done() && s.Component == step.Component })
			require.False(t, held && step.Tries > 0, "%s has started too early", step.ID)
			require.True(t, held || step.Tries > 0 || len(running) == limit, "%s could have started", step.ID)
		}
		step := rapid.SampledFrom(running).Draw(t, "ends")
		end := events.StepFinished{StepRef: step.StepRef, Try: 1, Outcome: events.Succeeded}
		w.playHelm(step.Step, &end)
		w.append(end)
	}
	w.append(*reconcile.Next(op).Finish)
}

func TestACycleOnRecordDoesNotBlockARemoval(t *testing.T) {
	w := newWorld(t)
	w.deploy(events.Keep, "one:a", "two:b")
	for i, need := range []string{"two", "one"} {
		w.p.Definition.Components[i].Spec = fmt.Appendf(nil, `{"x-needs":[%q]}`, need)
	}
	w.remove(nil)
	require.Equal(t, removed, w.state())
}
