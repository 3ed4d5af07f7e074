package outline

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// markUnfinished gives an outcome to each operation without an end that one ledger's entries show to be over.
// An operation holds its package's Lease, so whatever its ledger had found on that package was no longer running.
func (s *Set) markUnfinished(entries []*entry, ledgers map[string][]*entry) {
	adopted, latest := map[events.Key]*Link{}, map[events.Key]*Outline{}
	for _, e := range entries {
		switch o := e.outline; {
		case o == nil && e.link.Type == events.TypeInterruptionRecorded:
			s.operations[e.link.Unfinished].markInterrupted()
		case o == nil && e.link.Type == events.TypeRecordAdopted:
			adopted[e.link.Key] = e.link
		case o != nil && o.Kind != Drift:
			s.operations[o.Settles].markInterrupted()
			latest[o.Key].markUnknown()
			latest[o.Key] = o
			if link := adopted[o.Key]; link != nil {
				s.operations[link.Unfinished].markInterrupted()
				link.predecessor(ledgers).markUnknown()
				delete(adopted, o.Key)
			}
		}
	}
}

// markInterrupted does nothing to nil, or to an operation that has an end of its own.
func (o *Outline) markInterrupted() {
	if o != nil && !o.finished() {
		o.Outcome, o.Reason = Interrupted, events.ReasonInterrupted
	}
}

// markUnknown does nothing to nil, or to an operation that has an outcome.
func (o *Outline) markUnknown() {
	if o != nil && o.Outcome == Open {
		o.Outcome = Unknown
	}
}

// predecessor returns the other ledger's last operation on an adopted package, or nil. Two ledgers may have
// two ids for one cluster, so a package of the same name will do if there is none under the same id.
func (l *Link) predecessor(ledgers map[string][]*entry) (namesake *Outline) {
	for _, e := range slices.Backward(l.known(ledgers)) {
		if e.outline == nil || e.outline.Kind == Drift {
			continue
		}
		key := e.outline.Key
		if key == l.Key {
			return e.outline
		}
		if key.Cluster = l.Key.Cluster; key == l.Key && namesake == nil {
			namesake = e.outline
		}
	}
	return namesake
}
