package distribution

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"

	"github.com/decklog/decklog/daemon/internal/refusal"
)

// Scheme says whether a registry is reached with TLS.
type Scheme int

// The schemes.
const (
	HTTPS Scheme = iota
	// HTTPSOrHTTP falls back to HTTP if the registry has no HTTPS.
	HTTPSOrHTTP
	// HTTPOrHTTPS uses HTTP whatever answers with TLS on that host, and HTTPS only if the registry has nothing else.
	HTTPOrHTTPS
	HTTP
)

const errRedirectedToTLS = ProtocolError("the server redirects to HTTPS")

// Negotiate settles the client's scheme. It calls first, which makes the client's first request, under each that it tries.
func (c *Client) Negotiate(scheme Scheme, first func() error) error {
	over := func(name string) error {
		c.scheme = name
		return first()
	}
	switch scheme {
	case HTTP:
		return over("http")
	case HTTPSOrHTTP:
		if err := over("https"); !lacksHTTPS(err) {
			return err
		}
		return over("http")
	case HTTPOrHTTPS:
		plainErr := over("http")
		if !mayLackHTTP(plainErr) {
			return plainErr
		}
		if err := over("https"); !lacksHTTPS(err) {
			return err
		}
		return plainErr
	case HTTPS:
	}
	return over("https")
}

func lacksHTTPS(err error) bool {
	socket, ok := errors.AsType[*net.OpError](err)
	return ok && socket.Op == "dial" || errors.Is(err, http.ErrSchemeMismatch) || errors.As(err, new(tls.RecordHeaderError))
}

// mayLackHTTP reports whether a request has failed as it would on a port for TLS, which answers 400 or hangs up.
func mayLackHTTP(err error) bool {
	return err != nil && refusal.As(err) == nil || refusal.HasStatus(err, http.StatusBadRequest)
}

// Ping returns nil if the registry answers under the client's scheme, and accepts its login.
func (c *Client) Ping(ctx context.Context) error {
	resp, err := c.send(newRequest(ctx, http.MethodGet, c.url("")))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch {
	case c.scheme == "http" && resp.Request.URL.Scheme == "https":
		return errRedirectedToTLS
	case resp.StatusCode != http.StatusOK:
		return refusal.Read(resp)
	}
	return nil
}
