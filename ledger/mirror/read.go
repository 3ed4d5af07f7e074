package mirror

import (
	"context"
	"iter"
	"log/slog"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror/embedded"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

// Deprecated names, until their callers have moved.
type Embedded = embedded.Server

var (
	StartEmbedded = embedded.Start
	Visit         = Open
	Keep          = PublishInBackground
)

const anyLedger = ""

func subjectsAbout(pkg string) string { return Filter{Package: pkg}.subjects() }

func (m *Mirror) ofLedgers(ids ...string) []selection { return m.selections(ledgerFilters(ids)) }

func (m *Mirror) existing(ctx context.Context) (jetstream.Stream, error) {
	s, err := m.Snapshot(ctx)
	return s.stream, err
}

// Fleet reads every ledger in the stream.
func (m *Mirror) Fleet(ctx context.Context) (*Fleet, error) {
	f := newFleet()
	err := m.read(ctx, f, m.ofLedgers(anyLedger), 0, nil)
	return f, err
}

// Package reads one package's subjects, and the events that say which ledger continues
// which. The fleet's ledgers end with their last such event, and its faults include no gap.
func (m *Mirror) Package(ctx context.Context, name string) (*Fleet, error) {
	f := newFleet()
	f.pkg = name
	restorations := selection{subjects: "decklog.*." + subjectToken("") + "." + string(events.TypeLedgerRestored)}
	err := m.read(ctx, f, []selection{restorations, {subjects: subjectsAbout(name)}}, 0, nil)
	return f, err
}

// Lineage reads one ledger, and those that it was restored from.
func (m *Mirror) Lineage(ctx context.Context, ledger string) (*Fleet, error) {
	f := newFleet()
	for id := subjectToken(ledger); f.ledgers[id] == nil; {
		if err := m.read(ctx, f, m.ofLedgers(id), 0, nil); err != nil {
			return nil, err
		}
		if f.ledgers[id] == nil || f.ledgers[id].Parent.Ledger == "" {
			break
		}
		id = subjectToken(f.ledgers[id].Parent.Ledger)
	}
	return f, nil
}

// Follow yields the events that a fleet lacks, as they arrive, until ctx ends.
// It logs gaps and outages, and outlasts them.
func (m *Mirror) Follow(ctx context.Context, f *Fleet, log *slog.Logger) iter.Seq[events.Event] {
	return func(yield func(events.Event) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		followed := m.ofLedgers(anyLedger)
		if f.pkg != "" {
			followed = []selection{{subjects: subjectsAbout(f.pkg)}}
		}
		for failing := false; wait.Pause(ctx, wait.Interval); {
			err := m.read(ctx, f, followed, f.at, func(e events.Event) {
				l := f.ledgers[e.Ledger]
				if _, found := l.find(e.Seq - 1); !found && e.Seq > l.first() && f.pkg == "" {
					log.Warn("the stream lacks the event before this one", "ledger", e.Ledger, "seq", e.Seq)
				}
				if ctx.Err() == nil && !yield(e) {
					cancel()
				}
			})
			if err != nil && !failing && ctx.Err() == nil {
				log.Warn("waiting for the stream", "error", err)
			}
			failing = err != nil
			if failing {
				f.at = 0 // it may come back as another stream
			}
		}
	}
}

// read adds messages to a fleet, and tells fresh of each event that is new to it.
func (m *Mirror) read(ctx context.Context, f *Fleet, selections []selection, after uint64, fresh func(events.Event)) error {
	stream, err := m.existing(ctx)
	if err != nil {
		return err
	}
	if created := stream.CachedInfo().Created; !created.Equal(f.created) {
		f.created, after = created, 0
	}
	return m.explain(f.fill(m.scan(ctx, stream, after, selections...), fresh))
}

// fill adds messages to the fleet, and tells fresh, if that is set, of each event that is new to it.
func (f *Fleet) fill(messages iter.Seq2[Message, error], fresh func(events.Event)) error {
	defer f.sort()
	for h, err := range messages {
		if err != nil {
			return err
		}
		f.at = h.Position
		e, valid := h.Event()
		if !valid {
			f.invalid++
			continue
		}
		if added, err := f.add(e, h.Position); err != nil {
			return err
		} else if added && fresh != nil {
			fresh(e)
		}
	}
	return nil
}
