package fetch

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/spec"
)

func assertValues(t *testing.T, want string, got spec.Values, about ...any) {
	t.Helper()
	text, err := json.Marshal(got)
	require.NoError(t, err)
	assert.JSONEq(t, want, string(text), about...)
}

func TestLaterDocumentKeepsItsTypes(t *testing.T) {
	const text = `{big: 12345678901234567890, e: 1e3, pi: 3.141592653589793, octal: 010, quoted: ["010", "yes", "1e3", "null", "~", "1:20"],
  day: 2020-01-01, time: 2001-12-14T21:59:43.10-05:00, 1.10: a, on: b, binary: !!binary aGk=, text: " two\n lines \n\n", none: ~}`
	var want spec.Values
	require.NoError(t, yaml.Unmarshal([]byte(text), &want))
	got, err := ParseValues([]byte("{}\n---\n" + text))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestValuesAreReadAsHelmReadsThem(t *testing.T) {
	scalars := strings.Split(`a|"a"|1|-7|0x1f|010|1.5|1e3|-0.0|9007199254740993|12345678901234567890|.inf|.nan|yes|"no"|~|2020-01-01|`+
		`!!timestamp 2020-01-01|!!binary aGk=|!!binary /w==|!!str 1|!!float 1|é`, "|")
	texts := append(slices.Clone(scalars), "[]", "{}", "a: [[], {}]", "? [a]\n: b")
	for _, key := range scalars {
		for _, value := range scalars {
			texts = append(texts, fmt.Sprintf("%s: %s", key, value), fmt.Sprintf("list: [%s, {inner: %s}]", key, value))
		}
	}
	for _, text := range texts {
		want, wantErr := chartutil.ReadValues([]byte(text))
		got, err := ParseValues([]byte(text))
		if assert.Equal(t, wantErr != nil, err != nil, text) && err == nil {
			assert.Equal(t, want.AsMap(), got, text)
		}
	}
}

func TestDocumentsOfAChartsOwnValuesMerge(t *testing.T) {
	const values = "a: 1\nm: {x: 1}\n---\nm: {z: 2}\n"
	sub, err := loader.Load(tree{"Chart.yaml": chartYAML("packed", "1.0.0"), "values.yaml": values}.write(t))
	require.NoError(t, err)
	dir := tree{
		"Chart.yaml": chartYAML("app", "1.0.0"), "values.yaml": values,
		"charts/folder/Chart.yaml": chartYAML("folder", "1.0.0"), "charts/folder/values.yaml": values,
	}.write(t)
	_, err = chartutil.Save(sub, dir+"/charts")
	require.NoError(t, err)

	c, err := chartOf(t.Context(), Client{}, Ref{Path: dir})
	require.NoError(t, err)
	again, err := loader.LoadFiles(filesUnder("", c))
	require.NoError(t, err)
	require.Len(t, again.Dependencies(), 2)
	for _, each := range append(again.Dependencies(), again) {
		assertValues(t, `{"a": 1, "m": {"x": 1, "z": 2}}`, each.Values, each.Name())
	}
}

func TestChartThatHelm4InstallsIsLeftAsItIs(t *testing.T) {
	dir := tree{
		"Chart.yaml": "name: app\nversion: 1.0.0", "values.yaml": "# a header\n---\na: 1 # one\n",
		"charts/db/Chart.yaml": "apiVersion: v3\nname: db\nversion: 1.0.0",
	}.write(t)
	want, err := loader.Load(dir)
	require.NoError(t, err)
	got, err := chartOf(t.Context(), Client{}, Ref{Path: dir})
	require.NoError(t, err)
	assert.Equal(t, want.Raw, got.Raw)
	assert.NoError(t, CheckInstallable(got))
}
