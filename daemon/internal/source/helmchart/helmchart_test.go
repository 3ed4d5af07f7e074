package helmchart

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/internal/source/sourcetest"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

func TestRelease(t *testing.T) {
	definition := chartYAML("web")
	opts := Options{
		Namespace: "shop", Tool: "v1",
		Values: Values{Set: []string{"key=" + password}}, Install: spec.ChartOptions{CreateNamespace: true},
	}
	p, err := Load(t.Context(), "front", tree{"Chart.yaml": definition}.write(t), opts)
	require.NoError(t, err)

	assert.Equal(t, "front", p.Name)
	assert.Equal(t, "shop", p.Override)
	assert.Equal(t, []spec.Component{{Name: "front", Selected: true, Charts: []spec.Chart{{
		Name: "web", Version: "1.0.0", Release: events.Release{Namespace: "shop", Name: "front"}, NoWait: true,
		Files: []spec.File{{Name: "Chart.yaml", Data: []byte(definition)}}, Values: spec.Values{"key": password}, Options: spec.ChartOptions{CreateNamespace: true},
	}}}}, p.Components)

	d := p.Definition
	assert.Equal(t, []string{"1.0.0", "v1", "connected"}, []string{d.Version, d.Tool, d.Connectivity})
	assert.JSONEq(t, `"ZarfPackageConfig"`, string(d.Package["kind"]))
	assert.JSONEq(t, `{"name": "front", "version": "1.0.0"}`, string(d.Package["metadata"]))
	assert.JSONEq(t, `{"architecture": "`+runtime.GOARCH+`"}`, string(d.Package["build"]))
	require.Len(t, d.Components, 1)
	assert.JSONEq(t, `{"name": "front", "required": true, "charts": [
		{"name": "web", "version": "1.0.0", "namespace": "shop", "releaseName": "front", "noWait": true}]}`, string(d.Components[0].Spec))
}

func TestReleaseRefusesAMisspeltKey(t *testing.T) {
	dir := tree{
		"Chart.yaml":            chartYAML("web"),
		"values.yaml":           "persistence: {enabled: false}\nimage: a\nsettings: {auth.github: a}",
		"templates/a.yaml":      "# {{ .Values.images }} {{ .Values.persistence.enabled }}",
		"charts/db/Chart.yaml":  chartYAML("db"),
		"charts/db/values.yaml": "replicas: 1",
	}.write(t)
	for set, want := range map[string]string{
		"persistance.enabled=true":  `no value persistance; did you mean "persistence"?`,
		"persistence.enabeld=true":  `did you mean "persistence.enabled"?`,
		"db.replica=2":              `did you mean "db.replicas"?`,
		`persistence\.enabled=true`: "nest the keys",

		"persistence.enabled=true": "",
		"images=b":                 "",
		"other=b":                  "",
		`settings.auth\.gitlab=b`:  "",
	} {
		opts := Options{Values: Values{Set: []string{set}}}
		if _, err := Load(t.Context(), "front", dir, opts); want == "" {
			assert.NoError(t, err, set)
		} else {
			assert.ErrorContains(t, err, want, set)
		}
		opts.SkipSchema = true
		_, err := Load(t.Context(), "front", dir, opts)
		assert.NoError(t, err, set)
	}
}

func TestDigestFollowsFilesAndValues(t *testing.T) {
	digestFor := func(template, set string) string {
		dir := tree{"Chart.yaml": chartYAML("web"), "templates/a.yaml": template}.write(t)
		p, err := Load(t.Context(), "web", dir, Options{Values: Values{Set: []string{set}}})
		require.NoError(t, err)
		return p.Definition.Digest
	}
	first := digestFor("a", "x=1,y=2")
	assert.Regexp(t, "^sha256:[0-9a-f]{64}$", first)
	assert.Equal(t, first, digestFor("a", "y=2,x=1"))
	assert.NotEqual(t, first, digestFor("b", "x=1,y=2"))
	assert.NotEqual(t, first, digestFor("a", "x=1,y=3"))
}

func TestReleaseRefusesValuesWithoutQuotingThem(t *testing.T) {
	t.Chdir(tree{
		"broken.yaml": "a: 1\nb: c: " + password,
		"alias.yaml":  "a: *" + password,
		"second.yaml": "a: 1\n---\nb: c: " + password,
		"list.yaml":   "a: 1\n---\n- " + password,
		"indent.yaml": "  a: 1\nb: " + password,
		"large.yaml":  strings.Repeat("#", maxValuesFile+1),
	}.write(t))
	for want, given := range map[string]Values{
		"values file broken.yaml: line 2":  {Files: []string{"broken.yaml"}},
		"alias.yaml: not a YAML mapping":   {Files: []string{"alias.yaml"}},
		"second.yaml: line 3":              {Files: []string{"second.yaml"}},
		"list.yaml: document 2: not a":     {Files: []string{"list.yaml"}},
		"indent.yaml: line":                {Files: []string{"indent.yaml"}},
		"--set-json number 2":              {SetJSON: []string{"{}", "{" + password}},
		"large.yaml: it is over the limit": {Files: []string{"large.yaml"}},
		"values file absent: no such file": {Files: []string{"absent"}},
		"/v: the server answered 404":      {Files: []string{withLogin(serve(t, tree{}), password) + "/v"}},
		"--set number 2":                   {Set: []string{"a=b", "a=b," + password}},
		"--set-string number 1":            {SetString: []string{password}},
		"--set-json number 1":              {SetJSON: []string{"a={" + password}},
		"--set-literal number 1":           {SetLiteral: []string{password}},
		"--set-file absent: no such file":  {SetFile: []string{"a=absent"}},
	} {
		_, err := Load(t.Context(), "web", ".", Options{Values: given})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), password)
	}
}

func TestReleaseRefuses(t *testing.T) {
	web := chartYAML("web")
	for want, given := range map[string]struct{ Name, Chart string }{
		`release name "Web"`:        {Name: "Web"},
		`release name ""`:           {},
		"up to 53":                  {Name: strings.Repeat("a", 54)},
		"chart ./absent: stat":      {Name: "web", Chart: "./absent"},
		`has apiVersion "v3"`:       {Name: "web", Chart: tree{"Chart.yaml": strings.Replace(web, "v2", "v3", 1)}.write(t)},
		`has apiVersion "2"`:        {Name: "web", Chart: sourcetest.PackChart(t, strings.Replace(web, "v2", "'2'", 1))},
		"values.yaml: document 2":   {Name: "web", Chart: tree{"Chart.yaml": web, "values.yaml": "a: 1\n---\n" + password}.write(t)},
		"library chart":             {Name: "web", Chart: tree{"Chart.yaml": web + "type: library"}.write(t)},
		"values.yaml: not a YAML":   {Name: "web", Chart: tree{"Chart.yaml": web, "values.yaml": "a: *" + password}.write(t)},
		"without its dependency db": {Name: "web", Chart: sourcetest.PackChart(t, chartYAML("web", "{name: db}"))},
	} {
		_, err := Load(t.Context(), given.Name, given.Chart, Options{})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), password)
	}
}
