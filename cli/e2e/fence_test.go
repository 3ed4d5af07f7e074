package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/sandbox/zarfpkg"
	"github.com/decklog/decklog/events"
)

// delay keeps back the answer to the first request that has some words, until release is called.
func (s *server) delay(words ...string) (held <-chan struct{}, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	var once sync.Once
	s.handle(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		first := false
		if hasAll(r.Method+" "+r.URL.Path+"?"+r.URL.RawQuery, words) {
			once.Do(func() { first = true })
		}
		if !first {
			forward.ServeHTTP(w, r)
			return
		}
		answer := pausedCall{ResponseWriter: w, request: r, forward: forward}.apply()
		close(reached)
		select {
		case <-released:
			answer()
		case <-r.Context().Done():
		}
	})
	return reached, func() { close(released) }
}

// The owner cannot read its Lease, and so does not learn that it has been taken. It can still reach the other servers.
func TestAnOwnerWhoseLeaseRanOutDuringAPushWritesNoMore(t *testing.T) {
	t.Parallel()
	for name, delay := range map[string]func(*enclave) (<-chan struct{}, func()){
		"registry": func(e *enclave) (<-chan struct{}, func()) {
			return e.registry.delay("PUT", layer(0).Describe().Digest.Encoded())
		},
		"git server": func(e *enclave) (<-chan struct{}, func()) { return e.git.delay("GET", "service=git-receive-pack") },
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t).hurried().withoutDaemon().asEnclave()
			other, api := e.otherMachine().withoutDaemon(), e.viaProxy()
			held, release := delay(e)
			stale := e.start("deploy", e.archive(built{images: []zarfpkg.Image{image("one:1", 0)}, repos: e.commit("first")})).awaitClosed(held)
			var renewals atomic.Int32
			api.intercept.Store(new(func(w http.ResponseWriter, r *http.Request, _ string) bool {
				renewal := strings.Contains(r.URL.Path, "/leases/")
				if renewal {
					renewals.Add(1)
					w.WriteHeader(http.StatusServiceUnavailable)
				}
				return renewal
			}))
			other.ok("deploy", e.archive(built{version: "2", images: []zarfpkg.Image{image("one:1", 1)}}))

			images := e.images()
			e.registry.forget()
			e.git.forget()
			release()
			// It tries to renew six times a second, and six more tries give it the time to write if it would.
			refused := renewals.Load()
			e.await("more tries to renew", func() bool { return renewals.Load() >= refused+6 })
			api.reset()
			assert.Contains(t, stale.exits(1).stderr, "lost the package's Lease")
			assert.Zero(t, e.registry.count("PUT ")+e.registry.count("POST ")+e.git.count("POST "))
			assert.Equal(t, images, e.images())
			e.ok("recover")
		})
	}
}

func TestACopyOfAHomeAtTheSamePathWaitsForALiveOwner(t *testing.T) {
	e := newEnv(t).withoutDaemon()
	source := e.shop(app("one", "gated"))
	owner := e.start("deploy", source).awaitSaying("waiting for Deployment")
	holder := func() string {
		return e.kubectl("get", "-n", e.state, "lease/decklog-package-shop", "-o", "jsonpath={.spec.acquireTime}")
	}
	before := holder()

	// The run folder has all the locks, so with a copy of it a process is as alone as in another container.
	run, moved := filepath.Join(e.home, "run"), filepath.Join(e.dir, "run")
	require.NoError(t, os.Rename(run, moved))
	require.NoError(t, os.CopyFS(run, os.DirFS(moved)))
	assert.Contains(t, e.exits(3, "deploy", source, "--lock-timeout", "1s").stderr, "still locked")
	assert.Equal(t, before, holder())

	e.openGate()
	owner.exits(0)
	e.expect(events.PhaseReady, events.ReasonDeployed)
}
