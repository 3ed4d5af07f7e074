package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

const (
	// A scan asks for at most this much at a time.
	scanMessages = 1024
	scanBytes    = 4 << 20
	// consumerLifetime is how long the server keeps a consumer that is no longer
	// read. To delete one would take another permission.
	consumerLifetime = 2 * requestTimeout
)

// selection is some of a stream's messages.
type selection struct {
	filter   Filter
	subjects string
	// keep, if set, picks them in this process, and the server sends all.
	keep func(Message) bool
}

func (m *Mirror) selections(filters []Filter) (all []selection) {
	for _, f := range filters {
		s := selection{filter: f, subjects: f.subjects()}
		// A home's own server holds little but its ledger, and to filter it would
		// keep the subjects of each block of the stream in this process's memory.
		if m.config.embedded && f.Ledger != "" && f == (Filter{Ledger: f.Ledger}) {
			s.keep = func(msg Message) bool { return msg.isUnder(f.Ledger) }
		}
		all = append(all, s)
	}
	return all
}

// scan yields the messages after a stream sequence, one selection at a time, each up to its
// last message when its scan starts. It ends after an error, and never skips a message.
func (m *Mirror) scan(ctx context.Context, stream jetstream.Stream, after uint64, selections ...selection) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		wanted := true
		for _, s := range selections {
			reached := after
			err := m.retryDuringElection(ctx, func() error {
				return m.consume(ctx, stream, s, reached, func(msg Message) bool {
					reached = msg.Position
					wanted = yield(msg, nil)
					return wanted
				})
			})
			if err != nil {
				yield(Message{}, fmt.Errorf("read the stream: %w", err))
			}
			if err != nil || !wanted {
				return
			}
		}
	}
}

// consume has a consumer of its own: the library's ordered one takes no
// context when it starts over, and so can outwait any deadline.
func (m *Mirror) consume(ctx context.Context, stream jetstream.Stream, s selection, after uint64, take func(Message) bool) error {
	filters := []string{s.subjects}
	if packs := s.filter.packedSubjects(); packs != "" {
		filters = append(filters, packs)
	}
	end, err := m.lastPosition(ctx, stream, filters)
	if err != nil || end <= after {
		return err
	}
	if s.keep != nil {
		filters = []string{""}
	}
	consumer, err := m.createConsumer(ctx, stream, filters, after)
	if err != nil {
		return err
	}
	var count uint64
	for msg, err := range m.fetch(ctx, consumer) {
		if err != nil {
			return err
		}
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		count++
		if meta.Sequence.Consumer != count {
			return errors.New("a message was lost on the way")
		}
		stored := Message{Position: meta.Sequence.Stream, subject: msg.Subject(), body: msg.Data(), filter: s.filter}
		if selected := s.keep == nil || s.keep(stored); selected && !take(stored) {
			break
		}
		if stored.Position >= end {
			break
		}
	}
	return nil
}

// lastPosition returns that of the last message on any of some subjects, or 0.
func (m *Mirror) lastPosition(ctx context.Context, stream jetstream.Stream, filters []string) (position uint64, err error) {
	for _, subjects := range filters {
		last, err := m.lastMessage(ctx, stream.CachedInfo().Config.Name, subjects)
		if err != nil {
			return 0, err
		} else if last != nil {
			position = max(position, last.Sequence)
		}
	}
	return position, nil
}

// fetch yields a consumer's messages until one fails to come in time. It asks
// for a batch at a time, since the library's continuous reader can stall on small ones.
func (m *Mirror) fetch(ctx context.Context, consumer jetstream.Consumer) iter.Seq2[jetstream.Msg, error] {
	size := within(scanMessages, consumer.CachedInfo().Config.MaxRequestBatch)
	return func(yield func(jetstream.Msg, error) bool) {
		// The library would take a deadline for the expiry of its request.
		waiting, giveUp := m.denials.watch(context.WithoutCancel(ctx))
		defer giveUp(nil)
		defer context.AfterFunc(ctx, func() { giveUp(context.Cause(ctx)) })()
		// One timer serves every message, and runs only while the next is awaited.
		silence := time.AfterFunc(requestTimeout, func() { giveUp(errNoAnswer) })
		defer silence.Stop()
		for {
			batch, err := consumer.Fetch(size, jetstream.FetchMaxBytes(scanBytes), jetstream.FetchContext(waiting))
			if err != nil {
				yield(nil, err)
				return
			}
			for msg := range batch.Messages() {
				silence.Stop()
				if !yield(msg, nil) {
					return
				}
				silence.Reset(requestTimeout)
			}
			if err := cmp.Or(context.Cause(waiting), batch.Error()); err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// createConsumer waits while the stream has as many consumers as it may, since
// those of earlier scans go by themselves.
func (m *Mirror) createConsumer(ctx context.Context, stream jetstream.Stream, filters []string, after uint64) (jetstream.Consumer, error) {
	config := jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1,
		InactiveThreshold: within(consumerLifetime, stream.CachedInfo().Config.ConsumerLimits.InactiveThreshold),
	}
	if len(filters) == 1 {
		config.FilterSubject = filters[0]
	} else {
		config.FilterSubjects = filters // NATS has had this since 2.10
	}
	create := func(ctx context.Context) (jetstream.Consumer, error) { return stream.CreateConsumer(ctx, config) }
	var consumer jetstream.Consumer
	room := "room for another consumer of the stream " + Stream
	err := wait.WhileBusy(ctx, room, 2*consumerLifetime, jetstream.ErrMaximumConsumersLimit, func() (err error) {
		consumer, err = request(ctx, m, create)
		return err
	})
	return consumer, err
}

// within returns what is wanted, or a lower limit of the server's. A limit of zero is none.
func within[T int | time.Duration](wanted, limit T) T {
	if limit > 0 {
		return min(wanted, limit)
	}
	return wanted
}
