package push_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/internal/source/oci"
	"github.com/decklog/decklog/events"
)

const updateCreds = "; it does not accept the push user of Zarf's state, which `zarf tools update-creds` can correct$"

// behaviours are what the OCI distribution specification allows, and what large registries and their proxies do.
var behaviours = map[string]struct {
	with func(*registry) quirk
	// pushError and pullError match the error, if there is to be one.
	pushError, pullError string
	// uploads is how often the layer that three repositories share is uploaded, if not once.
	uploads int
}{
	"the plainest": {},

	"a password":                             {with: basicLogin(password), pullError: "401 Unauthorized: it asks for a login, and there is none; .* docker login"},
	"another password":                       {with: basicLogin("other"), pushError: "401 Unauthorized: authentication required" + updateCreds, pullError: "docker login"},
	"tokens":                                 {with: tokens{}.quirk},
	"tokens for another password":            {with: tokens{password: "other"}.quirk, pushError: "incorrect username or password" + updateCreds},
	"tokens without the right to push":       {with: tokens{readOnly: true}.quirk, pushError: `401 Unauthorized: authentication required \(the user lacks the right to that\)$`},
	"a token that expires in an upload":      {with: tokensThatExpireOnce(isLarge)},
	"a token that expires before a tag":      {with: tokensThatExpireOnce(isTagging)},
	"a token that expires in a pull":         {with: tokensThatExpireOnce(isDownload)},
	"one that expires without a challenge":   {with: unchallenging(isLarge, tokensThatExpireOnce(isLarge))},
	"tokens that are shorter than an upload": {with: tokens{expired: isLarge}.quirk},
	"a token service that is busy": {
		with: both(busy(func(r *http.Request) bool { return r.URL.Path == "/token" }, http.StatusTooManyRequests, inSeconds("1")), tokens{}.quirk),
	},
	"401 for a repository that is new": {with: both(tokens{}.quirk, deniesWhatIsAbsent(http.StatusUnauthorized, lacksRepository))},
	"403 for a tag that is new":        {with: deniesWhatIsAbsent(http.StatusForbidden, lacksManifest)},
	"403 for every look": {
		with:      deniesWhatIsAbsent(http.StatusForbidden, func(*registry, *http.Request) bool { return true }),
		pushError: "403 Forbidden: access denied$", pullError: "403 Forbidden: access denied",
	},

	"429 with seconds":  {with: busy(anything, http.StatusTooManyRequests, inSeconds("1"))},
	"503 with a date":   {with: busy(anything, http.StatusServiceUnavailable, asDate)},
	"429 to an upload":  {with: busy(isLarge, http.StatusTooManyRequests, asDate)},
	"429 to a mount":    {with: busy(isMount, http.StatusTooManyRequests, inSeconds("1"))},
	"429 to a download": {with: busy(isDownload, http.StatusTooManyRequests, inSeconds("1"))},
	"429 for hours": {
		with:      busy(anything, http.StatusTooManyRequests, inSeconds("21600")),
		pushError: "slow down; it asks for a pause of 6h0m0s", pullError: "slow down; it asks for a pause of 6h0m0s",
	},
	"a connection that drops":    {with: once(anything, hangUp)},
	"an upload that is cut":      {with: once(isLarge, hangUp)},
	"downloads that are all cut": {with: when(isDownload, cutAnswer(100<<10))},
	"a cut download, and no ranges": {
		with: both(without(func(r *http.Request) { r.Header.Del("Range") }), once(isDownload, cutAnswer(100<<10))),
	},
	"downloads that bring nothing": {with: when(isDownload, cutAnswer(0)), pullError: "the download is cut again and again"},
	"a restart that forgets an upload": {with: once(isLarge, func(_ *registry, w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "BLOB_UPLOAD_UNKNOWN", "blob upload unknown to registry")
	})},

	"202 to a mount":       {with: without(func(r *http.Request) { r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "mount=", "x=", 1) }), uploads: 3},
	"400 to a mount":       {with: refusing(isMount, http.StatusBadRequest, "BAD_REQUEST", "no"), uploads: 3},
	"401 to a mount":       {with: refusing(isMount, http.StatusUnauthorized, "UNAUTHORIZED", "no"), uploads: 3},
	"404 to a mount":       {with: refusing(isMount, http.StatusNotFound, "NAME_UNKNOWN", "no"), uploads: 3},
	"429 to every mount":   {with: refusing(isMount, http.StatusTooManyRequests, "TOOMANYREQUESTS", "no"), uploads: 3},
	"500 to a mount":       {with: refusing(isMount, http.StatusInternalServerError, "UNKNOWN", "no"), uploads: 3},
	"no answer to a mount": {with: when(isMount, hangUp), uploads: 3},

	"immutable tags":                    {with: immutableTags},
	"immutable tags, and a lost answer": {with: both(once(isTagging, loseAnswer), immutableTags)},
	"a garbage collection during the push": {
		with: once(func(r *http.Request) bool { return isTagging(r) && keyOf(r) == agentTagOfOne }, func(g *registry, w http.ResponseWriter, r *http.Request) {
			g.locked(func() {
				maps.DeleteFunc(g.blobs, func(key string, _ []byte) bool { return strings.HasPrefix(key, "one ") })
			})
			g.serve(w, r)
		}),
		uploads: 2,
	},

	"absolute locations":           {with: locating(func(g *registry, path string) string { return g.URL + path })},
	"locations below the request":  {with: locating(func(_ *registry, path string) string { return path[strings.LastIndex(path, "/")+1:] })},
	"locations that lack the port": {with: locating(func(_ *registry, path string) string { return "http://127.0.0.1" + path })},
	"locations on another server":  {with: both(tokens{}.quirk, locating(func(g *registry, path string) string { return g.storage() + path }))},
	"no location":                  {with: editing(isStart, func(_ *registry, h http.Header) { h.Del("Location") }), pushError: "named no place for the upload$"},
	"307 to an upload":             {with: both(tokens{}.quirk, redirecting(isUpload, http.StatusTemporaryRedirect, false))},
	"308 to another server":        {with: both(tokens{}.quirk, redirecting(isUpload, http.StatusPermanentRedirect, true))},
	"302 to an upload":             {with: redirecting(isUpload, http.StatusFound, false), pushError: "only 307 and 308 can pass on a write$"},
	"blobs on another server": {
		with: both(tokens{}.quirk, redirecting(func(r *http.Request) bool { return isDownload(r) || is(r, http.MethodHead, "blobs") }, http.StatusTemporaryRedirect, true)),
	},

	"no chunks":                   {with: refusing(isChunk, http.StatusMethodNotAllowed, "UNSUPPORTED", "no")},
	"a limit on a request":        {with: bodyLimit(512 << 10)},
	"a limit and a minimum chunk": {with: both(bodyLimit(700<<10), minimumChunk(600<<10))},
	"a limit and no chunks": {
		with:      both(bodyLimit(512<<10), refusing(isChunk, http.StatusMethodNotAllowed, "UNSUPPORTED", "no")),
		pushError: "413 Request Entity Too Large: Too large the proxy; and it takes no blob in chunks$",
	},
	"a limit below any chunk": {with: bodyLimit(100 << 10), pushError: "413 Request Entity Too Large: Too large the proxy$"},

	"no digest header": {with: editing(anything, func(_ *registry, h http.Header) { h.Del("Docker-Content-Digest") })},
	"no digest header and no length": {with: editing(anything, func(_ *registry, h http.Header) {
		h.Del("Docker-Content-Digest")
		h.Del("Content-Length")
	})},
	"a digest header of another algorithm": {with: editing(isHead, func(_ *registry, h http.Header) {
		h.Set("Docker-Content-Digest", digest.SHA512.FromString("").String())
	})},
	"a length of zero to every HEAD": {with: editing(isHead, func(_ *registry, h http.Header) { h.Set("Content-Length", "0") })},
	"no HEAD":                        {with: refusing(isHead, http.StatusMethodNotAllowed, "UNSUPPORTED", "no")},
	"manifests that are rewritten": {
		with:      editing(isTagging, func(_ *registry, h http.Header) { h.Set("Docker-Content-Digest", digest.FromString("").String()) }),
		pushError: "the server has changed the manifest",
	},

	"a quota":         {with: refusing(isUpload, http.StatusForbidden, "DENIED", "over the quota of 1 GiB"), pushError: "403 Forbidden: over the quota of 1 GiB$"},
	"a full disk":     {with: refusing(isUpload, http.StatusInsufficientStorage, "UNKNOWN", "no room"), pushError: "507 Insufficient Storage: no room$"},
	"a read-only one": {with: refusing(isStart, http.StatusMethodNotAllowed, "UNSUPPORTED", "read-only mode"), pushError: "405 Method Not Allowed: read-only mode$"},
	"repositories that must be made first": {
		with: refusing(isStart, http.StatusNotFound, "NAME_UNKNOWN", "create the repository"), pushError: "404 Not Found: create the repository$",
	},
	"a refusal that quotes the token": {
		with: both(tokens{}.quirk, when(isStart, func(_ *registry, w http.ResponseWriter, r *http.Request) {
			http.Error(w, "a policy forbids\n\x1b"+r.Header.Get("Authorization"), http.StatusForbidden)
		})),
		pushError: `403 Forbidden: a policy forbids Bearer \*\*\*$`,
	},
}

