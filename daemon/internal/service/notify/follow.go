package notify

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
)

const (
	// One transaction takes about this many events, or bytes of them, at most.
	batchEvents = 2000
	batchBytes  = 8 << 20
	// idleSave is how often the cursor of a stream without new messages is saved.
	idleSave = time.Minute
)

// cursor says how far the stream has been read. It only saves work: [ledgerState] decides what is new.
type cursor struct {
	// Created tells the stream from another.
	Created time.Time `json:"created"`
	// Position is that of the last message with an event, and Mark that message's last event.
	Position uint64      `json:"position"`
	Mark     events.Mark `json:"mark"`
	// History is the position up to which this stream's messages are from before the daemon's time.
	History uint64 `json:"history"`
	// Current is when the daemon had last read all there was, or else its first start. It only measures the time since.
	Current time.Time `json:"current"`
}

func loadCursor(t *txn) (cursor, bool) { return cursors.get(t, string(cursors)) }
func (c cursor) save(t *txn)           { cursors.put(t, string(cursors), c) }

// follower reads a mirror's new messages into the store.
type follower struct {
	store  *store
	reader *reader
	log    *slog.Logger
	// end is the stream's last position when all of it was last read, or 0 after an error.
	end uint64
}

// errMoved says that the stream no longer has, at the cursor, the message that it had.
var errMoved = errors.New("the stream has changed")

// catchUp reads all that the stream has beyond the cursor.
func (f *follower) catchUp(ctx context.Context, m *mirror.Mirror) (err error) {
	end := f.end
	f.end = 0
	asked := time.Now()
	stream, err := m.Snapshot(ctx)
	if errors.Is(err, mirror.ErrNoStream) {
		return nil
	} else if err != nil {
		return err
	}
	var c cursor
	if err := f.store.view(func(t *txn) { c, _ = loadCursor(t) }); err != nil {
		return err
	}
	f.reader.states.read = func(ledger, name string) iter.Seq2[events.Event, error] {
		return stream.Events(ctx, mirror.Filter{Ledger: ledger, Package: name})
	}
	f.reader.names = sync.OnceValue(func() clusterNames {
		names, err := readClusterNames(ctx, m)
		if err != nil && ctx.Err() == nil {
			f.log.Warn("cannot read the clusters' names, so a notification has the one that its own ledger knows", "error", err)
		}
		return names
	})

	switch {
	case !c.Created.Equal(stream.Created()), c.Position > stream.End():
		err = errMoved
	case end == stream.End() && asked.Sub(c.Current).Abs() < idleSave:
		f.end = end
		return nil
	default:
		err = f.readAfter(ctx, stream, &c)
	}
	if errors.Is(err, errMoved) {
		err = f.startOver(ctx, stream, &c)
	}
	if err != nil {
		return err
	}
	f.end, c.Current = stream.End(), asked
	return f.store.update(c.save)
}

// startOver reads a stream from its start. What it held while the daemon still read another is history, such as other clusters' years.
func (f *follower) startOver(ctx context.Context, stream mirror.Snapshot, c *cursor) (err error) {
	var history uint64
	if age := time.Since(c.Current); age > 0 { // otherwise the clock was set back, and nothing may be left out
		if history, err = stream.EndAgo(ctx, age); err != nil {
			return err
		}
	}
	*c = cursor{Created: stream.Created(), History: history, Current: c.Current}
	return f.readAfter(ctx, stream, c)
}

// arrival is an event, and the position of its message.
type arrival struct {
	events.Event
	position uint64
}

// readAfter starts with the cursor's own message, to see that it is still there. A stream can lose its end, and grow another.
func (f *follower) readAfter(ctx context.Context, stream mirror.Snapshot, c *cursor) error {
	verified := c.Position < stream.Start()
	var batch []arrival
	size := 0
	for msg, err := range stream.Messages(ctx, max(c.Position, 1)-1, mirror.Filter{}) {
		if err != nil {
			return errors.Join(err, f.commit(batch, c))
		}
		found, _ := msg.Events()
		if !verified {
			if msg.Position != c.Position || len(found) == 0 || found[len(found)-1].Mark() != c.Mark {
				return errMoved
			}
			verified = true
			continue
		}
		for _, e := range found {
			batch = append(batch, arrival{e, msg.Position})
			size += len(e.Bytes())
		}
		if len(batch) >= batchEvents || size >= batchBytes {
			if err := f.commit(batch, c); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	if !verified {
		return errMoved
	}
	return f.commit(batch, c)
}

// commit queues the news in some events, and moves the cursor past them.
func (f *follower) commit(batch []arrival, c *cursor) error {
	if len(batch) == 0 {
		return nil
	}
	last := batch[len(batch)-1]
	c.Position, c.Mark = last.position, last.Mark()
	err := f.store.update(func(t *txn) {
		for _, a := range batch {
			if t.err == nil {
				f.read(t, a, a.position <= c.History)
			}
		}
		c.save(t)
	})
	if err != nil {
		f.reader.states.cached = nil // they are ahead of the store
	}
	return err
}

// read passes over an event at which the code panics, since it would at every try, and nothing later would be told.
func (f *follower) read(t *txn, a arrival, old bool) {
	err := parallel.Safely(func() error {
		f.reader.read(t, a.Event, old, time.Now())
		return nil
	})
	if err != nil {
		f.reader.states.cached = nil
		f.log.Error("an event is left out of the notifications", "ledger", a.Ledger, "seq", a.Seq, "error", err)
	}
}

// releaseDue queues the drafts whose wait is over.
func (f *follower) releaseDue(now time.Time) error {
	due := false
	err := f.store.view(func(t *txn) {
		for _, d := range drafts.all(t) {
			due = due || d.isDue(now)
		}
	})
	if err != nil || !due {
		return err
	}
	return f.store.update(func(t *txn) { release(t, func(d draft) bool { return d.isDue(now) }) })
}
