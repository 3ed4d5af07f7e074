package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/cli/internal/view"
)

// installFiles returns the command line that installs a chart of some files, named by their paths, as the release shop.
func (e *env) installFiles(files map[string]string, flags ...string) []string {
	require.NoError(e, os.RemoveAll(filepath.Join(e.dir, "chart")))
	e.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	for path, content := range files {
		e.write("chart/"+path, content)
	}
	return append([]string{"install", "shop", "./chart", "-n", e.ns, "--create-namespace"}, flags...)
}

func TestFlagsThatShapeTheRender(t *testing.T) {
	e := newEnv(t)
	files := map[string]string{
		"templates/cm.yaml":              configMap("shop", "{{ .Values.a }} {{ .Values.b }} {{ empty (getHostByName `localhost`) }}"),
		"templates/NOTES.txt":            "Visit {{ .Release.Name }}.\r\n",
		"values.yaml":                    "{a: old, b: old}",
		"values.schema.json":             `{"properties": {"a": {"type": "string"}}}`,
		"charts/sub/Chart.yaml":          "{apiVersion: v2, name: sub, version: 1.0.0}",
		"charts/sub/templates/NOTES.txt": "And its subchart.",
	}
	e.exits(2, e.installFiles(files, "--set=a=1")...)
	first := e.ok(e.installFiles(files, "--set=a=1", "--skip-schema-validation", "-l", "team=red,tier=web", "--description=the first")...).stdout
	assert.True(t, strings.HasPrefix(first, "\nNOTES of "+e.ns+"/shop:\nVisit shop.\n\nshop"), first)
	assert.Equal(t, "1 old true", e.value("shop"))

	files["values.yaml"], files["values.schema.json"] = "{a: new, b: new}", "{}"
	second := e.ok(e.installFiles(files, "--reset-then-reuse-values", "--set=c=1", "--enable-dns", "--render-subchart-notes", "-o", "json")...).stdout
	assert.Contains(t, decode[view.Outcome](e, second).Notes[0].Text, "And its subchart.")
	assert.Equal(t, "1 new false", e.value("shop"))
	assert.NotContains(t, e.ok(e.installFiles(files, "--enable-dns", "--labels=tier=null", "--hide-notes")...).stdout, "Visit")
	e.ok(e.installFiles(files, "--reset-then-reuse-values", "--set=a=null")...)
	assert.Equal(t, " new true", e.value("shop"), "the null takes away the old value, and the default as in an install")

	history, err := e.helmStorage().History("shop")
	require.NoError(t, err)
	require.Len(t, history, 4, "a new label alone makes a revision")
	assert.Equal(t, "the first", history[0].Info.Description)
	assert.Equal(t, []string{"red", "web", "red", ""}, []string{history[1].Labels["team"], history[1].Labels["tier"], history[2].Labels["team"], history[2].Labels["tier"]})
	for flag, want := range map[string]string{
		"--labels=owner=me": "reserved", "--labels=a=b c": "a valid label", "--labels=decklog.dev/step=1": "decklog's own", "--server-side=yes": "use true, false or auto",
		"--wait=long": "use watcher, legacy or hookOnly", "--dry-run=all": "use client, server or none", "--hide-secret": "needs --dry-run", "--post-renderer=./none": "neither a program",
	} {
		assert.Contains(t, e.exits(2, e.installFiles(files, flag)...).stderr, want)
	}
}

func TestPostRenderersOfHelm3And4(t *testing.T) {
	e := newEnv(t)
	program := e.write("plugins/replace/run", "#!/bin/sh\necho run >> \"$HOME/renders\"\nsed \"s/rendered/$1/\"\n")
	require.NoError(t, os.Chmod(program, 0o700))
	e.write("plugins/replace/plugin.yaml", `{apiVersion: v1, type: postrenderer/v1, name: replace, runtime: subprocess,
  runtimeConfig: {platformCommand: [{command: "${HELM_PLUGIN_DIR}/run"}]}}`)
	e.vars = append(e.vars, "HELM_PLUGINS="+filepath.Join(e.dir, "plugins"))
	chart := config("shop", "rendered").with(configMap("hook", "rendered", hook("pre-install,pre-upgrade", "before-hook-creation")))

	e.ok(e.install("shop", chart, "--post-renderer", program, "--post-renderer-args=program")...)
	assert.Equal(t, "program rendered", e.value("shop")+" "+e.value("hook"))
	e.ok(e.install("shop", chart, "--post-renderer=replace", "--post-renderer-args=plugin")...)
	assert.Equal(t, "plugin plugin", e.value("shop")+" "+e.value("hook"))
	renders, err := os.ReadFile(filepath.Join(e.dir, "renders"))
	require.NoError(t, err)
	assert.Equal(t, "run\nrun\n", string(renders))
	assert.Contains(t, e.exits(2, e.install("shop", chart, "--post-renderer=true")...).stderr, "printed nothing")
}

