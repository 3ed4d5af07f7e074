package health

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// Ready waits until an object does its job, by the rules in docs/reference/readiness.md. Only the failure
// of a Job or a Pod is final: Kubernetes goes on trying with everything else.
func Ready(obj *unstructured.Unstructured) (string, error) {
	switch {
	case obj == nil:
		return "not found", nil
	case hasEnded(obj):
		return Completed(obj)
	case obj.GetDeletionTimestamp() != nil:
		return "being deleted", nil
	}
	switch kindOf(obj) {
	case "/Pod":
		return podReady(obj)
	case "/Service":
		return serviceReady(typed[corev1.Service](obj)), nil
	case "/ReplicationController":
		return typed[workload](obj).available(), nil
	case "apps/StatefulSet", "apps/DaemonSet":
		return setReady(obj)
	case "apps/Deployment":
		if typed[workload](obj).Spec.Paused {
			return "", nil
		}
	case "batch/Job":
		if isSuspended(obj) {
			return "", nil
		}
	}
	if status.GetLegacyConditionsFn(obj) == nil {
		return readyByConditions(obj), nil
	}
	return current(obj)
}

// current asks kstatus about one of the kinds that it knows.
func current(obj *unstructured.Unstructured) (string, error) {
	result, err := status.Compute(obj)
	if err != nil || result.Status == status.CurrentStatus {
		return "", err
	}
	return cmp.Or(result.Message, string(result.Status)), nil
}

func podReady(obj *unstructured.Unstructured) (string, error) {
	if missing, err := Completed(obj); missing == "" {
		return "", err
	}
	pod := typed[corev1.Pod](obj)
	// The status of a pod whose image was changed in place is for a while that of the old one.
	if isReady(pod) && (pod.Status.ObservedGeneration == 0 || pod.Status.ObservedGeneration >= pod.Generation) {
		return "", nil
	}
	return stateOf(pod), nil
}

func serviceReady(s *corev1.Service) string {
	if s.Spec.Type == corev1.ServiceTypeLoadBalancer && len(s.Status.LoadBalancer.Ingress)+len(s.Spec.ExternalIPs) == 0 {
		return "its load balancer has no address"
	}
	return ""
}

// setReady judges a StatefulSet or a DaemonSet. Under OnDelete, kstatus passes any
// StatefulSet, and waits for a DaemonSet's pods to be replaced.
func setReady(obj *unstructured.Unstructured) (string, error) {
	w := typed[workload](obj)
	if w.updatesOnDelete() {
		return w.available(), nil
	}
	missing, err := current(obj)
	return cmp.Or(missing, w.available()), err
}

// readyByConditions goes by the conventions that most controllers follow, and passes over
// whatever part of a status does not.
func readyByConditions(obj *unstructured.Unstructured) string {
	if behind(obj, field(obj.Object, "status", "observedGeneration")) {
		return notObserved(obj.GetGeneration())
	}
	for _, c := range conditionsOf(obj) {
		switch {
		case c.kind == "Ready" && behind(obj, c.observedGeneration):
			return notObserved(obj.GetGeneration())
		case c.is("Ready", "False"), c.is("Ready", "Unknown"), c.is("Reconciling", "True"), c.is("Stalled", "True"):
			return cmp.Or(c.message, c.reason, c.kind+" is "+c.status)
		}
	}
	return ""
}

func notObserved(generation int64) string {
	return fmt.Sprintf("its controller has not seen generation %d", generation)
}
