package data

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// store is a claim or a volume.
type store struct {
	events.Object
	// owners are the objects whose deletion would delete it: its owners, theirs, and the CRDs of them all.
	owners []events.Object
	// ephemeral is set for the claim of a generic ephemeral volume, which is meant to go with its pod.
	ephemeral bool
}

// stores is what was seen of the claims and volumes that some objects may own.
type stores struct {
	seen []store
	// partial is set if the user may not read all the claims, or all their owners.
	partial bool
	// unlisted is set if it is the claims themselves that the user may not read.
	unlisted bool
}

// mayGoWith reports whether an object has to be read for [judge] to tell that it holds no data.
func (s stores) mayGoWith(o events.Object) bool {
	owns := func(dependent store) bool { return slices.Contains(dependent.owners, o) }
	return IsStore(o) || IsStatefulSet(o) || slices.ContainsFunc(s.seen, owns) || s.partial && (object.IsCustom(o) || object.IsCRD(o))
}

// storeSearch finds claims and volumes, and follows their owner references upwards.
type storeSearch struct {
	cluster Cluster
	found   stores
	// references holds the owner references of each object that has been read.
	references map[events.Object][]metav1.OwnerReference
}

// findStores returns the claims and volumes that some objects may own. It costs one request
// for each of their namespaces, and one for each object that owns a claim there.
func findStores(ctx context.Context, cluster Cluster, objects []events.Object) (stores, error) {
	var namespaces []string
	for _, o := range objects {
		if !IsStore(o) && !slices.Contains(namespaces, o.Namespace) {
			namespaces = append(namespaces, o.Namespace)
		}
	}
	s := &storeSearch{cluster: cluster, references: map[events.Object][]metav1.OwnerReference{}}
	// An object without a namespace may own volumes, and claims anywhere.
	if slices.Contains(namespaces, metav1.NamespaceAll) {
		if _, err := s.list(ctx, volumeKind, metav1.NamespaceAll); err != nil {
			return stores{}, err
		}
		if allowed, err := s.list(ctx, claimKind, metav1.NamespaceAll); allowed || err != nil {
			return s.found, err
		}
	}
	for _, namespace := range namespaces {
		if namespace == metav1.NamespaceAll {
			continue
		}
		if _, err := s.list(ctx, claimKind, namespace); err != nil {
			return stores{}, err
		}
	}
	return s.found, nil
}

// list adds the claims or the volumes that are not already being deleted, and reports whether the user may list them.
func (s *storeSearch) list(ctx context.Context, kind, namespace string) (allowed bool, err error) {
	items, err := s.cluster.ListMetadata(ctx, corev1.SchemeGroupVersion.WithResource(strings.ToLower(kind)+"s"), namespace)
	if apierrors.IsForbidden(err) {
		s.found.partial, s.found.unlisted = true, true
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("look for stored data: %w", err)
	}
	for _, item := range items {
		if item.DeletionTimestamp != nil {
			continue
		}
		found := store{Object: events.Object{Kind: kind, Namespace: item.Namespace, Name: item.Name}}
		pod := metav1.GetControllerOf(&item)
		found.ephemeral = pod != nil && pod.Kind == "Pod" && strings.HasPrefix(item.Name, pod.Name+"-")
		if !found.ephemeral {
			if err := s.addOwners(ctx, &found, item.Namespace, item.OwnerReferences); err != nil {
				return false, fmt.Errorf("look for the owners of %s: %w", found.Object, err)
			}
		}
		s.found.seen = append(s.found.seen, found)
	}
	return true, nil
}

// addOwners adds to a store's owners the objects that some references name, and their owners in turn.
func (s *storeSearch) addOwners(ctx context.Context, to *store, namespace string, references []metav1.OwnerReference) error {
	for _, reference := range references {
		kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()
		mapping, err := s.cluster.Mapping(kind)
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
		above, err := s.referencesOf(ctx, owner, mapping.Resource)
		if err == nil {
			err = s.addOwners(ctx, to, owner.Namespace, above)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *storeSearch) referencesOf(ctx context.Context, o events.Object, resource schema.GroupVersionResource) ([]metav1.OwnerReference, error) {
	if known, ok := s.references[o]; ok {
		return known, nil
	}
	live, err := s.cluster.FindMetadata(ctx, resource, o)
	if apierrors.IsForbidden(err) {
		s.found.partial = true
	} else if err != nil {
		return nil, err
	}
	s.references[o] = nil
	if live != nil {
		s.references[o] = live.OwnerReferences
	}
	return s.references[o], nil
}
