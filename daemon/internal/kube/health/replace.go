package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/timescale"
)

// blockingTime is how long a pod that may recover has to do so, before it is deleted for holding up a rollout.
var blockingTime = timescale.Of(30 * time.Second)

// maxDeletions is how often one wait deletes a pod of one name. A controller may keep making it as it was.
const maxDeletions = 2

// blocker follows the pods that hold up a StatefulSet's rollout during a wait.
type blocker struct {
	// uid is the pod that has done so since a time, if any.
	uid   types.UID
	since time.Time
	// deleted lists, for each name, the pods that were to be deleted.
	deleted map[string][]types.UID
}

// advance takes the pod that holds up the rollout now, which may be nil, and reports whether to delete it.
// If not, due is when time alone could change that, or zero. A pod that has come back gets its time to recover.
func (b *blocker) advance(pod *corev1.Pod, now time.Time) (deletes bool, due time.Time) {
	if pod == nil {
		b.uid = ""
		return false, time.Time{}
	}
	if b.uid != pod.UID {
		b.uid, b.since = pod.UID, now
	}
	earlier := b.deleted[pod.Name]
	if len(earlier) >= maxDeletions || slices.Contains(earlier, pod.UID) {
		return false, time.Time{}
	}
	mayRecover := len(earlier) > 0 || !isHopeless(pod)
	if due := b.since.Add(blockingTime); mayRecover && now.Before(due) {
		return false, due
	}
	if b.deleted == nil {
		b.deleted = map[string][]types.UID{}
	}
	b.deleted[pod.Name] = append(earlier, pod.UID)
	return true, time.Time{}
}

// blockingPod returns the pod of an earlier revision that a StatefulSet's controller waits for, or nil.
// That replaces no pod until all are ready, and so never replaces this one.
func (o observation) blockingPod() *corev1.Pod {
	w := o.workload
	if w.Spec.PodManagementPolicy != appsv1.OrderedReadyPodManagement || w.updatesOnDelete() || !w.isObserved() {
		return nil
	}
	unready := slices.DeleteFunc(slices.Clone(o.pods), func(pod *corev1.Pod) bool { return isReady(pod) && pod.DeletionTimestamp == nil })
	if len(unready) == 0 {
		return nil
	}
	pod := slices.MinFunc(unready, func(a, b *corev1.Pod) int { return cmp.Compare(ordinalOf(a), ordinalOf(b)) })
	if pod.DeletionTimestamp != nil || w.hasRevisionOf(pod) || w.isHeldBack(pod) {
		return nil
	}
	return pod
}

// isHopeless reports whether a pod that is not ready never was, or has trouble that does not pass by itself.
func isHopeless(pod *corev1.Pod) bool {
	unreadySince, started := conditionOf(pod, corev1.PodReady).LastTransitionTime, pod.Status.StartTime
	// The kubelet writes both at first sight, in whole seconds.
	return started == nil || !unreadySince.After(started.Add(time.Second)) ||
		slices.ContainsFunc(statusSymptoms(pod), func(s Symptom) bool { return s.severity != transient })
}

// backedOffPods returns the inherited pods that never started for want of an image. The kubelet may leave those
// alone for five minutes, and pulls at once for their replacements. A Job would count a deleted pod as a failed try.
func (o observation) backedOffPods(inherited map[types.UID]bool) []*corev1.Pod {
	if w := o.workload; w.Kind == "Pod" || w.Kind == "Job" || w.updatesOnDelete() {
		return nil
	}
	return slices.DeleteFunc(o.awaitedPods(), func(pod *corev1.Pod) bool {
		return !inherited[pod.UID] || pod.Status.Phase != corev1.PodPending ||
			!slices.ContainsFunc(statusSymptoms(pod), func(s Symptom) bool { return s.category == badImage })
	})
}

// replacePods deletes the pods that stand in a workload's way, so that its controller makes new ones.
// Both kinds are bounded: blocking pods by [maxDeletions], and backed-off ones by being there before the try.
func (w *waiting) replacePods(ctx context.Context, t *tracked, o observation, now time.Time) error {
	if o.workload == nil || !w.Diagnoser.DeletesPods {
		return nil
	}
	pod := o.blockingPod()
	deletes, due := t.blocker.advance(pod, now)
	if deletes {
		return w.deletePods(ctx, t, []*corev1.Pod{pod}, "HoldsUpRollout", "it is of an earlier revision and not ready, so it has to be deleted")
	}
	w.lookAgain(due)
	return w.deletePods(ctx, t, o.backedOffPods(w.Diagnoser.inherited), "PullsAgain",
		"its image could not be pulled before this step, so it is deleted to have that tried at once")
}

// deletePods records the deletion first, and asks for none twice.
func (w *waiting) deletePods(ctx context.Context, t *tracked, pods []*corev1.Pod, reason, why string) error {
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return w.deleted[pod.UID] })
	if len(pods) == 0 {
		return nil
	}
	if len(pods) > 1 {
		why += fmt.Sprintf(", as are %d more", len(pods)-1)
	}
	s := symptom(category(reason), transient, reason, why)
	s.Workload, s.Pod = t.Object, pods[0].Name
	if err := w.Diagnoser.Found(s); err != nil {
		return err
	}
	for _, pod := range pods {
		w.deleted[pod.UID] = true
		err := w.Diagnoser.Clients.Core.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			w.Diagnoser.Warn(fmt.Sprintf("%v; to go on, run: kubectl delete pod %s -n %s", err, pod.Name, pod.Namespace))
			return nil
		}
	}
	return w.Diagnoser.Cleared(s)
}
