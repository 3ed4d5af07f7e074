package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/source/oncreate"
)

// betaHeader takes up lines 1 to 4 of a definition.
const betaHeader = "apiVersion: zarf.dev/v1beta1\n" + header

// Zarf 0.84.0 built the archive from the source beside it.
func TestABetaSourceGivesWhatZarfBuilds(t *testing.T) {
	built, _, err := loadWithWarnings(t.Context(), "testdata/zarf-package-beta-amd64-1.0.0.tar.zst", Options{})
	require.NoError(t, err)
	defer built.Close()
	pkg, warnings, err := loadWithWarnings(t.Context(), "testdata/beta", Options{OnCreate: &oncreate.Options{}})
	require.NoError(t, err)
	defer pkg.Close()

	assert.Equal(t, []string{"testdata/beta/parts/web-amd64.yaml:28: as in Zarf, onCreate's onSuccess and onFailure are never run"}, warnings)
	require.Len(t, pkg.Definition.Components, len(built.Definition.Components))
	for i, want := range built.Definition.Components {
		assert.JSONEq(t, string(want.Spec), string(pkg.Definition.Components[i].Spec))
	}
	want := built.Scope.Package["Metadata"].(map[string]any)
	want["AggregateChecksum"] = ""
	assert.Equal(t, want, pkg.Scope.Package["Metadata"])
	assert.Equal(t, built.Scope.Values, pkg.Scope.Values)
	assert.False(t, pkg.Components[1].Selected, "it is optional")

	for i, c := range built.Components[0].Charts {
		want, err := c.Bound(&built.Scope)
		require.NoError(t, err)
		got, err := pkg.Components[0].Charts[i].Bound(&pkg.Scope)
		require.NoError(t, err)
		assert.Equal(t, want.Release, got.Release)
		assert.Equal(t, want.Values, got.Values)
		assert.ElementsMatch(t, fileNames(want), fileNames(got))
	}
}

func TestBetaChartSources(t *testing.T) {
	const commit = "01a23218923f24194133b5eb11268cf8d73ff1bb"
	for source, want := range map[string]string{
		"helmRepository: {name: b, url: 'https://a.test', version: 1.0.0}":  "url: https://a.test\nrepoName: b\nversion: 1.0.0",
		"oci: {url: 'oci://a.test/b', ref: {tag: 1.0.0}}":                   "url: oci://a.test/b\nversion: 1.0.0",
		"oci: {url: 'oci://a.test/b', ref: {digest: 'sha256:00'}}":          "url: oci://a.test/b@sha256:00",
		"git: {url: 'https://a.test/b.git@old', path: c, ref: {tag: v1}}":   "url: https://a.test/b.git\ngitPath: c\nversion: v1",
		"git: {url: 'https://a.test/b.git', ref: {branch: x/y}}":            "url: https://a.test/b.git@refs/heads/x/y",
		"git: {url: 'https://a.test/b.git', ref: {commit: " + commit + "}}": "url: https://a.test/b.git\nversion: " + commit,
	} {
		text := betaHeader + "  - {name: web, charts: [{name: web, namespace: shop, " + source + "}]}\n"
		assertRecorded(t, "name: web\nnamespace: shop\n"+want, files{"zarf.yaml": text}.resolveDefinition(t, Options{}).Components[0].Charts[0])
	}
}

func TestTheNewestDocumentOfASourceWins(t *testing.T) {
	pkg := files{"zarf.yaml": oneChart + "---\n" + betaHeader + "  - {name: newer}\n"}.load(t, Options{})
	assert.Equal(t, "newer", pkg.Components[0].Name)
}

func TestBadBetaSources(t *testing.T) {
	const config = "apiVersion: zarf.dev/v1beta1\nkind: ZarfComponentConfig\nmetadata: {name: a}\ncomponent: {%s}\n"
	for key, want := range map[string]string{
		"import: {local: [{path: any.yaml}, {path: any.yaml}]}":   "zarf.yaml:6: both any.yaml and any.yaml are for",
		"import: {local: [{path: mint.yaml}]}":                    "zarf.yaml:6: none of the imports is for",
		"import: {local: [{path: loop.yaml}]}":                    "loop.yaml:4: import cycle",
		"import: {local: [{path: alpha.yaml}]}":                   "zarf.yaml:6: alpha.yaml is not of kind ZarfComponentConfig",
		"import: {local: [{path: chart}]}":                        "zarf.yaml:6: chart is a folder",
		"import: {local: [{path: lost.yaml}]}":                    "zarf.yaml:6: cannot read lost.yaml",
		"import: {remote: [{url: a}]}":                            "zarf.yaml:6: import.remote is not supported",
		"service: registry":                                       "zarf.yaml:6: a service makes this an init package",
		"selector: {architecture: x86}":                           `zarf.yaml:6: selector.architecture cannot be "x86"`,
		"charts: [{name: a, namespace: a}]":                       `zarf.yaml:6: chart "a" has no source`,
		"charts: [{name: a, local: {path: a}, oci: {url: a}}]":    `zarf.yaml:6: chart "a" has several sources`,
		"charts: [{name: a, git: {url: a, ref: {}}}]":             `zarf.yaml:6: the ref of chart "a" is not valid`,
		"files: [{source: a}]":                                    "give it a source and a destination",
		"manifests: [{name: a, files: [config.yaml], noWait: 1}]": `zarf.yaml:6: unknown key "noWait"`,
	} {
		assert.Contains(t, files{
			"zarf.yaml":  betaHeader + "  - name: web\n    " + key + "\n",
			"any.yaml":   fmt.Sprintf(config, ""),
			"mint.yaml":  fmt.Sprintf(config, "selector: {flavor: mint}"),
			"loop.yaml":  fmt.Sprintf(config, "import: {local: [{path: loop.yaml}]}"),
			"alpha.yaml": oneChart,
		}.fail(t, Options{}), want)
	}
	importsBeta := files{"zarf.yaml": header + "  - {name: web, import: {path: beta.yaml}}\n", "beta.yaml": betaHeader}
	assert.True(t, strings.HasPrefix(importsBeta.fail(t, Options{}), "beta.yaml:1: the file has no zarf.dev/v1alpha1 document"))
}
