package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/service/metawatch"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// releaseWatch returns the watch that records what happens to Helm's records in one namespace, or in all.
// It calls changed for each release that it looks at.
func (s *Service) releaseWatch(namespace string, changed func(events.Release)) metawatch.Watch {
	var site *operation.Site
	var all records
	record := func(ctx context.Context, name events.Release) error {
		changed(name)
		return s.Runner.Observe(ctx, site, name, slices.Collect(maps.Values(all[name])))
	}
	return metawatch.Watch{
		Reach: s.reach, Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: namespace, LabelSelector: history.Selector,
		OnList: func(ctx context.Context, listedAt *operation.Site, secrets []metav1.ObjectMeta) error {
			site = listedAt
			all = records{}
			for _, secret := range secrets {
				all.update(secret, false)
			}
			known, err := operation.Read(ctx, s.Runner.Home, func(store projector.Store) ([]*projector.Release, error) {
				return projector.Releases(store, projector.Filter{Cluster: site.ID, Override: namespace})
			})
			if err != nil {
				return err
			}
			names := slices.Collect(maps.Keys(all))
			for _, release := range known {
				if all[release.Name()] == nil { // it has gone meanwhile
					names = append(names, release.Name())
				}
			}
			slices.SortFunc(names, events.Release.Compare)
			for _, name := range names {
				if err := record(ctx, name); err != nil {
					return err
				}
			}
			s.Log.Info("observing", "namespace", cmp.Or(namespace, "all"), "releases", len(all))
			return nil
		},
		OnChange: func(ctx context.Context, secret metav1.ObjectMeta, deleted bool) error {
			if name, ok := all.update(secret, deleted); ok {
				return record(ctx, name)
			}
			return nil
		},
	}
}

// records holds the metadata of Helm's records of each release that has any, by revision number.
type records map[events.Release]map[int]metav1.ObjectMeta

// update stores or deletes a record and returns its release, or false if the Secret is no record of Helm's.
func (r records) update(secret metav1.ObjectMeta, deleted bool) (events.Release, bool) {
	record, ok := history.ReadRecord(secret)
	switch revisions := r[record.Release]; {
	case !ok:
	case deleted:
		delete(revisions, record.Revision.Number)
		if len(revisions) == 0 {
			delete(r, record.Release)
		}
	case revisions == nil:
		r[record.Release] = map[int]metav1.ObjectMeta{record.Revision.Number: secret}
	default:
		revisions[record.Revision.Number] = secret
	}
	return record.Release, ok
}
