// Package finalizer takes decklog's finalizer off Package resources, and knows when the deletion of a
// namespace or of the CRD calls for that in place of a removal.
package finalizer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector/resource"
)

// YieldToTeardown removes a Package's finalizer if the Package is only going
// because its namespace or its CRD is, and reports whether that is so.
func YieldToTeardown(ctx context.Context, clients *cluster.Clients, key events.Key) (bool, error) {
	going, err := terminating(ctx, clients, corev1.SchemeGroupVersion.WithResource("namespaces"), key.StateNamespace)
	if !going && err == nil {
		going, err = terminating(ctx, clients, resource.CRDs(), resource.CRDName)
	}
	if !going || err != nil {
		return false, err
	}
	return true, Remove(ctx, clients.Dynamic.Resource(resource.Packages()).Namespace(key.StateNamespace), key.Slug())
}

// YieldToCRDDeletion removes the finalizer of every Package if the CRD is being deleted.
func YieldToCRDDeletion(ctx context.Context, clients *cluster.Clients) error {
	going, err := terminating(ctx, clients, resource.CRDs(), resource.CRDName)
	if going {
		err = RemoveAll(ctx, clients, metav1.NamespaceAll)
	}
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// terminating reports whether an object is being deleted, or has been.
func terminating(ctx context.Context, clients *cluster.Clients, kind schema.GroupVersionResource, name string) (bool, error) {
	object, err := clients.Metadata.Resource(kind).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return true, nil
	} else if err != nil {
		// Without an answer, a teardown could be taken for a request to uninstall.
		return false, fmt.Errorf("find out whether %s is being deleted: %w", name, err)
	}
	return object.DeletionTimestamp != nil, nil
}

// Remove takes decklog's finalizer off a Package.
func Remove(ctx context.Context, packages dynamic.ResourceInterface, name string) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := packages.Get(ctx, name, metav1.GetOptions{})
		if err != nil || !slices.Contains(current.GetFinalizers(), resource.Finalizer) {
			return err
		}
		current.SetFinalizers(slices.DeleteFunc(current.GetFinalizers(), func(f string) bool { return f == resource.Finalizer }))
		_, err = packages.Update(ctx, current, metav1.UpdateOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// RemoveAll lets the deletion of a state namespace finish or, given all
// namespaces, that of the CRD.
func RemoveAll(ctx context.Context, clients *cluster.Clients, namespace string) error {
	packages := clients.Dynamic.Resource(resource.Packages())
	list, err := packages.Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, item := range list.Items {
		err = errors.Join(err, Remove(ctx, packages.Namespace(item.GetNamespace()), item.GetName()))
	}
	return err
}
