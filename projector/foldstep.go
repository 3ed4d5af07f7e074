package projector

import (
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

func (p *Package) startStep(now time.Time, s events.StepStarted) {
	op := p.Operation
	step := op.stepFor(s.Step)
	step.Tries, step.Running, step.Orphaned, step.Found = s.Try, true, false, s.Found
	if step.Began.IsZero() && s.Action != nil && s.Action.TimeLimit() > 0 {
		step.Began = now
	}
	if s.Kind == events.StepAction {
		step.Inputs = s.Values
	}
	p.forgetUndoneActions(s)

	switch {
	case s.Cleanup || s.Component == "":
	case slices.Contains(op.Removes, s.Component):
		if component := p.Component(s.Component); component != nil {
			component.Status = events.StatusRemoving
		}
	case slices.Contains(op.Deploys, s.Component):
		component := p.ensureComponent(s.Component)
		component.Status, component.Generation = events.StatusDeploying, p.Generation
	}

	switch effectOf(s.Kind, s.Cleanup) {
	case deploysChart:
		chart := p.ensureChart(s.Step)
		if chart.Status == "" {
			chart.TakenOver = s.Found.Latest.Exists()
		}
		step.Replaces = chart.Version
		chart.Name, chart.Version, chart.NoWait = s.Chart, s.Version, s.NoWait
		if chart.Revision != s.Found.Latest {
			chart.Repeats = ""
			step.FoundForeign = chart.Revision.Exists()
		}
		chart.Status, chart.Revision = events.StatusDeploying, s.Found.Latest
		chart.Images = imagesOfOnly(*chart, s.Found.Latest, s.Found.Deployed)
		if s.Found.Healthy && s.Found.Deployed == chart.Revision {
			p.noteHealthy(chart)
		}
	case uninstallsChart:
		if _, chart := p.Chart(s.Release); chart != nil {
			chart.Status = events.StatusRemoving
		}
	case noEffect, revertsChart, runsAction:
	}
}

func (p *Package) finishStep(now time.Time, f events.StepFinished) {
	op := p.Operation
	step := op.Step(f.ID)
	if step == nil {
		return
	}
	step.clearRunning()
	step.Last = Result{
		Outcome: f.Outcome, Reason: f.Reason, Message: f.Message, Manual: f.Manual, Kept: f.Kept, Revision: f.Revision, Hooks: f.Hooks,
	}
	uninstalled := effectOf(f.Kind, step.Cleanup) == uninstallsChart && f.Outcome == events.Succeeded
	if _, chart := p.Chart(f.Release); chart != nil && uninstalled {
		chart.Objects, chart.Adopted = nil, nil // each has gone, or is kept
	} else if chart != nil {
		chart.Objects, chart.Adopted = without(chart.Objects, f.Gone), without(chart.Adopted, f.Gone)
		noteImages(chart, step.Found.Latest, f.Images)
	}
	switch {
	case step.Done():
		p.noteFinishedAction(step)
		p.stepDone(step, f)
	case f.Outcome == events.Failed:
		step.Failures++
		p.stepFailed(step, now)
	}
}

func (p *Package) expireStep(now time.Time, x events.RetriesExpired) {
	step := p.Operation.Step(x.ID)
	if step == nil {
		return
	}
	step.Expired = true
	step.Last.Outcome, step.Last.Reason, step.Last.Message = events.Failed, events.ReasonTimeout, x.Message
	p.stepFailed(step, now)
}

func (p *Package) stepDone(step *StepState, f events.StepFinished) {
	op := p.Operation
	component, chart := p.Chart(step.Release)
	switch effect := effectOf(step.Kind, step.Cleanup); {
	case effect == runsAction && slices.Contains(op.Removes, step.Component):
		p.Finalized = append(p.Finalized, step.ID)
	case chart == nil:
	case op.Kind == events.Settle && !step.Cleanup && f.Revision.Exists() && Interrupted(chart):
		// The chart had got through, so the interruption is its component's.
		component.Failure = chart.Failure
		chart.Status, chart.Failure, chart.Connect = events.StatusSucceeded, nil, f.Connect
	case op.purged(step.Release):
		p.dropChart(step.Release)
	case effect == revertsChart:
		// The chart's status goes on saying how its deploy went.
		chart.Version, chart.Connect = step.Version, f.Connect
	case f.Reason == events.ReasonUnchanged:
		chart.HelmStatus = "deployed" // no status changed, so no event has said so
		fallthrough
	case effect == deploysChart:
		chart.Status, chart.Failure, chart.Connect = events.StatusSucceeded, nil, f.Connect
	}
	if !step.Cleanup && op.completed(step.Component) {
		p.completeComponent(step.Component)
	}
}

// Interrupted reports whether a chart counts as failed only because its deploy was interrupted.
func Interrupted(chart *events.Chart) bool {
	f := chart.Failure
	return chart.Status == events.StatusFailed && f != nil && f.Reason == events.ReasonInterrupted && !f.Removal
}

func (p *Package) stepFailed(step *StepState, now time.Time) {
	op := p.Operation
	if step.Exhausted() && !step.Cleanup {
		op.halt(Halt{Reason: step.Last.Reason, Step: step.ID})
	}
	if step.Kind == events.StepRepair {
		return // the chart's status goes on saying how its deploy went
	}
	failure := events.Failure{
		Step: step.ID, Reason: step.Last.Reason, Message: step.Last.Message, Manual: step.Last.Manual,
		Time: now, Removal: op.Kind.Removes(),
	}
	if component, chart := p.Chart(step.Release); chart != nil {
		chart.Status, chart.Failure = events.StatusFailed, continueFailure(chart.Failure, failure)
		if inProgress(component.Status) {
			component.Status, component.Failure = events.StatusFailed, nil // the failure is recorded on the chart
		} else if !chart.Dropped || component.Dropped {
			component.Status = events.StatusFailed
		}
	} else if component := p.Component(step.Component); component != nil && !step.Cleanup {
		component.Status, component.Failure = events.StatusFailed, continueFailure(component.Failure, failure)
	}
}

// continueFailure returns f with the Since of the earlier failure, if there is one.
func continueFailure(earlier *events.Failure, f events.Failure) *events.Failure {
	f.Since = f.Time
	if earlier != nil {
		f.Since = earlier.Since
	}
	return &f
}
