package projector

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// CurrentProgress returns how far the open operation has come or, if there is none, the one that
// left the package other than Ready. It is nil for a Ready package, and where the record does not say.
func (p *Package) CurrentProgress() *events.Progress {
	if !p.Open() || !setsPhase(p.Operation.Kind) {
		return p.Progress
	}
	return p.progressOfOperation()
}

// setsPhase reports whether an operation of some kind gives the package a phase of its own while it runs.
func setsPhase(kind events.OperationKind) bool { return kind != events.Settle && kind != events.Repair }

// UnfinishedRollback returns the progress of the rollback that has left the package Failed, or nil.
func (p *Package) UnfinishedRollback() *events.Progress {
	if p.Phase != events.PhaseFailed || p.Progress == nil || p.Progress.Kind != events.Rollback {
		return nil
	}
	return p.Progress
}

// progressOfOperation works out the progress of the package's operation from its steps.
func (p *Package) progressOfOperation() *events.Progress {
	op := p.Operation
	progress := &events.Progress{Kind: op.Kind, Restores: op.Restores, Only: op.Only, Charts: op.ChartProgress()}
	progress.Charts = append(progress.Charts, p.stillNotReached()...)
	if op.Kind == events.Remove {
		progress.Only = op.Selection()
	}
	if op.End != nil {
		return Stopped(progress)
	}
	return progress
}

// stillNotReached returns the charts that an earlier deploy never reached, in the components that the present one leaves out.
func (p *Package) stillNotReached() (charts []events.ChartProgress) {
	if p.Progress == nil || p.Progress.Kind != events.Deploy || p.Operation.Kind != events.Deploy {
		return nil
	}
	for _, chart := range p.Progress.Charts {
		if chart.Result != events.ChartNotReached || slices.Contains(p.Operation.Deploys, chart.Component) {
			continue
		}
		component := p.Component(chart.Component)
		if dropped := p.rank(chart.Component) < 0 || component != nil && component.Dropped; !dropped {
			charts = append(charts, chart)
		}
	}
	return charts
}

// ChartProgress lists the releases that the operation's plan works on, and its components that have none.
func (o *Operation) ChartProgress() []events.ChartProgress {
	type subject struct {
		component string
		release   events.Release
	}
	hasCharts := map[string]bool{}
	for _, step := range o.Steps {
		if step.changesRelease() {
			hasCharts[step.Component] = true
		}
	}
	var order []subject
	planned, undoing := map[subject][]*StepState{}, map[subject][]*StepState{}
	for _, step := range o.Steps {
		of := subject{step.Component, step.Release}
		switch {
		case step.Component == "", hasCharts[step.Component] && !step.changesRelease():
		case step.Cleanup && step.changesRelease() && step.Kind != events.StepPurge:
			undoing[of] = append(undoing[of], step)
		case step.Cleanup, !step.changesRelease() && step.Release != events.Release{}:
		default:
			if planned[of] == nil {
				order = append(order, of)
			}
			planned[of] = append(planned[of], step)
		}
	}

	charts := make([]events.ChartProgress, len(order))
	for i, of := range order {
		first := planned[of][0]
		charts[i] = events.ChartProgress{
			Component: of.component, Release: of.release, Name: first.Chart, Version: first.Version, Replaces: first.Replaces,
			Found: first.foundRevision(), Foreign: first.FoundForeign, Result: o.resultOf(planned[of]), Hooks: first.Last.Hooks,
		}
		if undoing[of] != nil {
			charts[i].Undo = o.resultOf(undoing[of])
		}
	}
	return charts
}

// changesRelease reports whether the step gives a release a new revision, or takes the release away.
func (s *StepState) changesRelease() bool {
	return s.Kind == events.StepApply || s.Kind == events.StepRollback || s.Kind == events.StepUninstall || s.Kind == events.StepPurge
}

func (s *StepState) foundRevision() int {
	if s.Tries == 0 {
		return s.Expect.Number
	}
	return s.Found.Latest.Number
}

// resultOf sums up the steps of one chart, or of a component without charts.
func (o *Operation) resultOf(steps []*StepState) events.ChartResult {
	next := slices.IndexFunc(steps, func(s *StepState) bool { return !s.Done() })
	if next < 0 {
		return steps[0].achievement()
	}
	step := steps[next]
	begun := slices.ContainsFunc(steps, func(s *StepState) bool { return s.Tries > 0 })
	// After a halt only the cleanup goes on.
	goesOn := o.Superseded == "" && (o.Halt == nil || step.Cleanup)
	cutShort := slices.Contains([]events.Reason{events.ReasonCancelled, events.ReasonInterrupted, events.ReasonSuperseded}, step.Last.Reason)
	switch {
	case !begun && goesOn:
		return events.ChartPending
	case !begun:
		return events.ChartNotReached
	case step.Running:
		return events.ChartInProgress
	case step.Last.Outcome == events.Failed && !cutShort && (step.Exhausted() || !goesOn):
		return events.ChartFailed
	case goesOn:
		return events.ChartInProgress
	}
	return events.ChartInterrupted
}

