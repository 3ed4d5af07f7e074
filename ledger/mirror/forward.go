package mirror

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

// maxRemembered is how many events of the target a forwarder knows of before it forgets the ledgers that it is not copying.
const maxRemembered = 200_000

// Forward copies the host's stream to another system, and then each message that arrives, until ctx ends. It goes on where
// an earlier run stopped, and leaves out what the other stream has, such as the events of a home that now publishes there
// itself. It also leaves out the ledger with the id except, for which the caller has a [Publisher].
func (h *Host) Forward(ctx context.Context, to Config, except string) {
	f := &forwarder{file: filepath.Join(h.dir, "forwarded"+to.cursorSuffix()), except: except}
	defer f.close()
	var logged string
	caughtUp := false
	for ; ctx.Err() == nil; wait.Pause(ctx, 4*wait.Interval) {
		err := f.connect(ctx, h.Config(), to)
		if err == nil {
			err = f.round(ctx)
		}
		switch {
		case ctx.Err() != nil:
		case err == nil && !caughtUp:
			h.log.Info("the team's history has been copied", "to", to.Server(), "messages", f.progress.Through)
			logged = ""
		case err != nil && err.Error() != logged:
			h.log.Warn("the team's history is not copied yet", "to", to.Server(), "error", err)
			logged = err.Error()
		}
		caughtUp = err == nil
	}
}

// forwarder copies one stream's messages to another.
type forwarder struct {
	source, target *Mirror
	except         string
	// file holds progress from run to run.
	file     string
	progress forwarded
	// copies has, by ledger, what the target holds.
	copies map[string]*ledgerCopy
}

// forwarded records how much of one stream another has. If it is lost, all is compared again.
type forwarded struct {
	// Source and Target are when the streams were created, which tells them from later ones.
	Source time.Time `json:"source"`
	Target time.Time `json:"target"`
	// Through is the position in the source up to which the target has every message. TargetEnd is how far the target went then.
	Through   uint64 `json:"through"`
	TargetEnd uint64 `json:"targetEnd"`
	// Removed is how many messages the target had lost by then.
	Removed uint64 `json:"removed"`
}

// holdsFor reports whether two streams are still those that the record is about, and have lost nothing since.
func (p forwarded) holdsFor(source, target *jetstream.StreamInfo) bool {
	sameStreams := p.Source.Equal(source.Created) && p.Target.Equal(target.Created)
	cutShort := source.State.LastSeq < p.Through || target.State.LastSeq < p.TargetEnd
	// To refill a stream that drops messages by design would never end.
	lost := len(evictions(target.Config)) == 0 && target.State.LastSeq-target.State.Msgs != p.Removed
	return sameStreams && !cutShort && !lost
}

func (f *forwarder) connect(ctx context.Context, from, to Config) (err error) {
	if f.source == nil {
		if f.source, err = connectWithin(ctx, from); err != nil {
			return err
		}
	}
	if f.target == nil {
		f.target, err = connectWithin(ctx, to)
	}
	return err
}

func (f *forwarder) close() {
	for _, m := range []*Mirror{f.source, f.target} {
		if m != nil {
			m.Close()
		}
	}
}

