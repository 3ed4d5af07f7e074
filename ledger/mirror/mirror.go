// Package mirror copies a ledger's events to a NATS JetStream stream.
//
// Delivery is at least once, and in order unless the stream refuses an event.
// Readers deduplicate by ledger and seq.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/decklog/decklog/ledger"
)

// Stream is the name of the stream that all ledgers share.
const Stream = "DECKLOG"

const (
	requestTimeout = 5 * time.Second
	retryInterval  = time.Second
)

var errInvalidURL = errors.New("the NATS URL is not valid; it looks like nats://user:password@host:4222, " +
	"with any punctuation in the password percent-encoded")

// Mirror publishes one ledger to one NATS system.
type Mirror struct {
	ledger *ledger.Ledger
	conn   *nats.Conn
	js     jetstream.JetStream
	server string
}

// CheckURL returns an error unless servers is a comma-separated list of NATS URLs.
func CheckURL(servers string) error {
	_, err := withoutCredentials(servers)
	return err
}

// Connect returns a mirror for the servers, which need not be up: it connects,
// and reconnects, for as long as it takes.
func Connect(l *ledger.Ledger, servers string) (*Mirror, error) {
	server, err := withoutCredentials(servers)
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(servers, nats.Name("decklog"),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(retryInterval/4), nats.NoCallbacksAfterClientClose(),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // Sync reports them
		// Buffered messages could reach the stream after a gap, out of order.
		nats.ReconnectBufSize(-1))
	if err != nil {
		return nil, fmt.Errorf("connect to NATS at %s: %w", server, err)
	}
	js, err := jetstream.New(conn,
		jetstream.WithDefaultTimeout(requestTimeout), jetstream.WithPublishAsyncTimeout(requestTimeout))
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &Mirror{ledger: l, conn: conn, js: js, server: server}, nil
}

// Close drops the connection.
func (m *Mirror) Close() { m.conn.Close() }

// Run keeps the stream up to date until ctx ends. It logs the start and the
// end of an outage, and outlasts it.
func (m *Mirror) Run(ctx context.Context, log *slog.Logger) {
	changes := m.ledger.Changes(ctx)
	var retry <-chan time.Time
	for {
		select {
		case <-changes:
		case <-retry:
		case <-ctx.Done():
		}
		err := m.Sync(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && retry == nil:
			log.Warn("the mirror is behind, and will catch up", "error", err)
		case err == nil && retry != nil:
			log.Info("the mirror has caught up")
		}
		if retry = nil; err != nil {
			retry = time.After(retryInterval)
		}
	}
}

func withoutCredentials(servers string) (string, error) {
	var hosts []string
	for server := range strings.SplitSeq(servers, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			if len(hosts) > 0 && strings.Contains(server, "@") {
				return "", errInvalidURL // a comma in a password, whose start was taken for a host
			}
			server = "nats://" + server
		}
		// The parser's error would repeat the URL, password and all.
		u, err := url.Parse(server)
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", errInvalidURL
		}
		if u.Scheme != "nats" && u.Scheme != "tls" && u.Scheme != "ws" && u.Scheme != "wss" {
			return "", fmt.Errorf("the NATS URL has the scheme %q; use nats, tls, ws or wss", u.Scheme)
		}
		hosts = append(hosts, u.Host)
	}
	return strings.Join(hosts, ","), nil
}
