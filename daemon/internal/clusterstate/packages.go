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

// Sharers returns, for each release that another package lists and is not removing, that package.
func (s *Store) Sharers(ctx context.Context) (map[events.Release]string, error) {
	stored, unread, err := inventory.List(ctx, s.Clients, s.Key.StateNamespace, s.Key)
	sharers := map[events.Release]string{}
	for _, other := range stored {
		charts := other.Package.ChartsByRelease()
		for _, release := range other.Listed() {
			if chart := charts[release]; chart == nil || chart.Status != events.StatusRemoving {
				sharers[release] = other.Package.Key.Slug()
			}
		}
	}
	return sharers, errors.Join(err, unread)
}

// SharersOfRemoval is [Store.Sharers] for the step that is to uninstall a release. Before it reports that release as shared, it
// shows it as being removed and looks again. So of two removals that run at once, at least one finds itself the last.
func (s *Store) SharersOfRemoval(ctx context.Context, release events.Release) (map[events.Release]string, error) {
	sharers, err := s.Sharers(ctx)
	if err != nil || sharers[release] == "" {
		return sharers, err
	}
	if _, err := s.Project(ctx); err != nil {
		return nil, err
	}
	return s.Sharers(ctx)
}
