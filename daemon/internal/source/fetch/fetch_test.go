package fetch

import (
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func assertChart(t *testing.T, ref Ref, want ...string) {
	t.Helper()
	assertGets(t, Client{}, ref, want...)
}

func assertRefused(t *testing.T, ref Ref, want string) {
	t.Helper()
	assertFails(t, Client{}, ref, want)
}

func TestRepository(t *testing.T) {
	home := newHome(t)
	url := serve(t, requireLogin(chartRepository(t))) + "/stable"

	assertRefused(t, Ref{URL: url, Name: "web"}, "401 Unauthorized")
	assertRefused(t, Ref{URL: withLogin(url, password+"x"), Name: "web"}, "401 Unauthorized")
	assertRefused(t, Ref{URL: withLogin(url, password+"/%"), Name: "web"}, "not a valid URL")
	assertRefused(t, Ref{Name: "shop/web"}, "helm repo add")
	assertRefused(t, Ref{Name: "web"}, "repo/chart")
	assertChart(t, Ref{URL: withLogin(url, password), Name: "web"}, "web 2.0.0")

	addRepository(t, home, url+"/", "")
	assertChart(t, Ref{URL: url, Name: "web", Version: "1.0.0"}, "web 1.0.0")
	assertChart(t, Ref{Name: "shop/web", Version: "^1"}, "web 1.1.0")
	assertChart(t, Ref{URL: url + "/web-1.1.0.tgz", Name: "other"}, "web 1.1.0")
	assertRefused(t, Ref{Name: "shop/db"}, `no chart named "db"`)
	assertRefused(t, Ref{Name: "shop/web", Version: "9"}, `no version of "web" matches "9"`)
	assertRefused(t, Ref{URL: url + "/index.yaml"}, "not a packed chart")
	assertRefused(t, Ref{URL: url + "-other", Name: "web"}, "401 Unauthorized")

	tree{"repositories.yaml": "repositories: *" + password}.writeTo(t, home)
	assertRefused(t, Ref{Name: "shop/web"}, "repositories.yaml")
}

func TestCredentialsGoToAnotherHostOnlyIfAllowed(t *testing.T) {
	home := newHome(t)
	elsewhere := serve(t, requireLogin(chartRepository(t)))
	url := serve(t, requireLogin(tree{
		"/index.yaml": "apiVersion: v1\nentries: {web: [{name: web, version: 1.0.0, urls: ['" + elsewhere + "/stable/web-1.0.0.tgz']}]}",
	}))

	addRepository(t, home, url, "")
	assertRefused(t, Ref{Name: "shop/web"}, "web-1.0.0.tgz: the server answered 401")
	addRepository(t, home, url, "pass_credentials_all: true")
	assertChart(t, Ref{Name: "shop/web"}, "web 1.0.0")
}

func TestRepositoryWithItsOwnCA(t *testing.T) {
	home := newHome(t)
	server := httptest.NewTLSServer(chartRepository(t))
	defer server.Close()
	tree{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}.writeTo(t, home)

	addRepository(t, home, server.URL+"/stable", "")
	assertRefused(t, Ref{Name: "shop/web"}, "certificate")
	addRepository(t, home, server.URL+"/stable", "caFile: "+filepath.Join(home, "ca.pem"))
	assertChart(t, Ref{Name: "shop/web"}, "web 2.0.0")
}

func TestRegistry(t *testing.T) {
	home, host := newHome(t), serveRegistry(t)
	url := "oci://" + host + "/charts/db"

	assertRefused(t, Ref{URL: url, Version: "1.0.0"}, "credential")
	assertRefused(t, Ref{URL: withLogin(url, password+"x"), Version: "1.0.0"}, "401")
	assertChart(t, Ref{URL: withLogin(url, password), Version: "1.0.0"}, "db 1.0.0")

	logIn(t, home, host)
	assertChart(t, Ref{URL: url}, "db 1.2.0")
	assertChart(t, Ref{URL: url, Version: "~1.0"}, "db 1.0.0")
	assertChart(t, Ref{URL: url + ":1.0.0"}, "db 1.0.0")
	assertRefused(t, Ref{URL: url, Version: "9.0.0"}, "not found")
}

func TestRegistryWithTLSIsNotTriedInPlainHTTP(t *testing.T) {
	newHome(t)
	server := httptest.NewTLSServer(tree{})
	defer server.Close()

	assertRefused(t, Ref{URL: "oci://" + server.Listener.Addr().String() + "/charts/db", Version: "1.0.0"}, "certificate")
}

func TestOnlyLoopbackMayLackTLS(t *testing.T) {
	for host, want := range map[string]bool{"localhost": true, "127.0.0.1": true, "::1": true, "localhost.example": false, "192.0.2.1": false} {
		assert.Equal(t, want, isLoopback(host), host)
	}
}

func TestFile(t *testing.T) {
	url := withLogin(serve(t, requireLogin(tree{"/a": "12345"})), password)

	data, err := File(t.Context(), url+"/a", 5)
	require.NoError(t, err)
	assert.Equal(t, "12345", string(data))

	for address, want := range map[string]string{
		url + "/a":                   "over the limit of 4 bytes",
		url + "/b?token=" + password: "/b: the server answered 404",
		"file:///a":                  "not an http or https URL",
	} {
		_, err := File(t.Context(), address, 4)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), password)
	}
}

func TestCallsReturnWhenTheContextEnds(t *testing.T) {
	newHome(t)
	for name, ref := range map[string]Ref{
		"repository": {URL: "http://HOST", Name: "web"},
		"registry":   {URL: "oci://HOST/web"},
		"git":        {URL: "http://HOST/web.git"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			unresponsive := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				cancel()
				<-r.Context().Done()
			}))
			ref.URL = strings.Replace(ref.URL, "HOST", strings.TrimPrefix(unresponsive, "http://"), 1)

			_, err := chartOf(ctx, Client{}, ref)
			assert.ErrorIs(t, err, context.Canceled)
		})
	}
}

func TestFindLooksWhereHelmDoes(t *testing.T) {
	home, host := newHome(t), serveRegistry(t)
	url := serve(t, requireLogin(chartRepository(t))) + "/stable"
	addRepository(t, home, url, "")
	logIn(t, home, host)
	t.Chdir(tree{"web/Chart.yaml": chartYAML("web", "0.1.0")}.write(t))

	for version, lookup := range map[string]Lookup{
		"0.1.0":      {Chart: "web"},
		"2.0.0":      {Chart: "web", Repo: url},
		"1.1.0":      {Chart: "shop/web", Version: "1.x"},
		"3.0.0-rc.1": {Chart: url + "/web-3.0.0-rc.1.tgz"},
		"1.2.0":      {Chart: "oci://" + host + "/charts/db"},
	} {
		found, err := Client{}.Find(t.Context(), lookup)
		require.NoError(t, err)
		assert.Equal(t, version, found.Metadata.Version)
	}
}
