package fetch

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func assertGets(t *testing.T, client Client, ref Ref, want ...string) {
	t.Helper()
	c, err := chartOf(t.Context(), client, ref)
	require.NoError(t, err, "%+v", ref)
	assert.ElementsMatch(t, want, reloadedCharts(t, c), "%+v", ref)
}

func assertFails(t *testing.T, client Client, ref Ref, want string) {
	t.Helper()
	_, err := chartOf(t.Context(), client, ref)
	require.ErrorContains(t, err, want, "%+v", ref)
	assert.NotContains(t, err.Error(), password)
	assert.NotContains(t, err.Error(), username)
}

// signedRepository holds the signed chart, and an index with its digest.
func signedRepository() tree {
	return tree{
		"/index.yaml":        fmt.Sprintf("apiVersion: v1\nentries: {db: [{name: db, version: 1.0.0, urls: [db-1.0.0.tgz], digest: %s}]}", hexDigest([]byte(signedChart))),
		"/db-1.0.0.tgz":      signedChart,
		"/db-1.0.0.tgz.prov": signedProvenance,
	}
}

// everyRemote serves the signed chart from a repository and a registry at one address.
func everyRemote(t *testing.T) tree {
	files := chartRegistry(t)
	maps.Copy(files, signedRepository())
	return files
}

// refsTo returns the ways to name the chart of [everyRemote].
func refsTo(url string) []Ref {
	_, host, _ := strings.Cut(url, "://")
	return []Ref{{URL: url, Name: "db"}, {URL: url + "/db-1.0.0.tgz"}, {URL: "oci://" + host + "/charts/db", Version: "1.0.0"}}
}

func TestClientCredentials(t *testing.T) {
	home, url := newHome(t), serve(t, requireLogin(everyRemote(t)))
	for _, ref := range refsTo(url) {
		assertGets(t, Client{Username: username, Password: password}, ref, "db 1.0.0")
		assertFails(t, Client{Username: username, Password: password + "x"}, ref, "401")
		assertFails(t, Client{Password: password}, ref, "--password needs --username")
	}

	tree{"repositories.yaml": "repositories: [{name: shop, url: '" + url + "'}]"}.writeTo(t, home)
	assertGets(t, Client{Username: username, Password: password}, Ref{Name: "shop/db"}, "db 1.0.0")
	addRepository(t, home, url, "")
	assertGets(t, Client{Username: username, Password: "stale"}, Ref{Name: "shop/db"}, "db 1.0.0")
}

func TestClientCredentialsStayWithTheRepository(t *testing.T) {
	newHome(t)
	elsewhere := serve(t, requireLogin(everyRemote(t)))
	client := Client{Username: username, Password: password}
	passing := Client{Username: username, Password: password, PassCredentials: true}
	for address, refusal := range map[string]string{
		elsewhere + "/db-1.0.0.tgz": "401", strings.Replace(elsewhere, "http", "oci", 1) + "/charts/db:1.0.0": "credential",
	} {
		url := serve(t, tree{"/index.yaml": "apiVersion: v1\nentries: {db: [{name: db, version: 1.0.0, urls: ['" + address + "']}]}"})
		assertFails(t, client, Ref{URL: url, Name: "db"}, refusal)
		assertGets(t, passing, Ref{URL: url, Name: "db"}, "db 1.0.0")
	}

	dir := tree{"Chart.yaml": chartYAML("app", "1.0.0", "{name: db, repository: '"+elsewhere+"'}")}.write(t)
	assertFails(t, client, Ref{Path: dir}, "401")
}

