package push_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

const (
	user     = "pusher"
	password = "fake-push-password"
)

// registry is a strict registry in memory. A quirk stands before it, and may answer in its place.
type registry struct {
	*httptest.Server
	t     *testing.T
	quirk quirk

	mu sync.Mutex
	// blobs and manifests go by a repository, a space, and a digest or a tag.
	blobs, manifests map[string][]byte
	sessions         map[string][]byte
	// uploads counts the completed uploads of each blob.
	uploads map[digest.Digest]int
}

// A quirk is a way in which a server differs from the plainest one. It returns false to leave a request to that.
type quirk func(w http.ResponseWriter, r *http.Request) (answered bool)

func newRegistry(t *testing.T, start func(*httptest.Server), with func(*registry) quirk) *registry {
	g := &registry{t: t, blobs: map[string][]byte{}, manifests: map[string][]byte{}, sessions: map[string][]byte{}, uploads: map[digest.Digest]int{}}
	g.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if g.quirk == nil || !g.quirk(w, r) {
			g.serve(w, r)
		}
	}))
	g.Config.ErrorLog = log.New(io.Discard, "", 0)
	if with != nil {
		g.quirk = with(g)
	}
	start(g.Server)
	t.Cleanup(g.Close)
	return g
}

func (g *registry) host() string { return g.Listener.Addr().String() }

var endpoint = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs/uploads|blobs)/([^/]*)$`)

// is reports whether a request has a method, and is for manifests, blobs or blobs/uploads.
func is(r *http.Request, method, kind string) bool {
	parts := endpoint.FindStringSubmatch(r.URL.Path)
	return r.Method == method && parts != nil && parts[2] == kind
}

// keyOf returns the key in the registry's maps of what a request is for.
func keyOf(r *http.Request) string { return endpoint.ReplaceAllString(r.URL.Path, "$1 $3") }

func refuse(w http.ResponseWriter, status int, code, message string) bool {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"errors": [{"code": %q, "message": %q}]}`, code, message)
	return true
}

func (g *registry) serve(w http.ResponseWriter, r *http.Request) {
	parts := endpoint.FindStringSubmatch(r.URL.Path)
	body, err := io.ReadAll(r.Body)
	if parts == nil || err != nil {
		return
	}
	name, kind, last := parts[1], parts[2], parts[3]
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		g.serveContent(w, r, kind)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case kind == "manifests":
		g.storeManifest(w, name, last, body)
	case r.Method == http.MethodPost:
		g.startUpload(w, name, r.URL.Query())
	default:
		g.continueUpload(w, r, name, last, body)
	}
}

func (g *registry) serveContent(w http.ResponseWriter, r *http.Request, kind string) {
	g.mu.Lock()
	content, found := g.blobs[keyOf(r)]
	if kind == "manifests" {
		content, found = g.manifests[keyOf(r)]
	}
	g.mu.Unlock()
	if !found {
		refuse(w, http.StatusNotFound, "NOT_FOUND", "there is no such thing")
		return
	}
	var own struct{ MediaType string }
	_ = json.Unmarshal(content, &own)
	w.Header().Set("Content-Type", cmp.Or(own.MediaType, "application/octet-stream"))
	w.Header().Set("Docker-Content-Digest", digest.FromBytes(content).String())
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func (g *registry) storeManifest(w http.ResponseWriter, name, reference string, text []byte) {
	var listed struct {
		Config            ocispec.Descriptor
		Layers, Manifests []ocispec.Descriptor
	}
	assert.NoError(g.t, json.Unmarshal(text, &listed))
	for _, part := range slices.Concat(listed.Layers, listed.Manifests, []ocispec.Descriptor{listed.Config}) {
		if key := name + " " + part.Digest.String(); part.Digest != "" && g.blobs[key] == nil && g.manifests[key] == nil {
			refuse(w, http.StatusBadRequest, "MANIFEST_BLOB_UNKNOWN", "blob unknown to registry")
			return
		}
	}
	sum := digest.FromBytes(text).String()
	g.manifests[name+" "+reference], g.manifests[name+" "+sum] = text, text
	w.Header().Set("Docker-Content-Digest", sum)
	w.WriteHeader(http.StatusCreated)
}

func (g *registry) startUpload(w http.ResponseWriter, name string, query url.Values) {
	if content, found := g.blobs[query.Get("from")+" "+query.Get("mount")]; found {
		g.blobs[name+" "+query.Get("mount")] = content
		w.WriteHeader(http.StatusCreated)
		return
	}
	g.offerUpload(w, name, []byte{})
}

// offerUpload names a new location for each request of an upload. Its query must come back as it is.
func (g *registry) offerUpload(w http.ResponseWriter, name string, received []byte) {
	id := strconv.Itoa(len(g.sessions))
	g.sessions[id] = received
	w.Header().Set("Location", "/v2/"+name+"/blobs/uploads/"+id+"?"+signedQuery)
	w.WriteHeader(http.StatusAccepted)
}

const signedQuery = "z=a%20b&state=signed"

func (g *registry) continueUpload(w http.ResponseWriter, r *http.Request, name, id string, body []byte) {
	before := g.sessions[id]
	g.sessions[id] = nil
	content := slices.Concat(before, body)
	switch sum := digest.FromBytes(content); {
	case before == nil || !strings.HasPrefix(r.URL.RawQuery, signedQuery):
		refuse(w, http.StatusNotFound, "BLOB_UPLOAD_UNKNOWN", "blob upload unknown to registry")
	case r.Method == http.MethodPatch:
		assert.Equal(g.t, fmt.Sprintf("%d-%d", len(before), len(content)-1), r.Header.Get("Content-Range"))
		g.offerUpload(w, name, content)
	case sum.String() != r.URL.Query().Get("digest"):
		refuse(w, http.StatusBadRequest, "DIGEST_INVALID", "provided digest did not match uploaded content")
	default:
		g.blobs[name+" "+sum.String()] = append([]byte{}, content...)
		g.uploads[sum]++
		w.WriteHeader(http.StatusCreated)
	}
}

// locked runs a function that reads or changes what the registry has.
func (g *registry) locked(work func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	work()
}

// edited serves a request, and lets a function change the answer's headers.
func (g *registry) edited(w http.ResponseWriter, r *http.Request, edit func(http.Header)) bool {
	answer := httptest.NewRecorder()
	g.serve(answer, r)
	edit(answer.Header())
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
	return true
}

// storage starts a second server with the same content, which must never see a login.
func (g *registry) storage() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(g.t, r.Header.Get("Authorization"))
		g.serve(w, r)
	}))
	g.t.Cleanup(server.Close)
	return server.URL
}

