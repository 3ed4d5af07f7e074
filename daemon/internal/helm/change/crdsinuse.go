package change

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// crdInUseError is a CRD that would take resources with it that are to stay.
type crdInUseError struct {
	crd       events.Object
	resources []events.Object
}

func (e *crdInUseError) Error() string {
	return fmt.Sprintf("deleting %s would also delete %s; delete those first, or keep it: kubectl annotate %s %s=%s",
		e.crd, object.Enumerate(e.resources), e.crd.Resource(), manifest.KeepAnnotation, manifest.Keep)
}

// crdsInUse looks at the CRDs among the leftovers that are to be deleted. It returns those that have
// a resource which is neither being deleted, nor among those leftovers, nor a dependent of one that is.
func (p *Planner) crdsInUse(ctx context.Context, leftovers []Leftover) (inUse []*crdInUseError, _ error) {
	going := object.Set{}
	var staying []customResource
	for _, l := range leftovers {
		if l.Action != Delete {
			continue
		}
		going[l.Object] = true
		if object.IsCRD(l.Object) && !l.Terminating {
			resources, err := p.resourcesOf(ctx, l)
			if err != nil {
				return nil, fmt.Errorf("look for the resources of %s: %w", l.Object, err)
			}
			staying = append(staying, resources...)
		}
	}
	// Each pass follows the owner references one step further.
	for before := -1; len(staying) != before; {
		before = len(staying)
		staying = slices.DeleteFunc(staying, func(r customResource) bool {
			going[r.Object] = going[r.Object] || r.terminating || slices.ContainsFunc(r.owners, func(o events.Object) bool { return going[o] })
			return going[r.Object]
		})
	}
	for _, r := range staying {
		if len(inUse) == 0 || inUse[len(inUse)-1].crd != r.crd {
			inUse = append(inUse, &crdInUseError{crd: r.crd})
		}
		last := inUse[len(inUse)-1]
		last.resources = append(last.resources, r.Object)
	}
	return inUse, nil
}

// customResource is a resource of a CRD.
type customResource struct {
	events.Object
	crd         events.Object
	terminating bool
	// owners has each owner both with and without a namespace, as a reference does not say which it is.
	owners []events.Object
}

func (p *Planner) resourcesOf(ctx context.Context, crd Leftover) (resources []customResource, _ error) {
	kind := object.DefinedKind(crd.Seen)
	mapping, err := p.cluster.Mapping(kind)
	if mapping == nil {
		return nil, err
	}
	items, err := p.cluster.ListMetadata(ctx, mapping.Resource, metav1.NamespaceAll)
	for _, item := range items {
		r := customResource{
			Object: events.Object{Group: kind.Group, Kind: kind.Kind, Namespace: item.Namespace, Name: item.Name},
			crd:    crd.Object, terminating: item.DeletionTimestamp != nil,
		}
		for _, ref := range item.OwnerReferences {
			group := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group
			r.owners = append(r.owners,
				events.Object{Group: group, Kind: ref.Kind, Name: ref.Name}, events.Object{Group: group, Kind: ref.Kind, Namespace: item.Namespace, Name: ref.Name})
		}
		resources = append(resources, r)
	}
	return resources, err
}
