package fleet

import (
	"cmp"
	"container/heap"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/decklog/decklog/events"
)

// adoption is where a ledger read another's package secret, which places the two in time whatever their clocks say.
type adoption struct {
	seq uint64
	// of is the last event that the secret showed. The first release of decklog
	// recorded only its ledger and, as changed, its time by that ledger's clock.
	of      events.Mark
	changed time.Time
}

func adoptionIn(e events.Event) (adoption, bool) {
	if e.Type != events.TypeRecordAdopted {
		return adoption{}, false
	}
	payload, _ := e.Payload()
	adopted, _ := payload.(events.RecordAdopted)
	a := adoption{e.Seq, adopted.Predecessor, adopted.Changed}
	if writer, ok := strings.CutPrefix(adopted.Writer, "ledger "); ok {
		a.of.Ledger = writer
	}
	return a, a.of.Ledger != "" && a.of.Ledger != e.Ledger
}

// Predecessors returns the events that ledgers have found in each other's package secrets. Some marks have only a ledger.
func (f *Fleet) Predecessors() (marks []events.Mark) {
	for _, l := range f.Ledgers() {
		for _, a := range l.adoptions {
			marks = append(marks, a.of)
		}
	}
	return marks
}

// Events yields every event after its causes: the earlier ones of its ledger, and the work
// of other ledgers that this had found on a package. Beyond that, it goes by their times.
func (f *Fleet) Events() iter.Seq2[events.Event, error] {
	return func(yield func(events.Event, error) bool) {
		m := f.newMerge()
		for e, ok := m.next(); ok && yield(f.event(e)); {
			e, ok = m.next()
		}
	}
}

// merge interleaves ledgers.
type merge struct {
	// ready has the readers whose next event waits for no other.
	ready readerHeap
	all   []*ledgerReader
}

// ledgerReader is a position in one ledger.
type ledgerReader struct {
	entries []entry
	// taken counts the entries that have been yielded, and clock is the latest time up to the next.
	taken int
	clock int64
	// rank decides between equal times.
	rank int
	// causes is those of its coming entries, in their order.
	causes []cause
	// waiting has the readers that this one holds up, by the number of its entries that they wait for.
	waiting map[int][]*ledgerReader
}

// cause says that an entry comes after the first entries of another ledger.
type cause struct {
	entry int
	after *ledgerReader
	count int
}

func (f *Fleet) newMerge() *merge {
	m, readers := &merge{}, map[string]*ledgerReader{}
	ledgers := f.Ledgers()
	for rank, l := range ledgers {
		readers[l.ID] = &ledgerReader{entries: l.entries, rank: rank, clock: math.MinInt64, waiting: map[int][]*ledgerReader{}}
	}
	for _, l := range ledgers {
		r := readers[l.ID]
		if parent := f.ledgers[l.Parent.Ledger]; parent != nil {
			r.causes = append(r.causes, cause{0, readers[parent.ID], parent.countThrough(l.Parent.Head.Seq)})
		}
		for _, a := range l.adoptions {
			if other := f.ledgers[a.of.Ledger]; other != nil {
				// The definition is recorded just before the adoption.
				r.causes = append(r.causes, cause{l.countThrough(max(a.seq, 2) - 2), readers[other.ID], f.endOfWork(other, a)})
			}
		}
		slices.SortFunc(r.causes, func(a, b cause) int { return cmp.Compare(a.entry, b.entry) })
		m.all = append(m.all, r)
	}
	for _, r := range m.all {
		m.queue(r)
	}
	return m
}

// endOfWork counts a ledger's entries up to the end of the operation that an adoption found.
func (f *Fleet) endOfWork(l *Ledger, a adoption) int {
	count := l.countThrough(a.of.Head.Seq)
	if a.of.Head.Seq == 0 {
		count, _ = slices.BinarySearchFunc(l.entries, a.changed.UnixNano()+1, func(e entry, time int64) int { return cmp.Compare(e.time, time) })
	}
	if count == 0 {
		return 0
	}
	found, _ := f.event(l.entries[count-1]) // an error comes again when it is yielded
	for ; count < len(l.entries); count++ {
		e, _ := f.event(l.entries[count])
		ownWork := e.Operation != "" && e.Operation == found.Operation && e.Type != events.TypeOperationResumed
		if e.Key != found.Key || !ownWork && e.Type != events.TypeSecretProjected {
			break
		}
	}
	return count
}

// queue has a reader wait for the next entry's causes, and then for its turn.
func (m *merge) queue(r *ledgerReader) {
	if r.taken == len(r.entries) {
		return
	}
	for ; len(r.causes) > 0 && r.causes[0].entry <= r.taken; r.causes = r.causes[1:] {
		if c := r.causes[0]; c.after.taken < c.count {
			c.after.waiting[c.count] = append(c.after.waiting[c.count], r)
			return
		}
	}
	r.clock = max(r.clock, r.entries[r.taken].time)
	heap.Push(&m.ready, r)
}

func (m *merge) next() (entry, bool) {
	for len(m.ready) == 0 {
		// Only forged events can wait for each other. They are yielded all the same.
		i := slices.IndexFunc(m.all, func(r *ledgerReader) bool { return r.taken < len(r.entries) })
		if i < 0 {
			return entry{}, false
		}
		r, c := m.all[i], m.all[i].causes[0]
		c.after.waiting[c.count] = slices.DeleteFunc(c.after.waiting[c.count], func(other *ledgerReader) bool { return other == r })
		r.causes = r.causes[1:]
		m.queue(r)
	}
	r, _ := heap.Pop(&m.ready).(*ledgerReader)
	e := r.entries[r.taken]
	r.taken++
	m.queue(r)
	for _, released := range r.waiting[r.taken] {
		m.queue(released)
	}
	delete(r.waiting, r.taken)
	return e, true
}

// readerHeap implements [heap.Interface], with the earliest first.
type readerHeap []*ledgerReader

func (h readerHeap) Len() int      { return len(h) }
func (h readerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h readerHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].clock, h[j].clock), cmp.Compare(h[i].rank, h[j].rank)) < 0
}

func (h *readerHeap) Push(r any) { *h = append(*h, r.(*ledgerReader)) }

func (h *readerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
