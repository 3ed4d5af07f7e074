package mirror

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/filelock"
)

// window is how many publishes may await their acknowledgement.
const window = 256

// round is one try to bring a stream up to date.
type round struct {
	*Publisher
	stream jetstream.Stream
	cursor cursor
	// stored has the hashes of the events that the stream holds beyond the cursor.
	stored map[uint64][sha256.Size]byte
	// resend is set if the stream may remember the ids of messages that it no longer has.
	resend bool
	sent   []jetstream.PubAckFuture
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
	return r.publish(ctx)
}

// survey finds what the stream holds beyond the cursor, such as the last
// events of a publisher that was killed.
func (r *round) survey(ctx context.Context) error {
	ends, err := r.lineage(ctx)
	if err != nil {
		return err
	}
	r.stored = map[uint64][sha256.Size]byte{}
	var last events.Event
	for h, err := range scan(ctx, r.stream, r.cursor.At, slices.Collect(maps.Keys(ends))...) {
		if err != nil {
			return err
		}
		e := h.event
		if _, again := r.stored[e.Seq]; !h.sound || e.Seq > ends[e.Ledger] || again {
			continue
		}
		if r.stored[e.Seq] = sha256.Sum256(e.Bytes()); e.Seq > last.Seq {
			last = e
		}
		r.cursor.saw(h.at, e.Head().Hash)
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
	var last events.Event
	for e, err := range r.ledger.Events(ctx, ledger.Query{After: r.cursor.Through.Seq}) {
		if err != nil {
			return err
		}
		last = e
		if hash, stored := r.stored[e.Seq]; stored && hash != sha256.Sum256(e.Bytes()) {
			return diverged(e)
		} else if stored {
			continue
		}
		msg := message(e)
		if r.resend {
			msg.Header.Del(jetstream.MsgIDHeader)
		}
		ack, err := r.mirror.js.PublishMsgAsync(msg)
		if err != nil {
			return err
		}
		if r.sent = append(r.sent, ack); len(r.sent) == window {
			if err := r.advance(ctx, e); err != nil {
				return err
			}
		}
	}
	if last.Seq == 0 {
		return nil
	}
	return r.advance(ctx, last)
}

// advance moves the cursor to an event, once all that was sent is acknowledged.
func (r *round) advance(ctx context.Context, to events.Event) error {
	for _, sent := range r.sent {
		select {
		case ack := <-sent.Ok():
			r.cursor.saw(ack.Sequence, events.Hash(sent.Msg().Data))
		case err := <-sent.Err():
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	r.sent, r.cursor.Through = r.sent[:0], to.Head()
	return r.cursor.write(r.cursorPath())
}
