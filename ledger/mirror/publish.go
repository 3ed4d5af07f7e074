package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/filelock"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

const (
	// A batch ends at whichever of these it reaches first. One is sent while the
	// one before awaits its acknowledgements.
	batchEvents = 256
	batchBytes  = 4 << 20
	// saveInterval is how often a long round writes its cursor, which takes a sync.
	saveInterval = 250 * time.Millisecond
)

// syncMode says how far a round trusts what went before.
type syncMode int

const (
	// incremental goes on from the cursor, if that is still valid.
	incremental syncMode = iota
	// thorough compares every event, and confirms the result.
	thorough
	// resending is thorough, and keeps the stream from taking an event for a duplicate.
	resending
)

// round is one try to bring a stream up to date.
type round struct {
	*Publisher
	stream jetstream.Stream
	cursor cursor
	// stored has the hashes of the events that the stream holds beyond the cursor.
	stored hashes
	// resend is set if the stream may remember the ids of messages that it no longer has.
	resend bool
	// deduplicated is set once the stream has acknowledged a message without storing it.
	deduplicated bool
	// saved is when the cursor was last written, and dirty is set if it has moved since.
	saved time.Time
	dirty bool
}

// batch is a run of the ledger's events.
type batch struct {
	// sent has those that the stream lacked.
	sent        []jetstream.PubAckFuture
	last        events.Event
	count, size int
}

// sync makes a round. A home's own server that has broken is restarted for the next.
func (p *Publisher) sync(ctx context.Context, mode syncMode) error {
	watching, stop := p.mirror.denials.watch(ctx)
	defer stop(nil)
	err := p.runRound(watching, mode)
	if err == nil || p.mirror.embedded == nil || ctx.Err() != nil {
		return err
	}
	return cmp.Or(p.mirror.embedded.RestartIfBroken(), err)
}

func (p *Publisher) runRound(ctx context.Context, mode syncMode) error {
	stream, err := p.mirror.ensureStream(ctx)
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	if err := checkSuitable(info.Config); err != nil {
		return err
	}
	p.mirror.warnOfRisks(ctx, info.Config)
	lock, err := p.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Release()

	r := &round{Publisher: p, stream: stream, cursor: readCursor(p.cursorPath())}
	known := r.cursor.At > 0
	cursorValid, err := r.cursorValid(ctx)
	if err != nil {
		return err
	}
	if mode != incremental || !cursorValid {
		r.cursor = cursor{Server: p.mirror.Server(), Ledger: p.ledger.ID(), Removed: removed(stream)}
		r.resend = r.cursor.Removed > 0 || mode == resending
	}
	r.cursor.Created = info.Created
	if !cursorValid && known {
		_ = r.cursor.write(p.cursorPath()) // or the old one would go on hiding the lag
	}
	if err := r.scanStream(ctx, scanning); err != nil {
		return err
	}
	err = r.publish(ctx)
	err = cmp.Or(err, r.saveCursor())
	if err != nil || mode == incremental {
		return err
	}
	return r.confirm(ctx)
}

