package fetch

import (
	"encoding/json"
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
