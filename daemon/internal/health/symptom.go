package health

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/events"
)

// outlook says what a symptom means for a wait.
type outlook int

const (
	// passing symptoms are waited out.
	passing outlook = iota
	// grave ones end the wait once they have lasted for the grace.
	grave
	// hopeless ones end it at once.
	hopeless
)

// ailment is what stays the same while the kubelet goes through its reasons,
// such as ErrImagePull and ImagePullBackOff.
type ailment int

const (
	badImage ailment = iota
	crashing
	badSetup
	unplaced
	uncreated
	inTheWay
)

// Symptom is trouble, and what is known of it beyond the record.
type Symptom struct {
	events.Trouble
	ailment ailment
	outlook outlook
	// restarted is set if the log to read is that of the container's previous run.
	restarted bool
}

var (
	// How containerd, CRI-O and Docker pass on a registry's word that it has no
	// such image. A denial is not among them: a pull secret may be on its way.
	noSuchImage = regexp.MustCompile(`code = NotFound|: not found$|manifest unknown|name unknown|manifest for \S+ not found`)
	// The kubelet's words for a ConfigMap, a Secret or a key of one that a pod lacks.
	noSuchConfig = regexp.MustCompile(`(?:secret|configmap) "([^"]+)" not found|references non-existent \w+ key|couldn't find key \S+ in \w+ (\S+)`)
)

// Names lists the names in the symptom, which are no secret even if a value gave them.
func (s Symptom) Names() []string {
	names := []string{s.Pod, s.Container, s.Image}
	if match := noSuchConfig.FindStringSubmatch(s.Message); match != nil {
		names = append(names, match[1:]...)
	}
	return names
}

// symptomsOf reads a pod's status, and the warnings that the cluster has posted.
func symptomsOf(pod *corev1.Pod, warnings []*corev1.Event) []Symptom {
	var all []Symptom
	started := false
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		started = started || status.State.Waiting == nil
		if s, ok := containerSymptom(status); ok {
			s.Container, s.Image = status.Name, imageOf(pod, status.Name)
			// Its Job tries again with another pod, and says when it gives up.
			if pod.Spec.RestartPolicy == corev1.RestartPolicyNever && s.ailment == crashing {
				s.outlook = passing
			}
			all = append(all, s)
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			all = append(all, symptom(unplaced, passing, c.Reason, c.Message))
		}
		started = started || c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionTrue
	}
	// A volume or a network that cannot be set up shows in no status.
	if e := latest(warnings, pod.UID, "FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"); e != nil && !started && len(all) == 0 {
		s := symptom(badSetup, passing, e.Reason, e.Message)
		if noSuchConfig.MatchString(e.Message) {
			s.outlook = grave
		}
		all = append(all, s)
	}
	for i := range all {
		all[i].Pod = pod.Name
	}
	return all
}

func symptom(a ailment, o outlook, reason, message string) Symptom {
	return Symptom{Trouble: events.Trouble{Reason: reason, Message: message}, ailment: a, outlook: o}
}

func containerSymptom(c corev1.ContainerStatus) (Symptom, bool) {
	waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{})
	as := func(a ailment, o outlook) (Symptom, bool) {
		return symptom(a, o, waiting.Reason, waiting.Message), true
	}
	switch waiting.Reason {
	case "InvalidImageName", "ErrImageNeverPull":
		return as(badImage, hopeless)
	case "ErrImagePull", "ImagePullBackOff", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed":
		if noSuchImage.MatchString(waiting.Message) {
			return as(badImage, hopeless)
		}
		return as(badImage, grave)
	case "CreateContainerConfigError", "CreateContainerError":
		return as(badSetup, grave)
	}

	switch now, before := c.State.Terminated, c.LastTerminationState.Terminated; {
	case waiting.Reason == "CrashLoopBackOff", waiting.Reason == "RunContainerError":
		s, _ := as(crashing, grave)
		if s.restarted = true; before != nil {
			s.Message = exit(before) + "; " + s.Message
		}
		return s, true
	case now != nil && now.ExitCode != 0:
		return symptom(crashing, grave, now.Reason, exit(now)), true
	case now == nil && before != nil && !c.Ready:
		// It is not cured until it is ready, and not to be given up on while it runs.
		s := symptom(crashing, passing, "Restarted", exit(before))
		s.restarted = true
		return s, true
	}
	return Symptom{}, false
}

// exit leaves out the termination message, which may be the end of the container's log.
func exit(t *corev1.ContainerStateTerminated) string {
	return fmt.Sprintf("exit code %d (%s)", t.ExitCode, cmp.Or(t.Reason, "Error"))
}

// imageOf goes by the spec, since the status has whatever name the node knows the image by.
func imageOf(pod *corev1.Pod, container string) string {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if c.Name == container {
			return c.Image
		}
	}
	return ""
}
