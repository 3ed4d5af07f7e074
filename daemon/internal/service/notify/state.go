package notify

import (
	"iter"
	"maps"
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/outline"
	"github.com/decklog/decklog/projector"
)

// maxStates bounds the states that are kept in memory.
const maxStates = 128

// packageState is what one ledger knows of one package, as of one of its events.
type packageState struct {
	projector.Package
	seq uint64
	// rank is the package's, or the last that it had before its removal.
	rank rank
	// wasLive and revised say whether the latest adoption or observed removal found the package on record, and changed a release.
	wasLive, revised bool
	// operation outlines the events since the last operation started.
	operation outline.Page
}

func (s *packageState) apply(e events.Event) {
	adopts := e.Type == events.TypeRecordAdopted || e.Type == events.TypeRemovalObserved
	var before map[events.Release]string
	if adopts {
		s.wasLive = s.Live()
		before = s.contents()
	}
	if err := s.Apply(e); err != nil {
		s.Parts = nil // anyone who may publish can send nonsense, which must not hold up the rest
	}
	if adopts {
		s.revised = !maps.Equal(before, s.contents())
	}
	if e.Type == events.TypeOperationStarted {
		s.operation = outline.Page{}
	}
	if e.Operation != "" {
		s.operation.Add(e, 0)
	}
	if s.Live() {
		s.rank = rankOf(s.Record)
	}
	s.seq = e.Seq
}

func (s *packageState) contents() map[events.Release]string {
	contents := map[events.Release]string{}
	for _, chart := range s.Charts() {
		contents[chart.Release] = chart.Revision.UID
	}
	return contents
}

// changedAnything reports whether the last operation did, as `log` and `stats` count that.
func (s *packageState) changedAnything() bool {
	var set outline.Set
	set.Add(&s.operation)
	return slices.ContainsFunc(set.Outlines(), func(o *outline.Outline) bool { return o.Changed || o.Kind.Removes() })
}

func (s *packageState) life() string { return lifeOf(s.Key, s.FirstDeployed, s.Target) }

type stateKey struct {
	ledger string
	key    events.Key
}

// states folds a package's events once there is news of it, and keeps the result up to date for a while.
type states struct {
	// read yields what the stream has of a ledger's events on the packages with some name.
	read   func(ledger, name string) iter.Seq2[events.Event, error]
	cached map[stateKey]*packageState
}

// advance applies an event to the state of its package, if that is in memory.
func (c *states) advance(e events.Event) {
	id := stateKey{e.Ledger, e.Key}
	if s := c.cached[id]; s != nil && e.Seq > s.seq {
		s.apply(e)
	} else {
		delete(c.cached, id)
	}
}

// at returns the state of a package after an event that [states.advance] has been given.
func (c *states) at(t *txn, e events.Event) *packageState {
	id := stateKey{e.Ledger, e.Key}
	if s := c.cached[id]; s != nil {
		return s
	}
	s := &packageState{}
	for _, part := range lineage(t, e) {
		t.note(c.replay(s, e.Key, part))
	}
	s.apply(e)
	if c.cached == nil || len(c.cached) >= maxStates {
		c.cached = map[stateKey]*packageState{}
	}
	c.cached[id] = s
	return s
}

// replay applies a ledger's events on a package, up to a mark. It leaves out those that the stream repeats or has out of order.
func (c *states) replay(s *packageState, key events.Key, through events.Mark) error {
	for e, err := range c.read(through.Ledger, key.Package) {
		if err != nil {
			return err
		}
		if e.Key == key && e.Seq > s.seq && e.Seq <= through.Head.Seq {
			s.apply(e)
		}
	}
	return nil
}

// lineage returns how far each ledger goes in the chain before an event, starting with the oldest that it was restored from.
func lineage(t *txn, e events.Event) []events.Mark {
	var marks []events.Mark
	// Each ancestor must end earlier than its child, so forged parents cannot make this loop.
	for mark, end := (events.Mark{Ledger: e.Ledger, Head: events.Head{Seq: e.Seq - 1}}), e.Seq; mark.Ledger != "" && mark.Head.Seq < end; {
		marks = append(marks, mark)
		l, _ := ledgers.get(t, keyOf(mark.Ledger))
		end = mark.Head.Seq
		mark = l.Parent
	}
	slices.Reverse(marks)
	return marks
}

// lastKind returns the kind of the operation that left the package other than Ready, if the record says.
func (s *packageState) lastKind() events.OperationKind {
	switch {
	case s.Progress != nil:
		return s.Progress.Kind
	case s.Phase == events.PhaseRemovalFailed:
		return events.Remove
	case s.Reason == events.ReasonDeployed:
		return events.Deploy
	case s.Reason == events.ReasonRolledBack:
		return events.Rollback
	}
	return ""
}
