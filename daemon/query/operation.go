package query

import (
	"slices"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/outline"
)

// Operation sums up the events of one operation. If its kind is [Drift], it is a burst of drift instead, and has no id.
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
	// Outcome and Reason are those of its [Outline], which other ledgers may have decided. Only [Reader.Log] sets them.
	Outcome events.Outcome
	Reason  events.Reason
	// Missing and Secondhand are those of its [Outline] too.
	Missing    int
	Secondhand bool
	// Changes holds what it did to each release, in order.
	Changes []ReleaseChanges
	// Images and Repositories hold what it has pushed.
	Images       []events.ImagePushed
	Repositories []events.RepositoryPushed
	// Found lists the drift that a burst or a repair has found, the latest of each object or release.
	Found []events.Drift
	// Repaired lists the objects and releases whose drift it has undone, or that a burst has seen to be as deployed again.
	Repaired []events.DriftCleared
	// Undetailed lists the releases that it changed without recording how, as the first release of decklog did.
	Undetailed []events.Release

	// last is the number of its latest event.
	last uint64
}

// newOperation folds those of some events, which are in order, that belong to an outline. The ledger stays empty if they lack its start.
func newOperation(of *Outline, candidates []events.Event) (*Operation, error) {
	o := &Operation{}
	if of.Secondhand {
		candidates = nil
		o = &Operation{ID: of.ID, Ledger: of.Ledger, Key: of.Key, Actor: of.Actor, Started: of.Started, Secondhand: true}
		o.Start = events.OperationStarted{Kind: of.Kind, Generation: of.Generation}
	}
	for _, e := range candidates {
		inBurst := e.Ledger == of.Ledger && e.Key == of.Key && of.Types.Has(e.Type) && of.First <= e.Seq && e.Seq <= of.Last
		if of.Kind == Drift && inBurst {
			o.Ledger, o.Key, o.Actor = of.Ledger, of.Key, of.Actor
			o.Start.Kind, o.Started = Drift, of.Started
		} else if of.Kind == Drift {
			continue
		}
		if err := o.Add(e); err != nil {
			return nil, err
		}
	}
	o.Outcome, o.Reason, o.Ended = of.Outcome, of.Reason, of.Ended
	o.Missing = of.Missing
	return o, nil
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
	if !outline.IsDetail(e.Type) {
		return nil
	}
	payload, err := e.Payload()
	o.apply(e, payload)
	return err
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
	case events.DriftFound:
		o.Found = append(slices.DeleteFunc(o.Found, p.SameSubject), p.Drift)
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
