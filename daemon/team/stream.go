package team

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/kube/pods"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/ledger/mirror"
)

const entryLifetime = time.Second

var (
	errUninstalled = errors.New("the daemon's chart has been uninstalled")
	errForReading  = errors.New("this way to the team's stream is for reading")
)

// Stream is a team's stream that has been found.
type Stream struct {
	// Name says where it is.
	Name string
	// MovedTo is the address of the system to which the daemon forwards the stream, if it does.
	MovedTo string
	// Volatile is set if the daemon has no volume, so that the stream goes with its pod.
	Volatile bool
	// ReadOnly is set if the user may not publish.
	ReadOnly bool

	place Place
	limit time.Duration
	// entry is what the Secret said when it was last read, or nil.
	entry atomic.Pointer[entry]
}

// newStream takes a nil entry for a stream that is only remembered.
func newStream(at Place, name string, e *entry, limit time.Duration) *Stream {
	s := &Stream{Name: name, place: at, limit: limit}
	if e != nil {
		s.MovedTo = e.movedTo
		s.Volatile = e.volatile
		s.ReadOnly = e.readOnly
	}
	s.entry.Store(e)
	return s
}

// Config returns the way to read the stream. To publish, use a [Publisher], which withholds other clusters' events.
func (s *Stream) Config() mirror.Config {
	return mirror.Through(s.tunnel(func(context.Context) ([]string, error) { return nil, errForReading }))
}

// configFor returns the way to publish a home's events. The stream's cluster has been identified, and the home calls it id.
func (s *Stream) configFor(h *site.Home, id string, impatient bool) (mirror.Config, error) {
	if s.ReadOnly {
		return mirror.Config{}, fmt.Errorf("NATS at %s: %w", s.Name, forbidden("get on the Secret "+PublisherSecret, s.place.StateNamespace))
	}
	tunnel := s.tunnel(func(ctx context.Context) ([]string, error) {
		ids, err := clusterIDs(ctx, h, s.place.Cluster.Target)
		return append(ids, id), err
	})
	tunnel.Impatient = impatient
	return mirror.Through(tunnel), nil
}

func (s *Stream) tunnel(clusters func(context.Context) ([]string, error)) mirror.Tunnel {
	return mirror.Tunnel{Name: s.Name, ID: placeID(s.place.Cluster.Target, s.place.StateNamespace), Dial: s.dial, Clusters: clusters, ReadOnly: s.ReadOnly}
}

func (s *Stream) dial(ctx context.Context) (conn net.Conn, token string, err error) {
	// An entry serves only the connections that are made together. A daemon that has restarted may have another port or token.
	e := s.entry.Load()
	if e == nil || time.Since(e.read) > entryLifetime {
		if e, err = s.place.readEntry(ctx, s.limit); err != nil {
			return nil, "", err
		}
		s.entry.Store(e)
	}
	switch {
	case e == nil:
		return nil, "", errUninstalled
	case e.port == 0 || e.token == "":
		return nil, "", e.down(errors.New("it has not started yet"))
	}
	conn, err = s.forward(ctx, e)
	switch {
	case apierrors.IsForbidden(err):
		return nil, "", forbidden("create on pods/portforward for the pod "+e.pod, e.namespace)
	case err != nil:
		return nil, "", e.down(err)
	}
	return conn, e.token, nil
}

func (e *entry) down(cause error) error {
	return fmt.Errorf("the daemon cannot be reached: %w; see `kubectl describe pod -n %s %s`", cause, e.namespace, e.pod)
}

// forward returns a connection on which the server has begun to speak. A port-forward opens even if nothing listens.
func (s *Stream) forward(ctx context.Context, e *entry) (net.Conn, error) {
	// The Secret has just been read, so the credentials are at hand.
	ctx, cancel := context.WithTimeoutCause(ctx, s.limit, fmt.Errorf("no answer within %s", s.limit))
	defer cancel()
	clients, err := s.place.Cluster.Connect(ctx, cluster.Options{})
	if err != nil {
		return nil, err
	}
	conn, err := pods.DialPod(ctx, clients, e.namespace, e.pod, e.port)
	if err != nil {
		return nil, err
	}
	buffered := bufferedConn{conn, bufio.NewReader(conn)}
	keepOpen := context.AfterFunc(ctx, func() { _ = conn.Close() })
	_, err = buffered.reader.Peek(1)
	switch {
	case !keepOpen():
		return nil, context.Cause(ctx)
	case errors.Is(err, io.EOF):
		return nil, errors.Join(errors.New("nothing answers on its port"), conn.Close())
	case err != nil:
		return nil, errors.Join(err, conn.Close())
	}
	return buffered, nil
}

// bufferedConn is a connection that can be peeked at.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
