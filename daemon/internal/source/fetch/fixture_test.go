package fetch

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/decklog/decklog/daemon/internal/source/sourcetest"
)

const (
	username = "deployer"
	password = "hunter2"
)

// These are what helm package --sign made with the key in signer.gpg.
var (
	//go:embed testdata/signed/db-1.0.0.tgz
	signedChart string
	//go:embed testdata/signed/db-1.0.0.tgz.prov
	signedProvenance string
)

// tree holds the text of files by their paths.
type tree map[string]string

func (files tree) writeTo(t *testing.T, dir string) string {
	t.Helper()
	return sourcetest.WriteFiles(t, dir, files)
}

func (files tree) write(t *testing.T) string {
	t.Helper()
	return files.writeTo(t, t.TempDir())
}

// newHome hides the user's settings, and returns the folder that holds Helm's.
func newHome(t *testing.T) string {
	t.Helper()
	// With no entry at all, the registry client would ask the system's keychain.
	const noLogins = `{"auths": {"unused.invalid": {}}}`
	home := tree{"registry.json": noLogins, "config.json": noLogins}.write(t)
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(home, "repositories.yaml"))
	t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(home, "registry.json"))
	t.Setenv("DOCKER_CONFIG", home)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	return home
}

func addRepository(t *testing.T, home, url, more string) {
	t.Helper()
	tree{"repositories.yaml": fmt.Sprintf("repositories: [{name: shop, url: %q, username: %s, password: %s, %s}]", url, username, password, more)}.writeTo(t, home)
}

func logIn(t *testing.T, home, host string) {
	t.Helper()
	tree{"registry.json": fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": %q}}}`, host, username, password)}.writeTo(t, home)
}

func chartYAML(name, version string, dependencies ...string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\ndependencies: [%s]\n", name, version, strings.Join(dependencies, ", "))
}

func packed(t *testing.T, name, version string) string {
	t.Helper()
	data, err := os.ReadFile(sourcetest.PackChart(t, chartYAML(name, version)))
	require.NoError(t, err)
	return string(data)
}

// reloadedCharts names the charts that loading c's Raw again gives, each by its path and version.
func reloadedCharts(t *testing.T, c *chart.Chart) []string {
	t.Helper()
	again, err := loader.LoadFiles(filesUnder("", c))
	require.NoError(t, err)
	var names []string
	for queue := []*chart.Chart{again}; len(queue) > 0; queue = append(queue[1:], queue[0].Dependencies()...) {
		names = append(names, queue[0].ChartPath()+" "+queue[0].Metadata.Version)
	}
	return names
}

func (files tree) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text, ok := files[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	if strings.Contains(r.URL.Path, "/manifests/") {
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		w.Header().Set("Docker-Content-Digest", digestOf(text))
	}
	w.Header().Set("Content-Length", fmt.Sprint(len(text)))
	fmt.Fprint(w, text)
}

func requireLogin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if u, p, _ := r.BasicAuth(); u != username || p != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func serve(t *testing.T, handler http.Handler) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func withLogin(url, secret string) string {
	return strings.Replace(url, "://", "://"+username+":"+secret+"@", 1)
}

// chartRepository holds the chart web in several versions, under /stable.
func chartRepository(t *testing.T) tree {
	t.Helper()
	files := tree{"/stable/index.yaml": "apiVersion: v1\nentries:\n  web:\n  - null\n"}
	for _, version := range []string{"1.0.0", "2.0.0", "1.1.0", "3.0.0-rc.1"} {
		files["/stable/index.yaml"] += fmt.Sprintf("  - {name: web, version: %s, urls: [web-%[1]s.tgz]}\n", version)
		files["/stable/web-"+version+".tgz"] = packed(t, "web", version)
	}
	return files
}

// serveRegistry returns the host of a [chartRegistry] that requires a login.
func serveRegistry(t *testing.T) string {
	t.Helper()
	return strings.TrimPrefix(serve(t, requireLogin(chartRegistry(t))), "http://")
}

// chartRegistry has two versions of charts/db, of which 1.0.0 is signed.
func chartRegistry(t *testing.T) tree {
	t.Helper()
	const base = "/v2/charts/db/"
	files := tree{base + "tags/list": `{"tags": ["1.0.0", "1.2.0"]}`}
	blob := func(mediaType, text string) string {
		files[base+"blobs/"+digestOf(text)] = text
		return fmt.Sprintf(`{"mediaType": %q, "digest": %q, "size": %d}`, mediaType, digestOf(text), len(text))
	}
	for version, layers := range map[string]string{
		"1.0.0": blob(registry.ChartLayerMediaType, signedChart) + "," + blob(registry.ProvLayerMediaType, signedProvenance),
		"1.2.0": blob(registry.ChartLayerMediaType, packed(t, "db", "1.2.0")),
	} {
		config, err := json.Marshal(chart.Metadata{Name: "db", Version: version})
		require.NoError(t, err)
		manifest := fmt.Sprintf(`{"schemaVersion": 2, "config": %s, "layers": [%s]}`, blob(registry.ConfigMediaType, string(config)), layers)
		files[base+"manifests/"+version] = manifest
		files[base+"manifests/"+digestOf(manifest)] = manifest
	}
	return files
}

func digestOf(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }

func chartOf(ctx context.Context, client Client, ref Ref) (*chart.Chart, error) {
	fetched, err := client.Fetch(ctx, ref)
	return fetched.Chart, err
}
