package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
)

// Clients are the clients of one cluster. They share one connection, one cache
// of discovery and one bound on the requests in flight.
type Clients struct {
	Config    *rest.Config
	Core      kubernetes.Interface
	Dynamic   dynamic.Interface
	Metadata  metadata.Interface
	Discovery discovery.CachedDiscoveryInterface
	Mapper    meta.ResettableRESTMapper
	// Streaming is for exec and port-forward, which take a connection of their own. No fence and no limit applies to it.
	Streaming *rest.Config
}

// Options shape the requests of a set of clients.
type Options struct {
	// Hold, if set, is asked just before each write is sent, and its error refuses the write.
	// It may keep the write waiting until its context ends.
	Hold func(context.Context) error
	// Waiting, if set, takes the place of [Access.Waiting].
	Waiting func(what string)
	// Warnings, if set, receives the API server's warnings.
	Warnings rest.WarningHandler
}

// Connect returns clients whose requests all end when ctx does, even those of
// libraries that take no context.
func (c *Cluster) Connect(ctx context.Context, opts Options) (*Clients, error) {
	config, err := c.configure(ctx, opts)
	if err != nil {
		return nil, err
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	core, coreErr := kubernetes.NewForConfigAndClient(config, client)
	dyn, dynErr := dynamic.NewForConfigAndClient(config, client)
	meta, metaErr := metadata.NewForConfigAndClient(config, client)
	if err := errors.Join(coreErr, dynErr, metaErr); err != nil {
		return nil, err
	}
	cache := memory.NewMemCacheClient(core.Discovery())
	return &Clients{
		Config: config, Core: core, Dynamic: dyn, Metadata: meta,
		Discovery: cache, Mapper: remembering(restmapper.NewDeferredDiscoveryRESTMapper(cache)), Streaming: c.config,
	}, nil
}

// configure returns the config that a set of clients shares.
func (c *Cluster) configure(ctx context.Context, opts Options) (*rest.Config, error) {
	if opts.Waiting == nil {
		opts.Waiting = c.access.Waiting
	}
	opts.Waiting = throttled(opts.Waiting)
	g := guard{Options: opts, ctx: ctx, limiter: c.limiter, inFlight: make(chan struct{}, maxInFlight)}
	config := wrapped(wrapped(c.config, refuseForeignNotFound), g.roundTrip)
	if opts.Warnings != nil {
		config.WarningHandler = opts.Warnings
	}
	if source := credentialSource(config); source != "" {
		return login{ctx: ctx, source: source, waiting: opts.Waiting}.around(config)
	}
	return config, nil
}

// throttled limits the calls of waiting, which may be nil, to one in 15 seconds.
func throttled(waiting func(what string)) func(what string) {
	if waiting == nil {
		return func(string) {}
	}
	sometimes := &rate.Sometimes{Interval: 15 * time.Second}
	return func(what string) { sometimes.Do(func() { waiting(what) }) }
}

// WhoAmI returns the user name that the API server authenticates the clients as, or ""
// if it cannot be read.
func (c *Clients) WhoAmI(ctx context.Context) (user string) {
	_ = Retry(ctx, func() error {
		review, err := c.Core.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err == nil {
			user = review.Status.UserInfo.Username
		}
		return err
	})
	return user
}

// Mapping says how a kind is served. It returns nil only if the cluster
// definitely does not serve the kind: an API that is down is an error.
func (c *Clients) Mapping(kind schema.GroupKind) (*meta.RESTMapping, error) {
	mapping, err := c.Mapper.RESTMapping(kind)
	if meta.IsNoMatchError(err) {
		c.Mapper.Reset()
		mapping, err = c.Mapper.RESTMapping(kind)
	}
	if !meta.IsNoMatchError(err) {
		return mapping, err
	}
	_, _, err = c.Discovery.ServerGroupsAndResources()
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if !partial {
		return nil, err
	}
	for version, cause := range failed {
		if version.Group == kind.Group {
			return nil, fmt.Errorf("the API %s is unavailable: %w", version, cause)
		}
	}
	return nil, nil
}

// EnsureNamespace creates a namespace unless it exists.
// A user who may not read namespaces is trusted to have named one that does.
func (c *Clients) EnsureNamespace(ctx context.Context, namespace *corev1.Namespace) error {
	namespaces := c.Core.CoreV1().Namespaces()
	_, err := namespaces.Get(ctx, namespace.Name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return nil
	}
	if apierrors.IsNotFound(err) {
		_, err = namespaces.Create(ctx, namespace, metav1.CreateOptions{})
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create namespace %s: %w", namespace.Name, err)
	}
	return nil
}