// achievement is the result of a step that is done.
func (s *StepState) achievement() events.ChartResult {
	switch {
	case !s.changesRelease():
		return events.ChartCompleted
	case s.Last.Outcome == events.Skipped && !s.Cleanup && s.Kind != events.StepPurge:
		return events.ChartUnchanged // an uninstall too, if it was waived or another package has the release
	case s.Kind == events.StepUninstall || s.Kind == events.StepPurge:
		return events.ChartRemoved
	case s.Kind == events.StepRollback:
		return events.ChartRolledBack
	}
	return applied(s.foundRevision())
}

// applied is the result of a deploy that has written a revision over the one that it found, which is 0 for none.
func applied(found int) events.ChartResult {
	if found == 0 {
		return events.ChartInstalled
	}
	return events.ChartUpgraded
}

// Stopped returns a progress, which may be nil, as it stands once nobody works on its operation any more.
func Stopped(progress *events.Progress) *events.Progress {
	stop := func(result events.ChartResult) events.ChartResult {
		switch result { //nolint:exhaustive // the others are final
		case events.ChartPending:
			return events.ChartNotReached
		case events.ChartInProgress:
			return events.ChartInterrupted
		}
		return result
	}
	return withCharts(progress, func(charts []events.ChartProgress) {
		for i, chart := range charts {
			charts[i].Result, charts[i].Undo = stop(chart.Result), stop(chart.Undo)
		}
	})
}

// withCharts returns a copy of a progress whose charts a function has changed, or nil for nil.
func withCharts(progress *events.Progress, change func([]events.ChartProgress)) *events.Progress {
	if progress == nil {
		return nil
	}
	changed := *progress
	changed.Charts = slices.Clone(progress.Charts)
	change(changed.Charts)
	return &changed
}

// Written is what Helm's records show of an operation's work on a release.
type Written struct {
	// Revisions counts those that the operation wrote, and Deployed is set if the release's newest revision has that status.
	Revisions int
	Deployed  bool
}

// PresumeProgress brings the progress in another ledger's secret up to what Helm's records show. The secret
// is not written for each chart of an outlook, so the operation may have come further than the secret says.
func (p *Package) PresumeProgress(inOrder bool, written func(events.Release) Written) {
	p.Progress = withCharts(p.Progress, func(charts []events.ChartProgress) {
		passed := false // whether the operation is known to have gone on to a later chart
		for i := range slices.Backward(charts) {
			chart := &charts[i]
			if chart.Release == (events.Release{}) || p.Progress.Kind.Removes() {
				continue
			}
			found := written(chart.Release)
			switch {
			case chart.Undo == events.ChartInProgress && found.Revisions > 1 && found.Deployed:
				chart.Undo = events.ChartRolledBack
			case chart.Result != events.ChartPending && chart.Result != events.ChartInProgress:
			case found.Revisions == 0 && passed:
				chart.Result = events.ChartUnchanged
			case found.Revisions == 0:
			case !found.Deployed:
				chart.Result = events.ChartInProgress
			case p.Progress.Kind == events.Rollback:
				chart.Result = events.ChartRolledBack
			default:
				chart.Result = applied(chart.Found)
			}
			passed = passed || inOrder && found.Revisions > 0
		}
	})
}

// countCharts counts the charts on record together with those that the last operation has planned, and those of
// them that are done: as that operation meant them to be or, if it left them out, as an earlier one did.
func (p *Package) countCharts() (total, done int) {
	planned := p.plannedReleases()
	for _, isDone := range planned {
		if isDone {
			done++
		}
	}
	total = len(planned)
	for _, chart := range p.Charts() {
		if _, isPlanned := planned[chart.Release]; isPlanned {
			continue
		}
		total++
		if chart.Status == events.StatusSucceeded {
			done++
		}
	}
	return total, done
}

// plannedReleases says of each release in [Package.CurrentProgress] whether it is done, and not undone. Each
// commit of an open operation asks, so that case goes by the steps, and does not work out the whole progress.
func (p *Package) plannedReleases() (planned map[events.Release]bool) {
	var charts []events.ChartProgress
	switch {
	case p.Open() && setsPhase(p.Operation.Kind):
		planned = make(map[events.Release]bool, len(p.Operation.Steps))
		for _, step := range p.Operation.Steps {
			if step.changesRelease() {
				planned[step.Release] = step.Done() && !step.Cleanup
			}
		}
		charts = p.stillNotReached()
	case p.Progress != nil:
		planned, charts = map[events.Release]bool{}, p.Progress.Charts
	}
	for _, chart := range charts {
		if chart.Release != (events.Release{}) {
			planned[chart.Release] = chart.Result.Done() && chart.Undo == ""
		}
	}
	return planned
}
