package health

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/redact"
)

func waitingPod(reason, message string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web-0", UID: "pod"},
		Spec:       corev1.PodSpec{InitContainers: []corev1.Container{{Name: "setup", Image: "web:1"}}},
		Status: corev1.PodStatus{Phase: corev1.PodPending, InitContainerStatuses: []corev1.ContainerStatus{
			{Name: "setup", Image: "sha256:0", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}},
		}},
	}
}

func TestOnlyAMissingImageIsFatal(t *testing.T) {
	const notFound = `rpc error: code = NotFound desc = failed to pull and unpack image "web:1": `
	for message, want := range map[string]severity{
		notFound + `failed to resolve reference "web:1": web:1: not found`:                       fatal,
		notFound + `failed to resolve image: web:1: not found`:                                   fatal,
		notFound + `no match for platform in manifest: not found`:                                fatal,
		`reading manifest 1 in registry.example/web: manifest unknown`:                           fatal,
		notFound + `failed to extract layer sha256:1a: content digest sha256:2b: not found`:      fatalAfterGrace,
		notFound + `failed to copy: could not fetch content descriptor sha256:1a: not found`:     fatalAfterGrace,
		notFound + `failed to prepare extraction snapshot: parent snapshot sha256:1a: not found`: fatalAfterGrace,
		`Back-off pulling image "web:1"`:                                                         fatalAfterGrace,
		`pull access denied, repository does not exist or may require authorization`:             fatalAfterGrace,
		`failed to resolve reference "web:1": dial tcp: lookup registry.example: no such host`:   fatalAfterGrace,
		`failed to pull "web:not-found": 429 Too Many Requests`:                                  fatalAfterGrace,
	} {
		symptoms := podSymptoms(waitingPod("ImagePullBackOff", message), nil)
		require.Len(t, symptoms, 1)
		assert.Equal(t, want, symptoms[0].severity, message)
		assert.Equal(t, "web:1", symptoms[0].Image)
	}
}

func TestAMissingVolumeCountsUntilTheContainersStart(t *testing.T) {
	pod := waitingPod("ContainerCreating", "")
	assert.Empty(t, podSymptoms(pod, nil))
	warnings := []*corev1.Event{{
		InvolvedObject: corev1.ObjectReference{UID: pod.UID}, Reason: "FailedMount",
		Message: `MountVolume.SetUp failed for volume "tls" : secret "web-tls" not found`,
	}}
	symptoms := podSymptoms(pod, warnings)
	require.Len(t, symptoms, 1)
	assert.Equal(t, fatalAfterGrace, symptoms[0].severity)
	var redactor redact.Redactor
	redactor.AddValues(map[string]any{"secretName": "web-tls"})
	assert.Contains(t, symptoms[0].Masked(&redactor).Message, "web-tls")

	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionTrue}}
	assert.Empty(t, podSymptoms(pod, warnings))
}

func TestGraceRunsThroughRestartsAndStartsAfreshAfterRecovery(t *testing.T) {
	crashed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: "the end of the log"}}
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	symptomsAt := func(restarts int32, state corev1.ContainerState, ready bool) []Symptom {
		status := corev1.ContainerStatus{RestartCount: restarts, State: state, Ready: ready, LastTerminationState: crashed}
		return podSymptoms(&corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{status}}}, nil)
	}
	var h symptomHistory
	start := time.Now()
	at := func(second time.Duration, symptoms []Symptom) symptomUpdate {
		return h.advance(symptoms, 3*time.Minute, start.Add(second*time.Second))
	}

	first := at(0, symptomsAt(1, crashed, false))
	require.Len(t, first.found, 1)
	assert.NotContains(t, first.found[0].Message, "log")
	assert.Equal(t, symptomUpdate{cleared: first.found}, at(10, symptomsAt(2, running, true)))
	require.NoError(t, at(200, symptomsAt(2, crashed, false)).failure, "it had recovered")
	at(210, symptomsAt(3, running, true))
	require.NoError(t, at(213, symptomsAt(3, crashed, false)).failure)
	require.NoError(t, at(390, symptomsAt(3, crashed, false)).failure, "the cause may have been fixed since")
	assert.Zero(t, at(400, symptomsAt(4, running, false)), "a container that runs may yet get ready")
	assert.ErrorContains(t, at(403, symptomsAt(4, crashed, false)).failure, "not cured within the grace of 3m0s")
}

func TestGraceEndsWithoutAKubeletToo(t *testing.T) {
	var h symptomHistory
	symptoms := podSymptoms(waitingPod("ImagePullBackOff", "timeout"), nil)
	due := h.advance(symptoms, time.Second, time.Now()).due
	require.NoError(t, h.advance(symptoms, time.Second, due.Add(-1)).failure)
	assert.ErrorContains(t, h.advance(symptoms, time.Second, due).failure, "not cured")
}