func TestRegistryBehaviours(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	s := newStore()
	// Some of the cases wait for a second, so all run at once.
	var cases sync.WaitGroup
	defer cases.Wait()
	run := func(name string, test func(*testing.T)) { cases.Go(func() { t.Run(name, test) }) }
	for name, b := range behaviours {
		run("push to "+name, func(t *testing.T) {
			g := newRegistry(t, (*httptest.Server).Start, b.with)
			pushed, err := pusherTo(g).push(t.Context(), s, s.images)
			if b.pushError != "" {
				require.Error(t, err)
				assert.Regexp(t, "^registry "+g.host()+": .*"+b.pushError, err.Error())
				return
			}
			require.NoError(t, err)
			assert.Len(t, pushed, len(s.images))
			g.expectWhole(s)

			pushed, err = pusherTo(g).push(t.Context(), s, s.images)
			require.NoError(t, err)
			assert.Empty(t, pushed)
			assert.Equal(t, cmp.Or(b.uploads, 1), g.uploads[s.shared.Digest])
		})
		run("pull from "+name, func(t *testing.T) {
			g := newRegistry(t, (*httptest.Server).Start, b.with)
			g.manifests["shop 1"] = s.content[s.platform.Digest]
			g.blobs["shop "+s.shared.Digest.String()] = s.content[s.shared.Digest]
			layer, err := pull(t.Context(), "oci://"+g.host()+"/shop:1")
			if b.pullError != "" {
				require.Error(t, err)
				assert.Regexp(t, b.pullError, oci.Explain(err, ""))
				return
			}
			require.NoError(t, err)
			assert.Equal(t, s.shared.Digest, layer)
		})
	}
}