// round copies what the source holds now.
func (f *forwarder) round(ctx context.Context) error {
	ctx, stop := f.target.denials.watch(ctx)
	defer stop(nil)
	source, err := f.source.stream(ctx)
	if err != nil {
		return err
	}
	target, err := f.target.ensureStream(ctx)
	if err != nil {
		return err
	}
	if err := checkSuitable(target.CachedInfo().Config); err != nil {
		return err
	}
	f.resume(source, target)
	for end := source.CachedInfo().State.LastSeq; f.progress.Through < end; {
		batch, through, err := f.readBatch(ctx, end)
		if err == nil {
			err = f.copyBatch(ctx, target, batch)
		}
		if err == nil {
			err = f.advance(through)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// resume takes up the stored progress at the first round, and starts over whenever that no longer holds.
func (f *forwarder) resume(source, target jetstream.Stream) {
	if f.copies == nil {
		f.copies = map[string]*ledgerCopy{}
		if text, err := os.ReadFile(f.file); err != nil || json.Unmarshal(text, &f.progress) != nil {
			f.progress = forwarded{}
		}
	}
	if !f.progress.holdsFor(source.CachedInfo(), target.CachedInfo()) {
		f.progress = forwarded{Source: source.CachedInfo().Created, Target: target.CachedInfo().Created, Removed: removed(target)}
		clear(f.copies)
	}
}

func (f *forwarder) advance(through uint64) error {
	f.progress.Through = through
	text, err := json.Marshal(f.progress)
	if err != nil {
		return err
	}
	return renameio.WriteFile(f.file, text, 0o600, renameio.WithTempDir(filepath.Dir(f.file)))
}

// original is a message of the source, with the events that it holds.
type original struct {
	*nats.RawStreamMsg
	events []events.Event
	packed bool
}

// readBatch returns the source's next messages that hold events, and the position of the last that it has read.
func (f *forwarder) readBatch(ctx context.Context, end uint64) (batch []original, through uint64, err error) {
	size := 0
	for through = f.progress.Through; through < end && len(batch) < batchEvents && size < batchBytes; through++ {
		raw, err := f.source.messageAt(ctx, through+1)
		if err != nil {
			return nil, 0, err
		} else if raw == nil {
			continue
		}
		msg := Message{subject: raw.Subject, body: raw.Data}
		if held, valid := msg.Events(); valid && held[0].Ledger != f.except {
			batch = append(batch, original{raw, held, msg.isPacked()})
			size += len(raw.Data)
		}
	}
	return batch, through, nil
}

// copyBatch returns once the target has acknowledged each message that it lacked.
func (f *forwarder) copyBatch(ctx context.Context, target jetstream.Stream, batch []original) error {
	if err := f.learn(ctx, target, batch); err != nil {
		return err
	}
	var sent []jetstream.PubAckFuture
	var fresh ledgerCopy
	for _, msg := range batch {
		if f.copies[msg.events[0].Ledger].covers(msg.events, msg.packed) || fresh.covers(msg.events, msg.packed) {
			continue
		}
		fresh.add(msg.events, msg.packed)
		ack, err := f.target.js.PublishMsgAsync(&nats.Msg{Subject: msg.Subject, Data: msg.Data, Header: f.headers(msg.Header)})
		if err != nil {
			return err
		}
		sent = append(sent, ack)
	}
	for _, future := range sent {
		select {
		case ack := <-future.Ok():
			if domain := f.target.config.Domain; ack.Stream != Stream || domain != "" && ack.Domain != domain {
				return fmt.Errorf("%w: the stream %s of the domain %q answers for it", errUnsuitable, ack.Stream, ack.Domain)
			}
			f.progress.TargetEnd = max(f.progress.TargetEnd, ack.Sequence)
		case err := <-future.Err():
			return errors.Join(fmt.Errorf("a message on %s was not stored", future.Msg().Subject), err)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// headers returns those of a copy. NATS's own are instructions to the server, and all but the id were for the source alone.
// The id goes too if the target has lost messages, whose ids it may still remember.
func (f *forwarder) headers(header nats.Header) nats.Header {
	kept := nats.Header{}
	for name, values := range header {
		if !strings.HasPrefix(name, "Nats-") || name == jetstream.MsgIDHeader && f.progress.Removed == 0 {
			kept[name] = values
		}
	}
	return kept
}

// learn reads what the target has got of a batch's ledgers since they were last read.
func (f *forwarder) learn(ctx context.Context, target jetstream.Stream, batch []original) error {
	var ledgers []string
	for _, msg := range batch {
		if id := msg.events[0].Ledger; !slices.Contains(ledgers, id) {
			ledgers = append(ledgers, id)
		}
	}
	remembered := 0
	for id, c := range f.copies {
		if remembered += 1 + len(c.alone); remembered > maxRemembered && !slices.Contains(ledgers, id) {
			delete(f.copies, id)
		}
	}
	for _, id := range ledgers {
		if f.copies[id] == nil {
			f.copies[id] = &ledgerCopy{}
		}
		c := f.copies[id]
		for msg, err := range f.target.scan(ctx, target, c.through, f.target.selections([]Filter{{Ledger: id}})...) {
			if err != nil {
				return err
			}
			held, _ := msg.Events()
			c.add(held, msg.isPacked())
			c.through = msg.Position
		}
	}
	return nil
}

// ledgerCopy is what a stream holds of a ledger, up to a position.
type ledgerCopy struct {
	through uint64
	// alone has the hash of each event, and is true for those that have a message of their own.
	alone map[[sha256.Size]byte]bool
}

func (c *ledgerCopy) add(held []events.Event, packed bool) {
	if c.alone == nil {
		c.alone = map[[sha256.Size]byte]bool{}
	}
	for _, e := range held {
		hash := sha256.Sum256(e.Bytes())
		c.alone[hash] = c.alone[hash] || !packed
	}
}

// covers reports whether a message would add nothing. Subscribers count on some events of a pack as messages of their own too.
func (c *ledgerCopy) covers(held []events.Event, packed bool) bool {
	return !slices.ContainsFunc(held, func(e events.Event) bool {
		alone, found := c.alone[sha256.Sum256(e.Bytes())]
		return !found || !packed && !alone
	})
}
