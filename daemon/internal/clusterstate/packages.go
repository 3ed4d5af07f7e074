package clusterstate

import (
	"context"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/daemon/internal/inventory"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/secret"
)

func (s *Store) others() inventory.Selection {
	return inventory.Selection{Namespace: s.Key.StateNamespace, Except: secret.Name(s.Key)}
}

// Others returns what the secrets of the other packages say, with their generations.
func (s *Store) Others(ctx context.Context) (all []*secret.Stored, _ error) {
	unread, err := inventory.Each(ctx, s.Clients, s.others(), func(stored *secret.Stored, item *corev1.Secret) {
		stored.Generations, _ = secret.Generations(item)
		all = append(all, stored)
	})
	return all, errors.Join(err, unread)
}

// sharing is an answer of [Store.Sharers], and the resource versions of the secrets that it rests on.
type sharing struct {
	sharers  map[events.Release]string
	versions map[string]string
}

// Sharers returns, for each release that another package lists and is not removing, that package. The caller must not change
// the result. A removal asks for each chart, so the secrets are downloaded again only if one of them has changed.
func (s *Store) Sharers(ctx context.Context) (map[events.Release]string, error) {
	if last := s.sharing.Load(); last != nil {
		if versions, err := inventory.Versions(ctx, s.Clients, s.others()); err != nil || maps.Equal(versions, last.versions) {
			return last.sharers, err
		}
	}
	now := &sharing{sharers: map[events.Release]string{}, versions: map[string]string{}}
	unread, err := inventory.Each(ctx, s.Clients, s.others(), func(other *secret.Stored, item *corev1.Secret) {
		now.versions[item.Name] = item.ResourceVersion
		charts := other.Package.ChartsByRelease()
		for _, release := range other.Listed() {
			if chart := charts[release]; chart == nil || chart.Status != events.StatusRemoving {
				now.sharers[release] = other.Package.Key.Slug()
			}
		}
	})
	if err := errors.Join(err, unread); err != nil {
		return nil, err
	}
	s.sharing.Store(now)
	return now.sharers, nil
}

// SharersOfRemoval is [Store.Sharers] for the step that is to uninstall a release. Before it reports that release as shared, it
// shows it as being removed and looks again. So of two removals that run at once, at least one finds itself the last.
func (s *Store) SharersOfRemoval(ctx context.Context, release events.Release) (map[events.Release]string, error) {
	sharers, err := s.Sharers(ctx)
	if err != nil || sharers[release] == "" {
		return sharers, err
	}
	if _, err := s.ProjectAhead(ctx); err != nil {
		return nil, err
	}
	return s.Sharers(ctx)
}
