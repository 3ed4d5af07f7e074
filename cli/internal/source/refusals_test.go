package source

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// nest spells a value at a path such as components[].import, all on line 2.
func nest(path, value string) string {
	text := value
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		key, isList := strings.CutSuffix(key, "[]")
		if isList {
			text = "[" + text + "]"
		}
		text = "{" + key + ": " + text + "}"
	}
	return "# line 1\n" + text
}

func TestRefusals(t *testing.T) {
	const url = "'https://me:" + planted + "@example.test/a'"
	samples := map[string]string{
		"build": "{user: a}", "metadata.aggregateChecksum": "a", "metadata.yolo": "true",
		"constants": "[{name: A}]", "variables": "[{name: A, sensitive: true}]", "values": "{files: [a]}",
	}
	for prefix, keys := range map[string]map[string]string{
		"components[].": {
			"import": "{path: a}", "only": "{cluster: {architecture: arm64}}", "group": "a", "files": "[{source: a}]",
			"images": "[a]", "imageArchives": "[{path: a}]", "repos": "[a]", "dataInjections": "[{source: a}]",
			"healthChecks": "[{kind: a}]", "stateAccess": "[a]", "scripts": "{before: [a]}",
			"actions.onCreate": "{before: [{cmd: a}]}", "actions.onDeploy": "{defaults: {mute: true}}",
		},
		"components[].charts[].": {
			"url": url, "repoName": "a", "gitPath": "a", "localPath": url, "valuesFiles[]": url, "templatedValuesFiles": "[a]",
			"variables": "[{name: A}]", "values": "[{sourcePath: .a}]", "schemaValidation": "False", "serverSideApply": "true",
		},
		"components[].manifests[].": {
			"files[]": url, "kustomizations": "[a]", "kustomizeAllowAnyDirectory": "true", "enableKustomizePlugins": "true",
			"template": "true", "serverSideApply": "'true'",
		},
		"components[].actions.onRemove.*[].": {"setVariable": "A", "setVariables": "[{name: A}]", "setValues": "[{key: .a}]", "template": "true"},
	} {
		for key, value := range keys {
			samples[prefix+key] = value
		}
	}
	assert.Equal(t, slices.Sorted(maps.Keys(refusals)), slices.Sorted(maps.Keys(samples)))

	for key, value := range samples {
		for _, list := range []string{"before", "after", "onSuccess", "onFailure"} {
			path := strings.Replace(key, "*", list, 1)
			assert.Contains(t, files{"zarf.yaml": nest(path, value)}.fail(t, Options{}), "zarf.yaml:2: "+path+" is not supported")
			if path == key {
				break
			}
		}
	}
}

func TestEmptyAndDefaultValuesAreNotRefused(t *testing.T) {
	pkg := files{"zarf.yaml": oneChart + `        url: ""
        schemaValidation: true
        serverSideApply: auto
    only: {cluster: {distros: []}}
    import: {}
    images: []
    repos:
    scripts: {retry: false}
    actions: {onDeploy: {defaults: {shell: {}}, before: []}}
variables: []
build: {registryOverrides: {}}
`}.load(t, Options{})

	assert.JSONEq(t, `{"name": "web", "required": true, "charts": [
		{"name": "web", "namespace": "shop", "localPath": "chart", "schemaValidation": true, "serverSideApply": "auto"}]}`,
		string(pkg.Definition.Components[0].Spec))
}

func TestTokensAreRefused(t *testing.T) {
	const line = "a: ###ZARF_VAR_A###\n"
	for want, f := range map[string]files{
		"zarf.yaml:10":             {"zarf.yaml": oneChart + "x-" + line},
		"values.yaml:1":            {"zarf.yaml": withValues, "values.yaml": line},
		"config.yaml:5":            {"zarf.yaml": withManifest, "config.yaml": configMap + line},
		"chart/templates/a.yaml:1": {"zarf.yaml": oneChart, "chart/templates/a.yaml": line},
		"chart/charts/sub/values.yaml:1": {"zarf.yaml": oneChart, "chart/charts/sub-1.0.0.tgz": pack(t, files{
			"sub/Chart.yaml": "name: sub\nversion: 1.0.0\n", "sub/values.yaml": line,
		})},
	} {
		assert.Contains(t, f.fail(t, Options{}), want+": the token ###ZARF_VAR_A### is not supported")
	}
}
