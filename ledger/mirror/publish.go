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
	// running is incremental, and leaves events to a later round while they may yet be packed with more.
	running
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
	// standIns has those that the stream holds beyond the cursor.
	standIns map[runID]bool
	// end is the last event to deal with.
	end uint64
	// awaited is the batch whose acknowledgements are due, and next the one that is being sent.
	awaited, next batch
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
	// sent has the messages for those that the stream lacked.
	sent []sentMessage
	// reaches is the progress once they are stored.
	reaches     progress
	count, size int
}

// sentMessage is a message that awaits its acknowledgement, and the first event in it.
type sentMessage struct {
	jetstream.PubAckFuture
	seq uint64
}

// sync makes a round, and returns when the events that it has held back are due, if there are any.
// A home's own server that has broken is restarted for the next.
func (p *Publisher) sync(ctx context.Context, mode syncMode) (due time.Time, err error) {
	watching, stop := p.mirror.denials.watch(ctx)
	defer stop(nil)
	due, err = p.runRound(watching, mode)
	if err == nil || p.mirror.embedded == nil || ctx.Err() != nil {
		return due, err
	}
	return due, cmp.Or(p.mirror.embedded.RestartIfBroken(), err)
}

func (p *Publisher) runRound(ctx context.Context, mode syncMode) (due time.Time, err error) {
	stream, err := p.mirror.ensureStream(ctx)
	if err != nil {
		return due, err
	}
	info := stream.CachedInfo()
	if err := checkSuitable(info.Config); err != nil {
		return due, err
	}
	p.mirror.warnOfRisks(ctx, info.Config)
	lock, err := p.lock(ctx)
	if err != nil {
		return due, err
	}
	defer lock.Release()

	r := &round{Publisher: p, stream: stream, cursor: readCursor(p.cursorPath())}
	if err := r.prepare(ctx, mode); err != nil {
		return due, err
	}
	due, err = r.publish(ctx, mode == running)
	err = cmp.Or(err, r.saveCursor())
	if err != nil || mode < thorough {
		return due, err
	}
	return due, r.confirm(ctx)
}

// prepare finds where the round starts and ends, and what the stream holds of that.
func (r *round) prepare(ctx context.Context, mode syncMode) error {
	// The end comes first, or an event under a cluster's new id could be taken for another cluster's.
	last, err := r.ledger.Last(ctx)
	if err != nil {
		return err
	}
	r.end = last.Head.Seq
	audience, err := r.audience(ctx)
	if err != nil {
		return err
	}
	known := r.cursor.At > 0
	cursorValid, err := r.cursorValid(ctx)
	if err != nil {
		return err
	}
	cursorValid = cursorValid && r.cursor.equal(audience)
	if mode >= thorough || !cursorValid {
		r.cursor = cursor{Server: r.mirror.Server(), Ledger: r.ledger.ID(), Removed: removed(r.stream), audience: audience}
		r.resend = r.cursor.Removed > 0 || mode == resending
	}
	r.cursor.Created = r.stream.CachedInfo().Created
	if !cursorValid && known {
		_ = r.cursor.write(r.cursorPath()) // or the old one would go on hiding the lag
	}
	return r.scanStream(ctx, scanning)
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
	r.standIns = map[runID]bool{}
	var last events.Event
	own := r.mirror.selections(ledgerFilters(slices.Collect(maps.Keys(ends))))
	for msg, err := range r.mirror.scan(ctx, r.stream, r.cursor.At, own...) {
		if err != nil {
			return err
		}
		held, _ := msg.Events()
		isNews := false
		for _, e := range held {
			if e.Seq > ends[e.Ledger] || !r.noteStored(e, msg.isPacked()) {
				continue
			}
			isNews = true
			if e.Seq > last.Seq && e.Type != events.TypeWithheld {
				last = e
			}
			r.watchdog.reached(s, e.Seq)
		}
		if isNews {
			r.cursor.saw(msg.Position, events.Hash(msg.body))
		}
	}
	if last.Seq == 0 {
		return nil
	}
	if holds, err := r.ledger.Holds(ctx, last.Head()); err != nil || holds {
		return err
	}
	return diverged(last)
}

