package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPodThatItsControllerMakesAsItWasIsNotDeletedOverAndOver(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spec      string
		deletions int
	}{
		"below the partition": {"ordinals: {start: 5}, updateStrategy: {rollingUpdate: {partition: 2} }", 0},
		// Without a partition, the controller goes by its count of the pods that it has yet to update.
		"no partition": {"updateStrategy: {type: RollingUpdate}", 1},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			database := func(image string) component {
				return component{name: "db", objects: fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db},
 spec: {replicas: 3, serviceName: db, %s, selector: {matchLabels: {app: db} },
  template: {metadata: {labels: {app: db} }, spec: {containers: [{name: main, image: %s}]} } } }`, c.spec, image)}
			}
			e.ok(e.install("db", database("crash-loop"))...)
			e.await("a pod", func() bool { return len(e.names("pod")) > 0 })
			e.try(e.install("db", database("crash-loop-too"), "--wait", "--timeout=3s")...)
			assert.Equal(t, c.deletions, e.countWrites("delete", "pods"))
		})
	}
}
