package projector

import (
	"cmp"
	"slices"

	"github.com/decklog/decklog/events"
)

// Failure is something that is failing now: a chart, a component, or, when
// Component is empty, the package as a whole.
type Failure struct {
	Component string
	Chart     string
	Release   events.Release
	Dropped   bool
	events.Failure
}

// Failures lists what is failing now, in order of deployment.
func (p *Package) Failures() []Failure { return append(p.operationFailures(), p.driftFailures()...) }

func (p *Package) operationFailures() []Failure {
	failures := p.partFailures()
	if p.Phase != events.PhaseFailed && p.Phase != events.PhaseRemovalFailed {
		return failures
	}
	whole := Failure{Failure: events.Failure{
		Reason: p.Reason, Message: p.Message, Manual: p.Manual, Time: p.Changed, Since: p.Changed,
		Removal: p.Phase == events.PhaseRemovalFailed,
	}}
	op := p.Operation
	if op == nil || op.End == nil || op.End.Outcome == events.Succeeded || op.Kind == events.Repair || op.Finishes != nil {
		if len(failures) > 0 {
			return failures
		}
		return []Failure{whole}
	}

	// An operation can fail between steps, and a rollback can take the chart
	// that failed off the record.
	if slices.ContainsFunc(failures, func(f Failure) bool { return f.Reason == p.Reason && p.cameInLastOperation(f) }) {
		return failures
	}
	if op.Halt != nil {
		if step := op.Step(op.Halt.Step); step != nil {
			whole.Component, whole.Chart, whole.Release, whole.Step = step.Component, step.Chart, step.Release, step.ID
		}
	}
	return append(failures, whole)
}

// cameInLastOperation does not go by the order of times, since clocks jump. A
// failure is either one of its steps', or was made by its final event.
func (p *Package) cameInLastOperation(f Failure) bool {
	step := p.Operation.Step(f.Step)
	return step != nil && (step.Failures > 0 || step.Expired) || f.Time.Equal(p.Changed)
}

// FailureIn returns the failure of a try, an operation or an observed revision that an event reports, if it does.
func FailureIn(e events.Event) (Failure, bool) {
	f := Failure{Failure: events.Failure{Time: e.Time, Since: e.Time}}
	switch payload, _ := e.Payload(); end := payload.(type) {
	case events.StepFinished:
		f.Component, f.Chart, f.Release = end.Component, end.Chart, end.Release
		f.Step, f.Reason, f.Message = end.ID, end.Reason, end.Message
		return f, end.Outcome == events.Failed
	case events.OperationFinished:
		f.Reason, f.Message = end.Reason, end.Message
		return f, end.Outcome == events.Failed
	case events.RevisionObserved:
		return releaseFailure(end.Release, end.Revision.Number, end.Status, cmp.Or(end.Since, e.Time)), end.Status == "failed" && !end.Own
	}
	return f, false
}

func (p *Package) partFailures() []Failure {
	var failures []Failure
	for _, component := range p.Components {
		for _, chart := range component.Charts {
			if chart.Status == events.StatusFailed && chart.Failure != nil {
				failures = append(failures, Failure{component.Name, chart.Name, chart.Release, chart.Dropped, *chart.Failure})
			}
		}
		if component.Status == events.StatusFailed && component.Failure != nil {
			failures = append(failures, Failure{Component: component.Name, Dropped: component.Dropped, Failure: *component.Failure})
		}
	}
	return failures
}
