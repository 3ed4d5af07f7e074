package change

import (
	"cmp"
	"context"
	"sync"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

var autoscalerResource = autoscalingv2.SchemeGroupVersion.WithResource("horizontalpodautoscalers")

// autoscalers holds, by namespace, the function that lists its autoscalers once.
type autoscalers struct {
	sync.Mutex
	in map[string]func() (map[events.Object]merge.Scaling, error)
}

// scalingOf says whether an autoscaler decides an object's replicas under a revision, which is the same in all calls.
func (p *Planner) scalingOf(ctx context.Context, o events.Object, under *history.Revision) merge.Scaling {
	p.autoscalers.Lock()
	find := p.autoscalers.in[o.Namespace]
	if find == nil {
		find = sync.OnceValues(func() (map[events.Object]merge.Scaling, error) { return p.findScaled(ctx, o.Namespace, under) })
		p.autoscalers.in[o.Namespace] = find
	}
	p.autoscalers.Unlock()

	scaled, err := find()
	scaling, found := scaled[events.Object{Kind: o.Kind, Name: o.Name}]
	if !found && err != nil {
		return merge.ScalingUnknown
	}
	return scaling
}

// findScaled returns the objects of a namespace that have an autoscaler, by their kinds
// and names. If the cluster's autoscalers cannot be listed, it still has the chart's.
func (p *Planner) findScaled(ctx context.Context, namespace string, under *history.Revision) (map[events.Object]merge.Scaling, error) {
	scaled := map[events.Object]merge.Scaling{}
	listed := under.Listed(p.cluster)
	live, err := p.cluster.List(ctx, autoscalerResource, namespace)
	for i := range live {
		autoscaler := &live[i]
		switch target := scaledBy(autoscaler); {
		case listed[object.NameOf(autoscaler)], p.dropsAutoscaler(autoscaler, listed):
			// The revision decides what becomes of it.
			scaled[target] = cmp.Or(scaled[target], merge.ScaledUntilNow)
		default:
			scaled[target] = scalingBy(autoscaler)
		}
	}
	for _, d := range under.Objects().Mentioning(`"scaleTargetRef"`) {
		if isAutoscaler(d.GetKind()) && object.NameIn(p.cluster, d.Unstructured, under.Namespace).Namespace == namespace {
			scaled[scaledBy(d.Unstructured)] = scalingBy(d.Unstructured)
		}
	}
	return scaled, err
}

// isAutoscaler reports whether objects of a kind decide replicas. KEDA's ScaledObject makes a HorizontalPodAutoscaler of its own.
func isAutoscaler(kind string) bool {
	return kind == "HorizontalPodAutoscaler" || kind == "ScaledObject"
}

// scalingBy says how far down an autoscaler goes. One that a controller has made stands for that, which may stop the object.
func scalingBy(autoscaler *unstructured.Unstructured) merge.Scaling {
	isPlain := autoscaler.GetKind() == "HorizontalPodAutoscaler" && metav1.GetControllerOf(autoscaler) == nil
	if isPlain && object.Child(autoscaler.Object, "spec")["minReplicas"] != int64(0) {
		return merge.Scaled
	}
	return merge.ScaledToZero
}

// scaledBy returns the kind and the name of an autoscaler's target. KEDA's may leave out the kind.
func scaledBy(autoscaler *unstructured.Unstructured) events.Object {
	target := object.Child(autoscaler.Object, "spec", "scaleTargetRef")
	kind, _ := target["kind"].(string)
	name, _ := target["name"].(string)
	return events.Object{Kind: cmp.Or(kind, "Deployment"), Name: name}
}

// dropsAutoscaler reports whether a revision that lists some objects drops a live autoscaler or what has made it.
func (p *Planner) dropsAutoscaler(autoscaler *unstructured.Unstructured, listed object.Set) bool {
	source := object.NameOf(autoscaler)
	if owner := metav1.GetControllerOf(autoscaler); owner != nil {
		source.Group = schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group
		source.Kind = owner.Kind
		source.Name = owner.Name
	}
	return p.wasApplied(source) && !listed[source]
}
