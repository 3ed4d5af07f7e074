package merge

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/kube/compare"
)

func TestFieldsThatHaveMovedGoWhenDropped(t *testing.T) {
	const (
		first     = "apiVersion: autoscaling/v1, "
		second    = "apiVersion: autoscaling/v2, "
		annotated = first + "metadata: {annotations: {autoscaling.alpha.kubernetes.io/metrics: m, autoscaling.alpha.kubernetes.io/behavior: b}}, spec: {}"
	)
	for name, c := range map[string]struct {
		was, live, now string
		gone           []string
	}{
		"metrics":                    {second + "spec: {metrics: [{}]}", annotated, first + "spec: {}", []string{"autoscaling.alpha.kubernetes.io/metrics"}},
		"a behaviour":                {second + "spec: {behavior: {}}", annotated, first + "spec: {}", []string{"autoscaling.alpha.kubernetes.io/behavior"}},
		"a target":                   {first + "spec: {targetCPUUtilizationPercentage: 5}", second + "spec: {metrics: [{}]}", second + "spec: {}", []string{"metrics"}},
		"what the chart has not set": {second + "spec: {}", annotated, first + "spec: {}", nil},
	} {
		t.Run(name, func(t *testing.T) {
			autoscaler := func(fields string) string { return "{kind: HorizontalPodAutoscaler, " + fields + "}" }
			live := objectOf(t, autoscaler(c.live))
			plan := New(Request{Live: live, Want: objectOf(t, autoscaler(c.now)), Applied: Applied{objectOf(t, autoscaler(c.was))}, ServerSide: true})
			var gone []string
			for _, d := range compare.Objects(live, plan.Predicted) {
				assert.Nil(t, d.After)
				gone = append(gone, d.Path.FieldName())
			}
			assert.Equal(t, c.gone, gone)
			assert.Equal(t, c.gone != nil, plan.NeedsPatch)
		})
	}
}
