// Package distribution speaks the OCI distribution protocol to one registry, with all the
// latitude that the specification and the large registries take. It logs in, and renews
// its tokens. Whether a request that has failed is repeated is up to the caller.
//
// An answer that is no success is a [*refusal.Error].
package distribution

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/decklog/decklog/daemon/internal/refusal"
)

const maxRedirects = 10

// ProtocolError is an answer that the protocol does not allow. Another try would meet it again.
type ProtocolError string

func (e ProtocolError) Error() string { return string(e) }

func protocolErrorf(format string, args ...any) error {
	return ProtocolError(fmt.Sprintf(format, args...))
}

// Client reaches one registry. Once its scheme is settled, it is safe for concurrent use.
type Client struct {
	scheme, host string
	auth         *auth.Client
	// chunkSize is zero as long as the registry has taken every blob in one request.
	chunkSize atomic.Int64
}

// NewClient returns a client that speaks HTTPS, unless [Client.Negotiate] finds otherwise.
func NewClient(host string, transport http.RoundTripper, credential auth.CredentialFunc) *Client {
	// A 401 is the start of a login. A 404 may be the answer "no", but only from the registry and not from its token service.
	transport = refusal.AsErrors(transport, http.StatusUnauthorized, http.StatusNotFound)
	host = registry.Reference{Registry: host}.Host() // Docker Hub's differs from its name
	transport = &challengeKeeper{next: transport, host: host}
	return &Client{scheme: "https", host: host, auth: &auth.Client{
		Client: &http.Client{Transport: transport, CheckRedirect: checkRedirect}, Cache: auth.NewCache(), Credential: credential,
	}}
}

// checkRedirect keeps the credentials from any other server, and a write from turning into a read that would pass for its success.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case len(via) >= maxRedirects:
		return protocolErrorf("the server has redirected a request %d times", maxRedirects)
	case next.Method != first.Method:
		return protocolErrorf("the server answered a %s with a %d redirect to %s://%s, and only 307 and 308 can pass on a write",
			first.Method, next.Response.StatusCode, next.URL.Scheme, next.URL.Host)
	case next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host:
		next.Header.Del("Authorization")
	}
	return nil
}

func (c *Client) url(path string) *url.URL {
	return &url.URL{Scheme: c.scheme, Host: c.host, Path: "/v2/" + path}
}

func newRequest(ctx context.Context, method string, target *url.URL) *http.Request {
	return (&http.Request{Method: method, URL: target, Host: target.Host, Header: http.Header{}}).WithContext(ctx)
}

// send sends a request, and logs in if the registry asks for that.
func (c *Client) send(req *http.Request) (*http.Response, error) {
	resp, err := c.auth.Do(req)
	if login, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		if login.StatusCode != http.StatusUnauthorized {
			return nil, protocolErrorf("its token service at %s answered %d %s", login.URL.Host, login.StatusCode, http.StatusText(login.StatusCode))
		}
		refused := &refusal.Error{Status: login.StatusCode, BadLogin: true}
		if len(login.Errors) > 0 {
			refused.Text = refusal.Line(login.Errors.Error())
		}
		return nil, refused
	}
	if refused := refusal.As(err); refused != nil {
		return nil, refused // without the request's URL, which may be signed
	}
	if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return nil, &refusal.Error{Status: http.StatusUnauthorized, Text: "it asks for a login, and there is none", BadLogin: true}
	}
	return resp, err
}

// do is like send, and returns only a success. The caller closes its body.
func (c *Client) do(req *http.Request) (*http.Response, error) {
	resp, err := c.send(req)
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return resp, err
	}
	refused := refusal.Read(resp)
	if scheme, _, _ := strings.Cut(resp.Header.Get(challengeHeader), " "); strings.EqualFold(scheme, "Bearer") {
		refused.BadLogin = false // the token service has just accepted the login
	}
	return nil, refused
}

// look asks with HEAD. It asks again with GET if that is refused, since the answer to a HEAD has no text, and some proxies pass none on.
func (c *Client) look(req *http.Request) (*http.Response, error) {
	resp, err := c.do(req)
	if refused := refusal.As(err); refused == nil || refused.Status == http.StatusNotFound || refused.Temporary() {
		return resp, err
	}
	req = req.Clone(req.Context())
	req.Method = http.MethodGet
	return c.do(req)
}

// Repository is a repository in a registry.
type Repository struct {
	client *Client
	name   string
}

// Repository returns a repository by its name. It need not exist.
func (c *Client) Repository(name string) Repository { return Repository{c, name} }

// allowing returns a context under which a token is asked for some actions on the repository.
func (r Repository) allowing(ctx context.Context, actions ...string) context.Context {
	return auth.AppendRepositoryScope(ctx, registry.Reference{Registry: r.client.host, Repository: r.name}, actions...)
}

// request returns a request for a path below the repository, with the rights that its method needs.
func (r Repository) request(ctx context.Context, method, path string) *http.Request {
	ctx = r.allowing(ctx, auth.ActionPull)
	if method != http.MethodGet && method != http.MethodHead {
		ctx = r.allowing(ctx, auth.ActionPush)
	}
	return newRequest(ctx, method, r.client.url(r.name+"/"+path))
}

// IsDenied reports whether a request has been refused for want of a right, and not for a wrong password.
func IsDenied(err error) bool { return lacksToken(err) || refusal.HasStatus(err, http.StatusForbidden) }

// lacksToken reports whether even a new token did not do for a request.
func lacksToken(err error) bool {
	return refusal.HasStatus(err, http.StatusUnauthorized) && !refusal.As(err).BadLogin
}

// IsNotFound reports whether an error is the registry's word that it does not have something.
func IsNotFound(err error) bool { return refusal.HasStatus(err, http.StatusNotFound) }
