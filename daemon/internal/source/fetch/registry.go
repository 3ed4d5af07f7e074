package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/decklog/decklog/daemon/internal/refusal"
	"github.com/decklog/decklog/daemon/internal/stall"
	"github.com/decklog/decklog/events/urlcred"
)

// fromRegistry pulls a chart with the credentials in its URL, or else the client's, or
// else those of helm registry login. Only a registry on loopback may answer in plain HTTP unasked.
func (c Client) fromRegistry(ctx context.Context, address, version string) (*Fetched, error) {
	u, user, err := splitCredentials(address)
	if err != nil {
		return nil, err
	}
	if user == nil {
		user = url.UserPassword(c.Username, c.Password)
	}
	transport := newTransport()
	defer transport.CloseIdleConnections()
	transport.TLSClientConfig, err = tlsConfig(c.entry(address))
	if err != nil {
		return nil, err
	}
	// Helm's client runs a credential helper with no context, between two of its requests.
	ctx, watch := stall.Start(ctx, u.Host+" or its credential helper", stall.Limit)
	defer watch.Stop()
	password, _ := user.Password()
	secure := []registry.ClientOption{
		registry.ClientOptHTTPClient(&http.Client{Transport: boundedTransport{ctx, refusal.Retrying(watch.Transport(transport))}, CheckRedirect: redirectPolicy(c.PassCredentials)}),
		registry.ClientOptCredentialsFile(cmp.Or(c.RegistryConfig, cli.New().RegistryConfig)),
		registry.ClientOptBasicAuthForHost(u.Host, user.Username(), password),
		registry.ClientOptEnableCache(true),
	}
	plain := append(slices.Clip(secure), registry.ClientOptPlainHTTP())

	packed, err := stall.Await(ctx, func() (packedChart, error) {
		if c.PlainHTTP {
			return c.pull(*u, version, plain)
		}
		packed, err := c.pull(*u, version, secure)
		if errors.Is(err, http.ErrSchemeMismatch) && isLoopback(u.Hostname()) {
			return c.pull(*u, version, plain)
		}
		return packed, err
	})
	switch {
	case ctx.Err() != nil:
		return nil, watch.Explain(ctx.Err())
	case errors.Is(err, http.ErrSchemeMismatch):
		return nil, errors.New("the registry answers without TLS; pass --plain-http if that is intended")
	case err != nil:
		// A registry may redirect to a URL that is signed in its query.
		return nil, errors.New(urlcred.RedactAll(err.Error()))
	}
	return c.unpack(packed)
}

// pull takes a copy of the URL, because ValidateReference rewrites its path.
func (c Client) pull(u url.URL, version string, options []registry.ClientOption) (packedChart, error) {
	client, err := registry.NewClient(options...)
	if err != nil {
		return packedChart{}, err
	}
	resolved, err := client.ValidateReference(u.String(), version, &u)
	if err != nil {
		return packedChart{}, err
	}
	pulled, err := client.Pull(strings.TrimPrefix(resolved.String(), "oci://"), registry.PullOptWithProv(c.Keyring != ""))
	if err != nil {
		return packedChart{}, err
	}
	// The name that was signed is that of the reference. A digest gives no version, so then the chart does.
	name, tag, _ := strings.Cut(path.Base(resolved.Path), ":")
	if untagged, byDigest := strings.CutSuffix(name, "@sha256"); byDigest {
		name, tag = untagged, pulled.Chart.Meta.Version
	}
	tag, _, _ = strings.Cut(tag, "@")
	return packedChart{name: name + "-" + tag + ".tgz", data: pulled.Chart.Data, provenance: pulled.Prov.Data}, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// boundedTransport gives the requests of Helm's registry client a context, and its answers a limit on their size. It has neither.
type boundedTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t boundedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(r.WithContext(t.ctx))
	if err != nil {
		return nil, err
	}
	if response.ContentLength > maxChart {
		response.Body.Close()
		return nil, fmt.Errorf("it is over the limit of %d bytes", maxChart)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxChart)
	return response, nil
}
