package source

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/source/oncreate"
	"github.com/decklog/decklog/daemon/spec"
)

// skeletonRegistry serves what Zarf 0.84.0 published of a skeleton with the
// components web, settings and greet, under the tag 1.0.0.
type skeletonRegistry struct {
	// content and names are by digest or tag.
	content map[string][]byte
	names   map[string]string
	// before, if set, is called with the name of each file that is asked for. It may refuse it.
	before func(name string, w http.ResponseWriter, r *http.Request) (ok bool)

	mu    sync.Mutex
	asked []string
}

func newSkeletonRegistry(t *testing.T) *skeletonRegistry {
	t.Helper()
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	s := &skeletonRegistry{content: map[string][]byte{}, names: map[string]string{}}
	for _, entry := range entriesIn(t, "testdata/skeleton") {
		data, err := os.ReadFile(filepath.Join("testdata/skeleton", entry.Name()))
		require.NoError(t, err)
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
		s.content[digest], s.names[digest] = data, entry.Name()
	}
	s.content["1.0.0"], s.names["1.0.0"] = s.content[s.digestOf("index.json")], "index.json"
	return s
}

func (s *skeletonRegistry) digestOf(name string) string {
	for key, other := range s.names {
		if other == name && strings.HasPrefix(key, "sha256:") {
			return key
		}
	}
	return ""
}

func (s *skeletonRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key := path.Base(r.URL.Path)
	name, found := s.names[key]
	if !found {
		http.NotFound(w, r)
		return
	}
	s.mu.Lock()
	s.asked = append(s.asked, name)
	s.mu.Unlock()
	if s.before != nil && !s.before(name, w, r) {
		return
	}
	w.Header().Set("Content-Type", map[string]string{"index.json": ocispec.MediaTypeImageIndex, "manifest.json": ocispec.MediaTypeImageManifest}[name])
	w.Header().Set("Content-Length", fmt.Sprint(len(s.content[key])))
	_, _ = w.Write(s.content[key])
}

// serve returns the skeleton's URL without its tag.
func (s *skeletonRegistry) serve(t *testing.T, start func(*httptest.Server)) string {
	server := httptest.NewUnstartedServer(s)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(server)
	t.Cleanup(server.Close)
	return "oci://" + server.Listener.Addr().String() + "/packages/common"
}

func importingFrom(url string) files {
	return files{"zarf.yaml": header + strings.ReplaceAll(`  - {name: front, required: true, import: {url: "URL", name: web}}
  - {name: settings, import: {url: "URL"}}
  - {name: greet, required: true, import: {url: "URL"}}
`, "URL", url)}
}

func TestImportFromASkeleton(t *testing.T) {
	registry := newSkeletonRegistry(t)
	url := registry.serve(t, (*httptest.Server).Start)
	temp := t.TempDir()
	opts := Options{PlainHTTP: true, TempDir: temp}
	pkg := importingFrom(url+":1.0.0").load(t, opts)

	chart, err := pkg.Components[0].Charts[0].Bound(&pkg.Scope)
	require.NoError(t, err)
	assert.Equal(t, spec.Values{"size": "small"}, chart.Values, "the skeleton brings its variables")
	assert.ElementsMatch(t, []string{"Chart.yaml", "templates/web.yaml"}, fileNames(chart))
	require.NoError(t, pkg.Components[0].PlaceFiles(&pkg.Scope))
	assert.Len(t, pkg.Components[2].OnDeploy.Before, 1, "a script that Zarf migrated runs once")
	assert.Equal(t, []string{"index.json", "manifest.json", "zarf.yaml", "web.tar"}, registry.asked, "only what is selected is pulled")

	again := importingFrom(url+":1.0.0").load(t, opts)
	assert.Equal(t, pkg.Definition, again.Definition)
	pkg.Close()
	again.Close()
	assert.Empty(t, entriesIn(t, temp))

	var lines []string
	opts.Components, opts.OnCreate = []string{"settings"}, &oncreate.Options{Notice: func(line string) { lines = append(lines, line) }}
	nested := files{"zarf.yaml": header + "  - {name: settings, import: {path: sub}}\n", "sub/zarf.yaml": importingFrom(url + "@" + registry.digestOf("manifest.json"))["zarf.yaml"]}
	assert.Contains(t, fileNames(nested.load(t, opts).Components[0].Charts[0]), "manifests/0000.yaml")
	assert.Contains(t, lines, "    | settings-0.yaml", "its onCreate runs among its own files")
}

func TestASkeletonsDigestsAreChecked(t *testing.T) {
	for _, name := range []string{"index.json", "manifest.json", "zarf.yaml", "web.tar"} {
		registry := newSkeletonRegistry(t)
		digest := registry.digestOf(name)
		registry.content[digest] = bytes.Replace(registry.content[digest], []byte("e"), []byte("E"), 1)
		url := registry.serve(t, (*httptest.Server).Start) + "@" + registry.digestOf("index.json")
		temp := t.TempDir()
		assert.Regexp(t, "^zarf.yaml:4: cannot import from oci://.*mismatch", importingFrom(url).fail(t, Options{PlainHTTP: true, TempDir: temp}), name)
		assert.Empty(t, entriesIn(t, temp))
	}
}

