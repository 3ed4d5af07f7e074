package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// scanBuffer bounds the messages that a scan has asked for and not yet seen.
const scanBuffer = 4 << 20

// held is a message in the stream.
type held struct {
	// at is its place in the stream, which all ledgers share.
	at      uint64
	subject string
	body    []byte
}

// newest returns the place of a ledger's last message, or 0.
func newest(ctx context.Context, stream jetstream.Stream, ledger string) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	msg, err := stream.GetLastMsgForSubject(ctx, subjectsOf(ledger))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return msg.Sequence, nil
}

// scan yields the messages of some ledgers beyond a place, as far as each goes
// when its turn comes. It ends after an error, and never skips a message.
func (m *Mirror) scan(ctx context.Context, stream jetstream.Stream, after uint64, ledgers ...string) iter.Seq2[held, error] {
	return func(yield func(held, error) bool) {
		wanted := true
		for _, ledger := range ledgers {
			err := m.consume(ctx, stream, ledger, after, func(h held) bool {
				wanted = yield(h, nil)
				return wanted
			})
			if err != nil {
				yield(held{}, fmt.Errorf("read the stream: %w", err))
			}
			if err != nil || !wanted {
				return
			}
		}
	}
}

// consume has a consumer of its own: the library's ordered one takes no
// context when it starts over, and so can outwait any deadline.
func (m *Mirror) consume(ctx context.Context, stream jetstream.Stream, ledger string, after uint64, take func(held) bool) error {
	end, err := newest(ctx, stream, ledger)
	if err != nil || end <= after {
		return err
	}
	// A home's own server holds little but its ledger, and to filter it would
	// keep the subjects of each block of the stream in this process's memory.
	filter, sift := subjectsOf(ledger), m.config.store != "" && ledger != anyLedger
	if sift {
		filter = ""
	}
	creating, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := stream.CreateConsumer(creating, jetstream.ConsumerConfig{
		FilterSubject: filter, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 2 * requestTimeout,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(scanBuffer))
	if err != nil {
		return err
	}
	defer messages.Stop()

	// One timer serves every message, and runs only while the next is awaited.
	waiting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	silence := time.AfterFunc(requestTimeout, func() { giveUp(context.DeadlineExceeded) })
	patiently := jetstream.NextContext(waiting)
	for count := uint64(1); ; count++ {
		silence.Reset(requestTimeout)
		msg, err := messages.Next(patiently)
		if silence.Stop(); err != nil {
			return cmp.Or(context.Cause(waiting), err)
		}
		meta, err := msg.Metadata()
		if err != nil {
			return err
		} else if meta.Sequence.Consumer != count {
			return errors.New("a message was lost on the way")
		}
		h := held{meta.Sequence.Stream, msg.Subject(), msg.Data()}
		if (!sift || h.under(ledger)) && !take(h) || h.at >= end {
			return nil
		}
	}
}
