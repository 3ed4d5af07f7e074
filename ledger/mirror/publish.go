package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/filelock"
)

// window is how many publishes may await their acknowledgement.
const window = 256

// Sync publishes every event that the stream lacks, and creates the stream if
// need be. One process per ledger publishes to a stream at a time.
func (m *Mirror) Sync(ctx context.Context) error {
	if err := m.sync(ctx); err != nil {
		return fmt.Errorf("mirror to NATS at %s: %w", m.server, err)
	}
	return nil
}

func (m *Mirror) sync(ctx context.Context) error {
	if !m.conn.IsConnected() {
		if err := m.conn.LastError(); err != nil {
			return fmt.Errorf("not connected: %w", err)
		}
		return errors.New("not connected")
	}
	stream, err := m.stream(ctx)
	if err != nil {
		return err
	}
	cursor, err := m.lockCursor(ctx, stream)
	if err != nil {
		return err
	}
	defer cursor.lock.Release()
	newest, err := m.newestStored(ctx, stream)
	if err != nil {
		return err
	}

	// The stream can lose what it acknowledged, and its newest event can stand
	// after one that it refused. Only what both sides agree on is skipped.
	acknowledged := cursor.read()
	if newest < acknowledged {
		if err := cursor.write(newest); err != nil {
			return err
		}
	}
	var sent []jetstream.PubAckFuture
	var last uint64
	for e, err := range m.ledger.Events(ctx, ledger.Query{After: min(newest, acknowledged)}) {
		if err != nil {
			return err
		}
		msg := message(e)
		if e.Seq <= acknowledged {
			// A purged stream remembers the ID, and would drop the event as a duplicate.
			msg.Header.Del(jetstream.MsgIDHeader)
		}
		ack, err := m.js.PublishMsgAsync(msg)
		if err != nil {
			return err
		}
		if sent, last = append(sent, ack), e.Seq; len(sent) == window {
			if err := cursor.advance(ctx, sent, last); err != nil {
				return err
			}
			sent = sent[:0]
		}
	}
	return cursor.advance(ctx, sent, last)
}

// stream leaves an existing stream's configuration to its operator.
func (m *Mirror) stream(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := m.js.Stream(ctx, Stream)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	return m.js.CreateStream(ctx, jetstream.StreamConfig{
		Name:        Stream,
		Description: "decklog's events, by ledger, package and type",
		Subjects:    []string{"decklog.*.*.*"},
		Storage:     jetstream.FileStorage,
	})
}

func (m *Mirror) newestStored(ctx context.Context, stream jetstream.Stream) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	msg, err := stream.GetLastMsgForSubject(ctx, "decklog."+m.ledger.ID()+".*.*")
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	e, err := events.Decode(msg.Data)
	return e.Seq, err
}

// subjectToken makes a name fit for a subject. An event that the stream did
// not match would hold up all that follow it.
func subjectToken(name string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || strings.ContainsRune(".*>", r) {
			return '_'
		}
		return r
	}, cmp.Or(name, "_"))
}

// message is an event in CloudEvents' binary mode.
func message(e events.Event) *nats.Msg {
	seq := strconv.FormatUint(e.Seq, 10)
	return &nats.Msg{
		Subject: strings.Join([]string{"decklog", e.Ledger, subjectToken(e.Package), subjectToken(string(e.Type))}, "."),
		Data:    e.Bytes(),
		Header: nats.Header{
			jetstream.MsgIDHeader: {e.Ledger + "/" + seq},
			"ce-specversion":      {"1.0"},
			"ce-id":               {seq},
			"ce-source":           {"urn:decklog:ledger:" + e.Ledger},
			"ce-type":             {"dev.decklog." + string(e.Type)},
			"ce-subject":          {e.Package},
			"ce-time":             {e.Time.Format(time.RFC3339Nano)},
			"content-type":        {"application/json"},
		},
	}
}

// cursor remembers up to which event a stream acknowledged every one. Losing
// it costs duplicates and nothing else.
type cursor struct {
	path string
	lock *filelock.Lock
}

func (m *Mirror) lockCursor(ctx context.Context, stream jetstream.Stream) (*cursor, error) {
	dir := filepath.Join(filepath.Dir(m.ledger.Path()), "mirror")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// A stream that was made anew has another creation time, and so a new cursor.
	path := filepath.Join(dir, fmt.Sprintf("%s-%d", m.ledger.ID(), stream.CachedInfo().Created.UnixNano()))
	lock, err := filelock.Acquire(ctx, path, filelock.Exclusive)
	return &cursor{path, lock}, err
}

func (c *cursor) read() uint64 {
	text, _ := os.ReadFile(c.path)
	seq, _ := strconv.ParseUint(string(text), 10, 64)
	return seq
}

// advance moves the cursor to seq once all that was sent is acknowledged.
func (c *cursor) advance(ctx context.Context, sent []jetstream.PubAckFuture, seq uint64) error {
	if len(sent) == 0 {
		return nil
	}
	for _, ack := range sent {
		select {
		case <-ack.Ok():
		case err := <-ack.Err():
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return c.write(seq)
}

func (c *cursor) write(seq uint64) error {
	return os.WriteFile(c.path, strconv.AppendUint(nil, seq, 10), 0o600)
}
