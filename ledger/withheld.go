package ledger

import (
	"maps"
	"slices"
	"sort"

	"github.com/decklog/decklog/events"
)

// WithheldRun is consecutive events that a copy of a ledger does not show.
type WithheldRun struct {
	First, Last uint64
	// Bridged is set if a later event is linked to the one before the run, which proves that none of
	// their cluster's events is in it. Otherwise only the publisher says that the run is other clusters'.
	Bridged bool
	// total counts the withheld events up to Last.
	total uint64
}

// Withholding checks that the stand-ins among a ledger's events hide none of the clusters that are shown.
// Its zero value has seen no event.
type Withholding struct {
	runs []WithheldRun
	// links has the event that each is linked to, where that is not the one just before.
	links map[uint64]uint64
	// newest has the last event that is shown of each cluster.
	newest map[string]uint64
}

// Runs lists the withheld events, in order.
func (w *Withholding) Runs() []WithheldRun { return w.runs }

// Hides reports whether an event is withheld.
func (w *Withholding) Hides(seq uint64) bool {
	_, hidden := w.place(seq)
	return hidden
}

// Shows reports whether any event of a cluster is shown.
func (w *Withholding) Shows(cluster string) bool { return w.newest[cluster] > 0 }

// Linked returns the event that another vouches for across a withheld run, or 0.
func (w *Withholding) Linked(seq uint64) uint64 { return w.links[seq] }

// Through returns a copy that ends with an event, for a ledger that was restored from there.
func (w *Withholding) Through(seq uint64) Withholding {
	c := Withholding{runs: slices.Clone(w.runs[:w.countBefore(seq+1)]), newest: maps.Clone(w.newest)}
	if n := len(c.runs); n < len(w.runs) && w.runs[n].First <= seq {
		c.withhold(w.runs[n].First, seq)
	}
	maps.DeleteFunc(c.newest, func(_ string, newest uint64) bool { return newest > seq })
	return c
}

// countBefore counts the runs that end before an event.
func (w *Withholding) countBefore(seq uint64) int {
	return sort.Search(len(w.runs), func(i int) bool { return w.runs[i].Last >= seq })
}

// place returns how many of the events up to one are shown, unless it is withheld itself.
func (w *Withholding) place(seq uint64) (n uint64, hidden bool) {
	switch i := w.countBefore(seq); {
	case i < len(w.runs) && w.runs[i].First <= seq:
		return 0, true
	case i > 0:
		return seq - w.runs[i-1].total, false
	}
	return seq, false
}

// Add takes the next event or stand-in. The function hash returns that of an earlier event, or "" if it is not at hand.
func (w *Withholding) Add(e events.Event, hash func(seq uint64) string) error {
	if run, ok := e.Withheld(); ok {
		w.withhold(run.From, e.Seq)
		return nil
	}
	if len(w.runs) > 0 { // until then, the chain itself proves all that a link does
		if err := w.checkLink(e, hash); err != nil {
			return err
		}
	}
	if w.newest == nil {
		w.newest = map[string]uint64{}
	}
	if e.Cluster != "" {
		w.newest[e.Cluster] = e.Seq
	}
	return nil
}

func (w *Withholding) withhold(first, last uint64) {
	run := WithheldRun{First: first, Last: last, total: last - first + 1}
	if n := len(w.runs); n > 0 {
		run.total += w.runs[n-1].total
		if w.runs[n-1].Last+1 == first {
			run.First = w.runs[n-1].First
			w.runs = w.runs[:n-1]
		}
	}
	w.runs = append(w.runs, run)
}

func (w *Withholding) checkLink(e events.Event, hash func(uint64) string) error {
	to, linked := e.Linked()
	switch {
	case !linked:
		return nil
	case w.Hides(to.Seq):
		return damagedf("event %d is missing: it is passed off as withheld, but is of the same cluster as event %d", to.Seq, e.Seq)
	case to.Seq < w.newest[e.Cluster]:
		return damagedf("event %d was inserted: event %d of the same cluster is not linked to it", w.newest[e.Cluster], e.Seq)
	case e.Link == events.LinkPrev:
		return nil
	case to.Seq >= e.Seq:
		return damagedf("event %d was changed", e.Seq)
	case hash(to.Seq) != "" && hash(to.Seq) != to.Hash:
		return damagedf("event %d was changed, or else event %d", to.Seq, e.Seq)
	}
	if w.links == nil {
		w.links = map[uint64]uint64{}
	}
	if hash(to.Seq) != "" {
		w.links[e.Seq] = to.Seq
	}
	if i := w.countBefore(to.Seq + 1); i < len(w.runs) && w.runs[i].First == to.Seq+1 {
		w.runs[i].Bridged = true
	}
	return nil
}
