package health

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestWhoseLogIsShown(t *testing.T) {
	var pods []*corev1.Pod
	for name, phase := range map[string]corev1.PodPhase{"a": corev1.PodRunning, "b": corev1.PodRunning, "failed": corev1.PodFailed} {
		pods = append(pods, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}, Status: corev1.PodStatus{Phase: phase}})
	}
	in := func(cat category, pod types.UID) Symptom {
		s := Symptom{category: cat, about: pod, probe: cat == "Readiness probe"}
		s.Container = "main"
		return s
	}
	crash := func(pod types.UID) Symptom { return in(crashing, pod) }
	probe := func(pod types.UID) Symptom { return in("Readiness probe", pod) }

	// Each look comes probePatience after the one before. want has the pod that is chosen at each, or "-".
	for name, c := range map[string]struct {
		looks [][]Symptom
		want  string
	}{
		"a crash at once":                   {[][]Symptom{{crash("a")}}, "a"},
		"a probe once it keeps failing":     {[][]Symptom{{probe("a")}, {probe("a")}, nil}, "-a-"},
		"none that never started":           {[][]Symptom{{in(badImage, "a")}, {in(badImage, "a")}}, "--"},
		"one of the replicas":               {[][]Symptom{{crash("a"), crash("b")}, {crash("b"), crash("a")}}, "aa"},
		"also if they crash in turn":        {[][]Symptom{{crash("a")}, {crash("b")}, {crash("a")}}, "aaa"},
		"another once the first is well":    {[][]Symptom{{probe("a"), probe("b")}, {probe("a"), probe("b")}, {probe("b")}}, "-ab"},
		"a Job's next try after its failed": {[][]Symptom{{crash("failed")}, {crash("b"), crash("failed")}}, "failedb"},
	} {
		var h symptomHistory
		var chosen map[string]*corev1.Pod
		now, got := time.Now(), ""
		for _, symptoms := range c.looks {
			now = now.Add(probePatience)
			h.advance(symptoms, 0, now)
			if chosen, _ = h.chooseLogs(chosen, pods, symptoms, now); chosen["main"] == nil {
				got += "-"
			} else {
				got += chosen["main"].Name
			}
		}
		assert.Equal(t, c.want, got, name)
	}

	var h symptomHistory
	now, failing := time.Now(), []Symptom{probe("a")}
	h.advance(failing, 0, now)
	_, due := h.chooseLogs(nil, pods, failing, now)
	assert.Equal(t, now.Add(probePatience), due, "a probe that fails again may change nothing that is watched")
}
