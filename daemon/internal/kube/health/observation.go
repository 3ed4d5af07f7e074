package health

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// observation is an object with all that bears on its health, at one time. It omits what the user may not read.
type observation struct {
	object *unstructured.Unstructured
	// workload is the object, if it has pods. parent controls those of its newest revision, and is nil if nothing does yet.
	workload, parent *workload
	// pods are all of its own, if podsKnown. podsErr says why they are not.
	pods      []*corev1.Pod
	podsKnown bool
	podsErr   error
	// claims are the unbound ones among the object and what its pods mount.
	claims []*corev1.PersistentVolumeClaim
	// events are the warnings about any of these, and all that is said of the claims.
	events []*corev1.Event
	// bindsLate is set if the object is a claim whose class waits for a first consumer.
	bindsLate bool
}

// observe gathers what the watches know about an object.
func (w *waiting) observe(ctx context.Context, t *tracked) observation {
	o := observation{object: t.object}
	w.addWarnings(&o, t.object.GetUID())
	switch {
	case hasPods(t.Object):
		w.addPods(&o)
	case kindOf(t.object) == "/PersistentVolumeClaim":
		claim := typed[corev1.PersistentVolumeClaim](t.object)
		o.claims, o.bindsLate = append(o.claims, claim), w.bindsLate(ctx, claim)
	}
	for _, pod := range o.pods {
		if !isReady(pod) {
			w.addWarnings(&o, pod.UID)
			w.addClaims(&o, pod)
		}
	}
	for _, claim := range o.claims {
		o.events = append(o.events, w.eventsAbout(claim.Namespace, claim.UID, "involvedObject.kind=PersistentVolumeClaim")...)
	}
	return o
}

func (r *reader) addPods(o *observation) {
	o.workload = typed[workload](o.object)
	o.parent = o.workload
	if o.workload.Kind == "Pod" {
		o.pods, o.podsKnown = []*corev1.Pod{typed[corev1.Pod](o.object)}, true
		return
	}
	namespace := o.workload.Namespace
	controllers := []*workload{o.workload}
	pods := r.pods.open(r, cacheKey{namespace: namespace}, source[*corev1.Pod]{
		client: r.client.Resource(podsResource).Namespace(namespace), decode: typed[corev1.Pod], parent: controllerOf[*corev1.Pod],
	})
	if o.workload.Kind == "Deployment" {
		o.parent = nil
		controllers, o.podsKnown, o.podsErr = r.replicaSets.open(r, cacheKey{namespace: namespace}, source[*workload]{
			client: r.client.Resource(appsv1.SchemeGroupVersion.WithResource("replicasets")).Namespace(namespace),
			decode: typed[workload], parent: controllerOf[*workload],
		}).childrenOf(o.workload.UID)
		if i := slices.IndexFunc(controllers, func(set *workload) bool { return set.isNewestOf(o.workload) }); i >= 0 {
			o.parent = controllers[i]
			r.addWarnings(o, o.parent.UID)
		}
	}
	for _, controller := range controllers {
		var own []*corev1.Pod
		own, o.podsKnown, o.podsErr = pods.childrenOf(controller.UID)
		o.pods = append(o.pods, own...)
	}
}

var podsResource = corev1.SchemeGroupVersion.WithResource("pods")

// addClaims adds the claims that may keep a pod off the nodes, but for those that are waited for themselves.
func (w *waiting) addClaims(o *observation, pod *corev1.Pod) {
	for _, volume := range pod.Spec.Volumes {
		name := claimName(pod, volume)
		isSubject := func(t *tracked) bool {
			return t.Kind == "PersistentVolumeClaim" && t.Namespace == pod.Namespace && t.Name == name
		}
		if name == "" || pod.Spec.NodeName != "" || slices.ContainsFunc(w.tracked, isSubject) {
			continue
		}
		claim := w.claims.open(w.reader, cacheKey{namespace: pod.Namespace}, source[*corev1.PersistentVolumeClaim]{
			client: w.client.Resource(corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims")).Namespace(pod.Namespace),
			decode: typed[corev1.PersistentVolumeClaim], parent: controllerOf[*corev1.PersistentVolumeClaim],
		}).get(name, "", "")
		if claim.known && claim.live != nil && claim.live.Status.Phase != corev1.ClaimBound {
			o.claims = append(o.claims, claim.live)
		}
	}
}

// claimName returns the name of the claim behind one of a pod's volumes, or "".
func claimName(pod *corev1.Pod, volume corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return pod.Name + "-" + volume.Name
	}
	return ""
}

func (r *reader) addWarnings(o *observation, about types.UID) {
	// The Events of an object without a namespace are in the default one, and so none of a release's business.
	if namespace := o.object.GetNamespace(); namespace != "" {
		o.events = append(o.events, r.eventsAbout(namespace, about, "type=Warning")...)
	}
}

func (r *reader) eventsAbout(namespace string, about types.UID, fieldSelector string) []*corev1.Event {
	found, _, _ := r.events.open(r, cacheKey{namespace: namespace, fieldSelector: fieldSelector}, source[*corev1.Event]{
		client: r.client.Resource(corev1.SchemeGroupVersion.WithResource("events")).Namespace(namespace),
		decode: typed[corev1.Event], parent: func(e *corev1.Event) types.UID { return e.InvolvedObject.UID },
	}).childrenOf(about)
	return found
}

// bindsLate asks for a claim's class, once in a wait.
func (w *waiting) bindsLate(ctx context.Context, claim *corev1.PersistentVolumeClaim) bool {
	name := claim.Spec.StorageClassName
	if name == nil || *name == "" {
		return false
	}
	if _, asked := w.lateClasses[*name]; !asked {
		class, err := w.client.Resource(storagev1.SchemeGroupVersion.WithResource("storageclasses")).Get(ctx, *name, metav1.GetOptions{})
		w.lateClasses[*name] = err == nil && field(class.Object, "volumeBindingMode") == string(storagev1.VolumeBindingWaitForFirstConsumer)
	}
	return w.lateClasses[*name]
}
