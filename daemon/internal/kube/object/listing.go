package object

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/events"
)

// Listing holds some objects that exist, as [Client.Find] would return them. It says nothing of those that it lacks.
type Listing map[events.Object]health.Subject

// ListMany spares the requests for some objects, by one list of each kind and namespace that has many of them. A
// list holds only what matches a label selector, and few more objects than are wanted. One that fails adds nothing.
func (c *Client) ListMany(ctx context.Context, objects []events.Object, selector string) Listing {
	groups := map[events.Object]Set{}
	for _, o := range objects {
		kind := events.Object{Group: o.Group, Kind: o.Kind, Namespace: o.Namespace}
		if groups[kind] == nil {
			groups[kind] = Set{}
		}
		groups[kind][o] = true
	}
	// Others' Secrets are none of a release's business, and others' CRDs are too large.
	maps.DeleteFunc(groups, func(kind events.Object, wanted Set) bool {
		return len(wanted) < health.ManyOfAKind || IsSecret(kind) || IsCRD(kind)
	})

	lists, _ := Map(slices.Collect(maps.Keys(groups)), func(kind events.Object) (found []health.Subject, _ error) {
		mapping, err := c.clients.Mapper.RESTMapping(KindOf(kind))
		if err != nil {
			return nil, err
		}
		wanted, client := groups[kind], c.clients.Dynamic.Resource(mapping.Resource).Namespace(kind.Namespace)
		list, err := client.List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: int64(len(wanted) + len(wanted)/2)})
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			if live := &list.Items[i]; wanted[NameOf(live)] {
				found = append(found, health.Subject{Object: NameOf(live), Client: client, Seen: live, UID: live.GetUID()})
			}
		}
		return found, nil
	})
	listing := Listing{}
	for _, s := range slices.Concat(lists...) {
		listing[s.Object] = s
	}
	return listing
}

// Finder looks objects up, as [Client.Find] does.
type Finder interface {
	Find(context.Context, events.Object) (health.Subject, error)
}

// Find returns an object from the listing, or else from a finder.
func (l Listing) Find(ctx context.Context, otherwise Finder, o events.Object) (health.Subject, error) {
	if s, found := l[o]; found {
		return s, nil
	}
	return otherwise.Find(ctx, o)
}

// Fill gives a target its object, and reports whether the listing has that in the target's version.
func (l Listing) Fill(t *Target) bool {
	live := l[t.Object].Seen
	if live == nil || live.GetAPIVersion() != t.Want.GetAPIVersion() {
		return false
	}
	t.Seen, t.Stale = live, false
	return true
}
