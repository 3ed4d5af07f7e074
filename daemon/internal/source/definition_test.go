package source

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/source/compose"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/inputs"
	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
)

func TestBadDefinitions(t *testing.T) {
	t.Parallel()
	replace := func(old, with string) string { return strings.Replace(oneChart, old, with, 1) }
	onRemove := func(action string) string {
		return oneChart + "    actions:\n      onRemove:\n        after:\n          - " + action + "\n"
	}
	for _, tc := range []struct{ text, want string }{
		{"# nothing\n", "zarf.yaml: the file defines no package"},
		{"- a\n", "zarf.yaml:1: the definition has the wrong type; write a mapping"},
		{replace("        namespace", "       namespace"), "zarf.yaml:8: broken YAML"},
		{replace("    required", "\trequired"), "indent with spaces, not tabs"},
		{replace("required: ", "required:\u00a0"), "zarf.yaml:5: broken YAML: a no-break space"},
		{"```yaml\n" + oneChart + "```\n", "remove the Markdown fence"},
		{oneChart + "# caf\xe9\n", "zarf.yaml:10: this is not UTF-8 text"},
		{oneChart + "---\n" + oneChart, "zarf.yaml:11: a second zarf.dev/v1alpha1 document"},
		{oneChart + "apiVersion: zarf.dev/v1beta1\n", `zarf.yaml:5: unknown key "required"`},
		{chartYAML, `zarf.yaml:1: apiVersion "v2" is not that of a package`},
		{replace("ZarfPackageConfig", "ZarfInitConfig"), "zarf.yaml:1: init packages"},
		{"kind: UDSBundle\npackages: []\n", "zarf.yaml:1: this is the source of a bundle"},
		{replace("ZarfPackageConfig", "Package"), `zarf.yaml:1: kind "Package" is not that of a package`},
		{replace("kind: ZarfPackageConfig", ""), "the package's kind is missing"},

		{replace("localPath", "localpath"), `zarf.yaml:9: unknown key "localpath" in components[].charts[]; did you mean "localPath"?`},
		{oneChart + "owner: me\n", `zarf.yaml:10: unknown key "owner" in the definition; use one of apiVersion, build,`},
		{replace("true", `"true"`), "zarf.yaml:5: components[].required has the wrong type; write true or false"},
		{oneChart + "        valuesFiles: a.yaml\n", "zarf.yaml:10: components[].charts[].valuesFiles has the wrong type; write a list"},
		{oneChart + "        version: [1]\n", "zarf.yaml:10: components[].charts[].version has the wrong type; write a string"},
		{oneChart + "        namespace: b\n", "zarf.yaml:10: this key is already set on line 8"},
		{oneChart + "        <<: 1\n", "zarf.yaml:10: << cannot merge this"},
		{header + "  - &self {<<: *self}\n", "zarf.yaml:4: << merges a mapping into itself"},

		{replace("{name: demo}", "{}"), "zarf.yaml:2: the package has no name"},
		{replace("demo", "Demo"), `zarf.yaml:2: the package name "Demo" is not valid`},
		{replace("demo", "demo, version: a/b"), `zarf.yaml:2: the version "a/b" is not valid`},
		{header, "zarf.yaml:3: the package has no components"},
		{oneChart + "  -\n", "zarf.yaml:10: the component name is missing"},
		{oneChart + "  - name: my_db\n", `zarf.yaml:10: the component name "my_db" is not valid`},
		{oneChart + "  - name: web\n", `zarf.yaml:10: the component name "web" is already used on line 4`},
		{oneChart + "    default: true\n", `zarf.yaml:10: component "web" is both required and default`},
		{oneChart + "      - {name: web, namespace: b, localPath: chart}\n", `zarf.yaml:10: the chart name "web" is already used on line 7`},
		{oneChart + "      - {name: 1st, namespace: b, localPath: chart}\n", `zarf.yaml:10: the release name "1st" is not valid`},
		{oneChart + "        releaseName: " + strings.Repeat("a", 54) + "\n", "zarf.yaml:10: the release name"},
		{replace("shop", "a.b"), `zarf.yaml:8: the chart's namespace "a.b" is not valid`},
		{replace("namespace: shop", ""), "zarf.yaml:7: the chart's namespace is missing"},
		{replace("localPath: chart", ""), `zarf.yaml:7: chart "web" has no localPath`},
		{oneChart + "        valuesFiles:\n          - a\n          -\n", "zarf.yaml:12: an item of valuesFiles is empty"},
		{oneChart + "    manifests: [{name: m}]\n", `zarf.yaml:10: manifest "m" has no files`},
		{oneChart + "    manifests: [{name: a/b, files: [a]}]\n", `zarf.yaml:10: the manifest name "a/b" is not valid`},
		{oneChart + "        url: oci://example.test/a\n", `zarf.yaml:10: chart "web" has both url and localPath`},
		{replace("localPath: chart", "url: oci://example.test/a"), `zarf.yaml:9: chart "web" has a url but no version`},
		{replace("localPath: chart", "localPath: https://me:"+password+"@example.test"), `zarf.yaml:9: the localPath of chart "web" is a URL`},
		{oneChart + "        serverSideApply: ture\n", `zarf.yaml:10: serverSideApply cannot be "ture"; did you mean "true"?`},
		{oneChart + "        variables: [{name: A, path: .a}]\n", "zarf.yaml:10: variable A needs a path without a leading dot"},
		{oneChart + "        values: [{sourcePath: a, targetPath: .}]\n", `zarf.yaml:10: the sourcePath "a" is not a path of values`},
		{oneChart + "        values: [{sourcePath: .a, targetPath: ., excludePaths: [.ab]}]\n", `zarf.yaml:10: ".ab" is not below the sourcePath`},
		{oneChart + "    files: [{source: a}]\n", "zarf.yaml:10: the file is incomplete"},
		{oneChart + "    healthChecks: [{kind: Pod}]\n", "zarf.yaml:10: the health check is incomplete"},
		{oneChart + "    only: {cluster: {architecture: x86}}\n", `zarf.yaml:10: only.cluster.architecture cannot be "x86"`},
		{oneChart + "    group: g\n", `zarf.yaml:10: group "g" has only one component`},
		{oneChart + "    group: g\n", `zarf.yaml:5: component "web" is both required and in a group`},
		{header + "  - {name: a, group: g, default: true}\n  - {name: b, group: g, default: true}\n", `zarf.yaml:5: group "g" has more than one default`},
		{oneChart + "variables: [{name: lower}]\n", `zarf.yaml:10: the variable name "lower" is not valid`},
		{oneChart + "variables: [{name: A, pattern: '('}]\n", "zarf.yaml:10: error parsing regexp"},
		{oneChart + "variables: [{name: A, type: path}]\n", `zarf.yaml:10: type cannot be "path"`},
		{oneChart + "constants: [{name: A, value: b, pattern: a}]\n", "zarf.yaml:10: constant A does not match its pattern"},

		{onRemove("{cmd: a, setVariable: A}"), "zarf.yaml:13: setVariables works in onDeploy only"},
		{onRemove("{cmd: a, setValues: [{key: a}]}"), `zarf.yaml:13: the key "a" is not a path of values`},
		{onRemove("{wait: {cluster: {kind: a}}, setValues: [{key: .a}]}"), "zarf.yaml:13: a wait has no output"},
		{onRemove("description: a"), "zarf.yaml:13: the action does nothing"},
		{onRemove("{cmd: a, wait: {}}"), "zarf.yaml:13: the action has both cmd and wait"},
		{onRemove("wait: {}"), "zarf.yaml:13: a wait is for one thing"},
		{onRemove("wait: {cluster: {name: a}}"), "zarf.yaml:13: wait.cluster has no kind"},
		{onRemove("wait: {network: {protocol: udp, address: a}}"), "zarf.yaml:13: wait.network has no known protocol"},
		{onRemove("wait: {network: {protocol: http, address: 'http://a'}}"), "zarf.yaml:13: wait.network needs an address"},
		{onRemove("wait: {network: {protocol: http, address: a, code: 2}}"), "zarf.yaml:13: wait.network has the code 2"},
		{onRemove("{cmd: a, maxRetries: -1}"), "maxRetries has the wrong type; write a whole number"},
		{onRemove("{cmd: a, env: [" + password + "]}"), "env[] has the wrong type; write NAME=value"},
	} {
		assert.Contains(t, files{"zarf.yaml": tc.text}.fail(t, Options{}), tc.want)
	}
}

