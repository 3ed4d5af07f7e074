package health_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/decklog/decklog/daemon/internal/health"
)

func TestJudges(t *testing.T) {
	const (
		deployment = "apiVersion: apps/v1\nkind: Deployment\n"
		job        = "apiVersion: batch/v1\nkind: Job\n"
		pod        = "apiVersion: v1\nkind: Pod\n"
		custom     = "apiVersion: example.com/v1\nkind: Widget\n"
	)
	for name, c := range map[string]struct {
		judge           health.Judge
		object          string
		missing, failed string
	}{
		"no pod is ready":           {health.Ready, deployment + "status: {replicas: 1, updatedReplicas: 1}", "Available: 0/1", ""},
		"a paused Deployment":       {health.Ready, deployment + "spec: {paused: true}", "", ""},
		"a suspended Job":           {health.Ready, job + "spec: {suspend: true}", "", ""},
		"a stalled Deployment":      {health.Ready, deployment + "status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}", "Progress deadline exceeded", ""},
		"a custom resource":         {health.Ready, custom + "status: {conditions: [{type: Ready, status: 'False', message: soon}]}", "soon", ""},
		"deleted while awaited":     {health.Ready, "", "not found", ""},
		"a running hook":            {health.Completed, job + "status: {active: 1}", "not complete", ""},
		"a complete hook":           {health.Completed, job + "status: {conditions: [{type: Complete, status: 'True'}]}", "", ""},
		"a failed hook":             {health.Completed, job + "status: {conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]}", "", "BackoffLimitExceeded"},
		"a failed hook pod":         {health.Completed, pod + "status: {phase: Failed}", "", "the pod failed"},
		"a hook of any other kind":  {health.Completed, custom, "", ""},
		"held":                      {health.Gone, custom + "metadata: {finalizers: [a, b]}", "held by finalizer a, b", ""},
		"waiting for its own pods":  {health.Gone, deployment + "metadata: {finalizers: [foregroundDeletion]}", "its pods are still terminating", ""},
		"gone only when it is gone": {health.Gone, "", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var obj *unstructured.Unstructured
			if c.object != "" {
				obj = &unstructured.Unstructured{}
				require.NoError(t, yaml.Unmarshal([]byte(c.object), &obj.Object))
			}
			missing, err := c.judge(obj)
			assert.Equal(t, c.missing, missing)
			if c.failed == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.failed)
			}
		})
	}
}
