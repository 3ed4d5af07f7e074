package projector

import (
	"cmp"
	"slices"

	"github.com/decklog/decklog/events"
)

// Apply folds one sealed event of the package into its state. Events of
// unknown types, and of operations that are not open, change nothing.
func (p *Package) Apply(e events.Event) error {
	payload, err := e.Payload()
	if err != nil {
		return err
	}
	return p.join(e, payload)
}

// join gathers the parts of a payload, and folds the whole at its event.
func (p *Package) join(e events.Event, payload events.Payload) (err error) {
	if part, ok := payload.(events.PayloadPart); ok {
		p.Key, p.Parts = e.Key, append(slices.Clip(p.Parts), part.Text)
		return nil
	}
	if len(p.Parts) > 0 {
		payload, err = e.Join(p.Parts)
		p.Parts = nil
	}
	if err == nil {
		p.apply(e, payload)
	}
	return err
}

func (p *Package) apply(e events.Event, payload events.Payload) {
	p.Key = e.Key
	p.passTo(e.Ledger)
	changed := e.Time
	switch payload := payload.(type) {
	case events.RecoveryBlocked:
		p.Blocked = payload.Message
		return
	case events.SecretProjected:
		p.Current, p.Unprojected, p.Adopted, p.Blocked = e.Time, false, "", ""
		return
	case events.ProjectionAbandoned:
		p.Unprojected, p.Blocked = false, ""
		return
	case events.DriftFound:
		p.findDrift(e.Time, payload.Drift)
		return
	case events.DriftCleared:
		p.clearDrift(payload)
		return
	case events.GenerationsAdopted:
		p.adoptGenerations(e, payload.Generations)
		return
	case events.OperationStarted:
		p.start(e, payload)
	case events.DefinitionRecorded:
		p.define(payload)
	case events.RecordAdopted:
		p.adopt(e, payload)
		changed = cmp.Or(payload.Changed, e.Time)
	case events.RemovalObserved:
		p.forget(events.ReasonRemovedOutside, "another tool removed the package")
		p.Current, p.Unprojected, p.Blocked = e.Time, false, ""
	default:
		if !p.Open() || p.Operation.ID != e.Operation || !p.advance(e, payload) {
			return
		}
	}
	p.Ledger, p.Head, p.Changed = e.Ledger, e.Head(), changed
}

// passTo gives the package to a ledger. If another wrote its state, that came
// through a backup or the mirror, and counts as another machine's: its commands
// need consent, and its open operation is settled and not continued.
func (p *Package) passTo(ledger string) {
	if !p.Known() || ledger == p.Ledger {
		return
	}
	p.Definition = p.Definition.WithForeign(true)
	if p.Open() {
		p.Operation.Inherited = true
	}
}

// advance folds an event of the open operation, and reports whether it knew the type.
func (p *Package) advance(e events.Event, payload events.Payload) bool {
	op := p.Operation
	switch payload := payload.(type) {
	case events.StepStarted:
		p.startStep(e.Time, payload)
	case events.StepFinished:
		p.finishStep(e.Time, payload)
	case events.RetriesExpired:
		p.expireStep(e.Time, payload)
	case events.StepWaiting:
		if step := op.Step(payload.ID); step != nil {
			step.Waiting = payload.Message
		}
	case events.DeletionsRequested: // of older ledgers; it changes nothing
	case events.TroubleFound:
		if step := op.Step(payload.ID); step != nil {
			step.Troubles = append(step.Troubles, payload.Trouble)
		}
	case events.TroubleCleared:
		if step := op.Step(payload.ID); step != nil {
			step.Troubles = slices.DeleteFunc(step.Troubles, func(t events.Trouble) bool { return t == payload.Trouble })
		}
	case events.MovesAnnounced:
		if step := op.Step(payload.ID); step != nil {
			step.Moved = step.Moved.Then(payload.Moves)
		}
	case events.ImagePushed:
		op.notePushed(payload.ID, payload.Name)
	case events.RepositoryPushed:
		op.notePushed(payload.ID, payload.Name)
	case events.ObjectsAnnounced:
		if _, chart := p.Chart(payload.Release); chart != nil {
			chart.Objects = slices.Concat(chart.Objects, without(payload.Objects, chart.Objects))
		}
	case events.ObjectsAdopted:
		if _, chart := p.Chart(payload.Release); chart != nil {
			added := without(payload.Objects, chart.Adopted)
			chart.Adopted = slices.Concat(chart.Adopted, added)
			if step := op.Step(payload.ID); step != nil {
				step.Adopted = slices.Concat(step.Adopted, added)
			}
		}
	case events.DataKept:
		p.keepData(payload)
	case events.ReleaseStatusChanged:
		p.recordRevision(payload)
	case events.CancelRequested:
		op.Cancelled = true
		op.halt(Halt{Reason: events.ReasonCancelled, By: e.Actor.String() + " (" + payload.Via + ")"})
	case events.OperationResumed:
		p.resume()
	case events.OperationSuperseded:
		op.Superseded = payload.Message
	case events.OperationFinished:
		p.finish(e, payload)
	default:
		return false
	}
	return true
}

