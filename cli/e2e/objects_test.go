package e2e

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

// rejected makes a revision fail after its other objects have been applied.
const rejected = "---\n{apiVersion: v1, kind: Service, metadata: {name: rejected}, spec: {ports: [{port: 0}]} }\n"

func (e *env) removeKeeping() []string {
	return decode[view.Outcome](e, e.ok("remove", "shop", "--yes", "-o", "json").stdout).Kept
}

func TestObjectsOfFailedRevisionsAreNotOrphaned(t *testing.T) {
	t.Parallel()
	for _, next := range []string{"upgrade", "removal", "removal from another machine", "removal without Helm's records"} {
		t.Run(next, func(t *testing.T) {
			e := newEnv(t)
			e.ok("deploy", e.shop(config("one", "1")))
			e.exits(1, "deploy", e.shop(config("one", "2").with(configMap("stray", "")+rejected)), "--on-failure=keep")
			e.exits(1, "deploy", e.shop(config("one", "3").with(rejected)), "--on-failure=keep")
			assert.Contains(t, e.objects(), "configmap/stray")

			switch next {
			case "upgrade":
				e.ok("deploy", e.shop(config("one", "4")))
				assert.Equal(t, []string{"configmap/one"}, e.objects())
			case "removal from another machine":
				e = e.otherMachine()
			case "removal without Helm's records":
				e.kubectl("delete", "secrets", "-l", "owner=helm")
			}
			e.ok("remove", "shop", "--yes")
			e.expectNothingLeft()
		})
	}
}

func TestFieldsOfFailedRevisionsDoNotLinger(t *testing.T) {
	e := newEnv(t)
	e.apply(widgetCRD)
	good := config("one", "1").with(widget("{size: 1}"))
	e.ok("deploy", e.shop(good))
	bad := component{name: "one", objects: configMap("one", "1", "labels: {bad: x}") + widget("{size: 2, bad: true}") +
		hookJob("check", "crash-loop", "post-upgrade", "hook-failed")}
	assert.Contains(t, e.exits(1, "deploy", e.shop(bad), "--on-failure=keep").stdout, "the job failed")

	e.ok("deploy", e.shop(good))
	assert.JSONEq(t, `{"size": 1}`, e.kubectl("get", e.widgets(), "w", "-o", "jsonpath={.spec}"))
	assert.Empty(t, e.kubectl("get", "configmap", "one", "-o", "jsonpath={.metadata.labels.bad}"))
}

func TestUpgradeThatCannotDeleteWhatItDropsFails(t *testing.T) {
	e := newEnv(t)
	p := e.viaProxy()
	e.ok("deploy", e.shop(config("one", "1").with(configMap("old", ""))))
	p.refuse(http.StatusForbidden, "DELETE", "/configmaps/old")
	next := e.shop(config("one", "2"))
	assert.Contains(t, e.exits(1, "deploy", next).stdout, "delete ConfigMap "+e.ns+"/old")
	assert.Equal(t, "1", e.value("one"))

	p.reset()
	e.ok("deploy", next)
	assert.Equal(t, []string{"configmap/one"}, e.objects())
}

func TestDroppedObjectStaysOnRecordUntilItHasGone(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "0").with(configMap("old", "", held))))
	for i := range 11 {
		e.ok("deploy", e.shop(config("one", strconv.Itoa(i))), "--no-daemon")
	}
	assert.Len(t, e.releases()["one"], 12, "the only record of the object is not trimmed")

	e.removeFinalizers("configmap/old")
	e.ok("deploy", e.shop(config("one", "last")))
	assert.Equal(t, []string{"configmap/one"}, e.objects())
	assert.Len(t, e.releases()["one"], 10)
}

func TestObjectsThatAnotherReleaseOwnsAreLeftAlone(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1").with(configMap("pruned", "theirs")+configMap("removed", "theirs"))))
	e.kubectl("annotate", "--overwrite", "configmap", "pruned", "removed", "meta.helm.sh/release-name=theirs")

	r := e.exits(1, "deploy", e.shop(config("one", "2").with(configMap("removed", "ours"))), "--on-failure=keep")
	assert.Contains(t, r.stdout, "now belongs to release "+e.ns+"/theirs")
	e.ok("deploy", e.shop(config("one", "3")))
	assert.Contains(t, e.removeKeeping(), "ConfigMap "+e.ns+"/removed (it belongs to release "+e.ns+"/theirs)")
	assert.Equal(t, []string{"theirs", "theirs"}, []string{e.value("pruned"), e.value("removed")})
}

