package projector

import (
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

func (p *Package) finish(e events.Event, f events.OperationFinished) {
	op := p.Operation
	if setsPhase(op.Kind) && f.HandsOver {
		p.Handover = p.CurrentHandover()
	} else if setsPhase(op.Kind) {
		p.Handover = nil
	}
	op.End, p.Blocked = &f, ""
	for _, step := range op.Steps {
		step.clearRunning()
	}
	switch succeeded := f.Outcome == events.Succeeded; {
	case op.Kind == events.Settle && op.Finishes != nil:
		p.concludeHandover(f)
	case op.Kind == events.Settle && succeeded:
		p.Abandoned = ""
	case op.Kind == events.Settle:
	case op.Kind == events.Repair && (succeeded || !op.triedRollback()): // the drift on record says what is left
	case succeeded:
		p.succeed(e, f)
		p.recordProgress()
	default:
		p.fail(e, f)
		p.recordProgress()
	}
	op.Before = nil
}

// recordProgress keeps how far an operation got that has left the package failing, as the operation itself
// is forgotten when the next one starts, and is no part of the package secret.
func (p *Package) recordProgress() {
	if p.Phase == events.PhaseReady || p.Phase == events.PhaseRemoved {
		p.Progress = nil
		return
	}
	p.Progress = p.progressOfOperation()
}

func (p *Package) succeed(e events.Event, f events.OperationFinished) {
	op := p.Operation
	p.Resumable = nil
	for _, name := range slices.Concat(op.Deploys, op.Removes) {
		p.completeComponent(name) // those without steps are still to do
	}
	if len(p.Components) == 0 && (op.Kind == events.Remove || op.Kind == events.Prune && len(p.KeptData) == 0) {
		p.forget(events.ReasonRemoved, "")
		return
	}

	// What the operation left alone may still be failing.
	for _, failure := range p.partFailures() {
		switch {
		case failure.Removal && op.Kind.Removes():
			p.setPhase(events.PhaseRemovalFailed, failure.Reason, failure.Message, failure.Manual)
			return
		case !failure.Dropped:
			p.setPhase(events.PhaseFailed, failure.Reason, failure.Message, failure.Manual)
			return
		}
	}
	if op.Kind.Removes() {
		p.setPhase(events.PhaseReady, events.ReasonDeployed, "", nil)
		return
	}
	p.setPhase(events.PhaseReady, f.Reason, f.Message, nil)
	p.recordGoodGeneration(e, op.Actor.String(), op.Message)
}

func (p *Package) fail(e events.Event, f events.OperationFinished) {
	op := p.Operation
	if f.Undone && op.Before != nil {
		p.undo(op.Before)
	}
	p.failWith(events.Failure{Reason: f.Reason, Message: f.Message, Manual: f.Manual, Time: e.Time, Removal: op.Kind.Removes()})
}

// Interrupt fails whatever a record from another ledger shows as under way.
func (p *Package) Interrupt(message string, now time.Time) {
	removal := p.Phase == events.PhaseRemoving || p.Phase == events.PhaseRemovalFailed
	p.failWith(events.Failure{Reason: events.ReasonInterrupted, Message: message, Time: now, Removal: removal})
	p.Progress = Stopped(p.Progress)
}

func (p *Package) failWith(failure events.Failure) {
	for i := range p.Components {
		failUnfinished(&p.Components[i], failure)
	}
	phase := events.PhaseFailed
	if failure.Removal {
		phase = events.PhaseRemovalFailed
	}
	p.setPhase(phase, failure.Reason, failure.Message, failure.Manual)
}

// failUnfinished fails whatever is still in progress in a component. It records the
// failure on the charts in progress or, if there are none, on the component.
func failUnfinished(component *events.Component, failure events.Failure) {
	chartFailed := false
	for i := range component.Charts {
		if chart := &component.Charts[i]; inProgress(chart.Status) {
			chart.Status, chart.Failure, chartFailed = events.StatusFailed, continueFailure(chart.Failure, failure), true
		}
	}
	switch {
	case !inProgress(component.Status):
	case chartFailed:
		component.Status, component.Failure = events.StatusFailed, nil
	default:
		component.Status, component.Failure = events.StatusFailed, continueFailure(component.Failure, failure)
	}
}

func inProgress(s events.Status) bool {
	return s == events.StatusDeploying || s == events.StatusRemoving
}

// undo restores the definition and the layout that a rolled-back deploy found.
// Each chart keeps what is true of it now.
func (p *Package) undo(before *Snapshot) {
	if len(before.Components) == 0 {
		// Nothing came before, so the emptied components stay to say what failed.
		for i := range p.Components {
			p.Components[i].Status = events.StatusFailed
		}
		return
	}
	now := &Package{Record: p.Record, Definition: p.Definition}
	p.Definition, p.Components = before.Definition, before.Components
	for component, chart := range p.Charts() {
		if _, current := now.Chart(chart.Release); current != nil {
			dropped := chart.Dropped
			*chart = *current
			chart.Dropped = dropped
			if chart.Status == events.StatusFailed {
				component.Status = events.StatusFailed
			}
		}
	}
	// A release that the deploy took over was returned, not uninstalled.
	for component, chart := range now.Charts() {
		if _, known := p.Chart(chart.Release); known != nil {
			continue
		}
		if p.rank(component.Name) < 0 {
			p.Definition.Components = append(p.Definition.Components, now.Definition.Component(component.Name))
		}
		target := p.ensureComponent(component.Name)
		if target.Status == "" {
			target.Status, target.Generation = component.Status, component.Generation
		}
		target.Charts = append(target.Charts, *chart)
	}
}
