package source

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/decklog/decklog/daemon/internal/source/localfile"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

const shop = `kind: ZarfPackageConfig
metadata:
  name: demo
  version: 1.10
  description: Café
  annotations: {tier: 1}
documentation: {readme: README.md}
x-common: &common {namespace: shop, localPath: chart, noWait: false}
components:
  - name: web
    required: true
    manifests:
      - {name: config, files: [config.yaml]}
    charts:
      - <<: *common
        name: web
        releaseName: front
        version: 1.0.0
        noWait: true
        valuesFiles: [välues one.yaml]
    actions:
      onRemove:
        defaults: {maxRetries: 2, env: [A=b]}
        before:
          - cmd: |
              echo one
              echo two
            maxRetries: 0
  - name: extra
    charts:
      - {name: extra, namespace: shop, localPath: absent, valuesFiles: [absent.yaml]}
`

func shopFiles() files {
	return files{"zarf.yaml": shop, "välues one.yaml": "banner: |\n  a\n  b\n", "config.yaml": configMap}
}

func TestLoad(t *testing.T) {
	pkg := shopFiles().load(t, Options{})

	assert.Equal(t, "demo", pkg.Name)
	require.Len(t, pkg.Components, 2)
	web := pkg.Components[0]
	assert.True(t, web.Selected)
	require.Len(t, web.Charts, 2)
	assert.Equal(t, spec.Chart{
		Name: "web", Version: "1.0.0", NoWait: true, Options: spec.ZarfOptions(),
		Release: events.Release{Namespace: "shop", Name: "front"},
		Files:   []spec.File{{Name: "Chart.yaml", Data: []byte(chartYAML)}, {Name: "templates/config.yaml", Data: []byte(configMap)}},
		Values:  spec.Values{"banner": "a\nb\n"},
	}, web.Charts[0])
	assert.Equal(t, "config", web.Charts[1].Name)
	assert.Equal(t, spec.Component{
		Name:   "extra",
		Charts: []spec.Chart{{Name: "extra", Release: events.Release{Namespace: "shop", Name: "extra"}, Options: spec.ZarfOptions()}},
	}, pkg.Components[1])
}

func TestRecordedDefinition(t *testing.T) {
	def := shopFiles().load(t, Options{Tool: "v1.2.3"}).Definition

	assert.Equal(t, "1.10", def.Version)
	assert.Equal(t, "v1.2.3", def.Tool)
	assert.Equal(t, "connected", def.Connectivity)
	top, err := json.Marshal(def.Package)
	require.NoError(t, err)
	assert.JSONEq(t, strings.ReplaceAll(`{
		"kind": "ZarfPackageConfig",
		"metadata": {"name": "demo", "version": "1.10", "description": "Café", "annotations": {"tier": "1"}, "architecture": "ARCH"},
		"build": {"architecture": "ARCH"},
		"documentation": {"readme": "README.md"}
	}`, "ARCH", runtime.GOARCH), string(top))
	assert.JSONEq(t, `{
		"name": "web", "required": true,
		"manifests": [{"name": "config", "files": ["config.yaml"]}],
		"charts": [{"name": "web", "version": "1.0.0", "localPath": "chart", "namespace": "shop",
			"releaseName": "front", "noWait": true, "valuesFiles": ["välues one.yaml"]}],
		"actions": {"onRemove": {
			"defaults": {"maxRetries": 2, "env": ["A=b"]},
			"before": [{"cmd": "echo one\necho two\n", "maxRetries": 0}]}}
	}`, string(def.Components[0].Spec))

	actions, err := def.Components[0].Actions()
	require.NoError(t, err)
	assert.Equal(t, new(0), actions.OnRemove.Resolve(actions.OnRemove.Before[0]).MaxRetries)
}

func TestDigestCoversEveryFile(t *testing.T) {
	want := shopFiles().load(t, Options{}).Definition.Digest
	require.Regexp(t, `^sha256:[0-9a-f]{64}$`, want)
	for name, content := range (files{
		"zarf.yaml":                   strings.Replace(shop, "1.10", "1.11", 1),
		"välues one.yaml":             "banner: c",
		"config.yaml":                 configMap + "data: {}\n",
		"chart/templates/config.yaml": configMap + "data: {}\n",
	}) {
		changed := shopFiles()
		changed[name] = content
		assert.NotEqual(t, want, changed.load(t, Options{}).Definition.Digest, name)
	}
}

