package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// particulars matches what differs from pod to pod in a message.
var particulars = regexp.MustCompile(`"[^"]*"|\S+: not found$|container=.*|\(library/\w+\)`)

// gist is all that a reader of a status could go by.
func gist(s corev1.PodStatus) string {
	text := summary(s)
	for _, c := range slices.Concat(s.InitContainerStatuses, s.ContainerStatuses) {
		text += fmt.Sprintf(", ready %t, %d restarts", c.Ready, c.RestartCount)
		if c.State.Waiting != nil {
			text += ", " + particulars.ReplaceAllString(c.State.Waiting.Message, "_")
		}
	}
	for _, c := range s.Conditions {
		text += fmt.Sprintf(", %s=%s", c.Type, c.Status)
	}
	return text
}

func TestEveryPlayedStatusIsOneThatARealKubeletReports(t *testing.T) {
	for recording, pod := range map[string]*corev1.Pod{
		"healthy": newPod(always, "web"), "wrong-port": newPod(always, "never-ready"), "too-large": newPod(always, "unschedulable"),
		"missing-image": newPod(always, "not-found"), "invalid-name": newPod(always, "Web:1"), "missing-config": newPod(always, "no-config"),
		"crashes": newPod(always, "crash-loop"), "fails": newPod(never, "crash-loop"), "completes": newPod(never, "web"),
	} {
		t.Run(recording, func(t *testing.T) {
			lines, err := os.ReadFile("../../../daemon/internal/kube/health/testdata/" + recording + ".jsonl")
			require.NoError(t, err)
			var recorded []string
			for line := range strings.Lines(string(lines)) {
				var change struct{ Status *corev1.PodStatus }
				require.NoError(t, json.Unmarshal([]byte(line), &change))
				if change.Status != nil {
					recorded = append(recorded, gist(*change.Status))
				}
			}

			var now podContext
			for range 4 {
				assert.Contains(t, recorded, gist(podStatus(pod, now)), "after %s", now.age)
				now.age += now.nextChange(pod)
			}
		})
	}
}
