package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// These bounds are minutes long, so they are tested on synctest's clock, and
// so without a network. The e2e tests meet a real server.

// slowServer answers each request after a delay, and counts those that have arrived.
type slowServer struct {
	delay   time.Duration
	arrived atomic.Int32
}

func (s *slowServer) RoundTrip(req *http.Request) (*http.Response, error) {
	s.arrived.Add(1)
	select {
	case <-time.After(s.delay):
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
}

func (s *slowServer) connect(t *testing.T, opts Options) *Clients {
	c := &Cluster{access: &Access{}, config: &rest.Config{Host: "http://127.0.0.1", Transport: s, QPS: -1}}
	clients, err := c.Connect(t.Context(), opts)
	require.NoError(t, err)
	return clients
}

// request sends one with a client of its own, as each of Helm's has.
func request(config *rest.Config, method, query string) error {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	resp, err := client.Do(&http.Request{Method: method, URL: &url.URL{Scheme: "http", Host: "127.0.0.1", RawQuery: query}})
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func TestTimeInTheQueueDoesNotCountAndWatchesSkipIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &slowServer{delay: requestTimeout - time.Second}
		clients := server.connect(t, Options{})
		var requests sync.WaitGroup
		for range 3 * maxInFlight {
			requests.Go(func() { assert.NoError(t, request(clients.Stoppable(t.Context()), http.MethodPost, "")) })
		}
		synctest.Wait()
		assert.EqualValues(t, maxInFlight, server.arrived.Load())
		requests.Go(func() { assert.NoError(t, request(clients.Config, http.MethodGet, "watch=true")) })
		synctest.Wait()
		assert.EqualValues(t, maxInFlight+1, server.arrived.Load())
		requests.Wait()
	})
}

func TestQueuedWritesAreNotSentAfterAFenceOrAStop(t *testing.T) {
	for _, by := range []string{"hold", "stop"} {
		synctest.Test(t, func(t *testing.T) {
			ended, end := context.WithCancel(t.Context())
			opts, stop := Options{}, t.Context()
			switch by {
			case "hold":
				opts.Hold = func(context.Context) error { return ended.Err() }
			case "stop":
				stop = ended
			}
			server := &slowServer{delay: time.Second}
			config := server.connect(t, opts).Stoppable(stop)
			var requests sync.WaitGroup
			var answered atomic.Int32
			for range 2 * maxInFlight {
				requests.Go(func() {
					if request(config, http.MethodPost, "") == nil {
						answered.Add(1)
					}
				})
			}
			synctest.Wait()
			end()
			requests.Wait()
			assert.EqualValues(t, maxInFlight, server.arrived.Load(), by)
			assert.EqualValues(t, maxInFlight, answered.Load(), by)
		})
	}
}

func TestUnansweredRequestIsNamedAndGivenUp(t *testing.T) {
	for _, query := range []string{"", "watch=true"} {
		synctest.Test(t, func(t *testing.T) {
			said := make(chan string, 1)
			clients := (&slowServer{delay: time.Hour}).connect(t, Options{Waiting: func(what string) { said <- what }})
			start := time.Now()
			err := Retry(t.Context(), func() error { return request(clients.Config, http.MethodGet, query) })
			assert.ErrorIs(t, err, errNoAnswer)
			assert.Equal(t, requestTimeout, time.Since(start))
			assert.Contains(t, <-said, "the API server to answer GET")
		})
	}
}

func TestLeaseThatCannotBeRenewedIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leases := (&slowServer{delay: time.Hour}).connect(t, Options{}).Core.CoordinationV1().Leases("zarf")
		start := time.Now()
		lease := hold(leases, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "lease"}}, start, Claim{})
		defer lease.Leave()
		require.NoError(t, lease.Await(t.Context()))

		<-time.After(leaseDuration)
		require.ErrorIs(t, lease.Check(), ErrLeaseLost)
		assert.ErrorIs(t, lease.Await(t.Context()), ErrLeaseLost)
		assert.InDelta(t, 75, time.Since(start).Seconds(), 10)
	})
}

func TestLoginIsBoundedAndItsRequestIsNeverSentLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &slowServer{}
		plugin := func(next http.RoundTripper, req *http.Request) (*http.Response, error) {
			<-time.After(time.Hour)
			return next.RoundTrip(req)
		}
		l := login{ctx: t.Context(), source: "the plugin", waiting: func(string) {}}
		config := &rest.Config{Transport: link{l.roundTrip, link{plugin, link{reportAuthenticated, server}}}}
		err := request(config, http.MethodPost, "")
		assert.ErrorContains(t, err, "the plugin has not answered within 5m0s")
		assert.False(t, Transient(err))
		<-time.After(2 * time.Hour)
		assert.Zero(t, server.arrived.Load())
	})
}

func TestLoginAfterARefusalIsNamedAndBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := func(http.RoundTripper, *http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusUnauthorized, Body: http.NoBody}, nil
		}
		plugin := func(next http.RoundTripper, req *http.Request) (*http.Response, error) {
			defer func() { <-time.After(time.Hour) }()
			return next.RoundTrip(req)
		}
		said := make(chan string, 1)
		l := login{ctx: t.Context(), source: "the plugin", waiting: func(what string) { said <- what }}
		config := &rest.Config{Transport: link{l.roundTrip, link{plugin, link{reportAuthenticated, link{server, nil}}}}}
		assert.ErrorContains(t, request(config, http.MethodGet, ""), "the plugin has not answered within 5m0s")
		assert.Equal(t, "the plugin", <-said)
		<-time.After(time.Hour)
	})
}

func TestTransient(t *testing.T) {
	failed := func(cause error) error { return &url.Error{Op: "Get", Err: cause} }
	untrusted := &tls.CertificateVerificationError{Err: errors.New("unknown authority")}
	for err, want := range map[error]bool{
		failed(errNoAnswer):                             true,
		failed(errExpired):                              false,
		apierrors.NewServiceUnavailable("down"):         true,
		apierrors.NewUnauthorized("expired"):            false,
		fmt.Errorf("%w: %w", errUnreachable, untrusted): false,
	} {
		assert.Equal(t, want, Transient(err), "%v", err)
	}
}

func TestUnansweredLogsNeitherFillTheQueueNorAreNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &slowServer{delay: time.Hour}
		clients := server.connect(t, Options{Waiting: func(what string) { t.Error("it says that it waits for " + what) }})
		var requests sync.WaitGroup
		for range 2 * maxInFlight {
			requests.Go(func() {
				_, err := clients.Core.CoreV1().Pods("shop").GetLogs("web", &corev1.PodLogOptions{}).Stream(t.Context())
				assert.ErrorIs(t, err, errNoAnswer)
			})
		}
		synctest.Wait()
		assert.EqualValues(t, 2*maxInFlight, server.arrived.Load())
		requests.Wait()
	})
}