// noteStored reports whether an event or a stand-in that the stream holds is new to the round.
func (r *round) noteStored(e events.Event, packed bool) bool {
	if e.Type == events.TypeWithheld {
		r.standIns[runID{e.Ledger, e.First(), e.Seq}] = true
		return true
	}
	// Subscribers count on the end of an operation as a message of its own.
	if _, again := r.stored.get(e.Seq); again || packed && e.Type == events.TypeOperationFinished {
		return false
	}
	r.stored.set(e.Seq, shorten(sha256.Sum256(e.Bytes())))
	return true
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

// publish deals with the events from the cursor to the round's end. With hold, it may leave the last ones, and returns when they are due.
func (r *round) publish(ctx context.Context, hold bool) (due time.Time, err error) {
	r.saved = time.Now()
	out := &outbox{progress: r.cursor.clone(), ledger: r.ledger, send: r.send, standIns: r.standIns}
	if out.Quiet == nil {
		out.Quiet = map[string]bool{}
	}
	shows := r.cursor.sieve(ctx, r.ledger)
	for e, err := range r.ledger.Events(ctx, ledger.Query{After: r.cursor.Through.Seq}) {
		if err == nil && e.Seq > r.end {
			break
		}
		if err == nil {
			err = r.sort(ctx, out, e, shows)
		}
		if err == nil && (r.next.count >= batchEvents || r.next.size >= batchBytes) {
			err = r.endBatch(ctx, out)
		}
		if err != nil {
			return due, err
		}
	}
	if hold {
		due = out.holdUntil(time.Now())
	}
	if due.IsZero() {
		if err := out.release(); err != nil {
			return due, err
		}
	}
	if err := r.endBatch(ctx, out); err != nil {
		return due, err
	}
	return due, r.advance(ctx, r.awaited)
}

// sort hands an event to the outbox as one to withhold, one that the stream has, or one to send.
func (r *round) sort(ctx context.Context, out *outbox, e events.Event, shows func(events.Event) (bool, error)) error {
	r.next.count++
	r.next.size += len(e.Bytes())
	if shown, err := shows(e); err != nil {
		return err
	} else if !shown {
		return out.withhold(e)
	}
	known, stored := r.stored.get(e.Seq)
	if !stored {
		return out.add(ctx, e)
	}
	hash := sha256.Sum256(e.Bytes())
	if known != shorten(hash) {
		return diverged(e)
	}
	return out.skip(e, hex.EncodeToString(hash[:]))
}

// endBatch waits for the batch before the one that has just been sent, and starts the next.
func (r *round) endBatch(ctx context.Context, out *outbox) error {
	if err := r.advance(ctx, r.awaited); err != nil {
		return err
	}
	r.awaited = r.next
	r.awaited.reaches = out.clone()
	r.next = batch{}
	return nil
}

func (r *round) send(msg outgoing) error {
	if r.resend {
		msg.Header.Del(jetstream.MsgIDHeader)
	}
	ack, err := r.mirror.js.PublishMsgAsync(msg.Msg)
	if err != nil {
		return notStored(msg.seq, msg.Data, err)
	}
	r.next.sent = append(r.next.sent, sentMessage{ack, msg.seq})
	return nil
}

// notStored names the event that an error is about.
func notStored(seq uint64, body []byte, err error) error {
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		err = fmt.Errorf("%w; check that the stream's subjects cover %s", err, allSubjects)
	}
	return fmt.Errorf("event %d (%d bytes) was not stored: %w", seq, len(body), err)
}

// advance moves the cursor past a batch, once all of it is acknowledged.
func (r *round) advance(ctx context.Context, b batch) error {
	if b.reaches.Through.Seq <= r.cursor.Through.Seq {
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
			return notStored(sent.seq, sent.Msg().Data, err)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	r.cursor.saw(at, events.Hash(newest))
	r.cursor.progress = b.reaches
	r.dirty = true
	r.watchdog.reached(publishing, b.reaches.Through.Seq)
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
