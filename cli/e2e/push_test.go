package e2e

import (
	"crypto/tls"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/decklog/decklog/cli/internal/sandbox/zarfpkg"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

func (e *env) pushedImages() (names []string) {
	for _, pushed := range payloads[events.ImagePushed](e) {
		names = append(names, strings.TrimPrefix(pushed.Name, "registry.example/"))
	}
	return names
}

func (e *enclave) uploads(seed byte) int {
	return e.registry.count("PUT ", "/blobs/", layer(seed).Describe().Digest.Encoded())
}

func TestEachBlobIsSentOnceHoweverTheRegistryFails(t *testing.T) {
	e := newEnv(t).asEnclave()
	first := e.archive(built{images: []zarfpkg.Image{image("one:1", 0, 1), image("two:1", 0, 2)}})
	assert.Regexp(t, `push +app .* image registry.example/one:1, with 2.1 MB to send`, e.ok("deploy", first, "--dry-run").stdout)
	assert.Empty(t, e.images())
	e.ok("deploy", first)
	assert.Equal(t, []int{1, 1, 1}, []int{e.uploads(0), e.uploads(1), e.uploads(2)})
	assert.Equal(t, 1, e.registry.count("POST /v2/two/", "mount="))

	var failures atomic.Int32
	e.registry.forget()
	e.registry.handle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if !strings.Contains(r.URL.RawQuery, "digest=") || r.ContentLength < 1<<20 {
			forward.ServeHTTP(w, r)
			return
		}
		switch failures.Add(1) {
		case 1:
			_, _ = io.CopyN(io.Discard, r.Body, 1000)
			panic(http.ErrAbortHandler)
		case 2:
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			forward.ServeHTTP(w, r)
		}
	})
	second := e.archive(built{version: "2", images: []zarfpkg.Image{image("one:1", 0, 1), image("two:2", 0, 2, 3), image("three:1", 1)}})
	assert.Contains(t, e.ok("deploy", second, "--retry-delay", "1ms").stderr, "the server answered 503 Service Unavailable; trying again in 2ms")
	assert.Equal(t, []int{0, 0, 0, 3}, []int{e.uploads(0), e.uploads(1), e.uploads(2), e.uploads(3)})
	assert.ElementsMatch(t, []string{"one:1", "two:1", "two:2", "three:1"}, e.pushedImages())

	e.registry.handle(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	assert.Contains(t, e.ok("diff", first).stdout, "one:1, unless the server has it")
	assert.Contains(t, e.exits(1, "deploy", first, "--retry-delay", "1ms", "--retries", "2").stdout, "502 Bad Gateway (tried 3 times)")
	e.expect(events.PhaseFailed, events.ReasonPushFailed)
	assert.Equal(t, "2", e.value("app"))
}

// hold keeps the requests that have some words waiting until their sender is gone. If applied is set, they take effect first.
func (s *server) hold(applied bool, words ...string) (held <-chan struct{}) {
	reached := make(chan struct{})
	tell := sync.OnceFunc(func() { close(reached) })
	s.handle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if !hasAll(r.Method+" "+r.URL.Path+"?"+r.URL.RawQuery, words) {
			forward.ServeHTTP(w, r)
			return
		}
		if applied {
			pausedCall{request: r, forward: forward}.apply()
		}
		_, _ = io.Copy(io.Discard, r.Body)
		tell()
		<-r.Context().Done()
	})
	return reached
}

func (p *process) awaitClosed(held <-chan struct{}) *process {
	select {
	case <-held:
	case <-p.ended:
		p.e.Fatalf("it ended before the request: %s%s", &p.stderr, &p.stdout)
	}
	return p
}