// pull returns the digest of what it gets for a package's first file.
func pull(ctx context.Context, url string) (digest.Digest, error) {
	published, err := oci.Open(ctx, url, "amd64", oci.Options{PlainHTTP: true})
	if err != nil {
		return "", err
	}
	defer published.Close()
	body, err := published.Fetch(ctx, published.Manifest().Layers[0])
	if err != nil {
		return "", err
	}
	defer body.Close()
	return digest.FromReader(body)
}

func TestWhatARegistryHasLostIsSentAgain(t *testing.T) {
	s := newStore()
	layerOfOne := "one " + s.shared.Digest.String()
	for name, c := range map[string]struct {
		lose     func(*registry)
		readBack bool
		want     string
	}{
		"a layer":                  {lose: func(g *registry) { delete(g.blobs, layerOfOne) }, want: "registry.example/one:1"},
		"the end of a layer":       {lose: func(g *registry) { g.blobs[layerOfOne] = []byte("x") }, want: "registry.example/one:1"},
		"all of a layer's bytes":   {lose: func(g *registry) { g.blobs[layerOfOne] = []byte{} }, want: "registry.example/one:1"},
		"the second of two tags":   {lose: func(g *registry) { delete(g.manifests, "one 1") }, want: "registry.example/one:1"},
		"the tag of an index":      {lose: func(g *registry) { delete(g.manifests, "two 1") }, want: "registry.example/two:1"},
		"the manifest in an index": {lose: func(g *registry) { delete(g.manifests, "two "+s.platform.Digest.String()) }, want: "registry.example/two:1"},
		"a layer that its cache still lists": {readBack: true, want: "registry.example/one:1", lose: func(g *registry) {
			delete(g.blobs, layerOfOne)
			g.quirk = func(_ http.ResponseWriter, r *http.Request) bool { return isHead(r) && keyOf(r) == layerOfOne }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRegistry(t, (*httptest.Server).Start, immutableTags)
			p := pusherTo(g)
			_, err := p.push(t.Context(), s, s.images)
			require.NoError(t, err)

			g.locked(func() { c.lose(g) })
			p.readBack = c.readBack
			pushed, err := p.push(t.Context(), s, s.images)
			require.NoError(t, err)
			assert.Equal(t, []string{c.want}, pushed)
			g.expectWhole(s)
		})
	}
}

func TestABlobThatStaysDamagedFailsThePush(t *testing.T) {
	s := newStore()
	g := newRegistry(t, (*httptest.Server).Start, when(isMount, func(_ *registry, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusCreated) }))
	g.blobs["one "+s.shared.Digest.String()] = []byte("x")
	g.blobs["two "+s.shared.Digest.String()] = s.content[s.shared.Digest]

	pushed, err := pusherTo(g).push(t.Context(), s, s.images[:2])
	require.ErrorContains(t, err, "image registry.example/one:1: the registry keeps a damaged copy of the blob "+s.shared.Digest.String())
	assert.Empty(t, pushed)
}

