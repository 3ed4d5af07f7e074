package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/decklog/decklog/daemon/internal/refusal"
	"github.com/decklog/decklog/daemon/timescale"
)

// postTimeout bounds one request, from the look-up of its host to the end of the answer.
var postTimeout = timescale.Of(30 * time.Second)

var errInvalidURL = errors.New("the webhook's URL is not valid; it looks like https://hooks.example.com/PATH")

// Client posts messages to one URL. The URL is a secret: none of the client's errors has any part of it.
type Client struct {
	url    string
	format Format
	http   *http.Client
}

// New checks a URL and a format, and contacts nobody. The client trusts the authorities in ca, which is PEM
// and may be nil, beside the system's. It uses the proxy that the environment names.
func New(address string, format Format, ca []byte) (*Client, error) {
	address = strings.TrimSpace(address) // a Secret that was made from a file ends in a newline
	if !validURL(address) {
		return nil, errInvalidURL
	}
	if format != Slack && format != CloudEvents {
		return nil, fmt.Errorf("the webhook's format is %s or %s", Slack, CloudEvents)
	}
	// A connection that was kept between two incidents may be dead without a sign.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if ca != nil {
		roots, err := x509.SystemCertPool()
		if err != nil {
			return nil, fmt.Errorf("read the system's certificate authorities: %w", err)
		}
		if !roots.AppendCertsFromPEM(ca) {
			return nil, errors.New("the file of the webhook's certificate authorities holds no certificate in PEM")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	// A redirect could take the message and the URL to another host, or turn the POST into a GET.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{url: address, format: format, http: &http.Client{Transport: transport, CheckRedirect: noRedirects, Timeout: postTimeout}}, nil
}

func validURL(address string) bool {
	u, err := url.Parse(address) // its error would repeat the URL
	if err != nil || u.Hostname() == "" || strings.Contains(address, " ") {
		return false
	}
	if port := u.Port(); port != "" {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return false
		}
	}
	return u.Scheme == "http" || u.Scheme == "https"
}

// Post makes one attempt to deliver a message.
func (c *Client) Post(ctx context.Context, m Message) error {
	body, contentType, err := c.format.encode(m)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return errInvalidURL
	}
	req.Header.Set("Content-Type", contentType)
	req.Header.Set("User-Agent", "decklog")
	resp, err := c.http.Do(req)
	if err != nil {
		return errors.New("cannot reach the webhook: " + describe(err))
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusOK && resp.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	return c.explain(refusal.Read(resp))
}

// ErrRejected is wrapped by the error for a message that the receiver will never take, though it may take others.
var ErrRejected = errors.New("the message is rejected")

// RetryAfter returns the pause that the receiver behind an error has asked for, or zero.
func RetryAfter(err error) time.Duration { return refusal.Pause(err) }

// errorCode matches an answer such as Slack's channel_is_archived. Any other text may quote the URL.
var errorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+)+$`)

func (c *Client) explain(answer *refusal.Error) error {
	safe := &refusal.Error{Status: answer.Status, RetryAfter: answer.RetryAfter}
	if errorCode.MatchString(answer.Text) && !strings.Contains(c.url, answer.Text) {
		safe.Text = answer.Text
	}
	switch status := answer.Status; {
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w: %w", ErrRejected, safe)
	case status < http.StatusBadRequest:
		return fmt.Errorf("%w; redirects are not followed, so give the URL that it leads to", safe)
	case status == http.StatusUnsupportedMediaType:
		return fmt.Errorf("%w; check the webhook's format", safe)
	case status < http.StatusInternalServerError && !safe.Temporary() && safe.RetryAfter == 0:
		return fmt.Errorf("%w; check the webhook's URL", safe)
	}
	return safe
}

// describe words the error of a request that got no answer. The error's own text has the URL or its host.
func describe(err error) string {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		return "its proxy fails: " + describe(op.Err)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case errors.As(err, new(*net.DNSError)):
		return "the host's name cannot be resolved"
	case timeout != nil && timeout.Timeout():
		return "no answer in time"
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "its certificate is from an unknown authority; name that one with --notify-ca"
	case errors.As(err, new(x509.HostnameError)):
		return "its certificate is for another host"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "its certificate has expired, or is otherwise invalid"
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		return "it does not speak TLS"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection was closed without an answer"
	}
	return "no valid answer came from it, or a proxy refused the connection"
}