func TestFlagsThatShapeTheApply(t *testing.T) {
	e := newEnv(t)
	failingHook := hookJob("hook", "not-found", "pre-install,pre-upgrade,pre-rollback", "before-hook-creation")
	chart := config("shop", "1").with(failingHook + widget("{}") + deployment("web", "never-ready"))
	chart.objects, chart.crds = strings.Replace(chart.objects, "kind: Widget\n", "kind: Widget\nstatus: {conditions: [{type: Ready, status: 'False'}]}\n", 1), widgetCRD
	e.ok(e.install("shop", chart, "--no-hooks", "--wait=hookOnly")...)
	chart.objects = strings.Replace(chart.objects, deployment("web", "never-ready"), "", 1)
	e.ok(e.install("shop", chart, "--no-hooks", "--wait=legacy")...)
	e.exits(1, e.install("shop", chart, "--no-hooks", "--wait=watcher", shortTimeout)...)

	chart = config("shop", "2").with(failingHook)
	e.ok(e.install("shop", chart, "--no-hooks")...)
	more := chart.with(configMap("added", "") + configMap("kept", "", "annotations: {helm.sh/resource-policy: keep}") + rejected)
	e.exits(1, e.install("shop", more, "--no-hooks", "--cleanup-on-fail")...)
	assert.Equal(t, []string{"configmap/kept", "configmap/shop"}, e.objects())
	e.exits(1, e.install("shop", config("shop", "3").with(failingHook+rejected), "--no-hooks", "--rollback-on-failure")...)
	assert.Equal(t, "2", e.value("shop"))

	e.kubectl("patch", "configmap/shop", "-p", `{"data": {"extra": "edited"}}`)
	refused := e.exits(1, e.install("shop", chart, "--no-hooks", "--force-replace")...)
	assert.Contains(t, refused.stdout+refused.stderr, "add --server-side=false")
	e.ok(e.install("shop", chart, "--no-hooks", "--force-replace", "--server-side=false")...)
	assert.JSONEq(t, `{"value": "2"}`, e.jsonpath("configmap/shop", "{.data}"))
	assert.Empty(t, e.uid("job/hook"))
}

func TestDryRunFailsAsTheInstallWould(t *testing.T) {
	e := newEnv(t)
	assert.Contains(t, e.exits(1, e.install("shop", component{name: "shop", objects: widget("{}")}, "--dry-run")...).stderr, `no matches for kind "Widget"`)
	e.ok("deploy", e.shop(component{name: "crd", objects: widgetCRD}, component{name: "one", objects: widget("{}")}), "--dry-run")
	afterCommand := component{name: "one", objects: widget("{}"), onDeploy: "{before: [{cmd: 'true'}]}"}
	assert.Contains(t, e.ok("deploy", e.shop(afterCommand), "--dry-run").stderr, "would fail, unless a command before it cures this")

	chart := config("shop", "{{ empty (lookup `v1` `Namespace` `` `default`) }}").with(widget("{}") + generatedPassword)
	chart.crds = widgetCRD
	assert.NotContains(t, e.ok(e.install("shop", chart, "--dry-run")...).stdout, "MANIFEST")
	assert.Regexp(t, `(?s)HOOKS:.*stringData.*MANIFEST:.*value: "false"`, e.ok(e.install("shop", chart, "--dry-run=server", "--hide-secret=false")...).stdout)
	assert.NotContains(t, e.ok(e.install("shop", chart, "--dry-run=server")...).stdout, "stringData")
	manifest := decode[[]view.DryRunEntry](e, e.ok(e.install("shop", chart, "--dry-run=client", "--hide-secret", "-o", "json")...).stdout)[0].Manifest
	assert.Contains(t, manifest, `value: "true"`)
	assert.NotContains(t, manifest, "stringData")
	assert.Empty(t, e.uid("namespace/"+e.ns)+e.uid("crd/"+e.widgets()))
	assert.Empty(t, e.history())
}

