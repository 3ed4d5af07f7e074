package audit

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// Interrupted is the unsigned events of an operation whose owner died, for which another ledger's signed record
// accounts. The record proves that they have not changed since it was made. It does not prove who wrote them.
type Interrupted struct {
	Operation string `json:"operation"`
	Events    Spans  `json:"events"`
	// Record is the [events.InterruptionRecorded], and Signer is who signed that.
	Record events.Mark `json:"record"`
	Signer string      `json:"signer"`
}

// interruption is an [events.InterruptionRecorded] that was found in a log.
type interruption struct {
	events.InterruptionRecorded
	at  events.Mark
	key events.Key
	// signer is set once an allowed signature is known to cover the event.
	signer string
}

// stretch is consecutive events of one package and one operation, or of no operation.
type stretch struct {
	Span
	key       events.Key
	operation string
}

// tail is what a ledger has after its last allowed signature.
type tail []stretch

// with returns the tail with the ledger's next event. A ledger that is read again starts over.
func (t tail) with(e events.Event) tail {
	if len(t) > 0 {
		last := &t[len(t)-1]
		switch {
		case e.Seq <= last.Last:
			t = nil
		case e.Seq == last.Last+1 && e.Key == last.key && e.Operation == last.operation:
			last.Last = e.Seq
			return t
		}
	}
	return append(t, stretch{Span{e.Seq, e.Seq}, e.Key, e.Operation})
}

// after returns the tail without the stretches that end by an event.
func (t tail) after(seq uint64) tail {
	return slices.DeleteFunc(t, func(s stretch) bool { return s.Last <= seq })
}

// explainedBy returns the events that a record accounts for: those of its operation, and those outside any
// operation by which the owner read the same package. Another operation needs a signature or a record of its own.
func (t tail) explainedBy(record interruption) (spans Spans) {
	for _, s := range t {
		samePackage := s.key.StateNamespace == record.key.StateNamespace && s.key.Slug() == record.key.Slug()
		ownWork := s.operation == record.Operation || s.operation == ""
		if samePackage && ownWork && s.First <= record.Last.Head.Seq {
			spans = append(spans, Span{s.First, min(s.Last, record.Last.Head.Seq)})
		}
	}
	return spans
}

// account moves the events that a signed record accounts for from the cover's unsigned to its interrupted ones.
func (c *cover) account(record interruption, unsigned tail) {
	last := record.Last.Head
	if record.signer == "" || c.hash(record.Last) != last.Hash {
		return
	}
	// As with a signature, the hash of the last event reaches back only to the nearest gap.
	reach := Span{last.Seq, last.Seq}
	for reach.First > 1 && c.hash(events.Mark{Ledger: record.Last.Ledger, Head: events.Head{Seq: reach.First - 1}}) != "" {
		reach.First--
	}
	var accounted Spans
	for _, span := range unsigned.explainedBy(record) {
		span.First = max(span.First, reach.First)
		var inside Spans
		inside, c.Unsigned = c.Unsigned.split(span)
		accounted = accounted.then(inside...)
	}
	if len(accounted) > 0 {
		c.Interrupted = append(c.Interrupted, Interrupted{record.Operation, accounted, record.at, record.signer})
	}
}

// signerOf returns the principals of an allowed signer that covers an event, or "".
func (c *cover) signerOf(event events.Mark) string {
	seq := event.Head.Seq
	unsigned, _ := c.Unsigned.split(Span{seq, seq})
	i := slices.IndexFunc(c.Signers, func(s Signer) bool { return s.Through >= seq })
	if c.fault != nil || len(unsigned) > 0 || i < 0 || c.hash(event) != event.Head.Hash {
		return ""
	}
	return c.Signers[i].Principals
}
