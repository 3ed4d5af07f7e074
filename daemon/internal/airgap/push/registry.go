package push

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/decklog/decklog/daemon/internal/airgap/zarfstate"
	"github.com/decklog/decklog/daemon/internal/distribution"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
)

// RegistryOptions say how a registry is reached.
type RegistryOptions struct {
	zarfstate.Server
	Route  Route
	Scheme distribution.Scheme
	Retry  Retry
}

// Registry is a registry that has accepted its push user.
type Registry struct {
	RegistryOptions
	client *distribution.Client
	// Close closes its connections.
	Close func()
}

// OpenRegistry contacts a registry.
func OpenRegistry(ctx context.Context, opts RegistryOptions) (*Registry, error) {
	transport, closeTransport := opts.Route.transport()
	login := auth.StaticCredential(opts.Route.Host, auth.Credential{Username: opts.PushUsername, Password: opts.PushPassword})
	r := &Registry{RegistryOptions: opts, Close: closeTransport, client: distribution.NewClient(opts.Route.Host, transport, login)}
	err := opts.Retry.do(ctx, func() error {
		return r.client.Negotiate(opts.Scheme, func() error { return r.client.Ping(ctx) })
	})
	if errors.Is(err, http.ErrSchemeMismatch) {
		err = fmt.Errorf("%w; give --plain-http", err)
	}
	if err != nil {
		r.Close()
		return nil, r.named(err)
	}
	return r, nil
}

// named names the registry in an error, unless the package is at fault.
func (r *Registry) named(err error) error {
	if err == nil || errors.As(err, new(sourceError)) {
		return err
	}
	return fmt.Errorf("registry %s: %w", r.Address, err)
}

// Holds reports for each image whether the registry has it under all its names. For one
// without a digest, any content counts, and only the name that Zarf's agent uses.
func (r *Registry) Holds(ctx context.Context, images []events.Image) ([]bool, error) {
	targets, err := targetsOf(r.Address, images)
	if err != nil {
		return nil, err
	}
	held := make([]bool, len(images))
	return held, r.named(each(ctx, len(images), func(ctx context.Context, i int) (err error) {
		held[i], err = r.holds(ctx, targets[i], images[i].Digest)
		return err
	}))
}

func (r *Registry) holds(ctx context.Context, t target, digest string) (bool, error) {
	for _, ref := range t.references {
		switch found, err := r.resolve(ctx, t.repository, ref); {
		case err != nil:
			return false, err
		case digest == "":
			return found != "", nil
		case found != digest:
			return false, nil
		}
	}
	return true, nil
}

// Found returns what is recorded of those of some images that the registry is seen to hold.
func (r *Registry) Found(ctx context.Context, images []events.Image) (found []events.ImagePushed, err error) {
	held, err := r.Holds(ctx, images)
	if err != nil {
		return nil, err
	}
	targets, err := targetsOf(r.Address, images)
	for i, t := range targets {
		if held[i] {
			found = append(found, events.ImagePushed{Image: images[i], As: t.names(r.Address), Found: true})
		}
	}
	return found, err
}

// each does some work for a number of items in parallel, and stops at the first error or panic.
func each(ctx context.Context, count int, work func(context.Context, int) error) error {
	all, ctx := parallel.WithContext(ctx, requestsAtOnce)
	for i := range count {
		all.Go(func() error { return work(ctx, i) })
	}
	return all.Wait()
}
