package fleet

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
)

// longLedger is the number of events from which a ledger has a full record. A shorter one is as quickly folded anew.
const longLedger = 100

// update brings the folds of a stream's ledgers up to date.
type update struct {
	cache
	projection Projection

	checkpoint *record
	// briefs has each ledger's brief record, and revisions the revision of each stored group of those.
	briefs    map[string]*record
	revisions map[string]uint64
}

func (u *update) run(ctx context.Context) (*State, error) {
	if _, err := u.mirror.Snapshot(ctx); err != nil {
		return nil, err
	}
	u.startOver()
	err := u.use(ctx, u.projection.Version, func() error { return u.load(ctx) }, func(stream mirror.Snapshot) error { return u.catchUp(ctx, stream) })
	if err != nil {
		return nil, err
	}
	return newState(u.briefs, u.checkpoint.Invalid), nil
}

func (u *update) catchUp(ctx context.Context, stream mirror.Snapshot) error {
	stored := maps.Clone(u.briefs)
	u.dropOutdated(stream)

	end := stream.End()
	if end == u.checkpoint.Through && u.checkpoint.Source.Removed == u.source.Removed {
		return nil
	}
	fresh := newFleet()
	if err := fresh.fill(messagesBetween(ctx, stream, u.checkpoint.Through, end), nil); err != nil {
		return err
	}
	if err := u.foldAll(ctx, fresh); err != nil {
		return err
	}
	u.storeBriefs(ctx, stored, end)
	u.checkpoint = &record{
		Source: u.source, Through: end, Ledgers: u.countThrough(end), Invalid: u.checkpoint.Invalid + fresh.invalid, revision: u.checkpoint.revision,
	}
	u.store(ctx, checkpointKey, u.checkpoint)
	return nil
}

func (u *update) startOver() {
	u.checkpoint = &record{}
	u.briefs = map[string]*record{}
}

func (u *update) load(ctx context.Context) error {
	if u.rebuild {
		return nil
	}
	checkpoint, err := u.records.get(ctx, checkpointKey)
	if err != nil {
		return err
	}
	groups, err := u.records.list(ctx, groupKeys)
	if err != nil {
		return err
	}
	u.checkpoint, u.revisions = checkpoint, map[string]uint64{}
	for _, group := range groups {
		for i, r := range group.Briefs {
			u.briefs[r.Ledger.ID] = &group.Briefs[i]
		}
		if len(group.Briefs) > 0 {
			u.revisions[groupOf(group.Briefs[0].Ledger.ID)] = group.revision
		}
	}
	return nil
}

// storeBriefs writes the groups in which a brief record is no longer the stored one.
func (u *update) storeBriefs(ctx context.Context, stored map[string]*record, end uint64) {
	changed := map[string]*record{}
	for _, some := range []map[string]*record{stored, u.briefs} {
		for id := range some {
			if stored[id] != u.briefs[id] {
				changed[groupOf(id)] = &record{Source: u.source, Through: end, revision: u.revisions[groupOf(id)]}
			}
			if u.briefs[id] == nil && stored[id].Folded >= longLedger {
				u.store(ctx, fullKeys+keyOf(id), &record{Source: u.source})
			}
		}
	}
	for id, r := range u.briefs {
		if group := changed[groupOf(id)]; group != nil {
			group.Briefs = append(group.Briefs, *r)
		}
	}
	for name, group := range changed {
		u.store(ctx, groupKeys+name, group)
	}
}

// dropOutdated starts over unless the records are all there, and it can be told which of them still hold.
func (u *update) dropOutdated(stream mirror.Snapshot) {
	foreign := func(r *record) bool { return !r.Source.Created.Equal(u.source.Created) || r.Through > stream.End() }
	maps.DeleteFunc(u.briefs, func(_ string, r *record) bool { return foreign(r) })
	if u.checkpoint.Through > stream.End() {
		u.rebuild = true // or the records that are ahead of the stream would stay
	}
	untold := u.checkpoint.Source.Removed != u.source.Removed && (!u.lostOnlyOldest() || u.checkpoint.Invalid > 0)
	if foreign(u.checkpoint) || untold || u.countThrough(u.checkpoint.Through) != u.checkpoint.Ledgers {
		u.startOver()
	}
	maps.DeleteFunc(u.briefs, func(_ string, r *record) bool { return r.Through < u.start })
}

// countThrough counts the ledgers that had begun by a message.
func (u *update) countThrough(at uint64) (n int) {
	for _, r := range u.briefs {
		if r.From <= at {
			n++
		}
	}
	return n
}

