// Package fleet reads many ledgers back from a mirror: their events, each once and in
// causal order, what the stream lacks of them, and the state that they fold to.
package fleet

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/decklog/decklog/events"
)

// Fleet is the ledgers that were read from a stream, each event once. The
// events are in a temporary file, and take 32 bytes of memory each.
type Fleet struct {
	ledgers map[string]*Ledger
	spool   spool
	// standIns has those that entries refer to.
	standIns []events.Event
	// pkg is the only package whose events were read, or empty.
	pkg string
	// invalid counts the messages that held no event.
	invalid int
	// created and position say which stream was read, and how far.
	created  time.Time
	position uint64
}

// Ledger is what a stream holds under one id.
type Ledger struct {
	ID string
	// Parent is where the ledger took over from another, if it was restored.
	Parent events.Mark
	// Last is its newest event or stand-in.
	Last events.Event

	// entries is in order. What has come out of order is in late, until the read ends.
	entries []entry
	late    map[uint64]entry
	// adoptions has the events by which it took a package over from another ledger.
	adoptions []adoption
	// firstAt and lastAt are the positions of its first and last message.
	firstAt, lastAt uint64
	// conflicting is the first event of which the stream has two versions, or 0.
	conflicting uint64
	// claims has its stand-ins, and claimed is the last event in any. unplaced is set while entries do not reflect them.
	claims   map[span]claim
	claimed  uint64
	unplaced bool
	// starts has the first event of each stand-in among the entries, by its last.
	starts map[uint64]uint64
}

// entry is an event in the spool, or a stand-in, whose offset is its index in the fleet's.
type entry struct {
	seq uint64
	// time is in nanoseconds since 1970.
	time    int64
	offset  int64
	size    uint32
	standIn bool
}

func newFleet() *Fleet { return &Fleet{ledgers: map[string]*Ledger{}} }

// add takes a message's event, and reports whether it is new. Of two versions, the first stays.
func (f *Fleet) add(e events.Event, at uint64) (bool, error) {
	l := f.ledgers[e.Ledger]
	if l == nil {
		l = &Ledger{ID: e.Ledger, late: map[uint64]entry{}, firstAt: at}
		f.ledgers[e.Ledger] = l
	}
	l.lastAt = at
	if run, ok := e.Withheld(); ok {
		l.Parent = cmp.Or(l.Parent, run.Parent)
		return l.addClaim(e, run), nil
	}
	if known, found := l.find(e.Seq); found {
		stored, err := f.spool.read(known.offset, known.size)
		if err == nil && !bytes.Equal(stored, e.Bytes()) && (l.conflicting == 0 || e.Seq < l.conflicting) {
			l.conflicting = e.Seq
		}
		return false, err
	}
	offset, err := f.spool.add(e.Bytes())
	if err != nil {
		return false, err
	}
	added := entry{seq: e.Seq, time: e.Time.UnixNano(), offset: offset, size: uint32(len(e.Bytes()))}
	l.unplaced = l.unplaced || e.Seq <= l.claimed
	if e.Seq > l.Last.Seq {
		l.Last = e
		l.entries = append(l.entries, added)
	} else {
		l.late[e.Seq] = added
	}
	if parent, ok := e.Parent(); ok && l.Parent.Ledger == "" {
		l.Parent = parent
	}
	if a, ok := adoptionIn(e); ok {
		l.adoptions = append(l.adoptions, a)
	}
	return true, nil
}

// sort ends a read.
func (f *Fleet) sort() {
	for _, l := range f.ledgers {
		if len(l.late) > 0 {
			l.entries = slices.AppendSeq(l.entries, maps.Values(l.late))
			l.sortEntries()
			clear(l.late)
		}
		if l.unplaced {
			f.placeStandIns(l)
		}
	}
}

func (l *Ledger) sortEntries() {
	slices.SortFunc(l.entries, func(a, b entry) int { return cmp.Compare(a.seq, b.seq) })
}

func (f *Fleet) event(e entry) (events.Event, error) {
	if e.standIn {
		return f.standIns[e.offset], nil
	}
	stored, err := f.spool.read(e.offset, e.size)
	if err != nil {
		return events.Event{}, err
	}
	return events.Decode(stored)
}

// countThrough returns how many of the entries have at most a number.
func (l *Ledger) countThrough(seq uint64) int {
	return sort.Search(len(l.entries), func(i int) bool { return l.entries[i].seq > seq })
}

