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
	limited, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	startClock := sync.OnceFunc(func() {
		time.AfterFunc(limit, func() { cancel(fmt.Errorf("no answer within %s", limit)) })
	})
	timed := *c
	timed.config = wrapped(c.config, func(next http.RoundTripper, req *http.Request) (*http.Response, error) {
		startClock()
		return next.RoundTrip(req)
	})
	clients, err := timed.Connect(limited, Options{})
	if err != nil {
		return err
	}
	return withoutAddresses(ask(limited, clients))
}
