package cluster

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// Within gives ask the clients of a cluster that has a limited time to answer. That time starts once the credentials
// are at hand, so a login is not part of it. A request that gets no answer is described without its URL.
func (c *Cluster) Within(ctx context.Context, limit time.Duration, ask func(context.Context, *Clients) error) error {
	limited, clients, release, err := c.connectTimed(ctx, limit)
	defer release()
	if err != nil {
		return err
	}
	return withoutAddresses(ask(limited, clients))
}

// connectTimed returns clients, and a context that ends some time after their first request has its credentials.
func (c *Cluster) connectTimed(ctx context.Context, limit time.Duration) (limited context.Context, clients *Clients, release func(), err error) {
	limited, cancel := context.WithCancelCause(ctx)
	startClock := sync.OnceFunc(func() {
		time.AfterFunc(limit, func() { cancel(fmt.Errorf("no answer within %s", limit)) })
	})
	timed := *c
	timed.config = wrapped(c.config, func(next http.RoundTripper, req *http.Request) (*http.Response, error) {
		startClock()
		return next.RoundTrip(req)
	})
	clients, err = timed.Connect(limited, Options{})
	return limited, clients, func() { cancel(nil) }, err
}