func TestTheCacheKeepsASkeletonsFiles(t *testing.T) {
	registry := newSkeletonRegistry(t)
	source := importingFrom(registry.serve(t, (*httptest.Server).Start) + ":1.0.0")
	opts := Options{PlainHTTP: true, TempDir: t.TempDir(), CacheDir: filepath.Join(t.TempDir(), "new")}
	source.load(t, opts)

	registry.asked = nil
	source.load(t, opts)
	assert.Equal(t, []string{"index.json", "manifest.json"}, registry.asked)

	registry.asked = nil
	cached := filepath.Join(opts.CacheDir, "oci/blobs", strings.Replace(registry.digestOf("web.tar"), ":", "/", 1))
	require.NoError(t, os.Truncate(cached, 512))
	source.load(t, opts)
	assert.Equal(t, []string{"index.json", "manifest.json", "web.tar"}, registry.asked, "a damaged file is pulled again")
}

func TestASkeletonsFilesArePulledSideBySide(t *testing.T) {
	registry := newSkeletonRegistry(t)
	source := importingFrom(registry.serve(t, (*httptest.Server).Start) + ":1.0.0")
	opts := Options{PlainHTTP: true, TempDir: t.TempDir(), Components: []string{"settings"}, OnCreate: &oncreate.Options{}, OCIConcurrency: 1}
	source.load(t, opts)
	assert.Equal(t, []string{"web.tar", "settings.tar"}, registry.asked[3:])

	var both sync.WaitGroup
	both.Add(2)
	registry.before = func(name string, _ http.ResponseWriter, _ *http.Request) bool {
		if path.Ext(name) == ".tar" {
			both.Done()
			both.Wait()
		}
		return true
	}
	opts.OCIConcurrency = 2
	source.load(t, opts)
}

func TestReachingASkeletonsRegistry(t *testing.T) {
	registry := newSkeletonRegistry(t)
	plain, secure := registry.serve(t, (*httptest.Server).Start), registry.serve(t, (*httptest.Server).StartTLS)
	assert.Contains(t, importingFrom(plain+":1.0.0").fail(t, Options{}), "; give --plain-http")
	assert.Contains(t, importingFrom(secure+":1.0.0").fail(t, Options{PlainHTTP: true}), "or give --insecure-skip-tls-verify")
	opts := Options{PlainHTTP: true, InsecureSkipTLSVerify: true, TempDir: t.TempDir()}
	importingFrom(secure+":1.0.0").load(t, opts)

	registry.before = func(_ string, w http.ResponseWriter, r *http.Request) bool {
		_, given, _ := r.BasicAuth()
		if given != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		return given == password
	}
	assert.Contains(t, importingFrom(secure+":1.0.0").fail(t, opts), "log in with docker login")
	config := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, strings.Split(secure, "/")[2], base64.StdEncoding.EncodeToString([]byte("me:"+password)))
	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), []byte(config), 0o600))
	importingFrom(secure+":1.0.0").load(t, opts)
}

func TestBadSkeletonImports(t *testing.T) {
	registry := newSkeletonRegistry(t)
	registry.content["built"], registry.names["built"] = bytes.Replace(registry.content["1.0.0"], []byte("skeleton"), []byte("amd64"), 1), "index.json"
	url := registry.serve(t, (*httptest.Server).Start)
	for entry, want := range map[string]string{
		"url: 'URL:built'":               "it is not published for the architecture skeleton; publish its source folder",
		"url: 'URL:2.0.0'":               "page not found; check the url",
		"url: 'URL'":                     "the URL needs a host, a name and a tag or digest",
		"url: 'URL:1.0.0', name: wev":    `has no component "wev" for import.name; did you mean "web"?`,
		"url: 'URL:1.0.0', name: ../a":   `the component name "../a" is not valid`,
		"url: 'URL:1.0.0', path: a":      "the import has both a path and a url",
		"url: 'URL:###ZARF_PKG_ARCH###'": "the import's url has a token",
		"path: 'URL:1.0.0'":              "the import's path is a URL",
		"url: sub/folder":                "the import's url does not start with oci://",
	} {
		text := oneChart + "    import: {" + strings.Replace(entry, "URL", url, 1) + "}\n"
		assert.Contains(t, files{"zarf.yaml": text}.fail(t, Options{PlainHTTP: true}), want)
	}
	withLogin := strings.Replace(url, "//", "//me:"+password+"@", 1) + ":1.0.0"
	assert.Contains(t, importingFrom(withLogin).fail(t, Options{}), "may have no credentials")
}
