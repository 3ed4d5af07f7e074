package health

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// moment is a pod and the warnings about it, at a time after its creation.
type moment struct {
	after    time.Duration
	pod      *corev1.Pod
	warnings []*corev1.Event
}

func (m moment) symptoms() []Symptom { return bySeverity(podSymptoms(m.pod, m.warnings)) }

// recorded returns what a real kubelet went through with one of the pods of testdata/pods.yaml.
func recorded(t *testing.T, name string) (moments []moment) {
	specs, err := os.ReadFile("testdata/pods.yaml")
	require.NoError(t, err)
	documents := strings.Split(string(specs), "---\n")
	pod := corev1.Pod{Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyAlways}}
	spec := documents[slices.IndexFunc(documents, func(d string) bool { return strings.Contains(d, "{name: "+name+"}") })]
	require.NoError(t, yaml.Unmarshal([]byte(spec), &pod))

	lines, err := os.ReadFile("testdata/" + name + ".jsonl")
	require.NoError(t, err)
	var warnings []*corev1.Event
	for line := range strings.Lines(string(lines)) {
		var change struct {
			After   metav1.Duration
			Status  *corev1.PodStatus
			Warning *corev1.Event
		}
		require.NoError(t, json.Unmarshal([]byte(line), &change))
		if change.Status != nil {
			pod.Status = *change.Status
		} else {
			warnings = append(warnings, change.Warning)
		}
		moments = append(moments, moment{change.After.Duration, pod.DeepCopy(), warnings})
	}
	return moments
}

// replay returns the symptoms that a wait would have reported, and how and when it would have failed.
func replay(moments []moment, grace time.Duration, inherited bool) (found []string, failure string, at time.Duration) {
	var h symptomHistory
	var u symptomUpdate
	var symptoms []Symptom
	start := time.Now()
	for _, m := range moments {
		if !u.due.IsZero() && u.due.Before(start.Add(m.after)) {
			return found, h.advance(symptoms, grace, u.due).failure.Error(), u.due.Sub(start)
		}
		symptoms = m.symptoms()
		for i := range symptoms {
			symptoms[i].inherited = inherited
		}
		u = h.advance(symptoms, grace, start.Add(m.after))
		for _, s := range u.found {
			found = append(found, s.Reason)
		}
		if u.failure != nil {
			return found, u.failure.Error(), m.after
		}
	}
	return found, "", 0
}

func TestRecordedPods(t *testing.T) {
	const grace = 8 * time.Second
	for name, c := range map[string]struct {
		// says is in the failure, or else in the last symptoms.
		says            string
		atOnce, inGrace bool
	}{
		"healthy":         {},
		"completes":       {},
		"missing-image":   {says: "image localhost:5000/busybox:none: ErrImagePull", atOnce: true},
		"invalid-name":    {says: "InvalidImageName", atOnce: true},
		"never-pull":      {says: "ErrImageNeverPull", atOnce: true},
		"registry-down":   {says: "connection refused; pod /registry-down: FailedToRetrieveImagePullSecret", inGrace: true},
		"crashes":         {says: "CrashLoopBackOff: exit code 1 (Error)", inGrace: true},
		"crashes-later":   {says: "CrashLoopBackOff: exit code 1 (Error)", inGrace: true},
		"exits-with-zero": {says: "CrashLoopBackOff: exit code 0 (Completed)", inGrace: true},
		"init-crashes":    {says: "container setup", inGrace: true},
		"no-command":      {says: `"nothing": executable file not found`, inGrace: true},
		"missing-config":  {says: `CreateContainerConfigError: secret "main-config" not found`, inGrace: true},
		"missing-volume":  {says: `FailedMount: MountVolume.SetUp failed for volume "data" : secret "tls" not found`, inGrace: true},
		"fails":           {says: "exit code 3"},
		"evicted":         {says: "Evicted: Usage of EmptyDir"},
		"too-large":       {says: "Unschedulable: 0/1 nodes are available: 1 Insufficient cpu"},
		"wrong-port":      {says: `container main, image localhost:5000/busybox:1: Unhealthy: Readiness probe failed: Get "http://`},
		"failing-probe":   {says: "Unhealthy: Readiness probe failed"},
	} {
		t.Run(name, func(t *testing.T) {
			moments := recorded(t, name)
			found, said, at := replay(moments, grace, false)
			switch {
			case c.atOnce:
				assert.Less(t, at, grace)
				assert.NotContains(t, said, "grace")
			case c.inGrace:
				assert.Greater(t, at, grace)
				assert.Contains(t, said, "not cured within the grace of 8s")
			default:
				require.Empty(t, said)
				said = causes(moments[len(moments)-1].symptoms())
			}
			assert.Contains(t, said, c.says)
			assert.NotContains(t, said, "no database", "a probe's output")
			assert.Equal(t, c.says == "", len(found) == 0, found)

			_, said, _ = replay(moments, 0, false)
			assert.Empty(t, said, "without a grace")
		})
	}
}

func TestGraceEndsOnlyOnATryThatCameAfterIt(t *testing.T) {
	for _, name := range []string{"crashes", "crashes-later", "exits-with-zero", "no-command"} {
		moments := recorded(t, name)
		restarts := func(at time.Duration) int32 {
			i := slices.IndexFunc(moments, func(m moment) bool { return m.after >= at })
			for i+1 < len(moments) && moments[i+1].after == at {
				i++
			}
			return moments[i].pod.Status.ContainerStatuses[0].RestartCount
		}
		_, _, at := replay(moments, 6*time.Second, false)
		assert.EqualValues(t, 2, restarts(at), name)
		_, _, at = replay(moments, 28*time.Second, false)
		assert.EqualValues(t, 3, restarts(at), name)
	}
}

func TestAnInheritedPullErrorCountsOnceThePullWasTriedAgain(t *testing.T) {
	moments := recorded(t, "missing-image")
	backOff := slices.IndexFunc(moments, func(m moment) bool { return stateOf(m.pod) == "in state ImagePullBackOff" })
	// The next ErrImagePull is the late report of a pull from before this.
	began := moments[backOff].after + 5*time.Second
	late := slices.DeleteFunc(slices.Clone(moments), func(m moment) bool { return m.after < began })
	late = slices.Insert(late, 0, moment{began, moments[backOff].pod, nil})

	_, failure, at := replay(late, time.Hour, true)
	assert.Contains(t, failure, "ErrImagePull")
	assert.Greater(t, at, began+retryPeriod)
}

func TestOnlyAPodThatWasNeverReadyOrCrashesIsHopeless(t *testing.T) {
	last := func(name string) *corev1.Pod {
		moments := recorded(t, name)
		return moments[len(moments)-1].pod
	}
	for _, name := range []string{"wrong-port", "too-large", "missing-volume", "crashes"} {
		assert.True(t, isHopeless(last(name)), name)
	}
	lapsed := last("wrong-port")
	for i := range lapsed.Status.Conditions {
		lapsed.Status.Conditions[i].LastTransitionTime.Time = lapsed.Status.StartTime.Add(time.Hour)
	}
	assert.False(t, isHopeless(lapsed))
}
