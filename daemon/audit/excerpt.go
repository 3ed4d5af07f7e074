package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// excerptSet verifies an export that is not one ledger's whole chain, because it
// was filtered or holds several ledgers. Its zero value is empty.
//
// The file alone shows only that adjacent events are linked. Telling a filter's
// gap from a dropped event takes a source that has the events left out.
type excerptSet struct {
	// allowUnreachable is as in [Verifier].
	allowUnreachable bool

	excerpts []*excerpt
	byLedger map[string]*excerpt
}

// excerpt is the events that an export has under one ledger's id.
type excerpt struct {
	ledger string
	// parent is where the ledger took over from another, if the export has the event that says so.
	parent events.Mark
	// ancestor is the excerpt of that ledger, if the export has it earlier. continued is the last event that a later one goes on from.
	ancestor  *excerpt
	continued uint64
	// links is in order. It lacks the stand-ins, which withheld has.
	links    []link
	withheld ledger.Withholding
	// first and head are the first and the last event that the export has, or has a stand-in for.
	first uint64
	head  events.Head
	// end is the last event that the export has, or that a restored ledger in it continues.
	end uint64
	// fault is the first that was found.
	fault   error
	results []ledger.WitnessResult
	// explained is set once a source has shown that a filter can have made the gaps.
	explained bool
}

type link struct {
	events.Head
	prev string
	// vouched is set once a witness has the same hash.
	vouched bool
}

// add takes the file's next event.
func (x *excerptSet) add(e events.Event) {
	part := x.byLedger[e.Ledger]
	if part == nil {
		part = &excerpt{ledger: e.Ledger, first: e.First()}
		if parent, restored := e.Parent(); restored && x.byLedger[parent.Ledger] != nil {
			part.ancestor = x.byLedger[parent.Ledger]
			part.ancestor.continued = max(part.ancestor.continued, parent.Head.Seq)
			part.withheld = part.ancestor.withheld.Through(parent.Head.Seq)
		}
		if x.byLedger == nil {
			x.byLedger = map[string]*excerpt{}
		}
		x.excerpts, x.byLedger[e.Ledger] = append(x.excerpts, part), part
	}
	part.add(e)
}

func (p *excerpt) add(e events.Event) {
	_, standIn := e.Withheld()
	first := e.First()
	switch parent, restored := e.Parent(); {
	case p.find(first) != nil, p.withheld.Hides(first):
		p.fail("event %d stands twice", first)
		return
	case first < p.end:
		p.fail("events %d and %d were reordered", first, p.end)
		return
	case standIn && first <= p.continued:
		p.fail("the stand-in for event %d comes after the ledger that continues it", first)
	case first == 0, first == 1 && e.Prev != "":
		p.fail("event %d was changed", first)
	case restored && (p.end > 0 || parent.Head != events.Head{Seq: first - 1, Hash: e.Prev}):
		p.fail("event %d was changed: it does not continue ledger %s", first, parent.Ledger)
	case restored:
		p.parent = parent
	case standIn && p.hash(first-1) != "" && p.hash(first-1) != e.Prev:
		p.fail("event %d was changed", first-1)
	}
	p.fault = cmp.Or(p.fault, p.withheld.Add(e, p.hash))
	p.head, p.end = e.Head(), e.Seq
	if !standIn {
		p.links = append(p.links, link{Head: p.head, prev: e.Prev})
	}
}

// hash returns that of an event of the ledger or of those that it continues, or "" if the export lacks it.
func (p *excerpt) hash(seq uint64) string {
	if seq < p.first && p.ancestor != nil {
		return p.ancestor.hash(seq)
	}
	return cmp.Or(p.find(seq), &link{}).Hash
}

// withholds reports whether the export has any stand-in.
func (x *excerptSet) withholds() bool {
	return slices.ContainsFunc(x.excerpts, func(p *excerpt) bool { return len(p.withheld.Runs()) > 0 })
}

func (p *excerpt) fail(format string, args ...any) {
	p.fault = cmp.Or(p.fault, fmt.Errorf("%w: %s", ledger.ErrDamaged, fmt.Sprintf(format, args...)))
}

// find returns the event with a number, or nil.
func (p *excerpt) find(seq uint64) *link {
	i, found := slices.BinarySearchFunc(p.links, seq, func(l link, seq uint64) int { return cmp.Compare(l.Seq, seq) })
	if !found {
		return nil
	}
	return &p.links[i]
}

// ledgers lists the ids in the export, in the order of their first events.
func (x *excerptSet) ledgers() []string {
	ids := make([]string, len(x.excerpts))
	for i, p := range x.excerpts {
		ids[i] = p.ledger
	}
	return ids
}

// checkLinks checks each event against the one before it, wherever the export
// has both. Call it after the last add, and before any other check.
func (x *excerptSet) checkLinks() {
	for _, p := range x.excerpts {
		p.checkLinks()
		if p.withheld.Hides(p.head.Seq) && p.continued < p.head.Seq {
			p.end = max(p.end, p.head.Seq+1) // a stand-in is published only along with the event after it
		}
		parent := x.byLedger[p.parent.Ledger]
		if parent == nil {
			continue
		}
		parent.end = max(parent.end, p.parent.Head.Seq)
		if last := parent.find(p.parent.Head.Seq); last != nil && last.Head != p.parent.Head {
			parent.fail("event %d was changed: ledger %s continues another", last.Seq, p.ledger)
		}
	}
}

// checkLinks reports each broken link. Whether the next link holds tells which of its two events was changed.
func (p *excerpt) checkLinks() {
	for i := 1; i < len(p.links); i++ {
		before, l := p.links[i-1], p.links[i]
		if before.Seq+1 != l.Seq || before.Hash == l.prev {
			continue
		}
		switch next := p.find(l.Seq + 1); {
		case next == nil:
			p.fail("event %d was changed, or else event %d", before.Seq, l.Seq)
		case next.prev == l.Hash:
			p.fail("event %d was changed", before.Seq)
		default:
			p.fail("event %d was changed", l.Seq)
		}
	}
}

// omitted returns the events up to an excerpt's end that the export lacks, and has no stand-in for.
func (x *excerptSet) omitted(p *excerpt) (gaps Spans) {
	var last uint64
	if x.byLedger[p.parent.Ledger] != nil {
		last = p.parent.Head.Seq // what is missing before that is the parent's to report
	}
	for _, l := range p.links {
		if l.Seq > last+1 {
			gaps = append(gaps, Span{First: last + 1, Last: l.Seq - 1})
		}
		last = l.Seq
	}
	if last < p.end {
		gaps = append(gaps, Span{First: last + 1, Last: p.end})
	}
	for _, run := range p.withheld.Runs() {
		_, gaps = gaps.split(Span{run.First, run.Last})
	}
	return gaps
}
