package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strings"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
)

// update brings the folds of a stream's ledgers up to date.
type update struct {
	mirror     *mirror.Mirror
	projection Projection
	// rebuild has it ignore the stored records, and overwrite them.
	rebuild bool

	// records is nil if the bucket cannot be opened. bucketErr is why that is, or why it cannot be read or written.
	records   *recordStore
	bucketErr error

	// source is the stream as it is, and start the position of its first message.
	source     source
	start      uint64
	checkpoint *record
	// briefs has each ledger's brief record.
	briefs map[string]*record
}

func (u *update) run(ctx context.Context) (*State, error) {
	if _, err := u.mirror.Snapshot(ctx); err != nil {
		return nil, err
	}
	u.startOver()
	if bucket, err := u.mirror.OpenBucket(ctx); err != nil {
		u.bucketErr = err
	} else {
		defer bucket.Close()
		u.records = &recordStore{bucket, u.projection.Version + "."}
		u.bucketErr = u.load(ctx)
	}
	// The stream is asked last, so that no record is ahead of it.
	stream, err := u.mirror.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	stored := maps.Clone(u.briefs)
	u.dropOutdated(stream)

	end := stream.End()
	if end == u.checkpoint.Through && u.checkpoint.Source.Removed == u.source.Removed {
		return newState(u.briefs, u.checkpoint.Invalid), nil
	}
	fresh := newFleet()
	if err := fresh.fill(messagesAfter(ctx, stream, u.checkpoint.Through), nil); err != nil {
		return nil, err
	}
	if err := u.foldAll(ctx, fresh); err != nil {
		return nil, err
	}
	for id, r := range stored {
		if u.briefs[id] == nil {
			u.store(ctx, fullKeys+keyOf(id), &record{Source: u.source})
			u.store(ctx, briefKeys+keyOf(id), &record{Source: u.source, revision: r.revision})
		}
	}
	next := &record{Source: u.source, Through: end, Invalid: u.checkpoint.Invalid + fresh.invalid, revision: u.checkpoint.revision}
	next.Ledgers = u.countThrough(end)
	u.store(ctx, checkpointKey, next)
	return newState(u.briefs, next.Invalid), nil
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
	briefs, err := u.records.briefs(ctx)
	if err != nil {
		return err
	}
	u.checkpoint, u.briefs = checkpoint, briefs
	return nil
}

// dropOutdated starts over unless the records are all there, and it can be told which of them still hold.
func (u *update) dropOutdated(stream mirror.Snapshot) {
	u.source, u.start = source{stream.Created(), stream.Removed()}, stream.Start()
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

// lostOnlyOldest reports whether the stream has every message from its first on, as under a limit on its age or its size.
func (u *update) lostOnlyOldest() bool { return u.source.Removed == u.start-1 }

// holds reports whether the stream still has every message that a record was folded from.
// Where those of a restored ledger's ancestors are is not known.
func (u *update) holds(r *record) bool {
	spared := u.lostOnlyOldest() && r.From >= u.start && r.Ledger.Parent.Ledger == ""
	return r.Source.Created.Equal(u.source.Created) && (r.Source.Removed == u.source.Removed || spared)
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

// messagesAfter yields the messages from a position to the snapshot's end.
func messagesAfter(ctx context.Context, stream mirror.Snapshot, position uint64) iter.Seq2[mirror.Message, error] {
	return func(yield func(mirror.Message, error) bool) {
		for msg, err := range stream.Messages(ctx, position, mirror.Filter{}) {
			if msg.Position > stream.End() || !yield(msg, err) {
				return
			}
		}
	}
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
		brief.revision = cmp.Or(u.briefs[id], &record{}).revision
		brief.Documents = Documents{}
		for key, doc := range full.Documents {
			if u.projection.Brief(key) {
				brief.Documents[key] = doc
			}
		}
		u.store(ctx, fullKeys+keyOf(id), full)
		u.store(ctx, briefKeys+keyOf(id), &brief)
		u.briefs[id] = &brief
	}
	return nil
}

// fold returns a ledger's full record, or nil if the stream has lost all its messages. It goes on from the stored one
// where the new events just continue that, and otherwise starts from the ledger's first event.
func (u *update) fold(ctx context.Context, id string, fresh *Fleet) (*record, error) {
	known, l := u.briefs[id], fresh.ledgers[id]
	if known != nil && l != nil && u.records != nil && !known.awaitsAncestors() && u.holds(known) && l.continues(known.Ledger.Last) {
		full, err := u.records.get(ctx, fullKeys+keyOf(id))
		if err == nil && u.holds(full) && full.Through == known.Through && full.Folded == known.Folded {
			full.Source = u.source
			full.Through = l.lastAt
			full.Ledger.Last = l.Last.Mark()
			full.Ledger.Written = l.Last.Time
			return full, u.apply(full, fresh.Chain(id))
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
	full := &record{Source: u.source, From: l.firstAt, Through: l.lastAt, Ledger: l.outline()}
	return full, u.apply(full, fresh.Chain(id))
}

// continues reports whether the ledger has just the events after one, each once or always the same.
func (l *Ledger) continues(last events.Mark) bool {
	return l.Parent.Ledger == "" && l.conflicting == 0 && l.entries[0].seq == last.Head.Seq+1 && l.Last.Seq == last.Head.Seq+uint64(len(l.entries))
}

func (u *update) apply(r *record, log iter.Seq2[events.Event, error]) error {
	fold := u.projection.New(r.Documents.Get)
	for e, err := range log {
		if err == nil {
			err = fold.Apply(e)
		}
		if err != nil {
			return fmt.Errorf("ledger %s in the stream: %w", r.Ledger.ID, err)
		}
		r.Folded++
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

// store writes nothing more after a failure. A full record that is too large is no failure: its ledger is folded anew each time.
func (u *update) store(ctx context.Context, key string, r *record) {
	if u.bucketErr != nil {
		return
	}
	err := u.records.put(ctx, key, r, u.rebuild)
	if !errors.Is(err, mirror.ErrTooLarge) || !strings.HasPrefix(key, fullKeys) {
		u.bucketErr = err
	}
}