func TestAliasesCountTowardsTheSizeLimit(t *testing.T) {
	t.Parallel()
	many := func(item string) string { return "[" + strings.Repeat(item+",", 200) + "]" }
	text := fmt.Sprintf("x-a: &chart {valuesFiles: %s}\nx-b: &component {charts: %s}\ncomponents: %s\n",
		many(strings.Repeat("a", 100)), many("*chart"), many("*component"))
	assert.Contains(t, files{"zarf.yaml": text}.fail(t, Options{}), "with its aliases written out, the definition is larger")
}

func TestChartLimit(t *testing.T) {
	t.Parallel()
	var charts strings.Builder
	for i := range maxCharts - 1 {
		fmt.Fprintf(&charts, "      - {name: c%d, namespace: a, localPath: a}\n", i)
	}
	text := oneChart + "  - name: spare\n    charts:\n" + charts.String()
	assert.Len(t, files{"zarf.yaml": text}.load(t, Options{}).Components[1].Charts, maxCharts-1)
	assert.Contains(t, files{"zarf.yaml": text + "    manifests: [{name: m, files: [a]}]\n"}.fail(t, Options{}),
		"zarf.yaml:10: this component takes the package past the limit of 2000 charts")
}

func TestErrorsAreReportedTogether(t *testing.T) {
	lines := strings.Split(files{"zarf.yaml": header + strings.Repeat("  - {}\n", maxErrors+3)}.fail(t, Options{}), "\n")
	assert.Len(t, lines, maxErrors+1)
	assert.Equal(t, "and 3 more", lines[maxErrors])
}