// store is the content of a package, and its images.
type store struct {
	content map[digest.Digest][]byte
	images  []spec.Image
	// shared is a large layer that every image has.
	shared ocispec.Descriptor
	// platform is the manifest in the index of the second image.
	platform ocispec.Descriptor
}

// newStore returns an image by a tag, an index by a tag and an image by its digest, each in its own repository.
func newStore() *store {
	s := &store{content: map[digest.Digest][]byte{}}
	noise := make([]byte, 1<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	s.shared = s.add(ocispec.MediaTypeImageLayerGzip, noise)

	s.platform = s.addImage("two")
	text, _ := json.Marshal(ocispec.Index{MediaType: ocispec.MediaTypeImageIndex, Manifests: []ocispec.Descriptor{s.platform}})
	pinned := s.addImage("")
	s.images = []spec.Image{
		{Name: "registry.example/one:1", Root: s.addImage("one")},
		{Name: "registry.example/two:1", Root: s.add(ocispec.MediaTypeImageIndex, text)},
		{Name: "registry.example/three@" + pinned.Digest.String(), Root: pinned},
	}
	return s
}

func (s *store) add(mediaType string, content []byte) ocispec.Descriptor {
	blob := ocispec.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
	s.content[blob.Digest] = content
	return blob
}

func (s *store) addImage(config string) ocispec.Descriptor {
	text, _ := json.Marshal(ocispec.Manifest{
		MediaType: ocispec.MediaTypeImageManifest, Config: s.add(ocispec.MediaTypeImageConfig, []byte(config)), Layers: []ocispec.Descriptor{s.shared},
	})
	return s.add(ocispec.MediaTypeImageManifest, text)
}

func (*store) Verified() bool { return true }

func (s *store) Fetch(_ context.Context, blob ocispec.Descriptor) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(s.content[blob.Digest])), nil
}

func (s *store) Locate(blob ocispec.Descriptor) (position int64, found bool) {
	_, found = s.content[blob.Digest]
	return 1, found
}

// pusher is one way to push a package's images.
type pusher struct {
	push.RegistryOptions
	readBack bool
}

func pusherTo(g *registry) pusher {
	return pusher{RegistryOptions: push.RegistryOptions{
		Server: zarfstate.Server{Address: g.host(), PushUsername: user, PushPassword: password},
		Route:  push.Route{Host: g.host(), Fence: unfenced}, Scheme: distribution.HTTP, Retry: promptly,
	}}
}

func unfenced(context.Context) error { return nil }

var promptly = push.Retry{Times: 3, Delay: time.Millisecond, Notice: func(string) {}}

// push returns the names of the images that it has recorded.
func (p pusher) push(ctx context.Context, blobs spec.Blobs, images []spec.Image) (pushed []string, err error) {
	r, err := push.OpenRegistry(ctx, p.RegistryOptions)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	plan, err := r.Plan(ctx, blobs, images, p.readBack)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	err = plan.Run(ctx, push.Upload{
		Progress: func(string) {}, Overwriting: func([]events.Move) error { return nil },
		Pushed: func(image events.ImagePushed) error {
			mu.Lock()
			defer mu.Unlock()
			pushed = append(pushed, image.Name)
			return nil
		},
	})
	return pushed, err
}

// The tags that Zarf's agent asks for.
var (
	agentTagOfOne = fmt.Sprintf("one 1-zarf-%d", crc32.ChecksumIEEE([]byte("registry.example/one")))
	agentTagOfTwo = fmt.Sprintf("two 1-zarf-%d", crc32.ChecksumIEEE([]byte("registry.example/two")))
)

// expectWhole checks that the registry has the store's images under all their names.
func (g *registry) expectWhole(s *store) {
	g.t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	for key, want := range map[string]ocispec.Descriptor{
		"one 1": s.images[0].Root, agentTagOfOne: s.images[0].Root, "two 1": s.images[1].Root, agentTagOfTwo: s.images[1].Root,
		"two " + s.platform.Digest.String(): s.platform, "three " + s.images[2].Root.Digest.String(): s.images[2].Root,
	} {
		assert.Equal(g.t, want.Digest, digest.FromBytes(g.manifests[key]), key)
	}
	for _, name := range []string{"one", "two", "three"} {
		assert.Equal(g.t, s.shared.Digest, digest.FromBytes(g.blobs[name+" "+s.shared.Digest.String()]), name)
	}
}
