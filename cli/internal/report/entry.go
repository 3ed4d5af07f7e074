package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/diffview"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

// span is a stretch of time with an outcome.
type span struct {
	From, To time.Time
	Outcome  events.Outcome
	// Detail says why it ended as it did.
	Detail string
}

// Took is the span's length, for reading.
func (s span) Took() string { return phrase.Length(s.To.Sub(s.From)) }

// entry is an operation on the page.
type entry struct {
	span
	ID, Ledger       string
	Actor            events.Actor
	Cluster, Version string
	// Headline is the sentence of its first event.
	Headline string
	Reason   events.Reason
	Started  events.OperationStarted
	Tries    []*try
	// Notes are the cancels, takeovers and the like.
	Notes []note
	Links []link

	key     events.Key
	outline query.Outline
	// summary gathers the changes.
	summary query.Operation
}

type try struct {
	span
	step  string
	Label string
}

type note struct {
	Time time.Time
	Text string
}

// link leads to a related operation.
type link struct {
	Label string
	To    *entry
}

// newEntry begins an operation with the first of its events that is selected.
func newEntry(e events.Event) *entry {
	return &entry{span: span{From: e.Time, To: e.Time, Outcome: query.Open}, ID: e.Operation, Ledger: e.Ledger, Actor: e.Actor, key: e.Key}
}

func (op *entry) advance(e events.Event, payload events.Payload) {
	op.To = e.Time
	_ = op.summary.Add(e) // a payload that does not decode shows in the verification
	for _, t := range op.Tries {
		if t.Outcome == query.Open {
			t.To = e.Time
		}
	}
	switch p := payload.(type) {
	case events.OperationStarted:
		op.Started, op.Started.Steps = p, nil
		op.From = e.Time
		op.Ledger = e.Ledger
		op.Actor = e.Actor
		op.Headline = phrase.Event(e)
	case events.StepStarted:
		op.Tries = append(op.Tries, &try{span{From: e.Time, To: e.Time, Outcome: query.Open}, p.ID, phrase.Event(e)})
	case events.StepFinished:
		i := slices.IndexFunc(op.Tries, func(t *try) bool { return t.step == p.ID && t.Outcome == query.Open })
		if i < 0 { // it was waived, or its start is not selected
			i = len(op.Tries)
			op.Tries = append(op.Tries, &try{span{From: e.Time, To: e.Time}, p.ID, p.ID})
		}
		op.Tries[i].Outcome, op.Tries[i].Detail = p.Outcome, p.Message
	case events.OperationFinished:
		op.Outcome, op.Reason, op.Detail = p.Outcome, p.Reason, p.Message
	case events.CancelRequested, events.OperationResumed, events.OperationSuperseded, events.RecoveryBlocked, events.TroubleFound, events.TroubleCleared,
		events.RetriesExpired, events.DriftFound, events.DriftCleared:
		op.Notes = append(op.Notes, note{e.Time, phrase.Event(e)})
	}
}

// takeOutline lets the whole history decide how the operation ended, since its end may be missing or not selected.
func (op *entry) takeOutline(outline query.Outline) {
	op.outline = outline
	op.Actor = outline.Actor
	op.From, op.To = outline.Started, outline.Ended
	op.Outcome, op.Reason = outline.Outcome, outline.Reason
	op.Detail = cmp.Or(op.Detail, withoutEnd[op.Outcome])
	for _, t := range op.Tries {
		if t.Outcome == query.Open {
			t.Outcome = op.unendedStep()
		}
	}
}

// withoutEnd explains the outcomes of an operation that has no final event.
var withoutEnd = map[events.Outcome]string{
	query.Open:        "no end is on record yet",
	query.Interrupted: "the process that ran it died, and the time is that until its last event",
	query.Unknown:     "its last events are missing, and a later operation has followed it",
}

// unendedStep is the outcome of a step whose end is not among the events.
func (op *entry) unendedStep() events.Outcome {
	if op.Outcome == query.Open {
		return query.Open
	}
	return events.Undetermined
}

// Package names the operation's package.
func (op *entry) Package() string { return phrase.Key(op.key) }

// Kind says what the operation was for.
func (op *entry) Kind() string {
	return phrase.Noun(cmp.Or(op.outline.Kind, op.Started.Kind, "operation"))
}

// Unchanged reports whether it is a successful deploy that had nothing to change.
func (op *entry) Unchanged() bool { return countAll([]*entry{op}).Unchanged > 0 }

// Cause gives the reason of a failure in a word.
func (op *entry) Cause() events.Reason {
	if op.Outcome != events.Failed {
		return ""
	}
	return op.Reason
}

// changes is what a step changed in a release.
type changes struct {
	Heading string
	Outcome events.Outcome
	Lines   []diffview.Line
}

// Changes lists what the operation changed in each release.
func (op *entry) Changes() (all []changes) {
	for _, c := range op.summary.Changes {
		lines := diffview.Recorded(c.StepRef, c.Changes)
		all = append(all, changes{lines[0].Text, cmp.Or(c.Outcome, op.unendedStep()), lines[1:]})
	}
	return all
}

// Summary says the same in a few words.
func (op *entry) Summary() string { return view.NewLogEntry(&op.summary, nil).Summary }

// Percent places a time within the operation. A clock may have jumped, so it is kept inside.
func (op *entry) Percent(t time.Time) float64 {
	whole := op.To.Sub(op.From)
	if whole <= 0 {
		return 0
	}
	return min(max(100*float64(t.Sub(op.From))/float64(whole), 0), 100)
}

// Width is the share of the operation that a try took, in percent.
func (op *entry) Width(t *try) float64 { return max(op.Percent(t.To)-op.Percent(t.From), 0) }
