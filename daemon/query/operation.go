package query

import (
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

// Operation sums up the events of one operation.
type Operation struct {
	ID, Ledger string
	Key        events.Key
	Actor      events.Actor
	// Start lacks its steps.
	Start   events.OperationStarted
	Started time.Time
	// End is nil while it is open, and Ended is the time of its last event.
	End   *events.OperationFinished
	Ended time.Time
	// Changes holds what it did to each release, in order.
	Changes []ReleaseChanges
	// Images and Repositories hold what it has pushed.
	Images       []events.ImagePushed
	Repositories []events.RepositoryPushed
	// Repaired lists the objects and releases whose drift it has undone.
	Repaired []events.DriftCleared
	// Undetailed lists the releases that it changed without recording how, as the first release of decklog did.
	Undetailed []events.Release

	actors []string
	types  []events.Type
	// first and last are the numbers of its first and its latest event.
	first, last uint64
}

// ReleaseChanges is what one step changed. The outcome is empty while it runs.
type ReleaseChanges struct {
	events.StepRef
	events.Changes
	Outcome events.Outcome
}

// Add folds the operation's next event. It passes over one that it has had.
func (o *Operation) Add(e events.Event) error {
	if e.Ledger == o.Ledger && e.Seq <= o.last {
		return nil
	}
	o.last = e.Seq
	o.Ended = e.Time
	if !slices.Contains(o.types, e.Type) {
		o.types = append(o.types, e.Type)
	}
	switch e.Type {
	case events.TypeOperationStarted, events.TypeOperationResumed, events.TypeChangesRecorded, events.TypeStepFinished,
		events.TypeDriftCleared, events.TypeImagePushed, events.TypeRepositoryPushed, events.TypeOperationFinished:
		payload, err := e.Payload()
		o.apply(e, payload)
		return err
	}
	return nil
}

func (o *Operation) apply(e events.Event, payload events.Payload) {
	switch p := payload.(type) {
	case events.OperationStarted:
		p.Steps = nil
		p.Message = byForm.Text(p.Message)
		o.ID = e.Operation
		o.Ledger = e.Ledger
		o.Key = e.Key
		o.Actor = e.Actor
		o.Start = p
		o.Started = e.Time
		o.actors, o.first = ActorNames(e, p.Origin), e.Seq
	case events.OperationResumed:
		o.actors = append(o.actors, ActorNames(e, p.Origin)...)
	case events.ChangesRecorded:
		o.addChanges(p)
	case events.StepFinished:
		if changes := o.changesOf(p.ID); changes != nil {
			changes.Outcome = p.Outcome
		} else if p.Revision.Exists() && p.Kind != events.StepSettle || p.Kind == events.StepUninstall && p.Outcome == events.Succeeded {
			o.Undetailed = append(o.Undetailed, p.Release)
		}
	case events.ImagePushed:
		o.Images = append(o.Images, p)
	case events.RepositoryPushed:
		o.Repositories = append(o.Repositories, p)
	case events.DriftCleared:
		o.Repaired = append(o.Repaired, p)
	case events.OperationFinished:
		p.Message = byForm.Text(p.Message)
		o.End = &p
	}
}

// addChanges lets a further try of a step replace the one before it.
func (o *Operation) addChanges(recorded events.ChangesRecorded) {
	switch known := o.changesOf(recorded.ID); {
	case known == nil:
		o.Changes = append(o.Changes, ReleaseChanges{StepRef: recorded.StepRef, Changes: recorded.Changes})
	case recorded.Continued:
		known.Append(recorded.Changes)
	default:
		known.Changes = recorded.Changes
		known.Outcome = ""
	}
}

func (o *Operation) changesOf(step string) *ReleaseChanges {
	for i := range slices.Backward(o.Changes) {
		if o.Changes[i].ID == step {
			return &o.Changes[i]
		}
	}
	return nil
}