func TestCRDsFolderOfALaterVersion(t *testing.T) {
	e := newEnv(t)
	described := func(text string) component {
		c := config("shop", "1").with(widget("{}"))
		c.crds = strings.Replace(widgetCRD, "type: object", "type: object, description: "+text, 1)
		return c
	}
	description := func() string {
		return e.jsonpath("crd/"+e.widgets(), "{.spec.versions[0].schema.openAPIV3Schema.description}")
	}
	e.ok(e.install("shop", config("shop", "1"))...)
	assert.Contains(t, e.ok(e.install("shop", described("first"))...).stderr, "installed CustomResourceDefinition "+e.widgets())
	assert.NotContains(t, e.ok(e.install("shop", described("first"))...).stderr, "CustomResourceDefinition")
	assert.Contains(t, e.ok(e.install("shop", described("second"))...).stderr, "another version of CustomResourceDefinition "+e.widgets()+", and the cluster's stays")
	assert.Equal(t, "first", description())

	e.ok("remove", "shop", "--yes")
	assert.Contains(t, e.ok(e.install("shop", described("second"))...).stderr, "updated CustomResourceDefinition "+e.widgets())
	assert.Equal(t, "second", description())
}

func TestTemplatesSeeWhatHelm4Would(t *testing.T) {
	e := newEnv(t)
	later := config("one", "{{ with .Capabilities }}{{ if not (.APIVersions.Has `$NS.example.com/v1`) }}{{ fail `stale` }}{{ end }}{{ end }}"+
		"{{ mustToYaml .Values.map }}, {{ tpl .Values.template . | trim }}").
		with(`---
{apiVersion: v1, kind: ConfigMap, metadata: {generateName: hook-, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded} } }`)
	later.values = `{map: {a: true}, template: "{{ mustToToml .Values.map }}"}`
	source := e.shop(component{name: "crd", objects: widgetCRD}, later)
	e.write(filepath.Join(filepath.Base(source), "one", "values.yaml"), "map: {unset: null}")
	e.ok("deploy", source)
	assert.Equal(t, "a: true, a = true", e.value("one"))
	assert.Equal(t, []string{"configmap/one"}, e.objects())

	assert.Contains(t, e.ok("deploy", e.shop(config("one", "1"))).stderr, "goes back to its chart's defaults")

	// The words alone do not excuse a chart from the check.
	e.exits(2, "deploy", e.shop(config("first", "1"), config("two", "{{/* lookup .Capabilities.APIVersions */}}{{ fail `wrong` }}")))
}

func TestInstallPrintsNoPassword(t *testing.T) {
	e := newEnv(t)
	e.sensitive = []string{"given-password", "stored-password", "their-password"}
	e.createNamespace(e.ns)
	e.kubectl("create", "secret", "generic", "theirs", "--from-literal=word=their-password")
	files := map[string]string{
		"templates/cm.yaml":     configMap("shop", "{{ .Values.adminPassword }}"),
		"templates/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: stored-password} }",
		"templates/NOTES.txt":   "Log in at {{ .Values.host }} with {{ .Values.adminPassword }} or stored-password.\n{{ (lookup `v1` `Secret` .Release.Namespace `theirs`).data.word | b64dec }}",
	}
	for _, flag := range []string{"--dry-run=server", "--dry-run=none", "--output=json"} { // the last finds it unchanged
		printed := e.ok(e.installFiles(files, "--set=host=shop.example,adminPassword=given-password", flag)...).stdout
		assert.Contains(t, printed, "Log in at shop.example with [redacted] or [redacted].")
		assert.NotContains(t, printed, "-password")
	}
}
