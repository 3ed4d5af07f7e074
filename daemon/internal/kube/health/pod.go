package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// noSuchImage matches how containerd, CRI-O and Docker report that a registry lacks an image. It does not match
// a denial, as a pull secret may yet be created, or the "not found" of a node that has lost part of a download.
var noSuchImage = regexp.MustCompile(`failed to resolve (?:reference "[^"]+"|image): \S+: not found|no match for platform in manifest|` +
	`manifest unknown|name unknown|manifest for \S+ not found`)

// podSymptoms reads a pod's status, and the warnings that the cluster has posted.
func podSymptoms(pod *corev1.Pod, events []*corev1.Event) (all []Symptom) {
	// A pod that its node has evicted or turned away says so, and its containers' exits mean nothing.
	if pod.Status.Phase == corev1.PodFailed && pod.Status.Reason != "" {
		all = append(all, symptom(category(pod.Status.Reason), transient, pod.Status.Reason, pod.Status.Message))
	} else {
		all = append(statusSymptoms(pod), warningSymptoms(pod, events)...)
	}
	for i, s := range all {
		all[i].Pod, all[i].about, all[i].Image = pod.Name, pod.UID, containerOf(pod, s.Container).Image
		// Its controller tries again with another pod, and a Job says when it gives up.
		if hasStopped(pod) || pod.Spec.RestartPolicy == corev1.RestartPolicyNever && s.category == crashing {
			all[i].severity = transient
		}
	}
	return all
}

func statusSymptoms(pod *corev1.Pod) (all []Symptom) {
	for i, status := range statusesOf(pod) {
		keepsRunning := pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && !hasStopped(pod)
		if i < len(pod.Status.InitContainerStatuses) {
			keepsRunning = keepsRunning && containerOf(pod, status.Name).RestartPolicy != nil // a sidecar
		}
		if s, ok := containerSymptom(status, keepsRunning); ok {
			s.Container = status.Name
			all = append(all, s)
		}
	}
	if c := conditionOf(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse {
		all = append(all, symptom(unschedulable, transient, c.Reason, c.Message))
	}
	return all
}

// containerSymptom takes whether the kubelet starts the container again even after a success.
func containerSymptom(c corev1.ContainerStatus, keepsRunning bool) (Symptom, bool) {
	waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{})
	switch waiting.Reason {
	case "InvalidImageName", "ErrImageNeverPull":
		return symptom(badImage, fatal, waiting.Reason, waiting.Message), true
	case "ErrImagePull", "ImagePullBackOff", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed":
		return pullSymptom(waiting), true
	case "CreateContainerConfigError", "CreateContainerError":
		return symptom(badSetup, fatalAfterGrace, waiting.Reason, waiting.Message), true
	}

	s := Symptom{category: crashing, severity: fatalAfterGrace, backsOff: true, attempt: strconv.Itoa(int(c.RestartCount))}
	switch now, before := c.State.Terminated, c.LastTerminationState.Terminated; {
	case waiting.Reason == "CrashLoopBackOff", waiting.Reason == "RunContainerError", waiting.Reason == "PostStartHookError":
		s.Reason, s.Message = waiting.Reason, waiting.Message
		if before != nil {
			s.Message = exit(before) + "; " + s.Message
		}
	case now != nil && (now.ExitCode != 0 || keepsRunning):
		s.Reason, s.Message = cmp.Or(now.Reason, "Error"), exit(now)
		// The kubelet is backing off by now, though the status may not say so for another 15 s.
		if c.RestartCount > 0 {
			s.Reason, s.Message = "CrashLoopBackOff", fmt.Sprintf("%s in run %d", s.Message, c.RestartCount+1)
		}
	case now == nil && before != nil && !c.Ready:
		// The symptom stays until the container is ready, but is not fatal while it runs.
		s.Reason, s.Message = "Restarted", exit(before)
		s.severity = transient
		s.attempt = ""
	default:
		return Symptom{}, false
	}
	return s, true
}

// pullSymptom knows that the kubelet reports a failed pull only at its next pass over the
// pod, and that ImagePullBackOff stands between any two such reports.
func pullSymptom(waiting *corev1.ContainerStateWaiting) Symptom {
	s := symptom(badImage, fatalAfterGrace, waiting.Reason, waiting.Message)
	s.backsOff = true
	s.lag = retryPeriod
	if waiting.Reason != "ImagePullBackOff" {
		s.attempt = waiting.Reason
	}
	if noSuchImage.MatchString(waiting.Message) {
		s.severity = fatal
	}
	return s
}

// exit leaves out the termination message, which may be the end of the container's log.
func exit(t *corev1.ContainerStateTerminated) string {
	return fmt.Sprintf("exit code %d (%s)", t.ExitCode, cmp.Or(t.Reason, "Error"))
}

// stateOf describes a pod that is not ready, much as kubectl's STATUS column does.
func stateOf(pod *corev1.Pod) string {
	if pod.DeletionTimestamp != nil {
		return "Terminating"
	}
	for _, c := range pod.Status.InitContainerStatuses {
		if c.State.Running != nil && pod.Status.Phase == corev1.PodPending && !c.Ready {
			return "running its init container " + c.Name
		}
	}
	for _, c := range statusesOf(pod) {
		if c.State.Waiting != nil && c.State.Waiting.Reason != "" {
			return "in state " + c.State.Waiting.Reason
		}
	}
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil }) &&
		pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		return "waiting for a restart"
	}
	if pod.Status.Phase == corev1.PodRunning {
		return "Running and not ready"
	}
	return string(cmp.Or(pod.Status.Phase, corev1.PodPending))
}

func isReady(pod *corev1.Pod) bool {
	return conditionOf(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func hasStopped(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func conditionOf(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

func statusesOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// containerOf returns a container's spec. Its status has whatever name the node knows the image by.
func containerOf(pod *corev1.Pod, name string) corev1.Container {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if c.Name == name {
			return c
		}
	}
	return corev1.Container{}
}
