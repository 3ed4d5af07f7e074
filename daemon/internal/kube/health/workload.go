package health

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/events"
)

func hasPods(o events.Object) bool {
	switch o.Group + "/" + o.Kind {
	case "/Pod", "/ReplicationController", "apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "apps/ReplicaSet", "batch/Job":
		return true
	}
	return false
}

// workload has the fields that matter of every kind that [hasPods].
type workload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas            int32                            `json:"replicas"`
		Paused              bool                             `json:"paused"`
		Template            corev1.PodTemplateSpec           `json:"template"`
		PodManagementPolicy appsv1.PodManagementPolicyType   `json:"podManagementPolicy"`
		UpdateStrategy      appsv1.StatefulSetUpdateStrategy `json:"updateStrategy"`
		Ordinals            appsv1.StatefulSetOrdinals       `json:"ordinals"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64                        `json:"observedGeneration"`
		UpdateRevision     string                       `json:"updateRevision"`
		Conditions         []appsv1.ReplicaSetCondition `json:"conditions"`

		AvailableReplicas int32 `json:"availableReplicas"`
		UpdatedReplicas   int32 `json:"updatedReplicas"`
		// A DaemonSet has its own names for its counts.
		DesiredNumberScheduled int32 `json:"desiredNumberScheduled"`
		NumberAvailable        int32 `json:"numberAvailable"`
		UpdatedNumberScheduled int32 `json:"updatedNumberScheduled"`
	} `json:"status"`
}

func (w *workload) wanted() int32    { return w.Spec.Replicas + w.Status.DesiredNumberScheduled }
func (w *workload) serving() int32   { return w.Status.AvailableReplicas + w.Status.NumberAvailable }
func (w *workload) updated() int32   { return w.Status.UpdatedReplicas + w.Status.UpdatedNumberScheduled }
func (w *workload) isObserved() bool { return w.Status.ObservedGeneration >= w.Generation }

// available returns what is missing until all the pods are available, of whatever revision.
func (w *workload) available() string {
	switch {
	case !w.isObserved():
		return notObserved(w.Generation)
	case w.serving() < w.wanted():
		return fmt.Sprintf("Available: %d/%d", w.serving(), w.wanted())
	}
	return ""
}

func (w *workload) updatesOnDelete() bool {
	return w.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

// isHeldBack reports whether a StatefulSet's partition keeps a pod at its revision. The partition counts from the first ordinal.
func (w *workload) isHeldBack(pod *corev1.Pod) bool {
	rolling := cmp.Or(w.Spec.UpdateStrategy.RollingUpdate, &appsv1.RollingUpdateStatefulSetStrategy{})
	return rolling.Partition != nil && ordinalOf(pod) < int(w.Spec.Ordinals.Start+*rolling.Partition)
}

// ordinalOf reads the name of a StatefulSet's pod, as only Kubernetes 1.28 and later put the ordinal in a label.
func ordinalOf(pod *corev1.Pod) int {
	ordinal, _ := strconv.Atoi(pod.Name[strings.LastIndex(pod.Name, "-")+1:])
	return ordinal
}

// isNewestOf reports whether a ReplicaSet has a Deployment's template.
func (w *workload) isNewestOf(deployment *workload) bool {
	template := w.Spec.Template
	template.Labels = maps.Clone(template.Labels)
	delete(template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	return equality.Semantic.DeepEqual(template, deployment.Spec.Template)
}

// hasRevisionOf reports whether one of a controller's own pods is of its newest revision.
func (w *workload) hasRevisionOf(pod *corev1.Pod) bool {
	switch w.Kind {
	case "StatefulSet":
		return w.isObserved() && pod.Labels[appsv1.StatefulSetRevisionLabel] == w.Status.UpdateRevision
	case "DaemonSet":
		return pod.Labels["pod-template-generation"] == w.Annotations[appsv1.DeprecatedTemplateGeneration]
	}
	return true
}

// notRolledOut says which part of a change a ready workload is not going to carry out by itself, if any.
func (w *workload) notRolledOut() string {
	switch {
	case w.Spec.Paused:
		return "is paused, so no change of its pods is rolled out"
	case w.updatesOnDelete() && w.updated() < w.wanted():
		return fmt.Sprintf("updates OnDelete, so %d of its %d pods keep an earlier revision until you delete them", w.wanted()-w.updated(), w.wanted())
	}
	return ""
}