func TestAnImageThatLacksAPartIsLostToARollback(t *testing.T) {
	s := newStore()
	g := newRegistry(t, (*httptest.Server).Start, nil)
	_, err := pusherTo(g).push(t.Context(), s, s.images)
	require.NoError(t, err)
	g.locked(func() { delete(g.blobs, "two "+s.shared.Digest.String()) })

	r, err := push.OpenRegistry(t.Context(), pusherTo(g).RegistryOptions)
	require.NoError(t, err)
	defer r.Close()
	_, lost, err := r.MovesTo(t.Context(), []events.Image{s.images[0].OnRecord(), s.images[1].OnRecord()})
	require.NoError(t, err)
	assert.Equal(t, []string{"registry.example/two:1 (" + s.images[1].Root.Digest.String() + ")"}, lost)
}

func TestAnImmutableTagOfAnotherImageIsNamed(t *testing.T) {
	s := newStore()
	g := newRegistry(t, (*httptest.Server).Start, immutableTags)
	g.manifests["one 1"] = s.content[s.platform.Digest]
	_, err := pusherTo(g).push(t.Context(), s, s.images)
	assert.ErrorContains(t, err, "image registry.example/one:1: tag 1: the server answered 400 Bad Request: the tag exists, and is immutable")
}

func TestSchemes(t *testing.T) {
	s := newStore()
	plain, secure := (*httptest.Server).Start, (*httptest.Server).StartTLS
	deaf := func(server *httptest.Server) {
		server.Listener = deafToTLS{server.Listener}
		server.Start()
	}
	for name, c := range map[string]struct {
		start  func(*httptest.Server)
		scheme distribution.Scheme
		want   string
	}{
		"HTTPS":                                 {secure, distribution.HTTPS, ""},
		"HTTP is not used unasked":              {plain, distribution.HTTPS, "; give --plain-http"},
		"a local one may lack HTTPS":            {plain, distribution.HTTPSOrHTTP, ""},
		"--plain-http":                          {plain, distribution.HTTPOrHTTPS, ""},
		"--plain-http where TLS gets no answer": {deaf, distribution.HTTPOrHTTPS, ""},
		"--plain-http where there is only TLS":  {secure, distribution.HTTPOrHTTPS, ""},
	} {
		t.Run(name, func(t *testing.T) {
			// Behind a proxy that ends TLS, a registry takes itself for a plain one.
			g := newRegistry(t, c.start, locating(func(g *registry, path string) string { return "http://" + g.host() + path }))
			p := pusherTo(g)
			p.Scheme = c.scheme
			p.Route.TLS = &tls.Config{InsecureSkipVerify: true}
			if _, err := p.push(t.Context(), s, s.images); c.want != "" {
				assert.ErrorContains(t, err, c.want)
			} else if assert.NoError(t, err) {
				g.expectWhole(s)
			}
		})
	}
}

// deafToTLS is a listener whose connections are closed if they start with a TLS handshake.
type deafToTLS struct{ net.Listener }

func (l deafToTLS) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return deafConn{conn, new(sync.Once)}, err
}

type deafConn struct {
	net.Conn
	first *sync.Once
}

func (c deafConn) Read(p []byte) (int, error) {
	const handshake = 22
	n, err := c.Conn.Read(p)
	c.first.Do(func() {
		if n > 0 && p[0] == handshake {
			_ = c.Close()
		}
	})
	return n, err
}

// changed is an archive that changes once it has been verified.
type changed struct {
	*store
	open func() io.Reader
}

func (c changed) Fetch(ctx context.Context, blob ocispec.Descriptor) (io.ReadCloser, error) {
	if blob.Digest == c.shared.Digest {
		return io.NopCloser(c.open()), nil
	}
	return c.store.Fetch(ctx, blob)
}

func TestAnArchiveThatChangesDuringAPushIsBlamed(t *testing.T) {
	s := newStore()
	for want, open := range map[string]func() io.Reader{
		"it has been cut short": func() io.Reader {
			return io.MultiReader(strings.NewReader("start"), iotest.ErrReader(errors.New("it has been cut short")))
		},
		"the archive has been changed since it was verified; leave it alone until the deploy ends": func() io.Reader {
			return bytes.NewReader(make([]byte, s.shared.Size))
		},
	} {
		g := newRegistry(t, (*httptest.Server).Start, nil)
		_, err := pusherTo(g).push(t.Context(), changed{s, open}, s.images)
		assert.EqualError(t, err, "image registry.example/one:1: cannot read it from the package: "+want)
	}
}
