package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var withKustomization = strings.Replace(withManifest, "files: [config.yaml]", "kustomizations: [overlay]", 1)

// nestedAliases returns YAML that expands to a million words.
func nestedAliases() string {
	text := "a0: &a0 " + password + "\n"
	for i := range 6 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	return text
}

// repeatedText returns YAML that expands to 100 kB for each of times.
func repeatedText(times int) string {
	return "long: &long " + strings.Repeat("x", 100_000) + "\nmany: [" + strings.Repeat("*long,", times) + "]\n"
}

func TestExcessiveAliasesInAKustomization(t *testing.T) {
	t.Parallel()
	nested := configMap + nestedAliases()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, nested) }))
	defer server.Close()
	inline := strconv.Quote(nested)
	transformer := "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, patch: " + inline + "}"
	others := files{
		"zarf.yaml": withKustomization, "overlay/nested.yaml": nested, "overlay/transformer.yaml": transformer,
		"overlay/cycle.yaml":              configMap + "data: &self {again: *self}\n",
		"overlay/late.yaml":               "{apiVersion: v1, kind: Secret, metadata: {name: s}} ]\n---\n" + nested,
		"overlay/half.yaml":               configMap + repeatedText(60),
		"overlay/other-half.yaml":         strings.Replace(configMap, "config", "other", 1) + repeatedText(60),
		"overlay/base/kustomization.yaml": "resources: [nested.yaml]", "overlay/base/nested.yaml": nested,
		"overlay/part/kustomization.yml": "{kind: Component, patches: [{patch: " + inline + "}]}",
	}
	for kustomization, want := range map[string]string{
		"resources: [nested.yaml]":                                "overlay/nested.yaml:10",
		"resources: [cycle.yaml]":                                 "overlay/cycle.yaml:5",
		"resources: [late.yaml]":                                  "overlay/late.yaml:12",
		"resources: [half.yaml, other-half.yaml]":                 "overlay/other-half.yaml:6",
		"resources: [base]":                                       "overlay/base/nested.yaml:10",
		"resources:\n- " + server.URL + "/a.yaml?sig=" + password: strings.TrimPrefix(server.URL, "http://") + "/a.yaml:10",
		"components: [part]":                                      "overlay/part/kustomization.yml:1",
		"patches: [{path: nested.yaml}]":                          "overlay/nested.yaml:10",
		"\npatches: [{patch: " + inline + "}]":                    "overlay/kustomization.yaml:2",
		"patchesStrategicMerge: [" + inline + "]":                 "overlay/kustomization.yaml:1",
		"transformers: [transformer.yaml]":                        "overlay/transformer.yaml:1",
		"transformers: [" + strconv.Quote(transformer) + "]":      "overlay/kustomization.yaml:1",
		repeatedText(200):                                         "overlay/kustomization.yaml:2",
	} {
		f := maps.Clone(others)
		f["overlay/kustomization.yaml"] = kustomization
		assert.Contains(t, f.fail(t, Options{}), want+": YAML aliases", "%.60s", kustomization)
	}
}

func packedChart(t *testing.T, values string) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for name, text := range map[string]string{"web/Chart.yaml": chartYAML, "web/values.yaml": values} {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text)), Mode: 0o600}))
		_, err := archive.Write([]byte(text))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	return packed.String()
}

func TestExcessiveAliasesInOtherFiles(t *testing.T) {
	t.Parallel()
	for _, text := range []string{nestedAliases(), repeatedText(200)} {
		for file, f := range map[string]files{
			"config.yaml":               {"zarf.yaml": withManifest, "config.yaml": configMap + text},
			"values.yaml":               {"zarf.yaml": withValues, "values.yaml": text},
			"Chart.yaml":                {"zarf.yaml": oneChart, "chart/Chart.yaml": chartYAML + text},
			"crds/all.yaml":             {"zarf.yaml": oneChart, "chart/crds/all.yaml": text},
			"charts/db/values.yaml":     {"zarf.yaml": oneChart, "chart/charts/db/Chart.yaml": chartYAML, "chart/charts/db/values.yaml": text},
			"charts/db.tgz/values.yaml": {"zarf.yaml": oneChart, "chart/charts/db.tgz": packedChart(t, text)},
			"load: values.yaml":         {"zarf.yaml": strings.Replace(oneChart, "Path: chart", "Path: web.tgz", 1), "web.tgz": packedChart(t, text)},
		} {
			assert.Regexp(t, file+`:\d+: YAML aliases`, f.fail(t, Options{}))
		}
	}
}

func TestOrdinaryAliasesInAKustomization(t *testing.T) {
	f := files{
		"zarf.yaml":                  withKustomization,
		"overlay/kustomization.yaml": "resources: [config.yaml]\nconfigMapGenerator: [{name: more, files: [broken.yaml]}]\n",
		"overlay/config.yaml":        configMap + "  labels: &labels {team: shop}\ndata: {<<: *labels, example: " + strconv.Quote(nestedAliases()) + "}\n",
		"overlay/broken.yaml":        "&a *b {{",
	}
	assert.Equal(t, 2, strings.Count(manifests(bound(t, f.load(t, Options{}))[0]), "team: shop"))
}

func TestKustomizeQuotesNoPassword(t *testing.T) {
	f := files{"zarf.yaml": withKustomization, "overlay/config.yaml": configMap + "data: {word: *" + password + "}\n"}
	for kustomization, want := range map[string]string{
		"resources: [config.yaml]":                         "unknown anchor",
		`patches: [{patch: "password: ` + password + `"}]`: "unable to parse SM or JSON patch",
	} {
		f["overlay/kustomization.yaml"] = kustomization
		assert.Contains(t, f.fail(t, Options{}), want)
	}
}

func TestLoadingEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err := loadWithWarnings(ctx, files{"zarf.yaml": withManifest}.write(t), Options{})
	assert.ErrorIs(t, err, context.Canceled)

	ctx, cancel = context.WithCancel(t.Context())
	returned := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		cancel()
		<-returned
		fmt.Fprint(w, configMap)
	}))
	defer server.Close()
	defer close(returned)
	f := files{"zarf.yaml": withKustomization, "overlay/kustomization.yaml": "resources: [" + server.URL + "/a.yaml]"}
	_, _, err = loadWithWarnings(ctx, f.write(t), Options{})
	assert.ErrorIs(t, err, context.Canceled)
}
