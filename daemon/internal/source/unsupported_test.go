package source

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPackageRefusals(t *testing.T) {
	for want, text := range map[string]string{
		"zarf.yaml:10: build in a source is not supported":            oneChart + "build: {user: a}\n",
		"zarf.yaml:2: aggregateChecksum in a source is not supported": strings.Replace(oneChart, "demo", "demo, aggregateChecksum: a", 1),
	} {
		assert.Contains(t, files{"zarf.yaml": text}.fail(t, Options{}), want)
	}
}

func TestOnlySelectedComponentsAreRefused(t *testing.T) {
	f := files{"zarf.yaml": oneChart + "  - name: extra\n    manifests: [{name: m, kustomizations: [a], enableKustomizePlugins: true}]\n"}
	assert.Len(t, f.load(t, Options{}).Components, 2)
	assert.Contains(t, f.fail(t, Options{Components: []string{"extra"}}), "zarf.yaml:11: enableKustomizePlugins in a source is not supported; ")
}

func TestDataInjectionsAndStateAccessAreChecked(t *testing.T) {
	const target = "target: {namespace: shop, container: main, path: /data, selector: "
	for key, want := range map[string]string{
		"dataInjections: [{source: a}]":                           "the data injection is incomplete",
		"dataInjections: [{source: chart, " + target + "'a b'}}]": `the selector "a b" is not valid`,
		"dataInjections: [{source: absent, " + target + "a=b}}]":  "cannot read absent",
		"stateAccess: [everything]":                               "registryCredentials",
	} {
		failure := files{"zarf.yaml": oneChart + "    " + key + "\n"}.fail(t, Options{})
		assert.Contains(t, failure, "zarf.yaml:10: ")
		assert.Contains(t, failure, want)
	}
}

func TestEmptyAndDefaultValuesAreNotRefused(t *testing.T) {
	pkg := files{"zarf.yaml": strings.Replace(oneChart, "demo", "demo, yolo: true", 1) + `        url: ""
        schemaValidation: true
        serverSideApply: auto
    only: {cluster: {distros: []}}
    import: {}
    images: []
    stateAccess:
    scripts: {retry: false}
    actions: {onCreate: {defaults: {shell: {}}, before: []}}
values: {}
build: {registryOverrides: {}}
`}.load(t, Options{})

	assert.NotContains(t, pkg.Definition.Package, "values")
	assert.JSONEq(t, `{"name": "web", "required": true, "charts": [
		{"name": "web", "namespace": "shop", "localPath": "chart", "schemaValidation": true, "serverSideApply": "auto"}]}`,
		string(pkg.Definition.Components[0].Spec))
}
