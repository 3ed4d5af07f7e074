package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/decklog/decklog/events"
)

// unlistedError is a release whose objects no readable record lists.
type unlistedError struct {
	// cause says what is wrong with the records.
	cause   error
	objects []events.Object
}

func (e *unlistedError) Error() string {
	return fmt.Sprintf("%v, so nothing lists these objects of the release: %s", e.cause, enumerate(e.objects))
}

// checkListed returns an [unlistedError] if the release's records are corrupt or
// missing, and it has objects which the inventory therefore lacks.
func (w *work) checkListed(inventory []events.Object) error {
	cause := w.history.corruption()
	if len(w.history.records)+len(w.Objects) == 0 && w.Step.Kind != events.StepDeleteData {
		cause = fmt.Errorf("release %s has none of Helm's records", w.Step.Release)
	} else if cause == nil {
		return nil
	}
	owned, err := w.marked.of(w.ctx, w.Client, w.Step.Release)
	if err != nil {
		return fmt.Errorf("%w, and its objects cannot be looked for: %w", cause, err)
	}
	listed := setOf(inventory)
	var unlisted []events.Object
	for _, o := range owned {
		if listed[o] {
			continue
		}
		found, err := w.inspect(o)
		if err != nil {
			return err
		}
		if found.state != absent && !found.terminating {
			unlisted = append(unlisted, o)
		}
	}
	if len(unlisted) > 0 {
		return &unlistedError{cause, unlisted}
	}
	if len(w.history.records) > 0 {
		w.Warn(cause.Error() + ", so its delete hooks do not run, and any object of it that you may not list stays")
	}
	return nil
}

// markedObjects finds releases' objects by Helm's label and annotations. It looks
// through a namespace once, since that takes a request for each kind.
type markedObjects struct {
	mu sync.Mutex
	// found holds the objects by the namespace that was searched, and then by their release.
	found map[string]map[string][]events.Object
}

// of returns what a release has anywhere or, of the kinds that the user may not list everywhere, in its namespace.
func (m *markedObjects) of(ctx context.Context, c *Client, name events.Release) ([]events.Object, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.found[name.Namespace] == nil {
		found, err := c.listMarked(ctx, name.Namespace)
		if err != nil {
			return nil, err
		}
		if m.found == nil {
			m.found = map[string]map[string][]events.Object{}
		}
		m.found[name.Namespace] = found
	}
	return m.found[name.Namespace][name.String()], nil
}

// listMarked leaves out what is meant to be kept, what controllers made with the
// marks copied, and the kinds that the user may not list or that are not served now.
func (c *Client) listMarked(ctx context.Context, namespace string) (map[string][]events.Object, error) {
	groups, err := c.Clients.Discovery.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	var mu sync.Mutex
	found := map[string][]events.Object{}
	var lists errgroup.Group
	lists.SetLimit(requestsAtOnce)
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
		version, _ := schema.ParseGroupVersion(group.GroupVersion)
		for _, resource := range group.APIResources {
			if resource.Kind == "Namespace" || resource.Kind == "Endpoints" {
				continue // the first always stays, and the second has no controller on record
			}
			lists.Go(func() error {
				client, marked := c.Clients.Metadata.Resource(version.WithResource(resource.Name)), metav1.ListOptions{LabelSelector: managedByLabel + "=Helm"}
				list, err := client.List(ctx, marked)
				if apierrors.IsForbidden(err) && resource.Namespaced {
					list, err = client.Namespace(namespace).List(ctx, marked)
				}
				if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
					return nil
				} else if err != nil {
					return err
				}
				mu.Lock()
				defer mu.Unlock()
				for _, item := range list.Items {
					if by := owner(item.Annotations); len(item.OwnerReferences) == 0 && !isKept(item.Annotations) && !isHook(item.Annotations) {
						found[by] = append(found[by], events.Object{Group: version.Group, Kind: resource.Kind, Namespace: item.Namespace, Name: item.Name})
					}
				}
				return nil
			})
		}
	}
	err = lists.Wait()
	for _, objects := range found {
		slices.SortFunc(objects, func(a, b events.Object) int { return cmp.Compare(a.String(), b.String()) })
	}
	return found, err
}