// lock keeps out the home's other publishers.
func (p *Publisher) lock(ctx context.Context) (*filelock.Lock, error) {
	if err := os.MkdirAll(cursorDir(p.ledger), 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(cursorDir(p.ledger), "lock")
	holder := "the publishing process that holds " + path
	ctx, cancel := wait.Limit(ctx, holder, wait.LockTimeout)
	defer cancel()
	lock, err := filelock.Acquire(ctx, path, filelock.Exclusive)
	if err != nil {
		return nil, fmt.Errorf("wait for %s: %w", holder, err)
	}
	return lock, nil
}

// scanStream finds what the stream holds beyond the cursor, such as the last
// events of a publisher that was killed.
func (r *round) scanStream(ctx context.Context, s stage) error {
	ends, err := r.lineage(ctx)
	if err != nil {
		return err
	}
	r.stored = hashes{}
	var last events.Event
	own := r.mirror.selections(ledgerFilters(slices.Collect(maps.Keys(ends))))
	for msg, err := range r.mirror.scan(ctx, r.stream, r.cursor.At, own...) {
		if err != nil {
			return err
		}
		e, valid := msg.Event()
		if _, again := r.stored.get(e.Seq); !valid || e.Seq > ends[e.Ledger] || again {
			continue
		}
		hash := sha256.Sum256(e.Bytes())
		r.stored.set(e.Seq, shorten(hash))
		if e.Seq > last.Seq {
			last = e
		}
		r.cursor.saw(msg.Position, hex.EncodeToString(hash[:]))
		r.watchdog.reached(s, e.Seq)
	}
	if last.Seq == 0 {
		return nil
	}
	if holds, err := r.ledger.Holds(ctx, last.Head()); err != nil || holds {
		return err
	}
	return diverged(last)
}

// lineage returns the ledgers whose events may still have to be published, each with
// the number of its last event in this one.
func (r *round) lineage(ctx context.Context) (map[string]uint64, error) {
	ends := map[string]uint64{r.ledger.ID(): ^uint64(0)}
	for e, err := range r.ledger.Events(ctx, ledger.Query{After: r.cursor.Through.Seq, Type: events.TypeLedgerRestored}) {
		if err != nil {
			return nil, err
		}
		if parent, ok := e.Parent(); ok {
			ends[parent.Ledger] = parent.Head.Seq
		}
	}
	return ends, nil
}

func diverged(e events.Event) error {
	return fmt.Errorf("%w: the stream has an event %d of ledger %s that the file does not; `decklog ledger verify` says more", ErrDiverged, e.Seq, e.Ledger)
}

func (r *round) publish(ctx context.Context) error {
	var awaited, next batch
	r.saved = time.Now()
	for e, err := range r.ledger.Events(ctx, ledger.Query{After: r.cursor.Through.Seq}) {
		if err == nil {
			err = r.send(&next, e)
		}
		if err == nil && (next.count == batchEvents || next.size >= batchBytes) {
			err = r.advance(ctx, awaited)
			awaited = next
			next = batch{}
		}
		if err != nil {
			return err
		}
	}
	if err := r.advance(ctx, awaited); err != nil {
		return err
	}
	return r.advance(ctx, next)
}

// send adds an event to a batch, and publishes it unless the stream has it.
func (r *round) send(b *batch, e events.Event) error {
	b.last = e
	b.count++
	b.size += len(e.Bytes())
	if hash, stored := r.stored.get(e.Seq); stored && hash != shorten(sha256.Sum256(e.Bytes())) {
		return diverged(e)
	} else if stored {
		return nil
	}
	msg := cloudEvent(e)
	if r.resend {
		msg.Header.Del(jetstream.MsgIDHeader)
	}
	ack, err := r.mirror.js.PublishMsgAsync(msg)
	if err != nil {
		return notStored(e.Bytes(), err)
	}
	b.sent = append(b.sent, ack)
	return nil
}

// notStored names the event that an error is about.
func notStored(stored []byte, err error) error {
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		err = fmt.Errorf("%w; check that the stream's subjects cover %s", err, allSubjects)
	}
	e, _ := events.Decode(stored) // it was decoded to be sent
	return fmt.Errorf("event %d (%d bytes) was not stored: %w", e.Seq, len(stored), err)
}

// advance moves the cursor past a batch, once all of it is acknowledged.
func (r *round) advance(ctx context.Context, b batch) error {
	if b.count == 0 {
		return nil
	}
	var at uint64
	var newest []byte
	for _, sent := range b.sent {
		select {
		case ack := <-sent.Ok():
			if ack.Stream != Stream {
				return fmt.Errorf("%w: they went to the stream %s; give it the subjects %s", errUnsuitable, ack.Stream, allSubjects)
			}
			// Events go to every domain's stream with their subjects, and only the first answer is heard.
			if domain := r.mirror.config.Domain; domain != "" && ack.Domain != domain {
				return fmt.Errorf("%w: a stream of that name in the domain %q answers for it; give that one other subjects", errUnsuitable, ack.Domain)
			}
			r.deduplicated = r.deduplicated || ack.Duplicate
			if ack.Sequence > at {
				at, newest = ack.Sequence, sent.Msg().Data
			}
		case err := <-sent.Err():
			return notStored(sent.Msg().Data, err)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	r.cursor.saw(at, events.Hash(newest))
	r.cursor.Through = b.last.Head()
	r.dirty = true
	r.watchdog.reached(publishing, b.last.Seq)
	if time.Since(r.saved) < saveInterval {
		return nil
	}
	return r.saveCursor()
}

// saveCursor writes the cursor if it has moved.
func (r *round) saveCursor() error {
	if !r.dirty {
		return nil
	}
	err := r.cursor.write(r.cursorPath())
	r.saved = time.Now()
	r.dirty = false
	return err
}
