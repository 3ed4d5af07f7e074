package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func object(t *testing.T, text string) *unstructured.Unstructured {
	if text == "" {
		return nil
	}
	obj := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(text), &obj.Object))
	return obj
}

// set returns a workload at the revision "new", with a pod for each word such as "old" or "new-ready".
func set(t *testing.T, kind, spec, pods string) observation {
	o := observation{podsKnown: true, object: object(t, fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, spec: {%s}, status: {updateRevision: new},
		metadata: {uid: set, annotations: {deprecated.daemonset.template.generation: new}}}`, kind, spec))}
	o.workload = typed[workload](o.object)
	o.parent = o.workload
	for i, word := range strings.Fields(pods) {
		revision, ready := strings.CutSuffix(word, "-ready")
		pod := waitingPod("InvalidImageName", "")
		if ready {
			pod.Status = corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}}
		}
		pod.Name, pod.UID = fmt.Sprint("web-", int(o.workload.Spec.Ordinals.Start)+i), types.UID(fmt.Sprint(i))
		pod.OwnerReferences = []metav1.OwnerReference{{UID: "set", Controller: new(true)}}
		pod.Labels = map[string]string{"pod-template-generation": revision, appsv1.StatefulSetRevisionLabel: revision}
		o.pods = append(o.pods, pod)
	}
	return o
}

func TestWhichPodsCount(t *testing.T) {
	const (
		ordered   = "podManagementPolicy: OrderedReady"
		partition = ordered + ", updateStrategy: {rollingUpdate: {partition: 1}}"
		onDelete  = ordered + ", updateStrategy: {type: OnDelete}"
	)
	for _, c := range []struct {
		kind, spec, pods   string
		troubled, blocking string
		excused            bool
	}{
		{kind: "DaemonSet", pods: "old new", troubled: "web-1"},
		{kind: "StatefulSet", spec: ordered, pods: "new-ready old", blocking: "web-1"},
		{kind: "StatefulSet", spec: ordered, pods: "old old", blocking: "web-0"},
		{kind: "StatefulSet", spec: ordered, pods: "new old", troubled: "web-0"},
		{kind: "StatefulSet", spec: "podManagementPolicy: Parallel", pods: "old"},
		{kind: "StatefulSet", spec: partition, pods: "old old-ready", troubled: "web-0"},
		{kind: "StatefulSet", spec: partition, pods: "old-ready old", blocking: "web-1"},
		{kind: "StatefulSet", spec: partition + ", ordinals: {start: 5}", pods: "old old-ready", troubled: "web-5"},
		{kind: "StatefulSet", spec: partition + ", ordinals: {start: 5}", pods: "old-ready old", blocking: "web-6"},
		{kind: "StatefulSet", spec: ordered + ", ordinals: {start: 9}", pods: "old old", blocking: "web-9"},
		{kind: "StatefulSet", spec: onDelete, pods: "old new-ready", excused: true},
		{kind: "StatefulSet", spec: onDelete, pods: "old-ready new", troubled: "web-1"},
		{kind: "DaemonSet", spec: "updateStrategy: {type: OnDelete}", pods: "old new", troubled: "web-1"},
		{kind: "DaemonSet", spec: "updateStrategy: {type: OnDelete}"},
	} {
		o := set(t, c.kind, c.spec, c.pods)
		var troubled, blocking string
		for _, s := range o.symptoms() {
			troubled += s.Pod
		}
		if pod := o.blockingPod(); pod != nil {
			blocking = pod.Name
		}
		assert.Equal(t, c.troubled, troubled, c)
		assert.Equal(t, c.blocking, blocking, c)
		assert.Equal(t, c.excused, o.isExcused(), c)
	}
}

func TestAPodThatKeepsComingBackIsDeletedTwice(t *testing.T) {
	pod, start := set(t, "StatefulSet", "", "old").pods[0], time.Now()
	var b blocker
	var deletedAt []time.Duration
	for since := time.Duration(0); since < time.Hour; since += time.Second {
		if deletes, _ := b.advance(pod, start.Add(since)); deletes {
			deletedAt = append(deletedAt, since)
			pod.UID += "+"
		}
	}
	assert.Equal(t, []time.Duration{0, time.Second + blockingTime}, deletedAt)
}

func TestHowFarARunHasCome(t *testing.T) {
	const (
		running   = "{state: {running: {}}}"
		creating  = "{state: {waiting: {reason: ContainerCreating}}}"
		noImage   = "{state: {waiting: {reason: ImagePullBackOff}}}"
		crashing  = "{state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}}"
		completed = "{state: {terminated: {exitCode: 0}}}"
	)
	for name, c := range map[string]struct {
		status, init, containers string
		podsUnknown              bool
		want                     Run
	}{
		"no pod yet":                    {},
		"pods that cannot be read":      {podsUnknown: true, want: Run{Started: true}},
		"a failed pod that has gone":    {status: "failed: 1", want: Run{Started: true}},
		"a pod that is being made":      {containers: creating},
		"a missing image":               {containers: noImage, want: Run{Stalled: true}},
		"at work":                       {containers: running, want: Run{Started: true}},
		"at work in an init container":  {init: running, containers: creating, want: Run{Started: true}},
		"a missing image after an init": {init: completed, containers: noImage, want: Run{Started: true, Stalled: true}},
		"between two crashes":           {containers: crashing, want: Run{Started: true, Stalled: true}},
		"at work beside a crash":        {containers: crashing + ", " + running, want: Run{Started: true}},
	} {
		o := observation{object: object(t, "{apiVersion: batch/v1, kind: Job, status: {"+c.status+"}}"), podsKnown: !c.podsUnknown}
		if c.containers != "" {
			o.pods = append(o.pods, typed[corev1.Pod](object(t, "{status: {initContainerStatuses: ["+c.init+"], containerStatuses: ["+c.containers+"]}}")))
		}
		assert.Equal(t, c.want, o.run(), name)
	}
}

func TestAClaimIsExcusedOnlyUntilItHasANode(t *testing.T) {
	claim := &corev1.PersistentVolumeClaim{Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}}
	o := observation{claims: []*corev1.PersistentVolumeClaim{claim}}
	assert.False(t, o.isExcused())
	o.events = []*corev1.Event{{Reason: "WaitForFirstConsumer"}}
	assert.True(t, o.isExcused())
	claim.Annotations = map[string]string{"volume.kubernetes.io/selected-node": "a"}
	assert.False(t, o.isExcused())
}

func TestAControllerThatHasGivenUpEndsTheWait(t *testing.T) {
	const stalled = "{kind: Widget, metadata: {generation: 2}, status: {conditions: [{type: Stalled, status: 'True', observedGeneration: %d}]}}"
	assert.Empty(t, observation{object: object(t, fmt.Sprintf(stalled, 1))}.symptoms())
	for _, text := range []string{
		fmt.Sprintf(stalled, 2),
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, status: {conditions: [{type: NamesAccepted, status: 'False'}]}}",
	} {
		var h symptomHistory
		symptoms := observation{object: object(t, text)}.symptoms()
		first := h.advance(symptoms, time.Minute, time.Now())
		require.NoError(t, first.failure)
		assert.Error(t, h.advance(symptoms, time.Minute, first.due).failure)
	}
}

func TestUptime(t *testing.T) {
	o := set(t, "DaemonSet", "", "new-ready")
	o.workload.Status.NumberAvailable = 1
	var u uptime
	start := time.Now()
	upAt := func(second time.Duration) bool {
		missing, _ := u.advance(o, 10*time.Second, start.Add(second*time.Second))
		return missing == ""
	}
	assert.False(t, upAt(0))
	o.pods[0].Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 1}}
	assert.False(t, upAt(9))
	assert.False(t, upAt(18), "it has restarted")
	assert.True(t, upAt(19))

	u = nil
	assert.True(t, upAt(3600), "it has long been up")
	o.pods = nil
	assert.False(t, upAt(3600), "its pod is not known yet")
}
