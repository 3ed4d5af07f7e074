package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUnusualHooksRunAndGo(t *testing.T) {
	e := newEnv(t)
	logged := strings.Replace(hookJob("logged", "ok", "pre-install", "hook-failed"), "annotations: {", "annotations: {helm.sh/hook-output-log-policy: hook-succeeded, ", 1)
	e.ok("deploy", e.shop(config("one", "1").with(logged+`---
{apiVersion: v1, kind: ConfigMap, metadata: {generateName: generated-, annotations: {helm.sh/hook: "pre-install,post-delete"} } }
---
apiVersion: v1
kind: List
metadata: {annotations: {helm.sh/hook: pre-install} }
items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: listed} }]
`)))
	assert.Regexp(t, `^job.batch/logged configmap/generated-\w{5} configmap/listed configmap/one$`, strings.Join(e.objects(), " "))
	e.ok("remove", "shop", "--yes")
	e.expectNothingLeft()
}

func TestListsAndOddStringsComeThrough(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(component{name: "one", objects: configMap("odd", "a\u0085b\x7fc") + configMap("word", "on") + `---
{apiVersion: v1, kind: List, items: null}
---
{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: inferred}, data: {value: "1e3"} }]}
`}))
	assert.Equal(t, []string{"a\u0085b\x7fc", "on", "1e3"}, []string{e.value("odd"), e.value("word"), e.value("inferred")})
}

func TestChartSeesItsOwnCRDsOnFirstInstall(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(component{name: "one", crds: widgetCRD,
		objects: `{{ if not (.Capabilities.APIVersions.Has "$NS.example.com/v1") }}{{ fail "no widgets" }}{{ end }}` + "\n" + widget("{}")}))
	e.kubectl("get", e.widgets(), "w")
}

func TestPruneSparesWhatAControllerMadeUnderAnOldName(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(config("one", "1").with(configMap("db", "the chart's"))))
	next := e.shop(config("one", "2"))
	e.ok("deploy", next)
	e.apply(configMap("db", "a controller's", "annotations: {meta.helm.sh/release-name: one, meta.helm.sh/release-namespace: $NS}",
		"ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: one, controller: true, uid: "+e.uid("configmap/one")+"}]"))
	e.ok("deploy", next)
	assert.Equal(t, "a controller's", e.value("db"))
}

func TestVersionThatIsNoLongerServedHidesNoObject(t *testing.T) {
	e := newEnv(t)
	e.ok("deploy", e.shop(component{name: "crd", objects: widgetCRD}, config("one", "1").with(widget("{}"))))
	moved := strings.Replace(widgetCRD, "served: true, storage: true", "served: false, storage: false", 1) +
		"    - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}\n"
	e.ok("deploy", e.shop(component{name: "crd", objects: moved}, config("one", "2")))
	assert.Empty(t, e.kubectl("get", "widgets.v2."+e.ns+".example.com", "-o", "name"))
}

func TestFailedInstallOverAnUninstalledReleaseBlocksNothing(t *testing.T) {
	e := newEnv(t)
	p := e.viaProxy()
	source := e.shop(config("one", "1"))
	e.ok("deploy", source)
	e.ok("remove", "shop", "--yes", "--skip", "one/purge/"+e.ns+"/one")
	p.refuse(http.StatusForbidden, "POST", "sh.helm.release.v1.one.v2")
	e.exits(1, "deploy", source)
	p.reset()
	e.ok("deploy", source)
	assert.Equal(t, []string{"uninstalled", "deployed"}, e.releases()["one"])
}
