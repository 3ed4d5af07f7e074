package reconcile_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// outcome is what happens to one try of a step. The zero outcome is plain success.
type outcome uint

const (
	fails outcome = 1 << iota
	// early has the try end before Helm writes a revision.
	early
	cancelled
	crashes
	superseded
	// late moves the cancel or the crash to just after the try's outcome is on record.
	late
)

func (f outcome) has(other outcome) bool { return f&other != 0 }

// script gives each try of a step its outcome. Steps go by their short names.
type script map[string][]outcome

func (s script) outcome(step *projector.StepState) outcome {
	if outcomes := s[short(step.ID)]; step.Tries < len(outcomes) {
		return outcomes[step.Tries]
	}
	return 0
}

// keepsFailing has more failures than any step has tries.
var keepsFailing = slices.Repeat([]outcome{fails}, 100)

func short(id string) string { return strings.Replace(id, "/ns/", "/", 1) }

func release(name string) events.Release { return events.Release{Namespace: "ns", Name: name} }

// pack reads components written as "name:chart,chart". A leading dash leaves
// one unselected. Those in onRemove get these actions.
func pack(version string, onRemove map[string]events.ActionSet, components ...string) *spec.Package {
	pkg := &spec.Package{Name: "shop", Definition: events.Definition{Version: version}}
	for _, text := range components {
		text, unselected := strings.CutPrefix(text, "-")
		name, charts, _ := strings.Cut(text, ":")
		component := spec.Component{Name: name, Selected: !unselected}
		for chart := range strings.FieldsFuncSeq(charts, func(r rune) bool { return r == ',' }) {
			component.Charts = append(component.Charts, spec.Chart{Name: chart, Version: version, Release: release(chart)})
		}
		text = fmt.Sprintf(`{"name":%q,"actions":%s}`, name, must(json.Marshal(events.Actions{OnRemove: onRemove[name]})))
		pkg.Components = append(pkg.Components, component)
		pkg.Definition.Components = append(pkg.Definition.Components, events.ComponentDefinition{Name: name, Spec: []byte(text)})
	}
	return pkg
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// world plays the operation loop and Helm around the real reconciler and fold.
type world struct {
	t   require.TestingT
	p   *projector.Package
	log []events.Event
	// helm holds the releases that exist.
	helm map[events.Release]events.Found
	// pasts holds what Helm had at each event.
	pasts    []map[events.Release]events.Found
	onRemove map[string]events.ActionSet
	outcome  func(*projector.StepState) outcome
	// tries lists what the last operation started, in order.
	tries     []string
	operation string
}

func newWorld(t require.TestingT) *world {
	return &world{t: t, p: &projector.Package{}, helm: map[events.Release]events.Found{}, outcome: script{}.outcome}
}

// with sets the script of the next operation.
func (w *world) with(s script) *world {
	w.outcome = s.outcome
	return w
}

func (w *world) deploy(policy events.FailurePolicy, components ...string) {
	pkg := pack(fmt.Sprint("v", w.p.Generation+1), w.onRemove, components...)
	plan, err := reconcile.Deploy(w.p, pkg, events.Policy{OnFailure: policy})
	require.NoError(w.t, err)
	w.run(plan)
}

func (w *world) remove(globs []string, skip ...string) {
	plan, err := reconcile.Remove(w.p, w.finalizing(), globs, skip)
	require.NoError(w.t, err)
	w.run(plan)
}

func (w *world) prune() {
	plan, err := reconcile.Prune(w.p, w.finalizing())
	require.NoError(w.t, err)
	w.run(plan)
}

func (w *world) rollback(generation int) {
	good := w.p.Good[slices.IndexFunc(w.p.Good, func(g projector.Generation) bool { return g.Number == generation })]
	past := &projector.Package{}
	for _, e := range w.log[:good.Seq] {
		require.NoError(w.t, past.Apply(e))
	}
	plan, err := reconcile.Rollback(w.p, reconcile.Target{Generation: past.Content(good)}, w.finalizing())
	require.NoError(w.t, err)
	w.run(plan)
}

func (w *world) finalizing() reconcile.Finalizing {
	f := reconcile.Finalizing{Policy: events.Policy{Retries: 2}, Latest: map[events.Release]events.Revision{}}
	for release, found := range w.helm {
		f.Latest[release] = found.Latest
	}
	return f
}

func (w *world) append(payload events.Payload) {
	key := events.Key{Cluster: "c", StateNamespace: "zarf", Package: "shop"}
	seq := uint64(len(w.log))
	e := must(events.New(key, w.operation, events.Actor{User: "ann", Host: "desk"}, payload))
	e = must(e.Seal("ledger", events.Head{Seq: seq}, time.Unix(int64(seq), 0)))
	w.log, w.pasts = append(w.log, e), append(w.pasts, maps.Clone(w.helm))
	require.NoError(w.t, w.p.Apply(e))
}

// run brings a plan to its final event, and checks on the way what must hold of any operation.
func (w *world) run(plan reconcile.Plan) {
	w.operation, w.tries = fmt.Sprint("op", len(w.log)), nil
	w.append(plan.Start)
	if plan.Definition != nil {
		w.append(*plan.Definition)
	}
	for _, step := range plan.Waived {
		w.append(events.StepFinished{StepRef: step, Outcome: events.Skipped})
	}
	w.drive()
}

// recovering returns the world of a recovery that finds only the first events.
func (w *world) recovering(count int) *world {
	cut := newWorld(w.t)
	cut.log, cut.helm, cut.operation = slices.Clone(w.log[:count]), maps.Clone(w.pasts[count-1]), w.log[count-1].Operation
	for _, e := range cut.log {
		require.NoError(w.t, cut.p.Apply(e))
	}
	return cut
}

func (w *world) drive() {
	done := map[string]bool{}
	for _, e := range w.log {
		if f, ok := must(e.Payload()).(events.StepFinished); ok && e.Operation == w.operation {
			done[f.ID] = f.Outcome == events.Succeeded || f.Outcome == events.Skipped
		}
	}
	for w.p.Open() {
		require.Less(w.t, len(w.tries), 500, "every operation ends")
		d := reconcile.Next(w.p.Operation)
		if d.Finish != nil {
			w.append(*d.Finish)
			break
		}
		if d.Resolve != nil {
			end := events.StepFinished{StepRef: d.Resolve.StepRef, Try: d.Resolve.Tries, Outcome: events.Undetermined, Reason: events.ReasonInterrupted}
			if d.Resolve.Kind == events.StepApply {
				end.Outcome = events.Failed
			}
			w.append(end)
			continue
		}
		require.NotEmpty(w.t, d.Start, "nothing runs, so the reconciler must start a step or finish")
		step := d.Start[0]
		require.False(w.t, done[step.ID], "%s starts again after it was done", step.ID)
		w.tries = append(w.tries, short(step.ID))
		done[step.ID] = w.try(step.Step, step.Tries+1, w.outcome(step)) == events.Succeeded
	}
	w.outcome = script{}.outcome
	w.checkAtRest()
}

func (w *world) try(step events.Step, number int, f outcome) events.Outcome {
	w.append(events.StepStarted{Step: step, Try: number, Found: w.helm[step.Release]})
	require.Zero(w.t, reconcile.Next(w.p.Operation), "a running step is waited for")
	if step.Kind == events.StepApply {
		_, chart := w.p.Chart(step.Release)
		require.NotNil(w.t, chart, "a release is on record before it is made")
	}
	if !f.has(late) {
		w.disturb(f)
	}

	end := events.StepFinished{StepRef: step.StepRef, Try: number, Outcome: events.Succeeded}
	switch orphan := reconcile.Next(w.p.Operation).Resolve; {
	case orphan != nil && f.has(fails) && step.Kind == events.StepApply:
		end.Outcome, end.Reason = events.Failed, events.ReasonInterrupted
	case orphan != nil && (f.has(fails) || step.Kind != events.StepApply):
		end.Outcome, end.Reason = events.Undetermined, events.ReasonInterrupted
	case orphan == nil && reconcile.Stops(w.p.Operation, step):
		end.Outcome, end.Reason = events.Failed, events.ReasonCancelled
	case f.has(fails) && step.Kind == events.StepAction:
		end.Outcome, end.Reason, end.Message, end.Manual = events.Failed, events.ReasonActionFailed, "refused", []string{"run it"}
	case f.has(fails):
		end.Outcome, end.Reason, end.Message = events.Failed, events.ReasonChartFailed, "broke"
	}
	if end.Outcome == events.Succeeded || !f.has(early) {
		w.playHelm(step, &end)
	}
	w.append(end)
	if f.has(late) {
		w.disturb(f)
	}
	return end.Outcome
}

func (w *world) disturb(f outcome) {
	if f.has(cancelled) {
		w.append(events.CancelRequested{Via: "SIGINT"})
	}
	if f.has(crashes) {
		w.append(events.OperationResumed{})
	}
	if f.has(superseded) {
		w.append(events.OperationSuperseded{Message: "zarf has written since"})
	}
}

func (w *world) playHelm(step events.Step, end *events.StepFinished) {
	found, ok := w.helm[step.Release], end.Outcome == events.Succeeded
	status := "failed"
	switch {
	case step.Kind == events.StepApply, step.Kind == events.StepRollback:
		found.Latest = events.Revision{Number: found.Latest.Number + 1, UID: fmt.Sprint(len(w.log))}
		end.Revision = found.Latest
		if ok {
			found.Deployed, status = found.Latest, "deployed"
		}
		w.append(events.ObjectsAnnounced{StepRef: step.StepRef, Objects: []events.Object{{Kind: "Pod", Name: found.Latest.UID}}})
	case step.Kind == events.StepUninstall && ok && found.Latest.Exists():
		found.Deployed, status = events.Revision{}, "uninstalled"
		_, chart := w.p.Chart(step.Release)
		require.NotNil(w.t, chart, "an uninstall needs the release's objects from the record")
	case step.Kind == events.StepPurge && ok:
		delete(w.helm, step.Release)
		return
	default:
		return
	}
	w.helm[step.Release] = found
	w.append(events.ReleaseStatusChanged{StepRef: step.StepRef, Revision: found.Latest, Status: status})
}

func (w *world) checkAtRest() {
	require.NotContains(w.t, []events.Phase{events.PhaseDeploying, events.PhaseRemoving}, w.p.Phase)
	ended := []events.Status{events.StatusSucceeded, events.StatusFailed}
	for _, component := range w.p.Components {
		require.Contains(w.t, ended, component.Status, "component %s", component.Name)
		require.NotEmpty(w.t, w.p.Definition.Component(component.Name).Spec, "Zarf skips %s unless it is defined", component.Name)
	}
	listed := map[events.Release]bool{}
	for _, chart := range w.p.Charts() {
		require.Contains(w.t, ended, chart.Status, "chart %s", chart.Name)
		require.False(w.t, listed[chart.Release], "%s is on record twice", chart.Release)
		listed[chart.Release] = true
	}
	// Only a waived purge may leave Helm's records behind.
	for _, step := range w.p.Operation.Steps {
		if step.Kind == events.StepPurge && step.Last.Outcome == events.Skipped && !listed[step.Release] {
			delete(w.helm, step.Release)
		}
	}
	for release := range maps.Keys(w.helm) {
		require.True(w.t, listed[release], "%s exists and was forgotten", release)
	}
	if w.p.Operation.End.Outcome == events.Failed {
		require.NotEmpty(w.t, w.p.Failures(), "a failure must show")
	}
}

// state spells the record in one line: the phase and the reason, then each
// component with its charts. A "!" marks what is failed, a "~" what is dropped.
func (w *world) state() string {
	mark := func(name string, status events.Status, dropped bool) string {
		if dropped {
			name = "~" + name
		}
		if status == events.StatusFailed {
			name += "!"
		}
		return name
	}
	words := []string{fmt.Sprintf("%s/%s", w.p.Phase, w.p.Reason)}
	for _, component := range w.p.Components {
		var charts []string
		for _, chart := range component.Charts {
			charts = append(charts, mark(chart.Name+"@"+chart.Version, chart.Status, chart.Dropped))
		}
		words = append(words, mark(component.Name, component.Status, component.Dropped)+"("+strings.Join(charts, " ")+")")
	}
	return strings.Join(words, " ")
}

// failures spells each of the package's failures as component/chart:reason.
func (w *world) failures() string {
	var words []string
	for _, f := range w.p.Failures() {
		words = append(words, fmt.Sprintf("%s/%s:%s", f.Component, f.Chart, f.Reason))
	}
	return strings.Join(words, " ")
}

// ending is what a table expects of the last operation.
type ending struct{ tries, state, failures string }

func (w *world) ending() ending { return ending{strings.Join(w.tries, " "), w.state(), w.failures()} }
