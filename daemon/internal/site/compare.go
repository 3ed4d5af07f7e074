package site

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/inventory"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/secret"
)

// ReadSecrets asks once for the package secrets in some namespaces, or for those of the packages with a name.
func ReadSecrets(ctx context.Context, c *cluster.Cluster, namespaces []string, name string) (inventory.Secrets, error) {
	clients, err := c.Connect(ctx, cluster.Options{})
	if err != nil {
		return inventory.Secrets{}, err
	}
	secrets, err := inventory.ReadSecrets(ctx, clients, namespaces, name)
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if err != nil {
		return secrets, cmp.Or(context.Cause(ctx), err)
	}
	return secrets, nil
}

// NewStale returns what a package's secret says. That is nil if it has gone.
func NewStale(key events.Key, stored *secret.Stored) Stale {
	if stored == nil {
		return Stale{Key: key}
	}
	return Stale{
		Key: key, Phase: stored.Phase(), Reason: cmp.Or(stored.Package.Reason, events.ReasonAdopted),
		Changed: stored.Package.Changed, Generation: stored.Package.Generation, Writer: stored.Writer(),
	}
}
