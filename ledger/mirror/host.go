package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sys/unix"

	"github.com/decklog/decklog/ledger/mirror/embedded"
	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

const (
	// syncSubject is where a guest asks the host to put the stream on disk.
	syncSubject = "decklog-sync"
	// volumeShare is how many times larger than the stream's limit its volume is. The rest is for the bucket and
	// for the host's own ledger, which must be able to record a recovery even when the stream is full.
	volumeShare = 2
	// healthInterval is how soon a server that a failed write has stopped is restarted.
	healthInterval = 5 * time.Second
)

// No guest may create, change, purge or delete a stream.
var (
	readerGuest = embedded.Guest{
		Name:      "reader",
		Publish:   slices.Concat(readingSubjects(Stream), readingSubjects(bucketStream)),
		Subscribe: []string{"_INBOX.>", allSubjects},
	}
	publisherGuest = embedded.Guest{
		Name:      "publisher",
		Publish:   slices.Concat(readerGuest.Publish, []string{allSubjects, bucketSubject + ">", syncSubject}),
		Subscribe: readerGuest.Subscribe,
	}
)

// readingSubjects lists the parts of JetStream's API that it takes to read a stream.
func readingSubjects(stream string) []string {
	const api = jetstream.DefaultAPIPrefix
	return []string{
		api + "STREAM.INFO." + stream, api + "STREAM.MSG.GET." + stream,
		api + "CONSUMER.CREATE." + stream + ".>", api + "CONSUMER.MSG.NEXT." + stream + ".>",
	}
}

// Host runs a home's embedded server for other homes too, which reach it through a [Tunnel] to its loopback port.
type Host struct {
	dir string
	log *slog.Logger
	// up is closed once the server has its stream. server is set by then.
	up     chan struct{}
	server *embedded.Handle
}

// Invitation is what other homes need to use a [Host]. It stays the same from run to run, unless the port is taken.
type Invitation struct {
	Port                        int
	PublisherToken, ReaderToken string
}

// NewHost returns a host for the store in dir, whose stream keeps what it already holds.
func NewHost(dir string, log *slog.Logger) *Host {
	return &Host{dir: dir, log: log, up: make(chan struct{})}
}

// Run serves until ctx ends. If the server does not start, it logs why and tries again.
func (h *Host) Run(ctx context.Context) {
	_ = wait.Retry(ctx, reopenInterval, func(error) bool { return true }, func() error {
		err := h.serve(ctx)
		if err != nil && ctx.Err() == nil {
			h.log.Error("the team's stream is not served", "error", err)
		}
		return err
	})
}

// serve returns an error only if the server has not come up.
func (h *Host) serve(ctx context.Context) error {
	server, err := embedded.Host(ctx, h.dir, readerGuest, publisherGuest)
	if err != nil {
		return err
	}
	defer server.Release()
	m, err := Connect(Config{URL: server.URL(), embedded: true})
	if err != nil {
		return err
	}
	defer m.Close()
	if err := m.prepareForGuests(ctx, h.dir); err != nil {
		return err
	}
	if _, err := m.conn.Subscribe(syncSubject, func(msg *nats.Msg) { answerSync(msg, server.Sync()) }); err != nil {
		return err
	}
	if err := m.conn.Flush(); err != nil {
		return err
	}
	h.server = server
	close(h.up)
	h.log.Info("the embedded NATS server is up", "urlFile", embedded.URLFile(h.dir))
	for wait.Pause(ctx, healthInterval) {
		if err := server.RestartIfBroken(); err != nil {
			h.log.Warn("the embedded NATS server was restarted", "error", err)
		}
	}
	return nil
}

// prepareForGuests makes the stream and the bucket, which guests cannot, and fits them to the volume as it is now.
func (m *Mirror) prepareForGuests(ctx context.Context, dir string) error {
	var volume unix.Statfs_t
	if err := unix.Statfs(dir, &volume); err != nil {
		return fmt.Errorf("measure the volume of %s: %w", dir, err)
	}
	limit := int64(volume.Blocks) * int64(volume.Bsize) / volumeShare //nolint:unconvert // the types differ between systems
	if _, err := m.ensureStream(ctx); err != nil {
		return err
	}
	bucket, err := m.OpenBucket(ctx)
	if err != nil {
		return err
	}
	bucket.Close()
	return errors.Join(m.fit(ctx, Stream, limit), m.fit(ctx, bucketStream, limit/bucketShare))
}

// fit gives a stream a limit, though none below what it holds, since the server would drop the excess.
func (m *Mirror) fit(ctx context.Context, name string, limit int64) error {
	stream, err := m.js.Stream(ctx, name)
	if err != nil {
		return err
	}
	config := stream.CachedInfo().Config
	config.MaxBytes = max(limit, int64(stream.CachedInfo().State.Bytes))
	config.Discard = jetstream.DiscardNew
	if name == Stream {
		config.DenyDelete = true
		config.DenyPurge = true
	}
	_, err = m.js.UpdateStream(ctx, config)
	return err
}

// answerSync replies with nothing, or with the text of an error.
func answerSync(request *nats.Msg, err error) {
	var text []byte
	if err != nil {
		text = []byte(err.Error())
	}
	_ = request.Respond(text) // the guest then fails for want of an answer
}

// syncStore returns once a home's own server, or a [Host], has on disk all that it has acknowledged. No other can be asked to.
func (m *Mirror) syncStore(ctx context.Context) error {
	if m.embedded != nil {
		return m.explain(m.embedded.Sync())
	} else if m.dialer == nil {
		return nil
	}
	answer, err := request(ctx, m, func(ctx context.Context) (*nats.Msg, error) { return m.conn.RequestWithContext(ctx, syncSubject, nil) })
	if err == nil && len(answer.Data) > 0 {
		err = fmt.Errorf("the stream is not on disk: %q", answer.Data)
	}
	return m.explain(err)
}

// Invitation waits until the server is up, or ctx ends.
func (h *Host) Invitation(ctx context.Context) (Invitation, error) {
	select {
	case <-h.up:
		publisher := h.server.Invite(publisherGuest)
		return Invitation{publisher.Port, publisher.Token, h.server.Invite(readerGuest).Token}, nil
	case <-ctx.Done():
		return Invitation{}, context.Cause(ctx)
	}
}

// Config returns this process's way to the server, with all rights. It may be used before the server is up.
func (h *Host) Config() Config {
	name := Config{}.Server()
	return Through(Tunnel{Name: name, ID: name, Dial: h.dial})
}

func (h *Host) dial(ctx context.Context) (conn net.Conn, token string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, reopenInterval, errors.New("it has not started"))
	defer cancel()
	if _, err := h.Invitation(ctx); err != nil {
		return nil, "", err
	}
	owner := h.server.Owner()
	conn, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(embedded.Loopback, strconv.Itoa(owner.Port)))
	return conn, owner.Token, err
}