func TestRemovalTakesHooksAndListsWhatItKeeps(t *testing.T) {
	e := newEnv(t)
	c := config("one", "1").with(configMap("precious", "", "annotations: {helm.sh/resource-policy: keep}") + widget("{}") +
		hookJob("setup", "ok", "pre-install", "before-hook-creation") + hookJob("after", "ok", "post-delete", "hook-failed"))
	c.crds = widgetCRD
	e.ok("deploy", e.shop(c))
	assert.Contains(t, e.objects(), "job.batch/setup")

	assert.Equal(t, []string{
		"ConfigMap " + e.ns + "/precious (helm.sh/resource-policy: keep)",
		"CustomResourceDefinition " + e.widgets() + " (CRDs from crds/ and hooks stay)",
		"Namespace " + e.ns + " (namespaces stay)",
	}, e.removeKeeping())
	assert.Equal(t, []string{"configmap/precious"}, e.objects())
	assert.Empty(t, e.kubectl("get", e.widgets(), "-o", "name"))
	assert.Contains(t, e.kubectl("get", "events", "--field-selector", "involvedObject.name=after"), "Completed")
}

func TestCustomResourcesGoBeforeTheirOperator(t *testing.T) {
	t.Parallel()
	for _, layout := range []string{"one chart", "operator first", "operator last"} {
		t.Run(layout, func(t *testing.T) {
			e := newEnv(t)
			operator, resources := app("operator", "ok"), component{name: "resources", objects: widget("{}", held)}
			operator.crds = widgetCRD
			switch layout {
			case "one chart":
				e.ok("deploy", e.shop(operator.with(resources.objects)))
			case "operator first":
				e.ok("deploy", e.shop(operator, resources))
			default: // as when an earlier chart gains a resource in an upgrade
				e.ok("deploy", e.shop(config("resources", "1"), operator))
				e.ok("deploy", e.shop(resources, operator))
			}

			remove := e.start("remove", "shop", "--yes").awaitSaying("Widget " + e.ns + "/w (held by finalizer")
			assert.Equal(t, "1", e.kubectl("get", "deployment/operator", "--ignore-not-found", "-o", "jsonpath={.status.availableReplicas}{.metadata.deletionTimestamp}"))
			e.removeFinalizers(e.widgets() + "/w")
			remove.exits(0)
			e.expectNothingLeft()
		})
	}
}

func TestKindThatHasGoneBlocksNothing(t *testing.T) {
	e := newEnv(t)
	e.apply(widgetCRD)
	e.ok("deploy", e.shop(config("one", "1").with(widget("{}"))))
	e.kubectl("delete", "crd", e.widgets())
	e.ok("deploy", e.shop(config("one", "2")))
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}

func TestAnErrorIsNotTakenForGone(t *testing.T) {
	e := newEnv(t)
	p := e.viaProxy()
	e.ok("deploy", e.shop(config("one", "1")))
	p.refuse(http.StatusForbidden, "/configmaps/one")
	e.exits(1, "remove", "shop", "--yes", "--retries=0")
	e.expect(events.PhaseRemovalFailed, events.ReasonChartFailed)
	assert.Equal(t, []string{"one Failed: one=Failed"}, e.recorded())

	p.reset()
	e.ok("deploy", e.shop(config("one", "back")))
	assert.Equal(t, "back", e.value("one"))
}

func TestSharedReleaseGoesWithItsLastPackage(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("common", "1")))
	e.ok("deploy", e.source("other", config("common", "2")))

	assert.Equal(t, []string{"release " + e.ns + "/common (package other lists it too)"}, e.removeKeeping())
	assert.Equal(t, "2", e.value("common"))
	e.ok("remove", "other", "--yes")
	e.expectNothingLeft()
}

func TestReleaseStaysIfANewerDecklogsPackageMayListIt(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("common", "1")))
	e.ok("deploy", e.source("other", config("common", "2")))
	e.kubectl("patch", "-n", e.state, "secret/zarf-package-other", "-p", `{"stringData":{"decklog":"{\"format\":99}"}}`)
	assert.Contains(t, e.exits(1, "remove", "shop", "--yes", "--retries", "0").stdout, "newer decklog")
	assert.Equal(t, "2", e.value("common"))
}

func TestRecordWithoutItsVersionLabelStopsNoRemoval(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1")))
	e.kubectl("label", "secret/sh.helm.release.v1.one.v1", "version-")
	assert.Contains(t, e.exits(1, "deploy", e.shop(config("one", "2"))).stdout, "is corrupt; delete that Secret")
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}
