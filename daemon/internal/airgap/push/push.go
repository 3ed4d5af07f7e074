// Package push sends images to a registry and repositories to a git server, under
// the names that Zarf gives them. It sends only what is missing, and knows no cluster.
package push

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/internal/fence"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/stall"
)

const (
	dialTimeout = 30 * time.Second
	// cancelGrace is how long a push that was cancelled may still ask what has arrived.
	cancelGrace = 500 * time.Millisecond
	// requestsAtOnce bounds the small requests that run in parallel.
	requestsAtOnce = 8
	uploadPiece    = 256 << 10
)

// Route says how a server is reached.
type Route struct {
	// Host is the host and the port in URLs.
	Host string
	// Dial, if set, connects to Host. Where that redirects to is reached as usual.
	Dial func(context.Context) (net.Conn, error)
	TLS  *tls.Config
	// Fence is asked before and during every write.
	Fence fence.Fence
}

// transport returns a transport, and the function that closes its connections.
func (r Route) transport() (http.RoundTripper, func()) {
	transport := &http.Transport{
		DialContext: r.dial, TLSClientConfig: r.TLS, TLSHandshakeTimeout: dialTimeout, MaxIdleConnsPerHost: 2 * requestsAtOnce,
		WriteBufferSize: uploadPiece,
	}
	if r.Dial == nil {
		transport.Proxy = http.ProxyFromEnvironment
	}
	fenced := fence.Fence(func(ctx context.Context) error {
		if err := r.Fence(ctx); err != nil {
			return permanent{err}
		}
		return nil
	})
	return fenced.Transport(stall.Guard(transport)), transport.CloseIdleConnections
}

func (r Route) dial(ctx context.Context, network, address string) (net.Conn, error) {
	var conn net.Conn
	// The transport dials in a goroutine of its own.
	err := parallel.Safely(func() (err error) {
		if r.Dial != nil && address == r.Host {
			conn, err = r.Dial(ctx)
		} else {
			conn, err = (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return uploadConn{conn}, nil
}

// uploadConn sends a request's body in large pieces. The transport would
// send 32 KiB at a time, whatever its own buffer, and each piece passes the fence and wakes the server.
type uploadConn struct{ net.Conn }

// ReadFrom implements [io.ReaderFrom].
func (c uploadConn) ReadFrom(body io.Reader) (int64, error) {
	buffer := uploadBuffers.Get().(*[uploadPiece]byte)
	defer uploadBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:])
}

var uploadBuffers = sync.Pool{New: func() any { return new([uploadPiece]byte) }}

// arrivalContext returns the context in which a push that has failed asks what has arrived.
func arrivalContext(ctx context.Context) (context.Context, context.CancelFunc) {
	look, cancel := context.WithTimeout(context.WithoutCancel(ctx), dialTimeout)
	unhook := context.AfterFunc(ctx, func() { time.AfterFunc(cancelGrace, cancel) })
	return look, func() {
		unhook()
		cancel()
	}
}
