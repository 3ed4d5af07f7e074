package health

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// warningSymptoms returns the warnings about a pod that still hold, and that say more than its status.
func warningSymptoms(pod *corev1.Pod, events []*corev1.Event) (all []Symptom) {
	if isReady(pod) || pod.Status.Phase == corev1.PodSucceeded {
		return nil
	}
	statuses := statusesOf(pod)
	setUp := conditionOf(pod, corev1.PodReadyToStartContainers).Status == corev1.ConditionTrue ||
		slices.ContainsFunc(statuses, func(c corev1.ContainerStatus) bool { return c.State.Waiting == nil })

	for _, e := range newestFirst(events, pod.UID) {
		s := eventSymptom(e)
		holds := true
		switch e.Reason {
		case "Failed", "BackOff", "InspectFailed", "ErrImageNeverPull", "FailedScheduling":
			holds = false
		case "FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox", "NetworkNotReady":
			holds = !setUp
			s.category = badSetup
			if missingObject.MatchString(e.Message) {
				s.severity = fatalAfterGrace
			}
		case "FailedToRetrieveImagePullSecret":
			holds = pod.Status.Phase == corev1.PodPending
		case "Unhealthy":
			s = probeSymptom(pod, e)
			holds = slices.ContainsFunc(statuses, func(c corev1.ContainerStatus) bool { return c.Name == s.Container && !c.Ready })
		case "FailedPostStartHook", "FailedPreStopHook", "ProbeWarning":
			s.Message, s.output = "", e.Message
		}
		if holds {
			all = append(all, s)
		}
	}
	return distinct(all)
}

// containerPath matches the part of a pod that an Event is about, as in spec.containers{web}.
var containerPath = regexp.MustCompile(`\{(.+)}$`)

func eventSymptom(e *corev1.Event) Symptom {
	s := symptom(category(e.Reason), transient, e.Reason, e.Message)
	s.backsOff = true
	s.attempt = occurrence(e)
	if match := containerPath.FindStringSubmatch(e.InvolvedObject.FieldPath); match != nil {
		s.Container = match[1]
	}
	return s
}

// probeSymptom reads a message such as "Readiness probe failed: dial tcp ...".
func probeSymptom(pod *corev1.Pod, e *corev1.Event) Symptom {
	s := eventSymptom(e)
	verdict, detail, _ := strings.Cut(e.Message, ": ")
	kind, _, _ := strings.Cut(verdict, " ")
	s.category = category(kind + " probe")
	s.probe = true
	c := containerOf(pod, s.Container)
	probe := map[string]*corev1.Probe{"Readiness": c.ReadinessProbe, "Liveness": c.LivenessProbe, "Startup": c.StartupProbe}[kind]
	if probe != nil && probe.Exec != nil {
		s.Message, s.output = verdict, detail
	}
	return s
}

// claimSymptoms says why a claim is not bound.
func claimSymptoms(claim *corev1.PersistentVolumeClaim, events []*corev1.Event) []Symptom {
	var s Symptom
	// A claim that no volume fits gets an Event that is no warning.
	switch e := latest(events, claim.UID, func(e *corev1.Event) bool { return e.Type == corev1.EventTypeWarning || e.Reason == "FailedBinding" }); {
	case claim.Status.Phase == corev1.ClaimLost:
		s = symptom(givenUp, fatalAfterGrace, "Lost", "its volume no longer exists")
	case e == nil:
		return nil
	default:
		s = eventSymptom(e)
	}
	if missingObject.MatchString(s.Message) {
		s.severity = fatalAfterGrace
	}
	s.about = claim.UID
	s.Object.Kind, s.Object.Namespace, s.Object.Name = "PersistentVolumeClaim", claim.Namespace, claim.Name
	return []Symptom{s}
}

// latest returns the last Event about an object that matches, or nil.
func latest(events []*corev1.Event, about types.UID, match func(*corev1.Event) bool) *corev1.Event {
	all := newestFirst(events, about)
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

func withReason(reasons ...string) func(*corev1.Event) bool {
	return func(e *corev1.Event) bool { return slices.Contains(reasons, e.Reason) }
}

func newestFirst(events []*corev1.Event, about types.UID) (some []*corev1.Event) {
	// An Event's time is in whole seconds. Among equals, the one whose name sorts last was made last.
	for _, e := range slices.Backward(events) {
		if e.InvolvedObject.UID == about {
			some = append(some, e)
		}
	}
	slices.SortStableFunc(some, func(a, b *corev1.Event) int { return timeOf(b).Compare(timeOf(a)) })
	return some
}

// occurrence changes each time that an Event is repeated.
func occurrence(e *corev1.Event) string { return e.Name + "@" + e.ResourceVersion }

func timeOf(e *corev1.Event) time.Time {
	at := later(e.LastTimestamp.Time, e.CreationTimestamp.Time)
	if e.Series != nil {
		return later(at, e.Series.LastObservedTime.Time)
	}
	return at
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
