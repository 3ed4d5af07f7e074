package site

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/inventory"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// StoredKeys lists the packages that a filter selects, of those with a secret in its
// state namespace, or else in the default one.
func (s *Site) StoredKeys(ctx context.Context, f projector.Filter) ([]events.Key, error) {
	stored, _, err := s.list(ctx, inventory.Selection{Namespace: cmp.Or(f.StateNamespace, reconcile.DefaultStateNamespace), Package: f.Package})
	var keys []events.Key
	for _, one := range stored {
		key := one.Package.Key
		key.Cluster = s.ID
		if f.Matches(key) {
			keys = append(keys, key)
		}
	}
	return keys, err
}

// Marks returns the events that the package secrets in a namespace name.
func (s *Site) Marks(ctx context.Context, namespace string) ([]events.Mark, error) {
	stored, unread, err := s.list(ctx, inventory.Selection{Namespace: namespace})
	var marks []events.Mark
	for _, one := range stored {
		marks = append(marks, events.Mark{Ledger: one.Package.Ledger, Head: one.Package.Head})
	}
	return marks, cmp.Or(err, unread)
}

// list is [inventory.List] for any site.
func (s *Site) list(ctx context.Context, selected inventory.Selection) (all []*secret.Stored, unread, err error) {
	if s.IsLocal() {
		return nil, nil, nil
	}
	clients, err := s.Connect(ctx, cluster.Options{})
	if err != nil {
		return nil, nil, err
	}
	return inventory.List(ctx, clients, selected)
}

// CheckSecrets returns an error if a package secret in a state namespace cannot be read.
// [Site.StoredKeys] and [Home.Stale] pass over such a package, so nothing is known of it.
func (s *Site) CheckSecrets(ctx context.Context, stateNamespace string) error {
	clients, err := s.Connect(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	secrets, err := inventory.ReadSecrets(ctx, clients, []string{cmp.Or(stateNamespace, reconcile.DefaultStateNamespace)}, "")
	if err != nil {
		return err
	}
	return secrets.Unreadable()
}

// StateNamespaces returns the namespaces that have a package secret, or none if the user may not look in all.
func (s *Site) StateNamespaces(ctx context.Context) ([]string, error) {
	clients, err := s.Connect(ctx, cluster.Options{})
	if err != nil {
		return nil, err
	}
	list, err := clients.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).List(ctx, metav1.ListOptions{LabelSelector: secret.Label})
	if apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var names []string
	for _, item := range list.Items {
		names = append(names, item.Namespace)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
