package health

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJudges(t *testing.T) {
	const (
		deployment  = "apiVersion: apps/v1\nkind: Deployment\n"
		job         = "apiVersion: batch/v1\nkind: Job\n"
		pod         = "apiVersion: v1\nkind: Pod\n"
		statefulSet = "apiVersion: apps/v1\nkind: StatefulSet\n"
		second      = "metadata: {generation: 2}\n"
		custom      = "apiVersion: example.com/v1\nkind: Widget\n"
	)
	for name, c := range map[string]struct {
		judge           Judge
		object          string
		missing, failed string
	}{
		"no pod is ready":           {Ready, deployment + "status: {replicas: 1, updatedReplicas: 1}", "Available: 0/1", ""},
		"a paused Deployment":       {Ready, deployment + "spec: {paused: true}", "", ""},
		"a suspended Job":           {Ready, job + "spec: {suspend: true}", "", ""},
		"a stalled Deployment":      {Ready, deployment + "status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}", "Progress deadline exceeded", ""},
		"a custom resource":         {Ready, custom + "status: {conditions: [{type: Ready, status: 'False', message: soon}]}", "soon", ""},
		"a generation as text":      {Ready, custom + second + "status: {observedGeneration: '2'}", "", ""},
		"an old generation as text": {Ready, custom + second + "status: {observedGeneration: '1'}", "its controller has not seen generation 2", ""},
		"a hash for a generation":   {Ready, custom + second + "status: {observedGeneration: 7f9c}", "", ""},
		"an old Ready condition":    {Ready, custom + second + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", "its controller has not seen generation 2", ""},
		"a status that is a word":   {Ready, custom + "status: fine", "", ""},
		"odd conditions":            {Ready, custom + "status: {conditions: [a, {type: Ready, status: false, reason: 3}]}", "3", ""},
		"a failed Pod":              {Ready, pod + "status: {phase: Failed}", "", "the pod failed"},
		"a Pod on a lost node":      {Ready, pod + "status: {phase: Unknown}", "Unknown", ""},
		"a Pod that was changed":    {Ready, pod + second + "status: {observedGeneration: 1, phase: Running, conditions: [{type: Ready, status: 'True'}]}", "Running and not ready", ""},
		"within minReadySeconds":    {Ready, statefulSet + "spec: {replicas: 1}\nstatus: {replicas: 1, readyReplicas: 1, currentReplicas: 1}", "Available: 0/1", ""},
		"a Job without pods":        {ReadyWithJobs, job + "spec: {parallelism: 0}", "", ""},
		"a suspended hook":          {Completed, job + "spec: {suspend: true}", "suspended", ""},
		"a chart's, deleted":        {Applied(Ready), "", "", "it has been deleted"},
		"a chart's, being deleted":  {Applied(Ready), custom + "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}", "", "it is being deleted"},
		"deleted while awaited":     {Ready, "", "not found", ""},
		"a running hook":            {Completed, job + "status: {active: 1}", "not complete", ""},
		"a complete hook":           {Completed, job + "status: {conditions: [{type: Complete, status: 'True'}]}", "", ""},
		"a failed hook":             {Completed, job + "status: {conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]}", "", "BackoffLimitExceeded"},
		"a failed hook pod":         {Completed, pod + "status: {phase: Failed}", "", "the pod failed"},
		"a hook of any other kind":  {Completed, custom, "", ""},
		"held":                      {Gone, custom + "metadata: {finalizers: [a, b]}", "held by finalizer a, b", ""},
		"waiting for its own pods":  {Gone, deployment + "metadata: {finalizers: [foregroundDeletion]}", "its pods are still terminating", ""},
		"gone only when it is gone": {Gone, "", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			missing, err := c.judge(object(t, c.object))
			assert.Equal(t, c.missing, missing)
			if c.failed == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.failed)
			}
		})
	}
}
