package mirror

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/decklog/decklog/ledger/mirror/internal/wait"
)

const (
	// tunnelURL stands in for an address, which the client wants although it never dials it.
	tunnelURL = "nats://127.0.0.1"
	// maxRedialDelay is long for a socket, since each try of a tunnel is a request to some other server.
	maxRedialDelay = 4 * time.Second
	// quickDial is how long a failed try may have taken for one who is impatient to make another.
	quickDial = 500 * time.Millisecond
)

// ErrForbidden is wrapped by the error of a [Tunnel] that this user may not open. Waiting does not cure it.
var ErrForbidden = errors.New("forbidden")

// Tunnel is the way to the server of a [Host], which has no address that others can dial.
type Tunnel struct {
	// Name says where the server is, for messages.
	Name string
	// ID tells the server's stream from that of another with the same name.
	ID string
	// Dial returns a new connection, and the token to present on it. It bounds its own wait.
	Dial func(context.Context) (conn net.Conn, token string, err error)
	// Clusters, if set, limits every publisher, as [Publisher.Only] does.
	Clusters func(context.Context) ([]string, error)
	// ReadOnly is set if the user may only read the stream.
	ReadOnly bool
	// Impatient keeps [PublishInBackground] from waiting, at its end, for a server that is down.
	Impatient bool
}

// Through returns the config of the system at the end of a tunnel.
func Through(t Tunnel) Config { return Config{URL: tunnelURL, tunnel: &t} }

// ReadOnly reports whether the config is that of a tunnel whose user may only read.
func (c Config) ReadOnly() bool { return c.tunnel != nil && c.tunnel.ReadOnly }

// dialer opens a tunnel for one client, each time that the client connects.
type dialer struct {
	tunnel *Tunnel
	// life ends when the client is closed. The client takes no context, and cannot be closed while it dials.
	life context.Context
	end  context.CancelFunc
	last atomic.Pointer[dialed]
}

// dialed is the result of a try to open a tunnel.
type dialed struct {
	token string
	err   error
	took  time.Duration
}

func newDialer(t *Tunnel) *dialer {
	d := &dialer{tunnel: t}
	d.life, d.end = context.WithCancel(context.Background())
	d.last.Store(&dialed{})
	return d
}

func (d *dialer) Dial(_, _ string) (net.Conn, error) {
	start := time.Now()
	conn, token, err := d.tunnel.Dial(d.life)
	d.last.Store(&dialed{token, err, time.Since(start)})
	return conn, err
}

func (d *dialer) options() []nats.Option {
	return []nats.Option{
		nats.SetCustomDialer(d), nats.SkipHostLookup(), nats.Timeout(requestTimeout),
		nats.TokenHandler(func() string { return d.last.Load().token }),
		nats.CustomReconnectDelay(func(tries int) time.Duration { return min(time.Duration(tries)*wait.Interval, maxRedialDelay) }),
	}
}

// failure returns why the last try failed, if it did. Unlike the client, it does not wait for the next try.
func (d *dialer) failure() error {
	if d == nil {
		return nil
	}
	return d.last.Load().err
}

// orRedialed returns m if its tunnel is open. Otherwise it makes one more try, as the client may be between two, unless
// the last was slow. The caller closes the mirror that is returned, even with an error.
func (m *Mirror) orRedialed(ctx context.Context) (*Mirror, error) {
	if last := m.dialer.last.Load(); last.err == nil || last.took > quickDial {
		return m, m.explain(last.err)
	}
	next, err := connectWithin(ctx, m.config)
	if err != nil {
		return m, err
	}
	m.Close()
	return next, next.explain(next.dialer.failure())
}

// clusters returns the limit of the config's publishers, or nil.
func (c Config) clusters() func(context.Context) ([]string, error) {
	if c.tunnel == nil {
		return nil
	}
	return c.tunnel.Clusters
}