func TestAPushIsCancelledOrSettledAndThenCarriedOn(t *testing.T) {
	e := newEnv(t).withoutDaemon().asEnclave()
	archive := e.archive(built{images: []zarfpkg.Image{image("one:1", 0, 1)}, repos: e.commit("first")})

	held := e.registry.hold(false, "PUT", layer(1).Describe().Digest.Encoded())
	deploy := e.start("deploy", archive).awaitClosed(held).awaitSaying("s left")
	assert.Regexp(t, `the upload: [\d.]+ [kM]B of 2.1 MB, .*B/s, \d+s left`, deploy.stderr.String())
	e.await("the other layer", func() bool {
		exists, _ := e.repository("one").Exists(t.Context(), layer(0).Describe())
		return exists
	})
	deploy.signal(syscall.SIGINT).exits(130)
	e.expect(events.PhaseFailed, events.ReasonCancelled)
	e.expectNoTemporaryFile()

	held = e.registry.hold(false, "PUT", layer(1).Describe().Digest.Encoded())
	e.start("deploy", archive).awaitClosed(held).kill()
	e.ok("recover")
	assert.Contains(t, e.expect(events.PhaseFailed, events.ReasonInterrupted).Message+e.ok("history").stdout, "the registry has 0 of the 1 images")
	e.expectNoTemporaryFile()

	// The last tag is written, and its answer never comes.
	held = e.registry.hold(true, "PUT /v2/one/manifests/1?")
	e.start("deploy", archive).awaitClosed(held).kill()
	assert.Empty(t, e.pushedImages())
	e.ok("recover")
	assert.True(t, payloads[events.ImagePushed](e.env)[0].Found)

	held = e.git.hold(true, "POST", "git-receive-pack")
	e.start("deploy", archive).awaitClosed(held).kill()
	e.ok("recover")
	found := payloads[events.RepositoryPushed](e.env)
	require.Len(t, found, 1)
	assert.Equal(t, []events.Ref{{Name: "refs/heads/main", Hash: e.runGit("-C", "config", "rev-parse", "HEAD")}}, found[0].Refs)

	e.ok("deploy", archive)
	assert.Equal(t, 1, e.uploads(0))
	assert.Equal(t, []string{"one:1"}, e.pushedImages())
	e.expectNoTemporaryFile()
}

func TestWhatArrivesInAPushThatFailsIsOnRecord(t *testing.T) {
	e := newEnv(t).asEnclave()
	archive := e.archive(built{images: []zarfpkg.Image{image("one:1", 0)}, repos: e.commit("first")})
	loseAnswer := func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == http.MethodPut && r.URL.Path == "/v2/one/manifests/1" || strings.HasSuffix(r.URL.Path, "/git-receive-pack") {
			pausedCall{request: r, forward: forward}.apply()
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	}
	for _, s := range []*server{e.registry, e.git} {
		s.handle(loseAnswer)
		assert.Contains(t, e.exits(1, "deploy", archive, "--retries", "0").stdout, "the connection was dropped")
	}
	assert.Equal(t, []string{"one:1"}, e.pushedImages())
	assert.Len(t, payloads[events.RepositoryPushed](e.env), 1)
}

