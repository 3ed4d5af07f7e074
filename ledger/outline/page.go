package outline

import (
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/events"
)

// pageBytes is the size of the events that fill a page. Their outlines are a small part of that.
const pageBytes = 4 << 20

// Page outlines a run of events, which may begin and end within operations. Its zero value is empty.
type Page struct {
	// Operations has the part of each operation that is in the run.
	Operations []*Outline
	// Drift has the runs of events, outside any operation, that found or cleared drift.
	Drift []*Outline
	Links []Link
	// Bytes is the size of the events.
	Bytes int

	byID map[string]*Outline
}

// Link is an event that comes after another ledger's work, whatever their clocks say.
type Link struct {
	Type   events.Type
	Ledger string
	Seq    uint64
	Key    events.Key
	// Other is the other ledger, and OtherSeq the last of its events that was known. The first release
	// of decklog recorded only OtherTime, which is the time of that event by the other ledger's clock.
	Other     string
	OtherSeq  uint64
	OtherTime time.Time
	// Unfinished is the other ledger's operation that had no end then, if any.
	Unfinished string
	// Failure is the other ledger's last operation, if that had failed or had no end.
	Failure *Outline
}

// Full reports whether further events belong in another page.
func (p *Page) Full() bool { return p.Bytes >= pageBytes }

// Add outlines an event. The position is that of its message in a stream, or zero if it was read from a ledger.
// A payload that does not decode adds nothing, so that one bad message cannot hide all the others.
func (p *Page) Add(e events.Event, position uint64) {
	p.Bytes += len(e.Bytes())
	var payload events.Payload
	if IsDetail(e.Type) || isLink(e.Type) || e.Type == events.TypeOperationResumed {
		var err error
		if payload, err = e.Payload(); err != nil {
			return
		}
	}
	if run, ok := e.Withheld(); ok && run.Parent.Ledger != "" { // it stands for the event of a restore
		p.Links = append(p.Links, Link{Type: e.Type, Ledger: e.Ledger, Seq: e.Seq, Other: run.Parent.Ledger, OtherSeq: run.Parent.Head.Seq})
	} else if isLink(e.Type) {
		p.Links = append(p.Links, linkOf(e, payload))
	}
	switch {
	case e.Operation != "" && e.Type != events.TypeInterruptionRecorded:
		part := ofEvent(e, payload)
		part.locate(e, position)
		p.operation(e.Operation).join(&part)
	case e.Type == events.TypeDriftFound || e.Type == events.TypeDriftCleared:
		part := ofDrift(e)
		part.locate(e, position)
		p.addDrift(part)
	}
}

func (o *Outline) locate(e events.Event, position uint64) {
	o.InHome = position == 0
	if !o.InHome && IsDetail(e.Type) {
		o.Messages = []uint64{position}
	}
}

// operation returns the part of an operation that the page has, and adds an empty one if it has none.
func (p *Page) operation(id string) *Outline {
	if p.byID == nil {
		p.byID = make(map[string]*Outline, len(p.Operations))
		for _, o := range p.Operations {
			p.byID[o.ID] = o
		}
	}
	if p.byID[id] == nil {
		p.byID[id] = &Outline{ID: id}
		p.Operations = append(p.Operations, p.byID[id])
	}
	return p.byID[id]
}

// addDrift extends the last run only by its very next event. A [Set] joins the rest, once it knows what lies between them.
func (p *Page) addDrift(part *Outline) {
	if n := len(p.Drift); n > 0 && p.Drift[n-1].Last+1 == part.First && p.Drift[n-1].inBurstWith(part) {
		p.Drift[n-1].extend(part)
	} else {
		p.Drift = append(p.Drift, part)
	}
}

func isLink(t events.Type) bool {
	return slices.Contains([]events.Type{events.TypeRecordAdopted, events.TypeLedgerRestored, events.TypeInterruptionRecorded}, t)
}

func linkOf(e events.Event, payload events.Payload) Link {
	link := Link{Type: e.Type, Ledger: e.Ledger, Seq: e.Seq, Key: e.Key}
	var other events.Mark
	switch p := payload.(type) {
	case events.LedgerRestored:
		other = p.Parent
	case events.InterruptionRecorded:
		other, link.Unfinished = p.Last, p.Operation
	case events.RecordAdopted:
		other, link.Unfinished = p.Predecessor, p.Abandoned
		if writer, ok := strings.CutPrefix(p.Writer, "ledger "); ok {
			other.Ledger = writer
		}
		if other.Head.Seq == 0 {
			link.OtherTime = p.Changed
		}
		link.Failure = failureIn(e, p, other.Ledger)
	}
	link.Other, link.OtherSeq = other.Ledger, other.Head.Seq
	return link
}
