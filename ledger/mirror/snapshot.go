package mirror

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

// ErrNoStream is wrapped when nothing has ever been published to a system.
var ErrNoStream = errors.New("it has no stream " + Stream)

// Snapshot is a stream as it stood at one time.
type Snapshot struct {
	mirror *Mirror
	stream jetstream.Stream
}

// Snapshot notes how far the stream goes. It reads no message yet.
func (m *Mirror) Snapshot(ctx context.Context) (Snapshot, error) {
	s := Snapshot{mirror: m}
	err := m.retryDuringElection(ctx, func() (err error) {
		s.stream, err = m.stream(ctx)
		return err
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		err = ErrNoStream
	}
	if err != nil {
		return s, m.explain(err)
	}
	config := s.stream.CachedInfo().Config
	m.warnOfRisks(ctx, config)
	// To read a stream that keeps messages only for its consumers could remove them.
	return s, m.explain(checkRetention(config))
}

// Created tells the stream from an earlier or a later one of the same name.
func (s Snapshot) Created() time.Time { return s.stream.CachedInfo().Created }

// End returns the position of the last message that the stream had stored.
func (s Snapshot) End() uint64 { return s.stream.CachedInfo().State.LastSeq }

// Start returns the position of the first message that the stream held or, if it held none, of the next.
func (s Snapshot) Start() uint64 { return max(s.stream.CachedInfo().State.FirstSeq, 1) }

// Removed counts the messages that the stream had stored and no longer held.
func (s Snapshot) Removed() uint64 { return removed(s.stream) }

// Empty reports whether the stream had no message.
func (s Snapshot) Empty() bool { return s.stream.CachedInfo().State.Msgs == 0 }

// Whole reports whether the stream had every message that it ever stored.
func (s Snapshot) Whole() bool { return s.Removed() == 0 }

// Messages yields the messages after a position, one filter at a time. It may go beyond
// [Snapshot.End], to those that have come since. It ends after an error, and never skips a message.
func (s Snapshot) Messages(ctx context.Context, after uint64, filters ...Filter) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for msg, err := range s.mirror.scan(ctx, s.stream, after, s.mirror.selections(filters)...) {
			if !yield(msg, s.mirror.explain(err)) {
				return
			}
		}
	}
}

// WitnessOf returns the stream as a witness, without a name, of the events that it had of a chain's ledgers.
func (s Snapshot) WitnessOf(ctx context.Context, chain *ledger.Chain) ledger.Witness {
	var runs []runID
	withholds := func(seq uint64) bool {
		i, _ := slices.BinarySearchFunc(runs, seq, func(r runID, seq uint64) int { return cmp.Compare(r.last, seq) })
		return i < len(runs) && runs[i].first <= seq
	}
	marks := func(yield func(events.Mark, error) bool) {
		runs = nil
		s.yieldMarks(ctx, chain, yield, func(run runID) { runs = append(runs, run) })
		slices.SortFunc(runs, func(a, b runID) int { return cmp.Compare(a.last, b.last) })
	}
	return ledger.Witness{Marks: marks, Whole: true, Withholds: withholds}
}

// yieldMarks need not decode a message that is the chain's next event. It passes stand-ins to withheld.
func (s Snapshot) yieldMarks(ctx context.Context, chain *ledger.Chain, yield func(events.Mark, error) bool, withheld func(runID)) {
	var last uint64
	for msg, err := range s.Messages(ctx, 0, ledgerFilters(chain.Ledgers())...) {
		if err != nil {
			yield(events.Mark{}, err)
			return
		} else if msg.Position > s.End() {
			continue
		}
		if mark, known := chain.Recognize(last+1, msg.body); known && msg.isUnder(mark.Ledger) {
			last++
			if !yield(mark, nil) {
				return
			}
			continue
		}
		held, _ := msg.Events()
		for _, e := range held {
			last = e.Seq
			if e.Type == events.TypeWithheld {
				withheld(runID{e.Ledger, e.First(), e.Seq})
			} else if !yield(e.Mark(), nil) {
				return
			}
		}
	}
}