func TestARegistryThatRefusesToMountGetsAnUpload(t *testing.T) {
	e := newEnv(t).asEnclave()
	e.registry.handle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.URL.Query().Has("mount") {
			w.WriteHeader(http.StatusForbidden)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	e.ok("deploy", e.archive(built{images: []zarfpkg.Image{image("one:1", 0), image("two:1", 0)}}))
	assert.Equal(t, 2, e.uploads(0))
}

func TestABranchLosesNoCommitOfAnothers(t *testing.T) {
	e := newEnv(t).asEnclave()
	head := func() string {
		for _, refs := range e.refs() {
			return refs["refs/heads/main"]
		}
		return ""
	}
	older := e.archive(built{repos: e.commit("first")})
	newer := e.archive(built{repos: e.commit("second")})
	second := e.runGit("-C", "config", "rev-parse", "HEAD")
	e.runGit("-C", "config", "reset", "--hard", "HEAD~")
	rewritten := e.archive(built{version: "3", repos: e.commit("another second")})

	e.ok("deploy", older)
	assert.Contains(t, e.ok("diff", newer).stdout, "+ repository "+upstream+": refs/heads/main at "+second[:10])
	e.ok("deploy", newer)
	assert.Equal(t, second, head())
	assert.Contains(t, e.exits(1, "deploy", rewritten).stdout, "decklog forces no push")
	assert.Equal(t, second, head())

	e.ok("deploy", older)
	assert.Equal(t, e.runGit("-C", "config", "rev-parse", "HEAD~"), head(), "the package's own commit gives way to the version that is deployed")
	theirs := e.pushAsAnother()
	assert.Contains(t, e.ok("deploy", older).stderr, "stays ahead of the package in main")
	assert.Equal(t, theirs, head())
	assert.Len(t, payloads[events.RepositoryPushed](e.env), 3)
}

func TestWhatCannotBePushedIsRefusedWithItsCause(t *testing.T) {
	e := newEnv(t).asEnclave()
	archive := e.archive(built{images: []zarfpkg.Image{image("one:1", 0)}, repos: e.commit("first")})

	whole, err := os.ReadFile(archive)
	require.NoError(t, err)
	files := e.unpacked(archive)
	files["images/blobs/sha256/"+layer(0).Describe().Digest.Encoded()][0]++
	for file, want := range map[string]string{
		e.write("cut.tar.zst", string(whole[:len(whole)/2])): "unexpected EOF",
		e.packed("damaged.tar", files):                       "does not match its checksum",
	} {
		assert.Regexp(t, file+": .*"+want, e.exits(2, "deploy", file).stderr)
	}
	e.setState("http://127.0.0.1:15080", "")
	assert.Contains(t, e.exits(2, "deploy", archive).stderr, "names no git server")
	e.putSecret("zarf-state", map[string]string{"state": "{" + pushPassword})
	assert.Contains(t, e.exits(2, "deploy", archive).stderr, "cannot be read, in the Secret")
	assert.Empty(t, e.history())

	for _, wrong := range []string{pushPassword, gitPushPassword} {
		e.setState(`"`+wrong, `"wrong`)
		assert.Contains(t, e.exits(1, "deploy", archive).stdout, "401 Unauthorized")
	}
	assert.Empty(t, e.releases())
	e.expectNoTemporaryFile()
}

func TestADifferentialPackageNeedsItsBase(t *testing.T) {
	e := newEnv(t).asEnclave()
	objects := deployment("app", "registry.example/app:1")
	base := e.archive(built{objects: objects, images: []zarfpkg.Image{image("app:1", 0), image("tool:1", 0)}})
	differential := e.archive(built{
		version: "2", objects: objects, images: []zarfpkg.Image{image("new:1", 1)}, build: "differential: true, differentialPackageVersion: '1'",
	})
	assert.Contains(t, e.exits(2, "deploy", differential).stderr, "since version 1, and the registry lacks registry.example/app:1; deploy version 1 first")

	e.ok("deploy", base)
	tool, err := e.repository("tool").Resolve(t.Context(), "1")
	require.NoError(t, err)
	require.NoError(t, e.repository("tool").Delete(t.Context(), tool))
	assert.Contains(t, e.exits(2, "deploy", differential).stderr, "lacks registry.example/tool:1;")
	e.ok("deploy", base)
	e.ok("deploy", differential)
	assert.Contains(t, e.images(), "new")
}

func TestAnExistingNamespaceGetsItsPullSecretAndAConnectedDeploySaysWhatItLeft(t *testing.T) {
	e := newEnv(t).asEnclave()
	e.setState(`"distro"`, `"agentTLS": {"cert": "ZmFrZQ=="}, "distro"`)
	e.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS, labels: {zarf.dev/agent: ignore}}}\n---\n" +
		"{apiVersion: v1, kind: Secret, metadata: {name: private-git-server}, stringData: {theirs: mine}}")
	archive := e.archive(built{images: []zarfpkg.Image{image("one:1", 0)}, repos: e.commit("first")})

	assert.Contains(t, e.ok("deploy", archive, "--connected").stdout, "Not pushed: 1 image (registry.example/one:1) and 1 git repo ("+upstream+")")
	assert.Equal(t, &view.NotPushed{Images: []string{"registry.example/one:1"}, Repositories: []string{upstream}}, e.status().NotPushed)
	assert.Zero(t, e.registry.count()+e.git.count())

	said := e.ok("deploy", archive).stderr
	assert.Contains(t, said, "so Zarf's agent does not send its pods")
	assert.Contains(t, said, "private-git-server is not Zarf's")
	assert.Nil(t, e.status().NotPushed)
	assert.Equal(t, "bWluZQ==", e.jsonpath("secret/private-git-server", "{.data.*}"))

	secrets := e.client.CoreV1().Secrets(e.ns)
	require.NoError(t, secrets.Delete(t.Context(), "private-registry", metav1.DeleteOptions{}))
	assert.Contains(t, e.ok("deploy", archive, "--debug").stderr, "unchanged at revision 2")
	assert.Contains(t, e.objects(), "secret/private-registry")
}

func TestARegistryIsReachedWithTheStatesCertificate(t *testing.T) {
	e := newEnv(t).asEnclave()
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	pair, err := tls.X509KeyPair(chain, key)
	require.NoError(t, err)
	e.registry = e.serverBefore(proxyTo(e.direct))
	e.registry.handle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		assert.Equal(t, pair.Certificate[0], r.TLS.PeerCertificates[0].Raw)
		r.Header.Set("X-Forwarded-Proto", "https")
		forward.ServeHTTP(w, r)
	})
	e.registry.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}
	e.registry.StartTLS()
	archive := e.archive(built{images: []zarfpkg.Image{image("one:1", 0)}})

	e.setState()
	assert.Contains(t, e.exits(1, "deploy", archive).stdout, "trust its certificate with SSL_CERT_FILE")
	e.setState(`"registryMode"`, `"mtlsStrategy": "zarf-managed", "registryMode"`)
	assert.Contains(t, e.exits(2, "deploy", archive).stderr, "its client certificate cannot be read")
	e.putSecret("zarf-registry-client-tls", map[string]string{"ca.crt": string(chain), "tls.crt": string(chain), "tls.key": string(key)})
	e.ok("deploy", archive)
	assert.Contains(t, e.images(), "one")
	assert.Contains(t, e.objects(), "secret/zarf-registry-client-tls")
}
