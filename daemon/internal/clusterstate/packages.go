package clusterstate

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/daemon/internal/inventory"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/secret"
)

// Others returns what the secrets of the other packages say, with their generations.
func (s *Store) Others(ctx context.Context) (all []*secret.Stored, _ error) {
	unread, err := inventory.Each(ctx, s.Clients, s.Key.StateNamespace, []events.Key{s.Key}, func(stored *secret.Stored, item *corev1.Secret) {
		stored.Generations, _ = secret.Generations(item)
		all = append(all, stored)
	})
	return all, errors.Join(err, unread)
}

// Sharers returns, for each release that another package lists, that package.
// A removal marks a chart in its secret before it looks, so of two that run at
// once, at least one finds itself the last.
func (s *Store) Sharers(ctx context.Context) (map[events.Release]string, error) {
	stored, unread, err := inventory.List(ctx, s.Clients, s.Key.StateNamespace, s.Key)
	sharers := map[events.Release]string{}
	for _, other := range stored {
		for _, chart := range other.Package.Charts() {
			if chart.Status != events.StatusRemoving {
				sharers[chart.Release] = other.Package.Key.Slug()
			}
		}
	}
	return sharers, errors.Join(err, unread)
}
