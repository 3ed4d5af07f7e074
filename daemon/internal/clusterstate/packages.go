package clusterstate

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/secret"
)

// List returns what the package secrets in a namespace say, less those that are
// mangled or excepted. It reports as unread one that a newer decklog wrote.
func List(ctx context.Context, clients *cluster.Clients, namespace string, except ...events.Key) (all []*secret.Stored, unread, err error) {
	unread, err = eachSecret(ctx, clients, namespace, except, func(stored *secret.Stored, _ *corev1.Secret) { all = append(all, stored) })
	return all, unread, err
}

// Others returns what the secrets of the other packages say, with their generations.
func (s *Store) Others(ctx context.Context) (all []*secret.Stored, _ error) {
	unread, err := eachSecret(ctx, s.Clients, s.Key.StateNamespace, []events.Key{s.Key}, func(stored *secret.Stored, item *corev1.Secret) {
		stored.Generations, _ = secret.Generations(item)
		all = append(all, stored)
	})
	return all, errors.Join(err, unread)
}

func eachSecret(ctx context.Context, clients *cluster.Clients, namespace string, except []events.Key, visit func(*secret.Stored, *corev1.Secret)) (unread, err error) {
	var others []fields.Selector
	for _, key := range except {
		others = append(others, fields.OneTermNotEqualSelector("metadata.name", secret.Name(key)))
	}
	err = cluster.Retry(ctx, func() error {
		list, err := clients.Core.CoreV1().Secrets(namespace).List(ctx, metav1.ListOptions{LabelSelector: secret.Label, FieldSelector: fields.AndSelectors(others...).String()})
		if err != nil {
			return fmt.Errorf("list the package secrets in %s: %w", namespace, ExplainForbidden(err, namespace))
		}
		for _, item := range list.Items {
			if stored, err := secret.Decode(&item); err == nil {
				visit(stored, &item)
			} else if !errors.Is(err, secret.ErrMangled) {
				unread = err
			}
		}
		return nil
	})
	return unread, err
}

// Sharers returns, for each release that another package lists, that package.
// A removal marks a chart in its secret before it looks, so of two that run at
// once, at least one finds itself the last.
func (s *Store) Sharers(ctx context.Context) (map[events.Release]string, error) {
	stored, unread, err := List(ctx, s.Clients, s.Key.StateNamespace, s.Key)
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
