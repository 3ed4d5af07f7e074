package observe

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/service/metawatch"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// watchedKind is the objects that one watch covers. Without a namespace, it covers all.
type watchedKind struct {
	resource        schema.GroupVersionResource
	kind, namespace string
}

func (k watchedKind) object(meta metav1.ObjectMeta) events.Object {
	return events.Object{Group: k.resource.Group, Kind: k.kind, Namespace: meta.Namespace, Name: meta.Name}
}

// objectWatch returns the watch that tells a tracker of the objects of a kind whose content may have changed.
func objectWatch(kind watchedKind, reach func(context.Context) (*operation.Site, error), packages *tracker) metawatch.Watch {
	var versions map[events.Object]string // it is nil before the first list
	return metawatch.Watch{
		Reach: reach, Resource: kind.resource, Namespace: kind.namespace, LabelSelector: manifest.Selector,
		OnList: func(_ context.Context, _ *operation.Site, listed []metav1.ObjectMeta) error {
			before := versions
			versions = make(map[events.Object]string, len(listed))
			for _, meta := range listed {
				versions[kind.object(meta)] = contentVersion(meta)
			}
			packages.objectsChanged(kind, func(o events.Object) bool { return before == nil || before[o] != versions[o] })
			return nil
		},
		OnChange: func(_ context.Context, meta metav1.ObjectMeta, deleted bool) error {
			object, version := kind.object(meta), contentVersion(meta)
			switch {
			case deleted:
				delete(versions, object)
			case versions[object] == version:
				return nil
			default:
				versions[object] = version
			}
			packages.objectChanged(kind, object)
			return nil
		},
	}
}

// contentVersion changes with an object's content and, if it has a generation, not with its status.
func contentVersion(meta metav1.ObjectMeta) string {
	if meta.Generation == 0 {
		return meta.ResourceVersion
	}
	return events.Hash(fmt.Append(nil, meta.UID, meta.Generation, meta.Labels, meta.Annotations, meta.Finalizers))
}