func (p *Package) start(e events.Event, s events.OperationStarted) {
	if !p.Live() {
		p.FirstDeployed = e.Time
	}
	op := &Operation{
		ID: e.Operation, Kind: s.Kind, Actor: e.Actor, Started: e.Time, Policy: s.Policy,
		Deploys: s.Deploys, Removes: s.Removes, Restores: s.Restores, Only: s.Only, Message: brief(s.Message), Finishes: s.Finishes,
	}
	for _, step := range s.Steps {
		op.Steps = append(op.Steps, &StepState{Step: step})
	}
	if s.Policy.OnFailure == events.RollBack && s.Finishes == nil {
		op.Before = &Snapshot{cloneDefinition(p.Definition), cloneComponents(p.Components)}
	}
	p.Operation, p.Target, p.Unprojected, p.Blocked = op, s.Target, true, ""
	p.Current = e.Time
	p.LaterOperations++
	if setsPhase(s.Kind) {
		p.Handover, p.Resumable = nil, s.Resumable
	}
	if s.Finishes != nil {
		p.takeUp(*s.Finishes)
	}
	if !setsPhase(s.Kind) {
		return // the package stands as the last operation left it
	}
	p.Abandoned = ""
	if s.Kind.Removes() {
		p.Deletion = cmp.Or(s.Deletion, p.Deletion)
		p.setPhase(events.PhaseRemoving, events.ReasonInProgress, "", nil)
		return
	}
	p.Generation, p.LaterOperations, p.Finalized = s.Generation, 0, nil
	p.setPhase(events.PhaseDeploying, events.ReasonInProgress, "", nil)
}

func (p *Package) resume() {
	op := p.Operation
	op.Resumed, p.Blocked = true, ""
	for _, step := range op.Steps {
		step.Orphaned = step.Running
	}
	// A deploy cannot continue without its source and its user, which were the owner's.
	// Every other kind of operation works from the record alone.
	if op.Kind == events.Deploy || op.Inherited {
		op.halt(Halt{Reason: events.ReasonInterrupted})
	}
}

func (p *Package) define(d events.DefinitionRecorded) {
	p.Definition = d.Definition
	for i := range p.Components {
		p.Components[i].Dropped = slices.Contains(d.DroppedComponents, p.Components[i].Name)
	}
	for _, chart := range p.Charts() {
		chart.Dropped = slices.Contains(d.DroppedReleases, chart.Release)
	}
	p.sortComponents()
}

func (p *Package) adopt(e events.Event, a events.RecordAdopted) {
	if !a.FirstDeployed.IsZero() && !a.FirstDeployed.Equal(p.FirstDeployed) {
		p.Good = nil // the package was removed and deployed anew, unseen
	}
	if !p.Live() || !a.FirstDeployed.IsZero() {
		p.FirstDeployed = cmp.Or(a.FirstDeployed, e.Time)
	}
	p.Current, p.Abandoned = e.Time, a.Abandoned
	old := &Package{Record: p.Record}
	known := old.ChartsByRelease()
	p.Record, p.Target, p.Adopted = a.Record, a.Target, a.Fingerprint
	p.Operation, p.Unprojected, p.Blocked = nil, false, ""
	for _, chart := range p.Charts() {
		if was := known[chart.Release]; was != nil {
			chart.Objects, chart.Adopted = was.Objects, slices.Concat(chart.Adopted, without(was.Adopted, chart.Adopted))
			noteImages(chart, chart.Revision, was.ImagesOf(chart.Revision))
		}
	}
	p.dropOutdatedDrift(old)
	// After a later operation, such as a prune, the record is no longer what the generation made.
	if a.Writer != "" && p.LaterOperations == 0 {
		p.recordGoodGeneration(e, a.Writer, "")
	}
}

func (p *Package) recordRevision(s events.ReleaseStatusChanged) {
	_, chart := p.Chart(s.Release)
	if chart == nil || s.Revision.Number < chart.Revision.Number {
		return
	}
	chart.Revision, chart.HelmStatus, chart.Repeats = s.Revision, s.Status, s.Repeats
	noteImages(chart, s.Revision, s.Images)
	needed := []events.Revision{s.Revision}
	if step := p.Operation.Step(s.ID); step != nil && s.Status != "deployed" {
		needed = append(needed, step.Found.Deployed)
	}
	chart.Images = imagesOfOnly(*chart, needed...)
}

func (p *Package) setPhase(phase events.Phase, reason events.Reason, message string, manual []string) {
	p.Phase, p.Reason, p.Message, p.Manual = phase, reason, message, manual
}

func (p *Package) forget(reason events.Reason, message string) {
	p.Record = events.Record{Phase: events.PhaseRemoved, Reason: reason, Message: message}
	p.Definition, p.Good, p.Adopted, p.Abandoned = events.Definition{Version: p.Definition.Version}, nil, "", ""
	p.Drift = nil
}

// without returns the objects of all that some lacks.
func without(all, some []events.Object) []events.Object {
	drop := make(map[events.Object]bool, len(some))
	for _, o := range some {
		drop[o] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(o events.Object) bool { return drop[o] })
}
