package health

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// clockSkew is how far a node's clock may be behind this machine's.
const clockSkew = time.Minute

// uptime holds since when each of a workload's pods is known to have been ready.
type uptime map[podRun]time.Time

// podRun is a pod between two restarts.
type podRun struct {
	pod      types.UID
	restarts int32
}

// mustStayUp reports whether a subject is not ready until its pods have been for a time. A Job's are meant to end.
func (w *waiting) mustStayUp(t *tracked) bool {
	return w.MinReady > 0 && t.object != nil && hasPods(t.Object) && t.Kind != "Job"
}

// advance takes a workload's pods as they are now. It returns what is missing
// until they have been ready for a time, and when that could be so.
func (u *uptime) advance(o observation, minReady time.Duration, now time.Time) (missing string, due time.Time) {
	before := *u
	*u = uptime{}
	for _, pod := range o.pods {
		if !isReady(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		run, since := runOf(pod)
		(*u)[run] = earlier(before[run], earlier(now, since.Add(clockSkew)))
		due = later(due, (*u)[run].Add(minReady))
	}
	// The watch on the pods may be behind that on the workload.
	if !o.podsKnown || len(*u) < int(o.workload.serving()) {
		due = time.Time{}
	} else if !now.Before(due) {
		return "", time.Time{}
	}
	return fmt.Sprintf("its pods have not stayed ready for %s", minReady), due
}

// runOf also returns when the run got ready, by the node's clock.
func runOf(pod *corev1.Pod) (run podRun, since time.Time) {
	run.pod = pod.UID
	since = conditionOf(pod, corev1.PodReady).LastTransitionTime.Time
	for _, c := range statusesOf(pod) {
		run.restarts += c.RestartCount
		if c.State.Running != nil {
			since = later(since, c.State.Running.StartedAt.Time)
		}
	}
	return run, since
}
