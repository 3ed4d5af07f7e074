package fetch

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/repo"
)

// lower replaces one of Helm's limits for the length of a test.
func lower[T any](t *testing.T, limit *T, to T) {
	old := *limit
	*limit = to
	t.Cleanup(func() { *limit = old })
}

// packedWith returns a packed chart that has some more files.
func packedWith(t *testing.T, name string, more tree) string {
	files := fstest.MapFS{name + "/Chart.yaml": {Data: []byte(chartYAML(name, "1.0.0"))}}
	for path, text := range more {
		files[name+"/"+path] = &fstest.MapFile{Data: []byte(text)}
	}
	var out strings.Builder
	zipped := gzip.NewWriter(&out)
	w := tar.NewWriter(zipped)
	require.NoError(t, w.AddFS(files))
	require.NoError(t, w.Close())
	require.NoError(t, zipped.Close())
	return out.String()
}

func TestAChartAndItsSubchartsShareOneBudget(t *testing.T) {
	newHome(t)
	lower(t, &loader.MaxDecompressedChartSize, 10_000)
	bulk := tree{"bulk": strings.Repeat("x", 6_000)}
	a, b := packedWith(t, "a", bulk), packedWith(t, "b", bulk)
	url := serve(t, tree{
		"/a.tgz": a, "/b.tgz": b, "/both.tgz": packedWith(t, "both", tree{"charts/a.tgz": a, "charts/b.tgz": b}),
		"/index.yaml": "apiVersion: v1\nentries: {a: [{name: a, version: 1.0.0, urls: [a.tgz]}], b: [{name: b, version: 1.0.0, urls: [b.tgz]}]}",
	})

	assertGets(t, Client{}, Ref{URL: url + "/a.tgz"}, "a 1.0.0")
	// The error names the subchart only if the check for aliases, which comes first, keeps to the budget too.
	assertFails(t, Client{}, Ref{URL: url + "/both.tgz"}, "subchart charts/b.tgz: chart exceeds maximum decompressed size")
	dir := tree{"Chart.yaml": chartYAML("app", "1.0.0", "{name: a, repository: '"+url+"'}", "{name: b, repository: '"+url+"'}")}.write(t)
	assertFails(t, Client{}, Ref{Path: dir}, "with its dependencies, chart app is over the limit")
}

func TestSubchartsNestOnlySoDeep(t *testing.T) {
	newHome(t)
	nested := packedWith(t, "a", nil)
	for range loader.MaxChartDependencyDepth + 1 {
		nested = packedWith(t, "a", tree{"charts/a.tgz": nested})
	}
	assertFails(t, Client{}, Ref{URL: serve(t, tree{"/a.tgz": nested}) + "/a.tgz"}, errTooDeep.Error())

	dir := tree{"Chart.yaml": chartYAML("app", "1.0.0"), "charts/README": ""}.write(t)
	require.NoError(t, os.Symlink("..", filepath.Join(dir, "charts", "self")))
	assertFails(t, Client{}, Ref{Path: dir}, errTooDeep.Error())
}

func TestAnIndexIsBounded(t *testing.T) {
	newHome(t)
	ref := Ref{URL: serve(t, chartRepository(t)) + "/stable", Name: "web"}
	lower(t, &repo.MaxIndexEntries, 4)
	assertFails(t, Client{}, ref, "it lists 5 versions of charts, and the limit is 4")
	lower(t, &repo.MaxIndexGetSize, 100)
	assertFails(t, Client{}, ref, "over the limit of 100 bytes")
}

func TestARegistrysAnswerIsBounded(t *testing.T) {
	newHome(t)
	files := chartRegistry(t)
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, digestOf(signedChart)) {
			w.Header().Set("Content-Length", fmt.Sprint(maxChart+1))
			return
		}
		files.ServeHTTP(w, r)
	}))
	assertFails(t, Client{}, refsTo(url)[2], "over the limit")
}

func TestCredentialsGoOnlyWhereTheUserSentThem(t *testing.T) {
	home, elsewhere := newHome(t), serve(t, requireLogin(everyRemote(t)))
	client := Client{Username: username, Password: password}
	passing := Client{Username: username, Password: password, PassCredentials: true}

	redirected := Ref{URL: serve(t, http.RedirectHandler(elsewhere+"/db-1.0.0.tgz", http.StatusFound)) + "/db.tgz"}
	assertFails(t, client, redirected, "401")
	assertGets(t, passing, redirected, "db 1.0.0")

	host := strings.TrimPrefix(elsewhere, "http://")
	dependent := Ref{Path: tree{"Chart.yaml": chartYAML("app", "1.0.0", "{name: db, version: 1.0.0, repository: 'oci://"+host+"/charts'}")}.write(t)}
	assertFails(t, client, dependent, "credential")
	assertGets(t, passing, dependent, "app 1.0.0", "app.db 1.0.0")
	logIn(t, home, host)
	_, err := chartOf(t.Context(), Client{Username: "another", Password: "registry's"}, dependent)
	assert.NoError(t, err, "the stored login counts")
}
