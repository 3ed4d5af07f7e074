package helm

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/events"
)

// storeSearch finds claims and volumes, and follows their owner references upwards.
type storeSearch struct {
	*work
	found stores
	// references holds the owner references of each object that has been read.
	references map[events.Object][]metav1.OwnerReference
}

// findStores returns the claims and volumes that some objects may own. It costs one request
// for each of their namespaces, and one for each object that owns a claim there.
func (w *work) findStores(objects []events.Object) (stores, error) {
	var namespaces []string
	for _, o := range objects {
		if !isStore(o) && !slices.Contains(namespaces, o.Namespace) {
			namespaces = append(namespaces, o.Namespace)
		}
	}
	s := &storeSearch{work: w, references: map[events.Object][]metav1.OwnerReference{}}
	// An object without a namespace may own volumes, and claims anywhere.
	if slices.Contains(namespaces, metav1.NamespaceAll) {
		if _, err := s.list(volumeKind, metav1.NamespaceAll); err != nil {
			return stores{}, err
		}
		if allowed, err := s.list(claimKind, metav1.NamespaceAll); allowed || err != nil {
			return s.found, err
		}
	}
	for _, namespace := range namespaces {
		if namespace == metav1.NamespaceAll {
			continue
		}
		if _, err := s.list(claimKind, namespace); err != nil {
			return stores{}, err
		}
	}
	return s.found, nil
}

// list adds the claims or the volumes that are not already being deleted, and reports whether the user may list them.
func (s *storeSearch) list(kind, namespace string) (allowed bool, err error) {
	resource := corev1.SchemeGroupVersion.WithResource(strings.ToLower(kind) + "s")
	var list *metav1.PartialObjectMetadataList
	err = cluster.Retry(s.ctx, func() (err error) {
		list, err = s.Clients.Metadata.Resource(resource).Namespace(namespace).List(s.ctx, metav1.ListOptions{})
		return err
	})
	if apierrors.IsForbidden(err) {
		s.found.partial, s.found.unlisted = true, true
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("look for stored data: %w", err)
	}
	for _, item := range list.Items {
		if item.DeletionTimestamp != nil {
			continue
		}
		found := store{Object: events.Object{Kind: kind, Namespace: item.Namespace, Name: item.Name}}
		pod := metav1.GetControllerOf(&item)
		found.ephemeral = pod != nil && pod.Kind == "Pod" && strings.HasPrefix(item.Name, pod.Name+"-")
		if !found.ephemeral {
			if err := s.addOwners(&found, item.Namespace, item.OwnerReferences); err != nil {
				return false, fmt.Errorf("look for the owners of %s: %w", found.Object, err)
			}
		}
		s.found.seen = append(s.found.seen, found)
	}
	return true, nil
}

// addOwners adds to a store's owners the objects that some references name, and their owners in turn.
func (s *storeSearch) addOwners(to *store, namespace string, references []metav1.OwnerReference) error {
	for _, reference := range references {
		kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()
		mapping, err := s.Clients.Mapping(kind)
		if err != nil {
			return err
		} else if mapping == nil {
			continue
		}
		owner := events.Object{Group: kind.Group, Kind: kind.Kind, Name: reference.Name}
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			owner.Namespace = namespace
		}
		if slices.Contains(to.owners, owner) { // references may form a cycle
			continue
		}
		crd := events.Object{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: mapping.Resource.GroupResource().String()}
		to.owners = append(to.owners, owner, crd)
		above, err := s.referencesOf(owner, mapping.Resource)
		if err == nil {
			err = s.addOwners(to, owner.Namespace, above)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *storeSearch) referencesOf(o events.Object, resource schema.GroupVersionResource) ([]metav1.OwnerReference, error) {
	if known, ok := s.references[o]; ok {
		return known, nil
	}
	var references []metav1.OwnerReference
	err := cluster.Retry(s.ctx, func() error {
		live, err := s.Clients.Metadata.Resource(resource).Namespace(o.Namespace).Get(s.ctx, o.Name, metav1.GetOptions{})
		if err == nil {
			references = live.OwnerReferences
		}
		return err
	})
	switch {
	case apierrors.IsForbidden(err):
		s.found.partial = true
	case err != nil && !isAbsence(err):
		return nil, err
	}
	s.references[o] = references
	return references, nil
}
