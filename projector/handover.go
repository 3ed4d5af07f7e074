package projector

import (
	"cmp"
	"slices"

	"github.com/decklog/decklog/events"
)

// CurrentHandover returns what another home would have to finish if the open operation's owner died now
// or, if there is no such operation, what an earlier one has left. It is nil if that is nothing.
func (p *Package) CurrentHandover() *events.Handover {
	op := p.Operation
	if !p.Open() || !setsPhase(op.Kind) || op.Finishes != nil && op.Halt == nil {
		return p.Handover
	}
	h := &events.Handover{Operation: op.ID, Kind: op.Kind, Actor: op.Actor, Policy: op.Policy}
	switch {
	case op.Superseded != "":
		return nil
	case op.Kind == events.Deploy:
		return op.handOverDeploy(h)
	case op.Kind.Removes():
		return op.handOverRemoval(h)
	}
	return nil
}

func (o *Operation) handOverDeploy(h *events.Handover) *events.Handover {
	rollsBack := o.Policy.OnFailure == events.RollBack
	h.LastSteps = true
	for _, step := range o.Steps {
		isRunningChart := rollsBack && step.Kind == events.StepApply && step.Running
		h.LastSteps = h.LastSteps && (step.Cleanup || step.Done() || isRunningChart)
		switch {
		case step.Kind == events.StepDeleteData && step.Tries > 0:
			return nil // the deploy is past undoing
		case step.Kind == events.StepAction && step.Cleanup && step.Tries == 0:
			h.OnFailure = append(h.OnFailure, step.StepRef)
		case step.Kind == events.StepApply && step.Tries > 0:
			mayBeReverted := step.Last.Outcome == events.Failed && o.Policy.For(step.Step).OnFailure == events.Revert
			if mayBeReverted || rollsBack && step.Last.Outcome != events.Skipped {
				h.Applied = append(h.Applied, step.asApplied())
			}
		case step.Kind == events.StepImages || step.Kind == events.StepRepository:
			putsBack := rollsBack || o.Policy.OnFailure == events.Revert
			h.Overwrote = h.Overwrote || putsBack && (step.Running || !step.Moved.IsZero())
		case step.Kind == events.StepRestore && step.Done():
			h.Overwrote = false
		}
	}
	if o.Before != nil {
		h.Before, h.BeforeDigest = layoutOf(o.Before.Components), o.Before.Definition.Digest
	}
	if !rollsBack && !h.Overwrote && len(h.Applied)+len(h.OnFailure) == 0 {
		return nil
	}
	return h
}

func (s *StepState) asApplied() events.AppliedChart {
	return events.AppliedChart{
		Step:  events.Step{StepRef: s.StepRef, NoWait: s.NoWait, Overrides: s.Overrides},
		Found: s.Found, Replaces: s.Replaces, Outcome: s.Last.Outcome, Reason: s.Last.Reason, Revision: s.Last.Revision, Adopted: s.Adopted,
	}
}

// layoutOf returns as much of some components as [Package.undo] takes from them.
func layoutOf(components []events.Component) []events.Component {
	layout := cloneComponents(components)
	for _, component := range layout {
		for i, chart := range component.Charts {
			component.Charts[i] = events.Chart{Release: chart.Release, Status: chart.Status, Dropped: chart.Dropped}
		}
	}
	return layout
}

func (o *Operation) handOverRemoval(h *events.Handover) *events.Handover {
	// A restored ledger halts a removal that nothing else has stopped.
	if o.Cancelled || o.Halt != nil && (o.Halt.Step != "" || !o.Inherited) {
		return nil
	}
	if o.Finishes != nil {
		h = new(o.Finishes.Handover)
		h.Finishers = append(slices.Clip(h.Finishers), o.ID)
		return h
	}
	h.Removes = o.Removes
	for _, step := range o.Steps {
		switch {
		case step.Cleanup || step.Kind == events.StepSettle:
		case !step.Done():
			h.Steps = append(h.Steps, events.Step{StepRef: step.StepRef, Retries: step.Retries, Version: step.Version, Expect: step.Expect})
		case step.Tries == 0 && step.Kind != events.StepAction:
			h.Waived = append(h.Waived, step.StepRef)
		}
	}
	return h
}

// Selection names the components that the user asked a removal to take off the record.
func (o *Operation) Selection() []string {
	if o.Finishes != nil {
		return o.Finishes.Removes
	}
	return o.Removes
}

// takeUp folds the start of an operation that finishes another.
func (p *Package) takeUp(finishing events.Finishing) {
	h := finishing.Handover
	h.Finishers = append(slices.Clip(h.Finishers), p.Operation.ID)
	p.Handover = &h
}

// concludeHandover folds the end of a settling that has taken up a handover. The package stays as failed as it was.
func (p *Package) concludeHandover(f events.OperationFinished) {
	op := p.Operation
	p.Message, p.Manual = f.Message, f.Manual
	p.Progress = withCharts(p.Progress, func(charts []events.ChartProgress) {
		for i, chart := range charts {
			undoing := slices.DeleteFunc(slices.Clone(op.Steps), func(s *StepState) bool { return s.Release != chart.Release || s.Kind == events.StepPurge })
			if len(undoing) > 0 {
				charts[i].Undo = op.resultOf(undoing)
			}
		}
	})
	p.Progress = Stopped(p.Progress)
	if f.Undone {
		p.undoTo(op.Finishes.Before)
	}
	if !f.HandsOver || p.Handover == nil {
		p.Handover = nil
		return
	}
	kept := *p.Handover
	if !op.Inherited {
		kept.Setback = cmp.Or(kept.Setback, events.UndoFailed)
	}
	p.Handover = &kept
}

// undoTo is [Package.undo] for a deploy of another home's. The settling has put the earlier definition back itself, if it could.
func (p *Package) undoTo(layout []events.Component) {
	before := &Package{Record: events.Record{Components: cloneComponents(layout)}}
	for _, component := range slices.Clone(p.Components) {
		if len(layout) > 0 && len(component.Charts) == 0 && before.Component(component.Name) == nil {
			p.dropComponent(component.Name)
		}
	}
	p.undo(&Snapshot{cloneDefinition(p.Definition), before.Components})
}

// LacksOutcome reports whether a later state of the open operation has an outcome by which
// another home would finish or resume it differently: a cancel, a failure, or an action that is done.
func (s Shown) LacksOutcome(now *Package) bool {
	if s.State == nil || !s.State.Open() {
		return false // the next try writes in any case
	}
	return s.State.Head.Seq < now.Head.Seq && s.State.outcomes() != now.outcomes()
}

// HasOutcomes reports whether the open operation has any outcome that [Shown.LacksOutcome] looks for.
func (p *Package) HasOutcomes() bool { return p.outcomes() != outcomeCounts{} }

// outcomeCounts sums up what [Shown.LacksOutcome] compares.
type outcomeCounts struct {
	stoppedRemoval        bool
	failedCharts, actions int
}

func (p *Package) outcomes() outcomeCounts {
	op := p.Operation
	counts := outcomeCounts{stoppedRemoval: op.Kind.Removes() && op.Halt != nil}
	if op.Kind == events.Deploy && op.Halt != nil && !op.Cancelled {
		for _, step := range op.Steps {
			if step.Kind == events.StepApply {
				counts.failedCharts += step.Failures
			}
		}
	}
	if p.Resumable != nil {
		counts.actions = len(p.Resumable.Actions)
	}
	return counts
}
