package object

import (
	"cmp"
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/events"
)

// requestsAtOnce bounds the requests that one caller has under way.
const requestsAtOnce = 8

// A new kind shows in discovery a moment after its CRD is established.
const (
	discoveryLag  = 2 * time.Second
	discoveryPoll = 50 * time.Millisecond
)

// Client works on the objects of one cluster.
type Client struct {
	// BeforeQuoting, if set, is called before a wait repeats the error of a webhook, which may quote an object.
	BeforeQuoting func()

	clients *cluster.Clients
	watches *health.Watches
	waiting func(what string)
}

// NewClient returns a client. It tells waiting, which may be nil, what a slow call is waiting for.
func NewClient(clients *cluster.Clients, watches *health.Watches, waiting func(what string)) *Client {
	if waiting == nil {
		waiting = func(string) {}
	}
	return &Client{clients: clients, watches: watches, waiting: waiting}
}

// Namer gives objects their full names, for which it has to know which kinds have a namespace.
type Namer interface {
	// Name returns the object without its namespace if its kind has none.
	Name(events.Object) events.Object
}

// NameIn names an object of a file. It is in the given namespace unless it has its own, or its kind has none.
func NameIn(namer Namer, obj *unstructured.Unstructured, namespace string) events.Object {
	o := NameOf(obj)
	o.Namespace = cmp.Or(o.Namespace, namespace)
	return namer.Name(o)
}

// Name implements [Namer]. An object of a kind that is not served keeps its namespace.
func (c *Client) Name(o events.Object) events.Object {
	if mapping, err := c.clients.Mapper.RESTMapping(KindOf(o)); err == nil && mapping.Scope.Name() == meta.RESTScopeNameRoot {
		o.Namespace = ""
	}
	return o
}

// Mapping is [cluster.Clients.Mapping].
func (c *Client) Mapping(kind schema.GroupKind) (*meta.RESTMapping, error) {
	return c.clients.Mapping(kind)
}

// Each calls fn for some items in parallel, and returns its error for each. A panic counts as an error.
func Each[T any](items []T, fn func(T) error) []error {
	_, errs := Map(items, func(item T) (struct{}, error) { return struct{}{}, fn(item) })
	return errs
}

// Map is [Each] for a function with a result.
func Map[T, R any](items []T, fn func(T) (R, error)) ([]R, []error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	_ = parallel.Each(requestsAtOnce, items, func(i int, item T) error { // errs has each error
		errs[i] = parallel.Safely(func() (err error) {
			results[i], err = fn(item)
			return err
		})
		return nil
	})
	return results, errs
}

// Retry calls send until it succeeds, fails for good, or ctx ends.
func (c *Client) Retry(ctx context.Context, send func() error) error {
	pausing := false
	policy := retry.Policy{Retryable: IsRetryable, Notify: func(refusal error, _ time.Duration) {
		pausing = true
		c.sayRefused(refusal)
	}}
	err := policy.Do(ctx, func() error {
		pausing = false
		return send()
	})
	if pausing {
		return errors.Join(context.Cause(ctx), err)
	}
	return err
}

func (c *Client) sayRefused(refusal error) {
	if c.BeforeQuoting != nil && apierrors.IsInternalError(refusal) {
		c.BeforeQuoting()
	}
	c.waiting("the API server to stop refusing: " + refusal.Error())
}