func TestClientTLS(t *testing.T) {
	newHome(t)
	server := httptest.NewUnstartedServer(everyRemote(t))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	t.Chdir(tree{
		"cert.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		"key.pem":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}.write(t))

	for _, ref := range refsTo(server.URL) {
		assertGets(t, Client{CAFile: "cert.pem", CertFile: "cert.pem", KeyFile: "key.pem"}, ref, "db 1.0.0")
		assertGets(t, Client{InsecureSkipTLSVerify: true, CertFile: "cert.pem", KeyFile: "key.pem"}, ref, "db 1.0.0")
		assertFails(t, Client{CertFile: "cert.pem", KeyFile: "key.pem"}, ref, "unknown authority")
		assertFails(t, Client{CAFile: "key.pem"}, ref, "holds no certificate")
		assertFails(t, Client{CertFile: "cert.pem"}, ref, "give both")
		_, err := chartOf(t.Context(), Client{CAFile: "cert.pem"}, ref)
		assert.Error(t, err, "the server wants a certificate")
	}
	assertFails(t, Client{PlainHTTP: true}, refsTo(server.URL)[2], "400")
}

func TestClientConfigFiles(t *testing.T) {
	newHome(t)
	url, other := serve(t, requireLogin(everyRemote(t))), t.TempDir()
	addRepository(t, other, url, "")
	logIn(t, other, strings.TrimPrefix(url, "http://"))
	client := Client{RepositoryConfig: filepath.Join(other, "repositories.yaml"), RegistryConfig: filepath.Join(other, "registry.json")}

	for _, ref := range append(refsTo(url), Ref{Name: "shop/db"}) {
		assertGets(t, client, ref, "db 1.0.0")
		_, err := chartOf(t.Context(), Client{}, ref)
		assert.Error(t, err)
	}
	dir := tree{"Chart.yaml": chartYAML("app", "1.0.0", "{name: db, repository: '@shop'}")}.write(t)
	assertGets(t, client, Ref{Path: dir}, "app 1.0.0", "app.db 1.0.0")
}

func TestCachesServeWithTheRepositoryDown(t *testing.T) {
	home, files := newHome(t), signedRepository()
	server := httptest.NewServer(files)
	defer server.Close()
	addRepository(t, home, server.URL, "")
	client := Client{RepositoryCache: t.TempDir(), ContentCache: filepath.Join(t.TempDir(), "new"), Keyring: "testdata/signed/signer.gpg"}
	ref, digest := Ref{Name: "shop/db"}, hexDigest([]byte(signedChart))
	cached := filepath.Join(client.ContentCache, digest[:2], digest+".chart")

	assertGets(t, client, ref, "db 1.0.0")
	require.NoError(t, os.WriteFile(cached, []byte(packed(t, "damaged", "1.0.0")), 0o600))
	assertGets(t, client, ref, "db 1.0.0")

	server.Close()
	assertFails(t, client, ref, "index.yaml")
	tree{"shop-index.yaml": files["/index.yaml"]}.writeTo(t, client.RepositoryCache)
	assertGets(t, client, ref, "db 1.0.0")
	client.Keyring = "testdata/signed/stranger.gpg"
	assertFails(t, client, ref, "does not verify")
}

func TestVerify(t *testing.T) {
	newHome(t)
	files := everyRemote(t)
	url := serve(t, files)
	signer := Client{Keyring: "testdata/signed/signer.gpg"}
	registry := refsTo(url)[2].URL
	byDigest := Ref{URL: registry + "@" + digestOf(files["/v2/charts/db/manifests/1.0.0"])}

	for _, ref := range append(refsTo(url), byDigest, Ref{URL: url + "/db-1.0.0.tgz?token=1"}, Ref{Path: "testdata/signed/db-1.0.0.tgz"}) {
		assertGets(t, signer, ref, "db 1.0.0")
		assertFails(t, Client{Keyring: "testdata/signed/stranger.gpg"}, ref, "does not verify")
		assertFails(t, Client{Keyring: "absent"}, ref, "keyring absent")
	}

	changed := tree{"/db-1.0.0.tgz": packed(t, "db", "6.6.6"), "/db-1.0.0.tgz.prov": signedProvenance, "/unsigned.tgz": signedChart}
	dir := changed.write(t)
	assertFails(t, signer, Ref{URL: serve(t, changed) + "/db-1.0.0.tgz"}, "sum does not match")
	assertFails(t, signer, Ref{Path: dir + "/db-1.0.0.tgz"}, "sum does not match")
	assertFails(t, signer, Ref{URL: serve(t, changed) + "/unsigned.tgz"}, "needs unsigned.tgz.prov")
	assertFails(t, signer, Ref{URL: registry, Version: "1.2.0"}, "provenance")
	for _, ref := range []Ref{{Path: dir + "/unsigned.tgz"}, {Path: dir}, {URL: url + "/db.git"}} {
		assertFails(t, signer, ref, "needs a packed chart with its .prov file")
	}
}

func TestUpdateDependencies(t *testing.T) {
	newHome(t)
	url := serve(t, everyRemote(t))
	web := serve(t, chartRepository(t)) + "/stable"
	files := tree{
		"Chart.yaml":            chartYAML("app", "1.0.0", "{name: own}", "{name: web, version: ^1, repository: '"+web+"'}", "{name: db, version: 1.x, repository: '"+url+"'}"),
		"Chart.lock":            "dependencies: [{name: web, version: 1.0.0}, {name: db, version: 1.0.0}]",
		"charts/own-0.1.0.tgz":  packed(t, "own", "0.1.0"),
		"charts/web-1.0.0.tgz":  packed(t, "web", "1.0.0"),
		"charts/gone-1.0.0.tgz": packed(t, "gone", "1.0.0"),
	}
	dir := files.write(t)
	before := filesIn(t, dir)
	locked := []string{"app 1.0.0", "app.own 0.1.0", "app.web 1.0.0", "app.db 1.0.0", "app.gone 1.0.0"}

	assertChart(t, Ref{Path: dir}, locked...)
	assertChart(t, Ref{Path: dir, UpdateDependencies: true}, "app 1.0.0", "app.own 0.1.0", "app.web 1.1.0", "app.db 1.0.0")
	assert.Equal(t, before, filesIn(t, dir))

	files["charts/db-1.0.0.tgz"] = signedChart
	assertChart(t, Ref{Path: files.write(t), UpdateDependencies: true}, locked...)
}

func TestClientFile(t *testing.T) {
	server := httptest.NewTLSServer(tree{"/a": "text"})
	defer server.Close()
	data, err := Client{InsecureSkipTLSVerify: true}.File(t.Context(), server.URL+"/a", 4)
	require.NoError(t, err)
	assert.Equal(t, "text", string(data))
}