// find returns the entry of an event, and never a stand-in.
func (l *Ledger) find(seq uint64) (entry, bool) {
	if seq > l.Last.Seq {
		return entry{}, false
	} else if n := l.countThrough(seq); n > 0 && l.entries[n-1].seq == seq && !l.entries[n-1].standIn {
		return l.entries[n-1], true
	}
	late, found := l.late[seq]
	return late, found
}

// first is the number that the ledger's own events start at.
func (l *Ledger) first() uint64 { return l.Parent.Head.Seq + 1 }

// Contested returns an error if the stream has two versions of one of the ledger's events.
func (l *Ledger) Contested() error {
	if l.conflicting == 0 {
		return nil
	}
	return fmt.Errorf("the stream has two versions of event %d of ledger %s; the first is used", l.conflicting, l.ID)
}

// Ledgers lists the ledgers, the one that wrote last at the end.
func (f *Fleet) Ledgers() []*Ledger {
	return slices.SortedFunc(maps.Values(f.ledgers), func(a, b *Ledger) int {
		return cmp.Or(a.Last.Time.Compare(b.Last.Time), cmp.Compare(a.ID, b.ID))
	})
}

// Has reports whether any event of a ledger was read.
func (f *Fleet) Has(ledger string) bool { return f.ledgers[ledger] != nil }

// Leaves lists the ledgers that no other has taken over at their very end.
func (f *Fleet) Leaves() []*Ledger {
	continued := map[events.Mark]bool{}
	for _, l := range f.ledgers {
		continued[l.Parent] = true
	}
	return slices.DeleteFunc(f.Ledgers(), func(l *Ledger) bool { return continued[l.Last.Mark()] })
}

// Faults describes the gaps, and what else a reader of the fleet should know.
func (f *Fleet) Faults() []string {
	var all []outline
	for _, l := range f.Ledgers() {
		if f.pkg == "" {
			all = append(all, l.outline())
		} else { // the other packages' events are no gaps
			all = append(all, outline{ID: l.ID, Faults: l.conflicts()})
		}
	}
	return faultsOf(all, f.invalid)
}

// outline is what is known of a ledger without its events.
type outline struct {
	ID           string
	Parent, Last events.Mark
	// Written is the time of its last event.
	Written time.Time
	Faults  []string
}

func (l *Ledger) outline() outline {
	o := outline{ID: l.ID, Parent: l.Parent, Last: l.Last.Mark(), Written: l.Last.Time}
	next := l.first()
	for _, e := range l.entries {
		if first := l.firstOf(e); first == next+1 {
			o.Faults = append(o.Faults, fmt.Sprintf("the stream lacks event %d of ledger %s", next, l.ID))
		} else if first > next {
			o.Faults = append(o.Faults, fmt.Sprintf("the stream lacks events %d to %d of ledger %s", next, first-1, l.ID))
		}
		next = e.seq + 1
	}
	o.Faults = append(o.Faults, l.conflicts()...)
	return o
}

func (l *Ledger) conflicts() []string {
	if err := l.Contested(); err != nil {
		return []string{err.Error()}
	}
	return nil
}

func faultsOf(ledgers []outline, invalid int) (faults []string) {
	lengths := map[string]uint64{}
	for _, l := range ledgers {
		lengths[l.ID] = l.Last.Head.Seq
	}
	for _, l := range ledgers {
		if l.Parent.Ledger != "" && lengths[l.Parent.Ledger] < max(l.Parent.Head.Seq, 1) {
			faults = append(faults, fmt.Sprintf("the stream lacks events of ledger %s, which ledger %s continues", l.Parent.Ledger, l.ID))
		}
		faults = append(faults, l.Faults...)
	}
	if invalid > 0 {
		faults = append(faults, fmt.Sprintf("%d of the stream's messages hold no event", invalid))
	}
	return faults
}

// Chain yields what the fleet has of a ledger in order, from the first event of
// its oldest ancestor.
func (f *Fleet) Chain(ledger string) iter.Seq2[events.Event, error] {
	var runs [][]entry
	// Each ancestor must end earlier than its child, so forged parents cannot make this loop.
	for l, end := f.ledgers[ledger], ^uint64(0); l != nil && l.Parent.Head.Seq < end; l, end = f.ledgers[l.Parent.Ledger], l.Parent.Head.Seq {
		runs = append(runs, l.entries[:l.countThrough(end)])
	}
	return func(yield func(events.Event, error) bool) {
		for _, run := range slices.Backward(runs) {
			for _, e := range run {
				if !yield(f.event(e)) {
					return
				}
			}
		}
	}
}
