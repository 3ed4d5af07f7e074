// Package mirror copies ledgers' events to a NATS JetStream stream, and gives access
// to the stream's messages. Package fleet makes ledgers of those again.
//
// Delivery is at least once, and in order unless the stream refused or lost an
// event. Readers deduplicate by ledger and seq.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/ledger/mirror/embedded"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

// Stream is the name of the stream that all ledgers share.
const Stream = "DECKLOG"

const (
	requestTimeout = 5 * time.Second
	// embeddedDuplicates is how long an embedded server's stream remembers the ids of
	// messages. The usual two minutes would keep a whole catch-up's in memory.
	embeddedDuplicates = time.Second
)

var (
	errOffline = errors.New("not connected")
	// errMaxBytesRequired is matched by its code, for which the client has no name.
	errMaxBytesRequired = &jetstream.APIError{ErrorCode: 10113}
)

// Mirror is a connection to a NATS system.
type Mirror struct {
	config Config
	conn   *nats.Conn
	js     jetstream.JetStream
	// leader reads single messages from the stream's leader. Where the stream has
	// allow_direct, js would ask any replica, and need another permission.
	leader  nats.JetStreamManager
	denials denials
	// refusal is why the last attempt to connect failed.
	refusal atomic.Pointer[error]
	// warning points out the risks in the stream's settings.
	warning sync.Once
	// embedded is nil for an external system.
	embedded *embedded.Handle
	// dialer is nil unless the system is at the end of a tunnel.
	dialer *dialer
}

// Connect returns a mirror on servers that need not be up: it connects, and
// reconnects, for as long as it takes.
func Connect(config Config) (*Mirror, error) {
	if err := errors.Join(config.Check(), config.checkFiles()); err != nil {
		return nil, err
	}
	m := &Mirror{config: config}
	options := append(config.options(), nats.ErrorHandler(m.denials.report),
		nats.ReconnectErrHandler(func(_ *nats.Conn, err error) { m.refusal.Store(&err) }))
	if config.tunnel != nil {
		m.dialer = newDialer(config.tunnel)
		options = append(options, m.dialer.options()...)
	}
	var err error
	m.conn, err = nats.Connect(config.URL, options...)
	if err != nil {
		return nil, m.explain(err)
	}
	m.js, err = jetstream.NewWithAPIPrefix(m.conn, config.apiPrefix(),
		jetstream.WithDefaultTimeout(requestTimeout), jetstream.WithPublishAsyncTimeout(requestTimeout))
	if err == nil {
		m.leader, err = m.conn.JetStream(nats.APIPrefix(config.apiPrefix()))
	}
	if err != nil {
		m.conn.Close()
		return nil, err
	}
	return m, nil
}

// Server names the system, without credentials.
func (m *Mirror) Server() string { return m.config.Server() }

// Close drops the connection.
func (m *Mirror) Close() {
	if m.dialer != nil {
		m.dialer.end()
	}
	m.conn.Close()
	if m.embedded != nil {
		m.embedded.Release()
	}
}

func (m *Mirror) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("NATS at %s: %w", m.Server(), err)
}

func (m *Mirror) stream(ctx context.Context) (jetstream.Stream, error) {
	if err := m.denials.take(); err != nil {
		// A subscription that was denied stays so, silently, for the life of the connection.
		return nil, errors.Join(err, m.conn.ForceReconnect())
	}
	if err := m.dialer.failure(); err != nil {
		return nil, err
	}
	if !m.conn.IsConnected() {
		return nil, m.whyOffline()
	}
	stream, err := request(ctx, m, func(ctx context.Context) (jetstream.Stream, error) { return m.js.Stream(ctx, Stream) })
	if errors.Is(err, nats.ErrNoResponders) {
		err = fmt.Errorf("%w; check that JetStream is on for this account, and that --nats-domain names its domain if it is behind a leaf node", err)
	}
	return stream, err
}

func (m *Mirror) whyOffline() error {
	cause := m.conn.LastError()
	if refusal := m.refusal.Load(); cause == nil && refusal != nil {
		cause = *refusal
	}
	switch socket, _ := errors.AsType[*net.OpError](cause); {
	case cause == nil:
		return errOffline
	case socket != nil && socket.Op == "read" && socket.Timeout() && !m.config.TLSFirst:
		return fmt.Errorf("%w: %w; if the server wants the TLS handshake first, pass --nats-tls-first", errOffline, cause)
	}
	return fmt.Errorf("%w: %w", errOffline, cause)
}

// ensureStream leaves an existing stream's configuration to its operator.
func (m *Mirror) ensureStream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := m.stream(ctx)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	config := jetstream.StreamConfig{
		Name:        Stream,
		Description: "decklog's events, by ledger, package and type",
		Subjects:    []string{allSubjects},
		Storage:     jetstream.FileStorage,
		Replicas:    m.config.Replicas,
		MaxBytes:    m.config.MaxBytes,
		// By default, a full stream would drop its oldest events.
		Discard: jetstream.DiscardNew,
	}
	if m.config.embedded {
		config.Duplicates = embeddedDuplicates
	}
	stream, err = request(ctx, m, func(ctx context.Context) (jetstream.Stream, error) { return m.js.CreateStream(ctx, config) })
	if errors.Is(err, errMaxBytesRequired) {
		err = fmt.Errorf("%w: its account requires max_bytes; give it a size, as with --nats-max-bytes 1Gi", errUnsuitable)
	}
	return stream, err
}

// WithNotice returns a context under which a mirror calls notice with the reason for a
// slow wait, and with any stream settings that can lose events.
func WithNotice(ctx context.Context, notice func(string)) context.Context {
	return wait.WithNotice(ctx, notice)
}