func TestEncodingsAndLineEnds(t *testing.T) {
	want := shopFiles().load(t, Options{})
	utf16 := func(s string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		require.NoError(t, err)
		return encoded
	}
	for name, tc := range map[string]struct {
		save func(string) string
		// A manifest is passed on as text, so its comments count.
		keepManifest bool
	}{
		"unchanged": {save: func(s string) string { return s }},
		"BOM":       {save: func(s string) string { return "\ufeff" + s }},
		"CRLF":      {save: strings.NewReplacer("\n", "\r\n").Replace},
		"UTF-16":    {save: utf16},
		"markers":   {save: func(s string) string { return "# note\n---\n" + s + "---\n" }, keepManifest: true},
	} {
		t.Run(name, func(t *testing.T) {
			saved := shopFiles()
			for path, content := range saved {
				if path != "config.yaml" || !tc.keepManifest {
					saved[path] = tc.save(content)
				}
			}
			assert.Equal(t, want, saved.load(t, Options{}))
		})
	}
}

func TestLocate(t *testing.T) {
	dir := files{"both/zarf.yaml": "", "both/zarf.gen.yaml": "", "gen/zarf.gen.yaml": "", "other.yml": "", "p.tgz": "", "p.tar.zst.part000": ""}.write(t)
	t.Chdir(dir)

	for path, want := range map[string]string{"both": "both/zarf.yaml", "gen": "gen/zarf.gen.yaml", "other.yml": "other.yml"} {
		got, err := locate(path)
		require.NoError(t, err)
		assert.Equal(t, filepath.FromSlash(want), got)
	}
	for path, want := range map[string]string{
		"absent":            "absent: no such file or directory; give a folder",
		".":                 ".: this folder has no zarf.yaml",
		"chart":             "chart: this is a Helm chart, not a package",
		"p.tgz":             "p.tgz: a package's archive ends in .tar.zst or .tar",
		"p.tar.zst.part000": "does not describe the parts",
		"oci://me:" + password + "@example.test/p:1": "oci://example.test/p:1: cannot pull it: the URL needs",
	} {
		_, _, err := loadWithWarnings(t.Context(), path, Options{})
		assert.ErrorContains(t, err, want)
	}
}

func TestSizeLimit(t *testing.T) {
	for _, name := range []string{"zarf.yaml", "values.yaml"} {
		dir := files{"zarf.yaml": withValues, "values.yaml": ""}.write(t)
		require.NoError(t, os.Truncate(filepath.Join(dir, name), localfile.MaxSize+1))
		_, _, err := loadWithWarnings(t.Context(), dir, Options{})
		assert.ErrorContains(t, err, name+": the file is larger than the limit of 10 MiB")
	}
}

func TestWarnings(t *testing.T) {
	for want, f := range map[string]files{
		`zarf.yaml:10: chart "web" is listed as version 2.0.0`:    {"zarf.yaml": oneChart + "        version: 2.0.0\n"},
		"zarf.yaml:11: skipping the document":                     {"zarf.yaml": oneChart + "---\napiVersion: zarf.dev/v9\n"},
		"values.yaml:2: a no-break space":                         {"zarf.yaml": withValues, "values.yaml": "a:\n\u00a0\u00a0b: 2\n"},
		"config.yaml: the manifest holds no objects":              {"zarf.yaml": withManifest, "config.yaml": "# later\n"},
		"config.yaml:5: Helm deletes its marker for a missing va": {"zarf.yaml": withManifest, "config.yaml": configMap + "data: {a: <no value>}\n"},
	} {
		_, warnings, err := loadWithWarnings(t.Context(), f.write(t), Options{})
		require.NoError(t, err)
		require.Len(t, warnings, 1, want)
		assert.Contains(t, warnings[0], want)
	}
}
