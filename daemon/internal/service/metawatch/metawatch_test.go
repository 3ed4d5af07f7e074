package metawatch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/projector/resource"
)

// gauge is a metric whose value a test can read.
type gauge struct {
	prometheus.Gauge
	value atomic.Int32
}

func (g *gauge) Inc() { g.value.Add(1) }
func (g *gauge) Dec() { g.value.Add(-1) }

// startFailingWatch starts a watch whose every try ends as fail does. It counts the tries, and the watches that are failing.
func startFailingWatch(t *testing.T, crd *CRD, fail func() error) (tries, failing *atomic.Int32) {
	metric := new(gauge)
	tries = new(atomic.Int32)
	go Keeper{Log: slog.New(slog.DiscardHandler), Failing: metric}.Keep(t.Context(), Watch{CRD: crd, Reach: func(context.Context) (*operation.Site, error) {
		tries.Add(1)
		return nil, fail()
	}})
	return tries, &metric.value
}

func notFound() error { return apierrors.NewNotFound(resource.Packages().GroupResource(), "") }

func TestRetriesOfAFailingWatch(t *testing.T) {
	for name, c := range map[string]struct {
		fail     func() error
		crd      bool
		interval time.Duration
		failing  int32
	}{
		"an outage":                      {fail: func() error { return apierrors.NewServiceUnavailable("down") }, interval: 8 * time.Second, failing: 1},
		"a 404 for a built-in kind":      {fail: notFound, interval: 8 * time.Second, failing: 1},
		"a 404 for a CRD that may exist": {fail: notFound, crd: true, interval: time.Minute},
		"refused credentials":            {fail: func() error { return apierrors.NewUnauthorized("expired") }, interval: time.Minute, failing: 1},
		"a forbidden kind": {
			fail: func() error {
				return apierrors.NewForbidden(resource.Packages().GroupResource(), "", errors.New("no role"))
			},
			interval: time.Minute, failing: 1,
		},
		"a panic": {fail: func() error { panic("broken") }, interval: time.Minute, failing: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var crd *CRD
				if c.crd {
					crd = NewCRD()
				}
				tries, failing := startFailingWatch(t, crd, c.fail)
				<-time.After(time.Hour)
				tries.Store(0)
				<-time.After(10 * c.interval)
				assert.EqualValues(t, 10, tries.Load())
				assert.Equal(t, c.failing, failing.Load())
			})
		})
	}
}

func TestWatchMakesNoRequestsWhileItsCRDIsAbsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		crd := NewCRD()
		crd.absent.Store(true)
		tries, _ := startFailingWatch(t, crd, notFound)
		<-time.After(time.Hour)
		require.EqualValues(t, 1, tries.Load())

		crd.SetAbsent(false)
		synctest.Wait()
		assert.EqualValues(t, 2, tries.Load())
	})
}

const metadataType = `"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata`

// watchOn returns a watch on a server that lists the object "listed", and leaves watches to a handler. It counts connections.
func watchOn(t *testing.T, serveWatch http.HandlerFunc) (Watch, *atomic.Int32) {
	connections := new(atomic.Int32)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		assert.Equal(t, "owner=helm", r.URL.Query().Get("labelSelector"))
		if r.URL.Query().Has("watch") {
			serveWatch(w, r)
			return
		}
		assert.Empty(t, r.URL.Query().Get("resourceVersion"), "the list may be stale")
		fmt.Fprintf(w, `{%sList", "metadata": {"resourceVersion": "1"}, "items": [{"metadata": {"name": "listed"}}]}`, metadataType)
	}))
	server.EnableHTTP2 = true
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `{current-context: c, contexts: [{name: c, context: {cluster: c}}],
		clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]}`, server.URL), 0o600))

	return Watch{
		Resource: resource.Packages(), LabelSelector: "owner=helm",
		Reach: func(context.Context) (*operation.Site, error) {
			c, err := cluster.Locate(cluster.Access{Kubeconfig: kubeconfig})
			return &operation.Site{Cluster: c}, err
		},
		OnList:   func(context.Context, *operation.Site, []metav1.ObjectMeta) error { return nil },
		OnChange: func(context.Context, metav1.ObjectMeta, bool) error { return nil },
	}, connections
}

func TestRequestsShareTheConnectionOfAWatch(t *testing.T) {
	w, connections := watchOn(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NoError(t, http.NewResponseController(w).Flush())
		<-r.Context().Done()
	})
	for range 3 {
		started := make(chan error, 2)
		go func() { started <- w.reflect(t.Context(), func() { started <- nil }) }()
		require.NoError(t, <-started)
		runtime.GC()
	}
	assert.EqualValues(t, 1, connections.Load())
}

func TestWhatEndsAReflector(t *testing.T) {
	errLedger := errors.New("the ledger is full")
	for name, c := range map[string]struct {
		// failsOn is the object that the handlers fail on, and laterCluster the id of the cluster after the list.
		failsOn, laterCluster string
		heard                 []string
		err                   error
	}{
		"a version that has expired, after resuming": {heard: []string{"listed", "added", "deleted gone"}},
		"an error with the list":                     {failsOn: "listed", heard: []string{"listed"}, err: errLedger},
		"an error with a change":                     {failsOn: "added", heard: []string{"listed", "added"}, err: errLedger},
		"another cluster":                            {laterCluster: "other", heard: []string{"listed", "added"}, err: errOtherCluster},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := watchOn(t, func(w http.ResponseWriter, r *http.Request) {
				const event = `{"type": %q, "object": {%s", "metadata": {"name": %q, "resourceVersion": %q}}}`
				if r.URL.Query().Get("resourceVersion") == "1" {
					fmt.Fprintf(w, event, "ADDED", metadataType, "added", "2")
					return
				}
				fmt.Fprintf(w, event, "DELETED", metadataType, "deleted", "3")
				fmt.Fprint(w, `{"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}}`)
			})
			var heard []string
			hear := func(what string) error {
				heard = append(heard, what)
				if what == c.failsOn {
					return errLedger
				}
				return nil
			}
			reach := w.Reach
			w.Reach = func(ctx context.Context) (*operation.Site, error) {
				site, err := reach(ctx)
				if len(heard) > 0 {
					site.ID = c.laterCluster
				}
				return site, err
			}
			w.OnList = func(_ context.Context, _ *operation.Site, objects []metav1.ObjectMeta) error {
				return hear(objects[0].Name)
			}
			w.OnChange = func(_ context.Context, object metav1.ObjectMeta, deleted bool) error {
				if deleted {
					return hear(object.Name + " gone")
				}
				return hear(object.Name)
			}
			require.ErrorIs(t, w.reflect(t.Context(), func() {}), c.err)
			assert.Equal(t, c.heard, heard)
		})
	}
}
