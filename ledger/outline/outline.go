// Package outline sums up each operation in a few fields, and puts the operations of many ledgers in causal order.
//
// A [Page] outlines a run of events, and is small enough to be stored as an index of them. A [Set] joins pages. It
// comes out the same wherever the pages were cut, and however often an event was repeated.
package outline

import (
	"cmp"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

// The outcomes of an operation that has no final event.
const (
	// Open is the outcome of an operation that may still be running.
	Open events.Outcome = "Open"
	// Interrupted is the outcome of an operation whose owner died, as another ledger says.
	Interrupted events.Outcome = "Interrupted"
	// Unknown is the outcome of an operation that a later one has followed, and whose last events are missing.
	Unknown = events.Undetermined
)

// Outline sums up one operation, or one burst of drift.
type Outline struct {
	// ID is empty for drift.
	ID, Ledger string
	Key        events.Key
	Kind       events.OperationKind
	Generation int
	Actor      events.Actor
	// Ended is the time of its final event or, without one, of the last that its owner wrote.
	Started, Ended time.Time
	// Outcome is Succeeded or Failed, or else [Open], [Interrupted] or [Unknown].
	Outcome events.Outcome
	// Reason is Interrupted for every operation whose owner died, whichever home has ended it.
	Reason events.Reason
	// Changed is set if it wrote or removed a revision, repaired an object or pushed something.
	// For a plan without charts, it is set if any step ran.
	Changed bool
	// Undone is set if it rolled a failed deploy back in full.
	Undone bool
	// FailedCharts names the charts that it failed on, each once. What a failed deploy could not undo does not count.
	FailedCharts []string
	// Settles is the operation that a settling is for.
	Settles string

	// Secondhand is set if it is made from what another ledger found in the package secret. It then has no events, and no duration.
	Secondhand bool
	// Missing counts the generations just before its own that no known operation made. The reader of a team's history sets it.
	Missing int

	// Owners has those who started and resumed it.
	Owners []Owner
	// Images has those that the releases which it changed had before or after.
	Images []string
	Types  Types

	// First and Last are the numbers of its first and its latest event. First is zero until its start is known.
	First, Last uint64
	// Messages has the positions in a stream of its events for which [IsDetail] holds.
	Messages []uint64
	// InHome is set if some of its events came from a ledger, and not from a stream.
	InHome bool

	// Chartless is set if its plan has no step on a release.
	Chartless bool
	// FailedSteps has the steps on releases that failed, from which FailedCharts is worked out.
	FailedSteps []FailedStep
}

// Owner is who worked on an operation. The origin lacks the CI run.
type Owner struct {
	Actor  events.Actor
	Origin events.Origin
}

// FailedStep is a step on a release that failed.
type FailedStep struct {
	Kind  events.StepKind
	Chart string
}

// IsDetail reports whether the events of a type say how an operation began or ended, or what it changed.
func IsDetail(t events.Type) bool {
	return slices.Contains([]events.Type{
		events.TypeOperationStarted, events.TypeChangesRecorded, events.TypeStepFinished, events.TypeDriftFound,
		events.TypeDriftCleared, events.TypeImagePushed, events.TypeRepositoryPushed, events.TypeOperationFinished,
	}, t)
}

// ofEvent outlines one event of an operation. The payload may be nil if the event's type is all that matters.
func ofEvent(e events.Event, payload events.Payload) Outline {
	o := Outline{ID: e.Operation, Types: typeBits[e.Type]}
	// Others write these two, perhaps long after the owner has died.
	if e.Type != events.TypeCancelRequested && e.Type != events.TypeRecoveryBlocked {
		o.Last, o.Ended = e.Seq, e.Time
	}
	o.Changed = e.Type == events.TypeReleaseStatusChanged || e.Type == events.TypeChangesRecorded
	switch p := payload.(type) {
	case events.OperationStarted:
		o.Ledger, o.First, o.Started = e.Ledger, e.Seq, e.Time
		o.Key, o.Actor, o.Owners = e.Key, e.Actor, ownerOf(e, p.Origin)
		o.Kind, o.Generation, o.Settles = p.Kind, p.Generation, p.Settles
		o.Chartless = !slices.ContainsFunc(p.Steps, func(s events.Step) bool { return s.Release != events.Release{} })
	case events.OperationResumed:
		o.Owners = ownerOf(e, p.Origin)
	case events.ChangesRecorded:
		for _, content := range []*events.Content{p.Before, p.After} {
			if content != nil {
				o.Images = union(o.Images, content.Images)
			}
		}
	case events.StepFinished:
		o.Changed = hasChanged(p)
		stopped := p.Reason == events.ReasonCancelled || p.Reason == events.ReasonInterrupted
		if p.Outcome == events.Failed && !stopped && p.Release != (events.Release{}) {
			o.FailedSteps = []FailedStep{{p.Kind, cmp.Or(p.Chart, p.Release.Name)}}
		}
	case events.OperationFinished:
		o.Outcome, o.Reason, o.Undone = p.Outcome, p.Reason, p.Undone
	}
	return o
}

func ownerOf(e events.Event, origin events.Origin) []Owner {
	origin.CIRun = ""
	return []Owner{{e.Actor, origin}}
}

func hasChanged(step events.StepFinished) bool {
	if step.Reason == events.ReasonUnchanged {
		return false
	}
	writes := slices.Contains([]events.StepKind{events.StepUninstall, events.StepRepair, events.StepImages, events.StepRepository}, step.Kind)
	return step.Revision.Exists() || writes && step.Outcome == events.Succeeded
}

// finished reports whether the operation's own final event is known.
func (o *Outline) finished() bool { return o.Types.Has(events.TypeOperationFinished) }

// join adds another part of the same operation. Of two starts or two ends, the first stays.
func (o *Outline) join(part *Outline) {
	if o.First == 0 && part.First != 0 {
		o.Ledger, o.First, o.Started = part.Ledger, part.First, part.Started
		o.Key, o.Actor = part.Key, part.Actor
		o.Kind, o.Generation, o.Settles = part.Kind, part.Generation, part.Settles
		o.Chartless = part.Chartless
	}
	if !o.finished() && (part.finished() || part.Last > o.Last) {
		o.Last, o.Ended = part.Last, part.Ended
		o.Outcome, o.Reason, o.Undone = part.Outcome, part.Reason, part.Undone
	}
	o.Types |= part.Types
	o.Changed = o.Changed || part.Changed
	o.InHome = o.InHome || part.InHome
	o.Owners = union(o.Owners, part.Owners)
	o.Images = union(o.Images, part.Images)
	o.FailedSteps = union(o.FailedSteps, part.FailedSteps)
	o.Messages = slices.Compact(append(o.Messages, part.Messages...)) // a message may hold several events
}

// conclude works out the fields that depend on several events.
func (o *Outline) conclude() {
	if !o.finished() {
		o.Outcome, o.Reason = Open, ""
	}
	o.Changed = o.Changed || o.Chartless && o.Types.Has(events.TypeStepStarted)
	o.FailedCharts = nil
	for _, step := range o.FailedSteps {
		isCleanup := o.Kind == events.Deploy && step.Kind != events.StepApply
		if o.Outcome != events.Succeeded && !isCleanup {
			o.FailedCharts = union(o.FailedCharts, []string{step.Chart})
		}
	}
}

// union appends the items that a list lacks.
func union[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
