package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

// normalized holds what the server stores in another form than it is given.
const normalized = `---
{apiVersion: v1, kind: Secret, metadata: {name: one, annotations: {}, creationTimestamp: null}, stringData: {word: sesame} }
---
{apiVersion: v1, kind: LimitRange, metadata: {name: one}, spec: {limits: [{type: Container, max: {cpu: "0.5"} }]} }
`

func TestUnchangedChartGetsNoRevision(t *testing.T) {
	e := newEnv(t)
	chart := app("one", "ok").with(normalized + widget("{size: 1}") + hookJob("migrate", "ok", "pre-install,pre-upgrade", "before-hook-creation"))
	chart.crds, chart.values = widgetCRD, "{replicas: 2, nested: {ratio: 0.5} }"
	source := e.shop(chart)
	e.ok("deploy", source)
	hook := e.jsonpath("job/migrate", "{.metadata.uid}")
	e.kubectl("annotate", "deployment/one", "somebody=else")
	e.kubectl("rollout", "status", "deployment/one") // its controller has a new generation to see

	assert.Equal(t, "leave", decode[[]view.DryRunEntry](e, e.ok("deploy", source, "--dry-run", "-o", "json").stdout)[0].Action)
	assert.Contains(t, e.ok("deploy", source, "--debug").stderr, e.ns+"/one is unchanged at revision 1")
	assert.Equal(t, events.ReasonUnchanged, payloads[events.StepFinished](e)[1].Reason)
	assert.Equal(t, []string{"deployed"}, e.releases()["one"])
	assert.Equal(t, hook, e.jsonpath("job/migrate", "{.metadata.uid}"))
	assert.Equal(t, []string{"one Succeeded: one=Succeeded"}, e.recorded())
	e.otherMachine().ok("deploy", source)
	assert.Len(t, e.releases()["one"], 1)

	e.ok("deploy", source, "--force")
	assert.Equal(t, []string{"superseded", "deployed"}, e.releases()["one"])
	assert.NotEqual(t, hook, e.jsonpath("job/migrate", "{.metadata.uid}"))
}

// The differences in what is rendered are rows of a unit table, in package change. These need a cluster.
func TestAnyDifferenceMakesARevision(t *testing.T) {
	e := newEnv(t)
	chart := app("one", "ok").with(normalized + `---
{apiVersion: v1, kind: Namespace, metadata: {name: $NS-spare} }
` + configMap("seen", "{{ len (lookup `v1` `ConfigMap` `$NS` `outside`) }} {{ .Capabilities.APIVersions.Has `$NS.example.com/v1` }}"))
	e.ok("deploy", e.shop(chart))
	revision := 1
	for _, c := range []struct {
		what   string
		change func()
	}{
		{"what lookup finds", func() { e.apply(configMap("outside", "")) }},
		{"a capability", func() {
			e.apply(widgetCRD)
			e.await("discovery", func() bool {
				_, err := e.client.Discovery().ServerResourcesForGroupVersion(e.ns + ".example.com/v1")
				return err == nil
			})
		}},
		{"an edited field", func() { e.kubectl("set", "image", "deployment/one", "main=edited") }},
		{"edited Secret data", func() { e.kubectl("patch", "secret/one", "-p", `{"stringData": {"word": "edited"}}`) }},
		{"a deleted object", func() { e.kubectl("delete", "configmap/one") }},
		{"a deleted namespace", func() { e.kubectl("delete", "namespace", e.ns+"-spare") }},
		{"another tool's revision", func() {
			e.redeployAsHelm("one")
			revision++
		}},
	} {
		c.change()
		for range 2 {
			e.ok("deploy", e.shop(chart), "--force-conflicts")
		}
		revision++
		assert.Equal(t, revision, e.status().Components[0].Charts[0].Revision, "after %s, one deploy of two makes a revision", c.what)
	}
	assert.Equal(t, "ok ok c2VzYW1l", e.value("one")+" "+e.jsonpath("deployment/one", "{.spec.template.spec.containers[0].image}")+
		" "+e.jsonpath("secret/one", "{.data.word}"))
}

func TestUnhealthyChartIsNotUnchanged(t *testing.T) {
	e := newEnv(t)
	e.awaitDefaultAccount()
	e.openGate()
	source := e.shop(app("one", "gated-not-found"))
	e.ok("deploy", source)
	e.kubectl("label", "namespace", e.ns, "--overwrite", "sandbox.decklog.dev/gate=shut")
	e.kubectl("wait", "--for=condition=Available=false", "deployment/one")
	assert.Contains(t, e.exits(1, "deploy", source, "--on-failure=keep").stdout, "ErrImagePull")
}

func TestDeployingAgainResumesAFailedDeploy(t *testing.T) {
	e := newEnv(t)
	e.exits(1, "deploy", e.shop(app("one", "ok"), app("two", "not-found"), app("three", "ok")))
	// A rollback of this deploy has nothing to undo in a chart that it left alone.
	e.exits(1, "deploy", e.shop(app("one", "ok"), app("two", "not-found"), app("three", "ok")), "--on-failure=rollback")
	e.ok("deploy", e.shop(app("one", "ok"), app("two", "ok"), app("three", "ok")))
	releases := e.releases()
	assert.Equal(t, []int{1, 3, 1}, []int{len(releases["one"]), len(releases["two"]), len(releases["three"])})
	assert.Empty(t, e.failures())
}