// resolveDefinition returns the definition of a package without reading the files that it names.
func (f files) resolveDefinition(t *testing.T, opts Options) *zarfyaml.Definition {
	t.Helper()
	def, err := buildDefinition(t.Context(), filepath.Join(f.write(t), "zarf.yaml"), opts)
	require.NoError(t, err)
	return def
}

func buildDefinition(ctx context.Context, file string, opts Options) (*zarfyaml.Definition, error) {
	target := compose.Options{Architecture: opts.Architecture, Flavor: opts.Flavor, Tokens: inputs.Assign(opts.CreateSet, nil).All}
	src, err := compose.Build(ctx, file, target, new(diag.Warnings))
	if err != nil {
		return nil, err
	}
	return src.Definition, adapt(src.Definition, Member{}, opts.Namespace)
}

func readBuiltDefinition(ctx context.Context, file string) (*zarfyaml.Definition, error) {
	text, err := localfile.ReadText(file, diag.Position{File: file})
	if err != nil {
		return nil, err
	}
	def, err := zarfyaml.ParseBuilt(ctx, file, text)
	if err != nil {
		return nil, err
	}
	return def, adapt(def, Member{}, "")
}

// assertRecorded checks that a part of a definition is recorded as the given YAML.
func assertRecorded[T any](t *testing.T, want string, part T) {
	t.Helper()
	got, err := json.Marshal(part)
	require.NoError(t, err)
	assert.YAMLEq(t, want, string(got))
}

// FuzzDefinition reads a text as a source that may import itself, and as a built package.
func FuzzDefinition(f *testing.F) {
	for _, seed := range []string{
		betaHeader + "  - {name: a, import: {local: [{path: zarf.yaml}]}, charts: [{name: a, git: {url: a.git, ref: {tag: a}}}]}\n",
		shop, importing, imported, withScripts, withVariables, flavored,
		header + "  - {name: a, default: true, import: {path: ., name: b}}\n  - {name: b, images: ['###ZARF_PKG_TMPL_A###']}\n",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	dir := f.TempDir()
	file := filepath.Join(dir, "zarf.yaml")
	f.Fuzz(func(t *testing.T, text string, built bool) {
		text = strings.ReplaceAll(text, "oci:", "") // no input may lead to a registry
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		read := func() (*zarfyaml.Definition, error) {
			return buildDefinition(t.Context(), file, Options{CreateSet: map[string]string{"a": "b"}})
		}
		if built {
			read = func() (*zarfyaml.Definition, error) { return readBuiltDefinition(t.Context(), file) }
		}
		def, err := read()
		if err == nil {
			_, err = def.Select("")
		}
		if err != nil {
			require.Contains(t, err.Error(), ".yaml", "an error names its file")
			return
		}
		clone := zarfyaml.Clone(*def)
		require.Equal(t, def.InitialScope(def.Components), clone.InitialScope(zarfyaml.Clone(def.Components)))
	})
}
