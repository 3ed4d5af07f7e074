package object

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/events"
)

// Find looks an object up, in the version that the cluster prefers. The subject's Seen is nil
// only if the object is certain not to exist, and its Client only if the kind is not served.
func (c *Client) Find(ctx context.Context, o events.Object) (health.Subject, error) {
	s := health.Subject{Object: o}
	// A 404 that is about the API version and not about the object only means that discovery is out of date.
	rediscover := retry.Policy{Retryable: apierrors.IsNotFound, Longest: discoveryPoll, Limit: discoveryLag}
	err := rediscover.Do(ctx, func() error {
		mapping, err := c.clients.Mapping(KindOf(o))
		if mapping == nil {
			return err
		}
		if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			s.Namespace = ""
		}
		s.Client = c.clients.Dynamic.Resource(mapping.Resource).Namespace(s.Namespace)
		live, err := s.Client.Get(ctx, s.Name, metav1.GetOptions{})
		switch {
		case err == nil:
			s.Seen, s.UID = live, live.GetUID()
		case isAbsent(err):
			return nil
		case apierrors.IsNotFound(err):
			c.clients.Mapper.Reset()
		}
		return err
	})
	if err != nil {
		return s, fmt.Errorf("look for %s: %w", s.Object, err)
	}
	return s, nil
}

// List returns the objects of one resource in a namespace, or in all.
func (c *Client) List(ctx context.Context, resource schema.GroupVersionResource, namespace string) (items []unstructured.Unstructured, _ error) {
	err := cluster.Retry(ctx, func() error {
		list, err := c.clients.Dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err == nil {
			items = list.Items
		}
		return err
	})
	return items, err
}

// ListMetadata is [Client.List] for the objects' metadata alone.
func (c *Client) ListMetadata(ctx context.Context, resource schema.GroupVersionResource, namespace string) (items []metav1.PartialObjectMetadata, _ error) {
	err := cluster.Retry(ctx, func() error {
		list, err := c.clients.Metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if err == nil {
			items = list.Items
		}
		return err
	})
	return items, err
}

// FindMetadata returns the metadata of an object, and nil if it does not exist.
func (c *Client) FindMetadata(ctx context.Context, resource schema.GroupVersionResource, o events.Object) (live *metav1.PartialObjectMetadata, _ error) {
	err := cluster.Retry(ctx, func() (err error) {
		live, err = c.clients.Metadata.Resource(resource).Namespace(o.Namespace).Get(ctx, o.Name, metav1.GetOptions{})
		return err
	})
	if isAbsent(err) {
		return nil, nil
	}
	return live, err
}

// Labelled is an object that [Client.FindLabelled] has found.
type Labelled struct {
	events.Object
	Annotations map[string]string
}

// FindLabelled returns the objects of all kinds that match a label selector and have no owner. It takes a request for each
// kind. A kind that the user may not list everywhere is listed in one namespace, and failing that is left out.
func (c *Client) FindLabelled(ctx context.Context, selector, namespace string) ([]Labelled, error) {
	groups, err := c.clients.Discovery.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	var resources []metav1.APIResource
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
		version, _ := schema.ParseGroupVersion(group.GroupVersion)
		for _, resource := range group.APIResources {
			resource.Group, resource.Version = version.Group, version.Version
			resources = append(resources, resource)
		}
	}
	found, errs := Map(resources, func(resource metav1.APIResource) (found []Labelled, _ error) {
		client := c.clients.Metadata.Resource(schema.GroupVersionResource{Group: resource.Group, Version: resource.Version, Resource: resource.Name})
		matching := metav1.ListOptions{LabelSelector: selector}
		list, err := client.List(ctx, matching)
		if apierrors.IsForbidden(err) && resource.Namespaced {
			list, err = client.Namespace(namespace).List(ctx, matching)
		}
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			if len(item.OwnerReferences) == 0 {
				o := events.Object{Group: resource.Group, Kind: resource.Kind, Namespace: item.Namespace, Name: item.Name}
				found = append(found, Labelled{o, item.Annotations})
			}
		}
		return found, nil
	})
	return slices.Concat(found...), cmp.Or(errs...)
}

// CachedCRD returns the metadata of a CRD whose kind is served, or nil. It is the server's cached copy, which like discovery
// may be a moment behind, since reading a large CRD from storage costs the server ten times as much.
func (c *Client) CachedCRD(ctx context.Context, name string, defines schema.GroupKind) *metav1.PartialObjectMetadata {
	if _, err := c.clients.Mapper.RESTMapping(defines); err != nil {
		return nil
	}
	live, err := c.clients.Metadata.Resource(crdResource).Get(ctx, name, metav1.GetOptions{ResourceVersion: "0"})
	if err != nil {
		return nil
	}
	return live
}
