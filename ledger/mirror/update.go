package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
)

// The bucket has two records of each ledger, with its brief documents and with all, and one
// checkpoint. That is written last, and says that the brief ones are complete up to a message.
const (
	briefKeys     = "brief."
	fullKeys      = "full."
	checkpointKey = "checkpoint"
)

// record is a value in the bucket.
type record struct {
	Source source
	// From and Through are the stream sequences of the first and the last message that it covers.
	From, Through uint64

	Ledger outline `json:",omitzero"`
	// Folded counts the events in Documents, those of the ledger's ancestors too.
	Folded    uint64    `json:",omitempty"`
	Documents Documents `json:",omitempty"`

	// Ledgers and Invalid are the checkpoint's counts of ledgers, and of messages that hold no event.
	Ledgers, Invalid int `json:",omitempty"`

	// revision is that of the value which this one is, or replaces.
	revision uint64
}

// awaitsAncestors reports whether the fold of a restored ledger lacks events, which another ledger's messages may bring.
func (r *record) awaitsAncestors() bool {
	return r.Ledger.Parent.Ledger != "" && r.Folded != r.Ledger.Last.Head.Seq
}

// source identifies a stream for as long as it only grows.
type source struct {
	Created time.Time
	Removed uint64
}

func (s source) same(other source) bool {
	return s.Created.Equal(other.Created) && s.Removed == other.Removed
}

// update brings the folds of a stream's ledgers up to date.
type update struct {
	mirror     *Mirror
	projection Projection
	rebuild    bool

	// bucket is nil if it cannot be read. unkept is why that is, or why it cannot be written.
	bucket *bucket
	unkept error

	source     source
	checkpoint *record
	// briefs has each ledger's brief record.
	briefs map[string]*record
}

func (u *update) run(ctx context.Context) (*State, error) {
	if _, err := u.mirror.existing(ctx); err != nil {
		return nil, err
	}
	if u.bucket, u.unkept = u.mirror.openBucket(ctx, u.projection.Version); u.bucket != nil {
		defer u.bucket.Close()
	}
	if err := u.load(ctx); err != nil {
		u.checkpoint, u.unkept = &record{}, err
	}
	// The stream is asked last, so that no record is ahead of it.
	stream, err := u.mirror.existing(ctx)
	if err != nil {
		return nil, err
	}
	u.dropOutdated(stream)

	end := stream.CachedInfo().State.LastSeq
	if end == u.checkpoint.Through {
		return newState(u.briefs, u.checkpoint.Invalid), nil
	}
	fresh := newFleet()
	if err := fresh.fill(u.unfolded(ctx, stream, end), nil); err != nil {
		return nil, u.mirror.explain(err)
	}
	if err := u.foldAll(ctx, fresh); err != nil {
		return nil, err
	}
	next := &record{Source: u.source, Through: end, Invalid: u.checkpoint.Invalid + fresh.invalid, revision: u.checkpoint.revision}
	next.Ledgers = u.countThrough(end)
	u.store(ctx, checkpointKey, next)
	return newState(u.briefs, next.Invalid), nil
}

func (u *update) load(ctx context.Context) (err error) {
	u.checkpoint, u.briefs = &record{}, map[string]*record{}
	if u.bucket == nil || u.rebuild {
		return nil
	}
	if u.checkpoint, err = u.bucket.get(ctx, checkpointKey); err != nil {
		return err
	}
	for r, err := range u.bucket.records(ctx, briefKeys+"*") {
		if err != nil {
			return err
		}
		u.briefs[r.Ledger.ID] = r
	}
	return nil
}

// dropOutdated starts over unless the records are all there, and are of the stream as it is.
func (u *update) dropOutdated(stream jetstream.Stream) {
	info := stream.CachedInfo()
	u.source = source{info.Created, removed(stream)}
	outdated := func(_ string, r *record) bool { return !r.Source.same(u.source) || r.Through > info.State.LastSeq }
	maps.DeleteFunc(u.briefs, outdated)
	if outdated("", u.checkpoint) || u.countThrough(u.checkpoint.Through) != u.checkpoint.Ledgers {
		u.checkpoint, u.briefs, u.rebuild = &record{}, map[string]*record{}, u.rebuild || u.checkpoint.Through > info.State.LastSeq
	}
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

// unfolded yields the messages from the checkpoint to the end.
func (u *update) unfolded(ctx context.Context, stream jetstream.Stream, end uint64) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for h, err := range u.mirror.scan(ctx, stream, u.checkpoint.Through, u.mirror.ofLedgers(anyLedger)...) {
			if h.Position > end || !yield(h, err) {
				return
			}
		}
	}
}

// foldAll folds the ledgers that have new messages, and those whose ancestors may have got what they lacked.
func (u *update) foldAll(ctx context.Context, fresh *Fleet) error {
	due := map[string]bool{}
	for id, r := range u.briefs {
		if r.awaitsAncestors() {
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
		}
		brief := *full
		brief.Documents, brief.revision = maps.Clone(full.Documents), cmp.Or(u.briefs[id], &record{}).revision
		maps.DeleteFunc(brief.Documents, func(key, _ string) bool { return !u.projection.Brief(key) })
		brief.Documents = maps.Collect(maps.All(brief.Documents)) // without the room of the others
		u.store(ctx, fullKeys+keyOf(id), full)
		u.store(ctx, briefKeys+keyOf(id), &brief)
		u.briefs[id] = &brief
	}
	return nil
}

// keyOf makes a key of an id, which anyone who may publish can choose.
func keyOf(ledger string) string { return events.Hash([]byte(ledger))[:32] }

// fold returns a ledger's full record. It goes on from the stored one where the new
// events just continue that, and otherwise starts from the ledger's first event.
func (u *update) fold(ctx context.Context, id string, fresh *Fleet) (*record, error) {
	known, l := u.briefs[id], fresh.ledgers[id]
	if known != nil && l != nil && u.bucket != nil && !known.awaitsAncestors() && l.continues(known.Ledger.Last) {
		full, err := u.bucket.get(ctx, fullKeys+keyOf(id))
		if err == nil && full.Source.same(u.source) && full.Through == known.Through && full.Folded == known.Folded {
			full.Through, full.Ledger.Last, full.Ledger.Written = l.lastAt, l.Last.Mark(), l.Last.Time
			return full, u.apply(full, fresh.Chain(id))
		}
	}
	if u.checkpoint.Through > 0 && (known != nil || l.Parent.Ledger != "") {
		var err error
		if fresh, err = u.mirror.Lineage(ctx, id); err != nil {
			return nil, err
		} else if l = fresh.ledgers[id]; l == nil {
			return nil, u.mirror.explain(fmt.Errorf("the stream lost ledger %s while it was read", id))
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
		if r.Documents[key] = string(doc); doc == nil {
			delete(r.Documents, key)
		}
	}
	return err
}

// store writes nothing more after a failure. A full record that is too large is no failure: its ledger is folded anew each time.
func (u *update) store(ctx context.Context, key string, r *record) {
	if u.unkept != nil {
		return
	}
	err := u.bucket.put(ctx, key, r, u.rebuild)
	if !errors.Is(err, nats.ErrMaxPayload) || !strings.HasPrefix(key, fullKeys) {
		u.unkept = err
	}
}
