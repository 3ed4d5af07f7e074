package fleet

import (
	"context"
	"iter"
	"log/slog"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

// Read reads every ledger in the stream.
func Read(ctx context.Context, m *mirror.Mirror) (*Fleet, error) {
	f := newFleet()
	return f, f.read(ctx, m, 0, nil, mirror.Filter{})
}

// ReadPackage reads one package's events, and the restores and stand-ins that say which ledger continues
// which. The fleet's ledgers end with their last such event, and its faults include no gap.
func ReadPackage(ctx context.Context, m *mirror.Mirror, name string) (*Fleet, error) {
	f := newFleet()
	f.pkg = name
	return f, f.read(ctx, m, 0, nil, mirror.Filter{Type: events.TypeLedgerRestored}, mirror.Filter{Type: events.TypeWithheld}, mirror.Filter{Package: name})
}

// ReadLineage reads one ledger, and those that it was restored from.
func ReadLineage(ctx context.Context, m *mirror.Mirror, id string) (*Fleet, error) {
	f := newFleet()
	for id != "" && !f.Has(id) {
		if err := f.read(ctx, m, 0, nil, mirror.Filter{Ledger: id}); err != nil {
			return nil, err
		}
		if !f.Has(id) {
			break
		}
		id = f.ledgers[id].Parent.Ledger
	}
	return f, nil
}

// Follow adds the events that the fleet lacks and yields them, as they arrive, until
// ctx ends. It logs gaps and outages, and outlasts them.
func (f *Fleet) Follow(ctx context.Context, m *mirror.Mirror, log *slog.Logger) iter.Seq[events.Event] {
	return func(yield func(events.Event) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		onNew := func(e events.Event) {
			l := f.ledgers[e.Ledger]
			if !l.accountsFor(e.Seq-1) && e.Seq > l.first() && f.pkg == "" {
				log.Warn("the stream lacks the event before this one", "ledger", e.Ledger, "seq", e.Seq)
			}
			if ctx.Err() == nil && !yield(e) {
				cancel()
			}
		}
		for failing := false; wait.Pause(ctx, wait.Interval); {
			err := f.read(ctx, m, f.position, onNew, mirror.Filter{Package: f.pkg})
			if err != nil && !failing && ctx.Err() == nil {
				log.Warn("waiting for the stream", "error", err)
			}
			failing = err != nil
			if failing {
				f.position = 0 // it may come back as another stream
			}
		}
	}
}

// read adds the messages after a position, or all of them if the stream is not the one that was read last.
func (f *Fleet) read(ctx context.Context, m *mirror.Mirror, after uint64, onNew func(events.Event), filters ...mirror.Filter) error {
	stream, err := m.Snapshot(ctx)
	if err != nil {
		return err
	}
	if !stream.Created().Equal(f.created) {
		f.created = stream.Created()
		after = 0
	}
	return f.fill(stream.Messages(ctx, after, filters...), onNew)
}

// fill adds messages to the fleet. It calls onNew, if that is set, with each event that the fleet lacked.
func (f *Fleet) fill(messages iter.Seq2[mirror.Message, error], onNew func(events.Event)) error {
	defer f.sort()
	var held []events.Event
	for msg, err := range messages {
		if err != nil {
			return err
		}
		f.position = msg.Position
		var valid bool
		if held, valid = msg.EventsInto(held); !valid {
			f.invalid++
		}
		for _, e := range held {
			added, err := f.add(e, msg.Position)
			if err != nil {
				return err
			}
			if added && onNew != nil {
				onNew(e)
			}
		}
	}
	return nil
}
