package source

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
)

const flavored = `kind: ZarfPackageConfig
metadata: {name: demo, architecture: arm64}
components:
  - {name: web, description: mint, only: {flavor: mint}}
  - {name: web, description: lime on amd64, only: {flavor: lime, cluster: {architecture: amd64}}}
  - {name: web, description: lime on arm64, only: {flavor: lime, cluster: {architecture: arm64}}}
`

func TestFlavorAndArchitectureChooseAmongComponentsOfOneName(t *testing.T) {
	f := files{"zarf.yaml": flavored}
	for flavor, want := range map[string]string{"mint": "mint", "lime": "lime on arm64"} {
		def := f.resolveDefinition(t, Options{Flavor: flavor})
		assert.Equal(t, []string{"web"}, zarfyaml.Names(def.Components))
		assert.Equal(t, want, def.Components[0].Description)
		assert.Equal(t, zarfyaml.Build{Architecture: "arm64", Flavor: flavor}, def.Build)
	}
	assert.Equal(t, "zarf.yaml:3: no component is for arm64 with no flavor; give --flavor with one of lime, mint", f.fail(t, Options{}))
}

func TestBuildTokens(t *testing.T) {
	f := files{"zarf.yaml": `kind: ZarfPackageConfig
metadata:
  name: demo
  architecture: arm64
  annotations: {tag: "###ZARF_PKG_VAR_TAG###"}
components:
  - {name: web, import: {path: lib, name: base}}
`, "lib/zarf.yaml": header + `  - name: base
    images:
      - plain
      - "###ZARF_COMPONENT_NAME###:###ZARF_PKG_TMPL_IMAGE###-###ZARF_PKG_ARCH###"
    actions: {onDeploy: {after: [{wait: {cluster: {kind: "###ZARF_PKG_TMPL_TAG###", name: "###ZARF_VAR_TAG###"}}}]}}
`}

	def := f.resolveDefinition(t, Options{CreateSet: map[string]string{"tag": `a: "b"`, "IMAGE": "1"}})
	assert.Equal(t, map[string]string{"tag": `a: "b"`}, def.Metadata.Annotations)
	assertRecorded(t, `
name: web
images: [plain, "web:1-arm64"]
actions: {onDeploy: {after: [{wait: {cluster: {kind: 'a: "b"', name: "###ZARF_VAR_TAG###"}}}]}}
`, def.Components[0])

	assert.Equal(t, "zarf.yaml:5: the token ###ZARF_PKG_VAR_TAG### has no value; give --create-set TAG=VALUE\n"+
		"lib/zarf.yaml:7: the token ###ZARF_PKG_TMPL_IMAGE### has no value; give --create-set IMAGE=VALUE", f.fail(t, Options{}))
}

const withScripts = header + `  - name: web
    scripts: {before: [one], after: [two], retry: true, timeoutSeconds: 5}
    actions: {onDeploy: {before: [{cmd: zero, setVariable: A}]}}
`

func TestDeprecatedKeysAreMigrated(t *testing.T) {
	assertRecorded(t, `
name: web
actions:
  onDeploy:
    before:
      - {cmd: zero, setVariables: [{name: A}]}
      - {cmd: one, mute: true, maxTotalSeconds: 5, maxRetries: 10000}
    after:
      - {cmd: two, mute: true, maxTotalSeconds: 5, maxRetries: 10000}
`, files{"zarf.yaml": withScripts}.resolveDefinition(t, Options{}).Components[0])
}
