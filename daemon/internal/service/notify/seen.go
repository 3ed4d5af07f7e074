package notify

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// ledgerState says which events of a ledger have been read. An event is known by its ledger and its
// number, and not by its place in a stream, so that it is news only once however often it is published.
type ledgerState struct {
	// History is the last event from before the first start. Neither it nor an earlier one is news.
	History uint64 `json:"history,omitempty"`
	// Runs has the first and last numbers of the runs of events that were read, in order. There is one unless the stream has gaps.
	Runs [][2]uint64 `json:"runs,omitempty"`
	// Parent is where the ledger took over from another, if it was restored.
	Parent events.Mark `json:"parent,omitzero"`
}

func (l ledgerState) hasRead(seq uint64) bool {
	return slices.ContainsFunc(l.Runs, func(run [2]uint64) bool { return run[0] <= seq && seq <= run[1] })
}

// noteRead adds an event that had not been read.
func (l *ledgerState) noteRead(seq uint64) {
	i := slices.IndexFunc(l.Runs, func(run [2]uint64) bool { return run[0] > seq })
	if i < 0 {
		i = len(l.Runs)
	}
	l.Runs = slices.Insert(l.Runs, i, [2]uint64{seq, seq})
	l.joinWithNext(i)
	l.joinWithNext(i - 1)
}

func (l *ledgerState) joinWithNext(i int) {
	if i >= 0 && i+1 < len(l.Runs) && l.Runs[i][1]+1 == l.Runs[i+1][0] {
		l.Runs[i][1] = l.Runs[i+1][1]
		l.Runs = slices.Delete(l.Runs, i+1, i+2)
	}
}

// isAccountedFor reports whether an event has had its turn to be news, or is from before the first start.
func isAccountedFor(t *txn, mark events.Mark) bool {
	l, _ := ledgers.get(t, keyOf(mark.Ledger))
	return mark.Head.Seq > 0 && (mark.Head.Seq <= l.History || l.hasRead(mark.Head.Seq))
}
