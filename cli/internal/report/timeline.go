package report

import (
	"slices"
	"time"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/diffview"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
)

const open = view.Open

// span is a stretch of time with an outcome.
type span struct {
	From, To time.Time
	Outcome  events.Outcome
	// Detail says why it ended as it did.
	Detail string
}

// Took rounds the span's length for reading.
func (s span) Took() time.Duration {
	took := max(s.To.Sub(s.From), 0)
	if took > time.Second {
		return took.Round(100 * time.Millisecond)
	}
	return took.Round(time.Millisecond)
}

// entry is an operation on the timeline, or an event outside any.
type entry struct {
	span
	Package, ID, Ledger string
	Headline            string
	Reason              events.Reason
	Started             events.OperationStarted
	Tries               []*try
	// Notes are the cancels, takeovers and the like.
	Notes []note
	// summary gathers the changes.
	summary query.Operation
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
		all = append(all, changes{lines[0].Text, c.Outcome, lines[1:]})
	}
	return all
}

// Summary says the same in a few words.
func (op *entry) Summary() string { return view.NewLogEntry(&op.summary, nil).Summary }

type try struct {
	span
	step  string
	Label string
}

type note struct {
	Time time.Time
	Text string
}

// Add puts an event on the timeline. Any others of its operation may be missing.
func (p *Page) Add(e events.Event) {
	payload, _ := e.Payload()
	if e.Operation == "" {
		bookkeeping := e.Type == events.TypeDefinitionRecorded || e.Type == events.TypeProjectionAbandoned && e.Local()
		if projected, ok := payload.(events.SecretProjected); !bookkeeping && (!ok || projected.Restored) {
			p.begin(e).Headline = e.Actor.String() + separator(payload) + phrase.Event(e)
		}
		return
	}
	op := p.operations[e.Operation]
	if op == nil {
		op = p.begin(e)
		op.Outcome = open
		op.Headline = "an operation by " + e.Actor.String()
		p.operations[e.Operation] = op
	}
	op.advance(e, payload)
}

// separator joins an actor to the sentence of an event, of which that may not be the subject.
func separator(payload events.Payload) string {
	switch payload.(type) {
	case events.DriftFound:
		return " found a "
	case events.DriftCleared:
		return " found that "
	}
	return " "
}

func (p *Page) begin(e events.Event) *entry {
	if p.operations == nil {
		p.operations = map[string]*entry{}
	}
	next := &entry{span: span{From: e.Time, To: e.Time}, Package: phrase.Label(e.Package, e.Override), ID: e.Operation, Ledger: e.Ledger}
	p.entries = append(p.entries, next)
	return next
}

func (op *entry) advance(e events.Event, payload events.Payload) {
	op.To = e.Time
	_ = op.summary.Add(e) // a payload that does not decode shows in the verification
	for _, t := range op.Tries {
		if t.Outcome == open {
			t.To = e.Time
		}
	}
	switch p := payload.(type) {
	case events.OperationStarted:
		op.Started = p
		op.Headline = phrase.Event(e)
	case events.StepStarted:
		op.Tries = append(op.Tries, &try{span{From: e.Time, To: e.Time, Outcome: open}, p.ID, phrase.Event(e)})
	case events.StepFinished:
		i := slices.IndexFunc(op.Tries, func(t *try) bool { return t.step == p.ID && t.Outcome == open })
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
