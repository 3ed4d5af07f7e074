package clusterstate

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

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

// sharing is what the other packages' secrets list, and the resource versions of those secrets.
type sharing struct {
	sharers map[events.Release]string
	// ahead holds the releases that an earlier version has listed before their turn, with the secrets that have them so.
	ahead    map[events.Release][]*secret.Stored
	versions map[string]string
}

// Sharers returns, for each release that another package has and is not removing, that package. The caller must not change the result.
// An uninstall asks once its own secret shows the release as being removed. So of two removals at once, at least one finds itself the last.
func (s *Store) Sharers(ctx context.Context) (map[events.Release]string, error) {
	listed, err := s.readSharing(ctx)
	if err != nil {
		return nil, err
	} else if len(listed.ahead) == 0 {
		return listed.sharers, nil
	}
	// Such a release is that package's only if its operation has come to it.
	heads, err := s.Helm.Survey(ctx, slices.Collect(maps.Keys(listed.ahead)))
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	sharers := maps.Clone(listed.sharers)
	for release, others := range listed.ahead {
		for _, other := range others {
			if err != nil || slices.Contains(heads[release].Authors, other.Operation) {
				sharers[release] = other.Package.Key.Slug()
			}
		}
	}
	return sharers, nil
}

// readSharing downloads the secrets again only if one of them has changed, since a removal asks for each chart.
func (s *Store) readSharing(ctx context.Context) (*sharing, error) {
	if last := s.sharing.Load(); last != nil {
		if versions, err := inventory.Versions(ctx, s.Clients, s.others()); err != nil || maps.Equal(versions, last.versions) {
			return last, err
		}
	}
	now := &sharing{sharers: map[events.Release]string{}, ahead: map[events.Release][]*secret.Stored{}, versions: map[string]string{}}
	unread, err := inventory.Each(ctx, s.Clients, s.others(), func(other *secret.Stored, item *corev1.Secret) {
		now.versions[item.Name] = item.ResourceVersion
		charts := other.Package.ChartsByRelease()
		for _, release := range other.Listed() {
			switch chart := charts[release]; {
			case chart == nil:
				now.ahead[release] = append(now.ahead[release], other)
			case chart.Status != events.StatusRemoving:
				now.sharers[release] = other.Package.Key.Slug()
			}
		}
	})
	if err := errors.Join(err, unread); err != nil {
		return nil, err
	}
	s.sharing.Store(now)
	return now, nil
}
