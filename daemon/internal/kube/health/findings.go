package health

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
)

// awaitedPods returns the pods that the workload waits for, the newest first. Those of earlier
// revisions may be just as broken, and are what the new one is there to replace.
func (o observation) awaitedPods() []*corev1.Pod {
	pods := slices.DeleteFunc(slices.Clone(o.pods), func(pod *corev1.Pod) bool {
		switch {
		case o.workload.Kind == "Pod", o.workload.Kind == "Job":
			return false
		case o.parent == nil, pod.DeletionTimestamp != nil, !metav1.IsControlledBy(pod, o.parent):
			return true
		}
		return !o.workload.hasRevisionOf(pod) && !o.workload.isHeldBack(pod)
	})
	slices.SortStableFunc(pods, func(a, b *corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return pods
}

// symptoms returns what is wrong with the object, the gravest first.
func (o observation) symptoms() (all []Symptom) {
	var newest time.Time
	for _, pod := range o.awaitedPods() {
		all = append(all, podSymptoms(pod, o.events)...)
		newest = later(newest, pod.CreationTimestamp.Time)
	}
	all = append(all, o.createFailure(newest)...)
	for _, claim := range o.claims {
		all = append(all, claimSymptoms(claim, o.events)...)
	}
	if o.workload == nil && len(o.claims) == 0 {
		all = append(all, o.ownSymptoms()...)
	}
	for i := range all {
		all[i].Workload = o.identity()
	}
	return bySeverity(all)
}

func (o observation) identity() events.Object {
	return events.Object{Group: o.object.GroupVersionKind().Group, Kind: o.object.GetKind(), Namespace: o.object.GetNamespace(), Name: o.object.GetName()}
}

// createFailure says why a controller cannot create a pod. Only a ReplicaSet or a ReplicationController has
// a condition for that. For other kinds, a warning Event counts until a newer pod exists.
func (o observation) createFailure(lastCreated time.Time) []Symptom {
	if o.parent == nil || !o.podsKnown {
		return nil
	}
	s := Symptom{category: createFailed, severity: transient, backsOff: true}
	// If some pods were created, the rollout may still be progressing within its quota.
	if lastCreated.IsZero() {
		s.severity = fatalAfterGrace
	}
	e := latest(o.events, o.parent.UID, withReason("FailedCreate"))
	if e != nil {
		s.Reason, s.Message = e.Reason, e.Message
		s.attempt = occurrence(e)
	}
	for _, c := range o.parent.Status.Conditions {
		if c.Type == appsv1.ReplicaSetReplicaFailure && c.Status == corev1.ConditionTrue {
			s.Reason, s.Message = c.Reason, c.Message
			return []Symptom{s}
		}
	}
	if e != nil && o.parent.Kind != "ReplicaSet" && o.parent.Kind != "ReplicationController" && timeOf(e).After(lastCreated) {
		return []Symptom{s}
	}
	return nil
}

// ownSymptoms returns those of an object that is neither a workload nor a claim.
func (o observation) ownSymptoms() (all []Symptom) {
	add := func(s Symptom) {
		s.Object = o.identity()
		all = append(all, s)
	}
	if c, ok := findCondition(o.object, "NamesAccepted", "False"); ok && kindOf(o.object) == "apiextensions.k8s.io/CustomResourceDefinition" {
		s := symptom(givenUp, fatal, c.reason, c.message)
		s.inherited = true // a CRD's status does not say which generation it is about
		add(s)
	}
	if c, ok := findCondition(o.object, "Stalled", "True"); ok && !behind(o.object, cmp.Or(c.observedGeneration, field(o.object.Object, "status", "observedGeneration"))) {
		add(symptom(givenUp, fatalAfterGrace, cmp.Or(c.reason, c.kind), c.message))
	}
	if e := latest(o.events, o.object.GetUID(), func(*corev1.Event) bool { return true }); e != nil {
		add(eventSymptom(e))
	}
	return all
}

// isExcused reports whether all that the object lacks is something that Kubernetes will not do by itself.
func (o observation) isExcused() bool {
	if o.workload == nil {
		return len(o.claims) == 1 && o.awaitsConsumer(o.claims[0])
	}
	if !o.workload.updatesOnDelete() || !o.workload.isObserved() {
		return false
	}
	// Only the user replaces a pod of an earlier revision, however broken it is.
	unready := func(pod *corev1.Pod) bool { return !isReady(pod) && pod.DeletionTimestamp == nil }
	return slices.ContainsFunc(o.pods, unready) && !slices.ContainsFunc(o.awaitedPods(), unready)
}

// awaitsConsumer reports whether a claim gets no volume until a pod is given a node. Its
// Events say that to a user who may not read its class.
func (o observation) awaitsConsumer(claim *corev1.PersistentVolumeClaim) bool {
	if claim.Status.Phase != corev1.ClaimPending || claim.Spec.VolumeName != "" || claim.Annotations["volume.kubernetes.io/selected-node"] != "" {
		return false
	}
	return o.bindsLate || latest(o.events, claim.UID, withReason("WaitForFirstConsumer", "WaitForPodScheduled")) != nil
}

// slowPod names a pod that the workload waits for, and its state.
func (o observation) slowPod() string {
	if o.workload == nil || o.workload.Kind == "Pod" {
		return ""
	}
	pods := slices.Concat(o.awaitedPods(), o.pods)
	// An old pod that does not go holds up a rollout too.
	if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return !hasStopped(pod) && (!isReady(pod) || pod.DeletionTimestamp != nil) }); i >= 0 {
		return "pod " + pods[i].Name + " is " + stateOf(pods[i])
	}
	return ""
}
