package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/events"
)

// holdPod keeps the pod of an app from going, and returns its name.
func (e *env) holdPod(name string) string {
	pods := e.names("pod")
	pod := pods[slices.IndexFunc(pods, func(pod string) bool { return strings.HasPrefix(pod, "pod/"+name) })]
	e.kubectl("patch", pod, "-p", `{"metadata":{"finalizers":["example.com/hold"]}}`)
	return pod
}

func TestADatabaseStaysUntilTheApplicationsPodIsGone(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(app("db", "ok"), app("web", "ok")))
	pod := e.holdPod("web")

	assert.Contains(t, e.exits(1, "remove", "shop", "--yes", shortTimeout, "--retries=0").stderr, "held by finalizer")
	e.expect(events.PhaseRemovalFailed, events.ReasonTimeout)
	assert.Equal(t, []string{"deployed"}, e.releases()["db"])
	assert.Contains(t, e.names("deployment.apps"), "deployment.apps/db")

	e.removeFinalizers(pod)
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}

func TestAChartsDatabaseStaysUntilItsApplicationsPodIsGone(t *testing.T) {
	e := newEnv(t).withStorage()
	e.ok("deploy", e.shop(app("web", "ok").with(losingSet(1)+claimNamed("uploads"))))
	pod, claims := e.holdPod("web"), e.claims()

	assert.Contains(t, e.exits(1, "remove", "shop", "--yes", shortTimeout, "--retries=0").stderr, "held by finalizer")
	assert.Equal(t, claims, e.claims())
	assert.Equal(t, "db-0", e.jsonpath("pod/db-0", "{.metadata.name}{.metadata.deletionTimestamp}"))

	e.removeFinalizers(pod)
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}
