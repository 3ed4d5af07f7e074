package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	importing = header + `  - name: web
    default: true
    import: {path: lib, name: base}
    charts:
      - {name: app, namespace: shop, releaseName: front, noWait: true, valuesFiles: [own.yaml]}
      - {name: more, namespace: shop, localPath: chart}
    manifests: [{name: config, namespace: shop, files: [config.yaml]}]
    images: [own]
    actions: {onDeploy: {before: [{cmd: own}]}}
variables: [{name: A, default: own}]
values: {files: [own.yaml, ./lib/v.yaml], schema: own.json}
`
	imported = header + `  - name: base
    description: Base
    required: true
    charts:
      - {name: app, namespace: lib, localPath: ../chart, valuesFiles: [v.yaml, "https://example.test/v.yaml"]}
    manifests: [{name: config, files: [/a.yaml], kustomizations: [., example.test/k]}]
    files: [{source: a, target: b}]
    images: [base]
    actions: {onDeploy: {defaults: {mute: true}, before: [{cmd: base, dir: here}]}}
  - name: unused
variables: [{name: A, default: base}, {name: B}]
constants: [{name: C, value: c}]
values: {files: [v.yaml], schema: s.json}
`
)

func TestImportMerges(t *testing.T) {
	def := files{"zarf.yaml": importing, "lib/zarf.yaml": imported}.resolveDefinition(t, Options{})

	assertRecorded(t, `
- name: web
  description: Base
  default: true
  charts:
    - {name: app, namespace: shop, releaseName: front, localPath: chart, valuesFiles: [lib/v.yaml, "https://example.test/v.yaml", own.yaml]}
    - {name: more, namespace: shop, localPath: chart}
  manifests: [{name: config, namespace: shop, files: [/a.yaml, config.yaml], kustomizations: [lib, example.test/k]}]
  files: [{source: lib/a, target: b}]
  images: [base, own]
  actions: {onDeploy: {before: [{cmd: base, dir: here}, {cmd: own}]}}
`, def.Components)
	assertRecorded(t, "[{name: A, default: own}, {name: B}]", def.Variables)
	assertRecorded(t, "[{name: C, value: c}]", def.Constants)
	assertRecorded(t, "{files: [lib/v.yaml, own.yaml], schema: own.json}", def.Values)
	var schemas []string
	for _, s := range def.Values.Schemas() {
		schemas = append(schemas, s.Path)
	}
	assert.Equal(t, []string{"lib/s.json", "own.json"}, schemas)
}

func TestOneComponentImportedTwice(t *testing.T) {
	def := files{
		"zarf.yaml":     header + "  - {name: a, import: {path: x/mid.yaml, name: web}, charts: [{name: web, namespace: a}]}\n  - {name: web, import: {path: x/mid.yaml}}\n",
		"x/mid.yaml":    header + "  - {name: web, import: {path: y}}\n",
		"x/y/zarf.yaml": withValues,
	}.resolveDefinition(t, Options{})

	const chart = "[{name: web, namespace: %s, localPath: x/y/chart, valuesFiles: [x/y/values.yaml]}]"
	assertRecorded(t, fmt.Sprintf(chart, "a"), def.Components[0].Charts)
	assertRecorded(t, fmt.Sprintf(chart, "shop"), def.Components[1].Charts)
}

func TestBadImports(t *testing.T) {
	t.Parallel()
	const top = header + "  - name: web\n    required: true\n    import: {path: lib}\n"
	for _, tc := range []struct{ top, lib, want string }{
		{strings.Replace(top, "lib", "absent", 1), "", "zarf.yaml:6: cannot read absent"},
		{strings.Replace(top, "lib", "chart/templates", 1), "", "zarf.yaml:6: cannot import from chart/templates: this folder has no zarf.yaml"},
		{strings.Replace(top, "lib", "/lib", 1), "", "zarf.yaml:6: the import's path is absolute"},
		{strings.Replace(top, "lib", "'###ZARF_PKG_TMPL_A###'", 1), "", "zarf.yaml:6: the import's path has a token"},
		{strings.Replace(top, "path", "name", 1), "", "zarf.yaml:6: the import has no path"},
		{top, header + "  - name: webb\n", `zarf.yaml:6: lib/zarf.yaml has no component "web" for import.name; did you mean "webb"?`},
		{top, header + "  - name: web\n  - name: web\n", "zarf.yaml:6: component web in lib/zarf.yaml is defined twice, on lines 4 and 5"},
		{top, flavored, "with no flavor; give --flavor with one of lime, mint"},
		{top, header + "  - {name: web, import: {path: ..}}\n", "lib/zarf.yaml:4: import cycle: web in zarf.yaml -> web in lib/zarf.yaml -> web in zarf.yaml"},
		{top + "    only: {localOS: linux}\n", oneChart + "    only: {localOS: linux}\n", "zarf.yaml:7: only.localOS is also set by the imported component, at lib/zarf.yaml:10"},

		// An error is reported where it was written.
		{top, oneChart + "    imags: []\n", `lib/zarf.yaml:10: unknown key "imags"`},
		{top, oneChart + "    stateAccess: [a]\n", "lib/zarf.yaml:10: stateAccess cannot be"},
		{top, strings.Replace(oneChart, "shop", "Shop", 1), `lib/zarf.yaml:8: the chart's namespace "Shop"`},
		{top + "    charts: [{name: web, namespace: Shop}]\n", oneChart, `zarf.yaml:7: the chart's namespace "Shop"`},
		{top + "    charts: [{name: web, valuesFiles: ['']}]\n", withValues, "zarf.yaml:7: an item of valuesFiles is empty"},
	} {
		assert.Contains(t, files{"zarf.yaml": tc.top, "lib/zarf.yaml": tc.lib}.fail(t, Options{}), tc.want)
	}
}

func TestImportDepthLimit(t *testing.T) {
	t.Parallel()
	nested := func(levels int) files {
		f := files{strings.Repeat("a/", levels) + "zarf.yaml": header + "  - {name: web, images: [deep]}\n"}
		for i := range levels {
			f[strings.Repeat("a/", i)+"zarf.yaml"] = header + "  - {name: web, import: {path: a}}\n"
		}
		return f
	}
	assert.Equal(t, []string{"deep"}, nested(maxImportDepth).resolveDefinition(t, Options{}).Components[0].Images)
	assert.Contains(t, nested(maxImportDepth+1).fail(t, Options{}), "imports nest deeper than the limit of 32 levels")
}

func TestImportsCountTowardsTheSizeLimit(t *testing.T) {
	t.Parallel()
	f := files{
		"zarf.yaml": header + strings.Repeat("  - {name: web, import: {path: big.yaml}}\n", 11),
		"big.yaml":  header + "  - {name: web, description: " + strings.Repeat("a", 1<<20) + "}\n",
	}
	assert.Contains(t, f.fail(t, Options{}), "with its imports written out, the definition is larger")
}
