package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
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
)

const (
	// A batch ends at whichever of these it reaches first. One is sent while the
	// one before awaits its acknowledgements.
	batchEvents = 256
	batchBytes  = 4 << 20
	// noteInterval is how often a long round writes its cursor, which takes a sync.
	noteInterval = 250 * time.Millisecond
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
	// noted is when the cursor was last written, and unnoted is set if it has moved since.
	noted   time.Time
	unnoted bool
}

// batch is a run of the ledger's events.
type batch struct {
	// sent has those that the stream lacked.
	sent        []jetstream.PubAckFuture
	last        events.Event
	count, size int
}

func (p *Publisher) sync(ctx context.Context, thorough bool) error {
	stream, err := p.mirror.ensureStream(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(cursorDir(p.ledger), 0o700); err != nil {
		return err
	}
	lock, err := filelock.Acquire(ctx, filepath.Join(cursorDir(p.ledger), "lock"), filelock.Exclusive)
	if err != nil {
		return fmt.Errorf("wait for another process to publish: %w", err)
	}
	defer lock.Release()

	r := &round{Publisher: p, stream: stream, cursor: readCursor(p.cursorPath())}
	known := r.cursor.At > 0
	stands, err := r.cursor.stands(ctx, stream, p.ledger)
	if err != nil {
		return err
	}
	if thorough || !stands {
		r.cursor = cursor{Server: p.mirror.Server(), Ledger: p.ledger.ID(), Removed: removed(stream)}
		r.resend = r.cursor.Removed > 0
	}
	if !stands && known {
		_ = r.cursor.write(p.cursorPath()) // or the old one would go on hiding the lag
	}
	if err := r.survey(ctx); err != nil {
		return err
	}
	err = r.publish(ctx)
	return cmp.Or(err, r.note())
}

// survey finds what the stream holds beyond the cursor, such as the last
// events of a publisher that was killed.
func (r *round) survey(ctx context.Context) error {
	ends, err := r.lineage(ctx)
	if err != nil {
		return err
	}
	r.stored = hashes{}
	var last events.Event
	for h, err := range r.mirror.scan(ctx, r.stream, r.cursor.At, slices.Collect(maps.Keys(ends))...) {
		if err != nil {
			return err
		}
		e, sound := h.event()
		if _, again := r.stored.get(e.Seq); !sound || e.Seq > ends[e.Ledger] || again {
			continue
		}
		hash := sha256.Sum256(e.Bytes())
		if r.stored.set(e.Seq, hash); e.Seq > last.Seq {
			last = e
		}
		r.cursor.saw(h.at, hex.EncodeToString(hash[:]))
		r.watchdog.reached(surveying, e.Seq)
	}
	if last.Seq == 0 {
		return nil
	}
	if holds, err := r.ledger.Holds(ctx, last.Head()); err != nil || holds {
		return err
	}
	return diverged(last)
}

// lineage returns the ledgers whose events may still be owed to the stream,
// each with the last event of it that is in this one.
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
	r.noted = time.Now()
	for e, err := range r.ledger.Events(ctx, ledger.Query{After: r.cursor.Through.Seq}) {
		if err == nil {
			err = r.send(&next, e)
		}
		if err == nil && (next.count == batchEvents || next.size >= batchBytes) {
			err = r.advance(ctx, awaited)
			awaited, next = next, batch{}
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
	b.last, b.count, b.size = e, b.count+1, b.size+len(e.Bytes())
	if hash, stored := r.stored.get(e.Seq); stored && hash != sha256.Sum256(e.Bytes()) {
		return diverged(e)
	} else if stored {
		return nil
	}
	msg := message(e)
	if r.resend {
		msg.Header.Del(jetstream.MsgIDHeader)
	}
	ack, err := r.mirror.js.PublishMsgAsync(msg)
	b.sent = append(b.sent, ack)
	return err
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
			if ack.Sequence > at {
				at, newest = ack.Sequence, sent.Msg().Data
			}
		case err := <-sent.Err():
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	r.cursor.saw(at, events.Hash(newest))
	r.cursor.Through, r.unnoted = b.last.Head(), true
	if r.watchdog.reached(publishing, b.last.Seq); time.Since(r.noted) < noteInterval {
		return nil
	}
	return r.note()
}

// note writes the cursor if it has moved.
func (r *round) note() error {
	if !r.unnoted {
		return nil
	}
	err := r.cursor.write(r.cursorPath())
	r.noted, r.unnoted = time.Now(), false
	return err
}
