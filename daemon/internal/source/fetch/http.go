package fetch

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"

	"helm.sh/helm/v3/pkg/repo"

	"github.com/decklog/decklog/daemon/internal/refusal"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/events/urlcred"
)

// File is [Client.File] with the zero client.
func File(ctx context.Context, url string, limit int64) ([]byte, error) {
	return Client{}.File(ctx, url, limit)
}

// Save is [Client.Save] with the zero client.
func Save(ctx context.Context, url, path string, limit int64) error {
	return Client{}.Save(ctx, url, path, limit)
}

// File downloads an http or https URL, refusing more than limit bytes.
func (c Client) File(ctx context.Context, url string, limit int64) ([]byte, error) {
	data, err := download(ctx, url, c.entry(url), limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", urlcred.Redact(url), err)
	}
	return data, nil
}

// Save is [Client.File] for content that is too large to hold. It writes a new private file.
func (c Client) Save(ctx context.Context, url, path string, limit int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(get(ctx, url, c.entry(url), file, limit), file.Close()); err != nil {
		return fmt.Errorf("%s: %w", urlcred.Redact(url), err)
	}
	return nil
}

func download(ctx context.Context, address string, from *repo.Entry, limit int64) ([]byte, error) {
	var data bytes.Buffer
	err := get(ctx, address, from, &data, limit)
	return data.Bytes(), err
}

// get copies a URL with the credentials and the TLS settings of a repository.
// Unlike Helm's getter, it stops at a limit and when ctx ends.
func get(ctx context.Context, address string, from *repo.Entry, to io.Writer, limit int64) error {
	u, user, err := splitCredentials(address)
	if err != nil {
		return err
	}
	if u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("not an http or https URL")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return withoutURL(err)
	}
	if user == nil {
		user = credentialsFor(u, from)
	}
	if user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}

	transport := newTransport()
	defer transport.CloseIdleConnections()
	transport.TLSClientConfig, err = tlsConfig(from)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: refusal.Retrying(stall.Guard(transport)), CheckRedirect: redirectPolicy(from.PassCredentialsAll)}).Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return copyAtMost(to, response.Body, limit)
}

// redirectPolicy keeps a request's credentials from another host or port, and from a connection without TLS
// if the first had it. Go's own policy lets them through to all of these within a domain.
func redirectPolicy(passCredentials bool) func(*http.Request, []*http.Request) error {
	const maxRedirects = 10
	return func(next *http.Request, via []*http.Request) error {
		if len(via) >= maxRedirects {
			return fmt.Errorf("stopped after %d redirects", maxRedirects)
		}
		first := via[0].URL
		losesTLS := first.Scheme == "https" && next.URL.Scheme != "https"
		if !passCredentials && (next.URL.Host != first.Host || losesTLS) {
			next.Header.Del("Authorization")
		}
		return nil
	}
}

// credentialsFor returns a repository's credentials if they may be sent to target.
func credentialsFor(target *url.URL, from *repo.Entry) *url.Userinfo {
	repoURL, user, err := splitCredentials(from.URL)
	if err != nil || !from.PassCredentialsAll && (repoURL.Scheme != target.Scheme || repoURL.Host != target.Host) {
		return nil
	}
	if user == nil && from.Username != "" {
		return url.UserPassword(from.Username, from.Password)
	}
	return user
}

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		// Some servers label a .tgz as gzip-encoded, which would get it unzipped.
		DisableCompression: true,
	}
}

func tlsConfig(from *repo.Entry) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: from.InsecureSkipTLSverify}
	if from.CertFile != "" && from.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(from.CertFile, from.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if from.CAFile != "" {
		authorities, err := os.ReadFile(from.CAFile)
		if err != nil {
			return nil, fmt.Errorf("the CA file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("the CA file %s holds no certificate", from.CAFile)
		}
	}
	return config, nil
}

// ReadAtMost reads to the end, and refuses more than limit bytes.
func ReadAtMost(r io.Reader, limit int64) ([]byte, error) {
	var data bytes.Buffer
	err := copyAtMost(&data, r, limit)
	return data.Bytes(), err
}

func copyAtMost(to io.Writer, from io.Reader, limit int64) error {
	n, err := io.Copy(to, io.LimitReader(from, limit+1))
	if err == nil && n > limit {
		err = fmt.Errorf("it is over the limit of %d bytes", limit)
	}
	return err
}
