package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var nodeRecord = flag.Duration("node.record", 0, "record for so long what the kubelet says of some pods, as the unit tests' data")

const recordings = "../../daemon/internal/kube/health/testdata"

// recordedChange is a line of a recording: a new status of a pod, or a warning about it.
type recordedChange struct {
	After   metav1.Duration   `json:"after"`
	Status  *corev1.PodStatus `json:"status,omitempty"`
	Warning *corev1.Event     `json:"warning,omitempty"`
}

func TestNodeRecordsWhatTheKubeletSays(t *testing.T) {
	needs(t, *nodeRecord != 0, "-node.record")
	e := onNode(t)
	ctx, cancel := context.WithTimeout(t.Context(), *nodeRecord)
	defer cancel()
	pods, err := e.client.CoreV1().Pods(e.ns).Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(t, err)
	warnings, err := e.client.CoreV1().Events(e.ns).Watch(ctx, metav1.ListOptions{ResourceVersion: "0", FieldSelector: "type=Warning"})
	require.NoError(t, err)
	specs, err := filepath.Abs(filepath.Join(recordings, "pods.yaml"))
	require.NoError(t, err)
	start, creating := time.Now(), e.spawn(e.cluster.Bin+"/kubectl", "create", "-n", e.ns, "-f", specs)

	lines := map[string]string{}
	add := func(pod string, change recordedChange) {
		change.After.Duration = time.Since(start).Round(100 * time.Millisecond)
		line, err := json.Marshal(change)
		require.NoError(t, err)
		lines[pod] += strings.ReplaceAll(string(line), e.ns, "shop") + "\n"
	}
	for ctx.Err() == nil {
		select {
		case change := <-pods.ResultChan():
			if p, ok := change.Object.(*corev1.Pod); ok {
				add(p.Name, recordedChange{Status: essentials(p.Status)})
			}
		case change := <-warnings.ResultChan():
			if w, ok := change.Object.(*corev1.Event); ok {
				add(w.InvolvedObject.Name, recordedChange{Warning: &corev1.Event{
					ObjectMeta:     metav1.ObjectMeta{Name: w.Name, ResourceVersion: w.ResourceVersion},
					InvolvedObject: corev1.ObjectReference{FieldPath: w.InvolvedObject.FieldPath},
					Type:           w.Type, Reason: w.Reason, Message: w.Message, Count: w.Count, LastTimestamp: w.LastTimestamp,
				}})
			}
		}
	}
	creating.exits(0)
	for pod, text := range lines {
		require.NoError(t, os.WriteFile(filepath.Join(recordings, pod+".jsonl"), []byte(text), 0o600))
	}
}

// essentials leaves out of a status what says nothing of the pod's health.
func essentials(s corev1.PodStatus) *corev1.PodStatus {
	s.HostIP, s.HostIPs, s.PodIP, s.PodIPs, s.QOSClass = "", nil, "", nil, ""
	for _, statuses := range [][]corev1.ContainerStatus{s.InitContainerStatuses, s.ContainerStatuses} {
		for i := range statuses {
			c := &statuses[i]
			c.ContainerID, c.ImageID, c.Resources, c.User, c.VolumeMounts = "", "", nil, nil, nil
		}
	}
	return &s
}
