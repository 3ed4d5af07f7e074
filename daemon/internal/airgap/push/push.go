// Package push sends images to a registry and repositories to a git server, under
// the names that Zarf gives them. It sends only what is missing, and knows no cluster.
package push

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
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

// client returns a client, and the function that closes its connections.
func (r Route) client() (*http.Client, func()) {
	direct := &net.Dialer{Timeout: dialTimeout}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: direct.DialContext, TLSClientConfig: r.TLS, TLSHandshakeTimeout: dialTimeout,
		MaxIdleConnsPerHost: 2 * requestsAtOnce, WriteBufferSize: 256 << 10,
	}
	if r.Dial != nil {
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, network, address string) (conn net.Conn, err error) {
			if address == r.Host {
				// The transport dials in a goroutine of its own.
				err = parallel.Safely(func() (err error) {
					conn, err = r.Dial(ctx)
					return err
				})
				return conn, err
			}
			return direct.DialContext(ctx, network, address)
		}
	}
	fenced := fence.Fence(func(ctx context.Context) error {
		if err := r.Fence(ctx); err != nil {
			return permanent{err}
		}
		return nil
	})
	return &http.Client{Transport: fenced.Transport(stall.Guard(transport))}, transport.CloseIdleConnections
}

// arrivalContext returns the context in which a push that has failed asks what has arrived.
func arrivalContext(ctx context.Context) (context.Context, context.CancelFunc) {
	look, cancel := context.WithTimeout(context.WithoutCancel(ctx), dialTimeout)
	unhook := context.AfterFunc(ctx, func() { time.AfterFunc(cancelGrace, cancel) })
	return look, func() {
		unhook()
		cancel()
	}
}
