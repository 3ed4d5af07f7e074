package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func autoscaler(version, fields string) string {
	return `{apiVersion: autoscaling/` + version + `, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {` + fields + ` maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none} } }`
}

func metric(name, percent string) string {
	return "{type: Resource, resource: {name: " + name + ", target: {type: Utilization, averageUtilization: " + percent + "} } }"
}

// targets returns the autoscaler's percentages, and its window for scaling down if it has one.
func (e *env) targets() string {
	return e.jsonpath("hpa/web", "{.spec.metrics[*].resource.target.averageUtilization} {.spec.behavior.scaleDown.stabilizationWindowSeconds}")
}

func TestAutoscalerChangesItsAPIVersion(t *testing.T) {
	byEachMethod(t, func(e *env, _ bool, install func(int, string, ...string) string) {
		first := autoscaler("v1", "targetCPUUtilizationPercentage: 50,")
		second := autoscaler("v2", "metrics: ["+metric("memory", "70")+", "+metric("cpu", "60")+"], behavior: {scaleDown: {stabilizationWindowSeconds: 9} },")
		for i, step := range []struct{ chart, want string }{
			{first, "50"}, {second, "70 60 9"}, {first, "50"}, {autoscaler("v2", ""), "80"}, {second, "70 60 9"}, {autoscaler("v1", ""), "80"},
		} {
			install(0, step.chart)
			assert.Equal(e, step.want, e.targets(), "revision %d", i+1)
			assert.Empty(e, e.drift(), "revision %d", i+1)
		}
		e.ok("rollback", "shop", "--yes", "--to=2")
		assert.Equal(e, "70 60 9", e.targets())
		e.ok("rollback", "shop", "--yes", "--to=1")
		assert.Equal(e, "50", e.targets())
	})
}

func TestAnEditInAnotherAPIVersionIsAnEdit(t *testing.T) {
	byEachMethod(t, func(e *env, serverSide bool, install func(int, string, ...string) string) {
		edit := func(version, fields string) {
			e.kubectl("patch", "horizontalpodautoscalers."+version+".autoscaling", "web", "--type=merge", "-p", "spec: {"+fields+"}")
		}
		first, second := autoscaler("v1", "targetCPUUtilizationPercentage: 50,"), autoscaler("v2", "metrics: ["+metric("cpu", "50")+"],")
		install(0, first)
		edit("v2", "metrics: ["+metric("memory", "10")+", "+metric("cpu", "50")+"], behavior: {scaleDown: {stabilizationWindowSeconds: 9}}")
		assert.Contains(e, e.drift(), "Edited web")
		e.ok("drift", "--repair", "--yes")
		assert.Equal(e, "50", e.targets())
		if !serverSide {
			return // the client's side has no conflicts
		}

		edit("v2", "metrics: ["+metric("cpu", "99")+"]")
		for _, chart := range []string{first, second} {
			assert.Contains(e, install(1, chart), `conflict with "kubectl-patch"`)
			assert.Equal(e, "99", e.targets())
		}
		install(0, second, "--force-conflicts")
		assert.Equal(e, "50", e.targets())

		edit("v1", "targetCPUUtilizationPercentage: 98")
		for _, chart := range []string{second, first} {
			assert.Contains(e, install(1, chart), `conflict with "kubectl-patch"`)
			assert.Equal(e, "98", e.targets())
		}
	})
}