// foldAll folds the ledgers that have new messages or have lost some, and those whose ancestors may have got what they lacked.
func (u *update) foldAll(ctx context.Context, fresh *Fleet) error {
	due := map[string]bool{}
	for id, r := range u.briefs {
		if r.awaitsAncestors() || !u.holds(r) {
			due[id] = true
		}
	}
	for id, l := range fresh.ledgers {
		if known := u.briefs[id]; known == nil || known.Through < l.lastAt {
			due[id] = true
		}
	}
	for id := range due {
		full, err := u.fold(ctx, id, fresh)
		if err != nil {
			return err
		} else if full == nil {
			delete(u.briefs, id)
			continue
		}
		brief := *full
		brief.Documents = Documents{}
		for key, doc := range full.Documents {
			if u.projection.Brief(key) {
				brief.Documents[key] = doc
			}
		}
		if full.Folded >= longLedger {
			u.storeIfFits(ctx, fullKeys+keyOf(id), full)
		}
		u.briefs[id] = &brief
	}
	return nil
}

// fold returns a ledger's full record, or nil if the stream has lost all its messages. It goes on from the stored one
// where the new events just continue that, and otherwise starts from the ledger's first event.
func (u *update) fold(ctx context.Context, id string, fresh *Fleet) (*record, error) {
	known, l := u.briefs[id], fresh.ledgers[id]
	hasFull := known != nil && known.Folded >= longLedger && u.records != nil
	if hasFull && l != nil && !known.awaitsAncestors() && u.holds(known) && fresh.continues(l, known) {
		full, err := u.records.get(ctx, fullKeys+keyOf(id))
		if err == nil && u.holds(full) && full.Through == known.Through && full.Folded == known.Folded {
			full.Source = u.source
			full.Through = l.lastAt
			full.Withheld = max(full.Withheld, l.claimed)
			full.Ledger.Last = l.Last.Mark()
			full.Ledger.Written = l.Last.Time
			return full, u.apply(full, fresh.Chain(id), known.Ledger.Last.Head.Seq)
		}
	}
	if u.checkpoint.Through > 0 && (known != nil || l.Parent.Ledger != "") {
		var err error
		if fresh, err = ReadLineage(ctx, u.mirror, id); err != nil {
			return nil, err
		} else if l = fresh.ledgers[id]; l == nil {
			return nil, nil
		}
	}
	full := &record{Source: u.source, From: l.firstAt, Through: l.lastAt, Ledger: l.outline(), Withheld: l.claimed}
	return full, u.apply(full, fresh.Chain(id), 0)
}

// continues reports whether a ledger goes on without a gap from the last event of a record. It may first repeat
// the events that lead up to that one, as a publisher does when a deploy that it has packed turns out to change something.
func (f *Fleet) continues(l *Ledger, known *record) bool {
	if l.Parent.Ledger != "" || l.conflicting != 0 || len(l.entries) == 0 {
		return false
	}
	for i, e := range l.entries[1:] {
		if l.firstOf(e) != l.entries[i].seq+1 {
			return false
		}
	}
	last := known.Ledger.Last.Head
	repeats := l.entries[:l.countThrough(last.Seq)]
	if len(repeats) == 0 {
		return l.firstOf(l.entries[0]) == last.Seq+1
	}
	if mayFillGap := len(known.Ledger.Faults) > 0 || repeats[0].seq <= known.Withheld; mayFillGap {
		return false
	}
	hash := last.Hash
	for _, repeat := range slices.Backward(repeats) {
		e, err := f.event(repeat)
		if err != nil || repeat.standIn || e.Head().Hash != hash {
			return false
		}
		hash = e.Prev
	}
	return true
}

// apply folds the events of a log that come after a number.
func (u *update) apply(r *record, log iter.Seq2[events.Event, error], after uint64) error {
	fold := u.projection.New(r.Documents.Get)
	for e, err := range log {
		if err == nil && e.Seq <= after {
			continue
		} else if err == nil {
			err = fold.Apply(e)
		}
		if err != nil {
			return fmt.Errorf("ledger %s in the stream: %w", r.Ledger.ID, err)
		}
		r.Folded += e.Seq - e.First() + 1
	}
	changes, err := fold.Changes()
	if r.Documents == nil {
		r.Documents = Documents{}
	}
	for key, doc := range changes {
		if doc == nil {
			delete(r.Documents, key)
		} else {
			r.Documents[key] = string(doc)
		}
	}
	return err
}
