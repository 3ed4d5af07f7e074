// Package inventory reads the package secrets of a cluster: which packages it has on record, whoever wrote
// them, and whether a ledger knows all that they say. It writes nothing.
package inventory

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/secret"
)

// List returns what the package secrets in a namespace say, less those that are
// mangled or excepted. It reports as unread one that a newer decklog wrote.
func List(ctx context.Context, clients *cluster.Clients, namespace string, except ...events.Key) (all []*secret.Stored, unread, err error) {
	unread, err = Each(ctx, clients, namespace, except, func(stored *secret.Stored, _ *corev1.Secret) { all = append(all, stored) })
	return all, unread, err
}

// Each is like [List], and hands visit each secret beside what it says.
func Each(ctx context.Context, clients *cluster.Clients, namespace string, except []events.Key, visit func(*secret.Stored, *corev1.Secret)) (unread, err error) {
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

// ExplainForbidden adds the ways out to a request that the user may not make in
// the state namespace. It returns other errors unchanged.
func ExplainForbidden(err error, namespace string) error {
	if !apierrors.IsForbidden(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return err
	}
	return fmt.Errorf("%w; decklog keeps its records in namespace %s, so get access to that, or pass --state-namespace with one that you may use",
		err, namespace)
}
