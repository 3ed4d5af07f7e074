package fetch

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

func TestRelease(t *testing.T) {
	definition := chartYAML("web", "1.0.0")
	opts := ReleaseOptions{
		Name: "front", Namespace: "shop", Tool: "v1", Chart: tree{"Chart.yaml": definition}.write(t),
		Values: Values{Values: []string{"key=" + password}}, Plain: spec.ChartOptions{CreateNamespace: true},
	}
	p, err := Release(t.Context(), opts)
	require.NoError(t, err)

	assert.Equal(t, "front", p.Name)
	assert.Equal(t, "shop", p.Override)
	assert.Equal(t, &spec.ChartOptions{CreateNamespace: true}, p.Plain)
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
		"Chart.yaml":            chartYAML("web", "1.0.0"),
		"values.yaml":           "persistence: {enabled: false}\nimage: a\nsettings: {auth.github: a}",
		"templates/a.yaml":      "# {{ .Values.images }} {{ .Values.persistence.enabled }}",
		"charts/db/Chart.yaml":  chartYAML("db", "1.0.0"),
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
		opts := ReleaseOptions{Name: "front", Chart: dir, Values: Values{Values: []string{set}}}
		if _, err := Release(t.Context(), opts); want == "" {
			assert.NoError(t, err, set)
		} else {
			assert.ErrorContains(t, err, want, set)
		}
		opts.SkipSchema = true
		_, err := Release(t.Context(), opts)
		assert.NoError(t, err, set)
	}
}

func TestDigestFollowsFilesAndValues(t *testing.T) {
	digestFor := func(template, set string) string {
		dir := tree{"Chart.yaml": chartYAML("web", "1.0.0"), "templates/a.yaml": template}.write(t)
		p, err := Release(t.Context(), ReleaseOptions{Name: "web", Chart: dir, Values: Values{Values: []string{set}}})
		require.NoError(t, err)
		return p.Definition.Digest
	}
	first := digestFor("a", "x=1,y=2")
	assert.Regexp(t, "^sha256:[0-9a-f]{64}$", first)
	assert.Equal(t, first, digestFor("a", "y=2,x=1"))
	assert.NotEqual(t, first, digestFor("b", "x=1,y=2"))
	assert.NotEqual(t, first, digestFor("a", "x=1,y=3"))
}

func TestReleaseFindsTheChartAsHelmDoes(t *testing.T) {
	home, host := newHome(t), serveRegistry(t)
	url := serve(t, requireLogin(chartRepository(t))) + "/stable"
	addRepository(t, home, url, "")
	logIn(t, home, host)
	t.Chdir(tree{"web/Chart.yaml": chartYAML("web", "0.1.0")}.write(t))

	for version, opts := range map[string]ReleaseOptions{
		"0.1.0":      {Chart: "web"},
		"2.0.0":      {Chart: "web", Repo: url},
		"1.1.0":      {Chart: "shop/web", Version: "1.x"},
		"3.0.0-rc.1": {Chart: url + "/web-3.0.0-rc.1.tgz"},
		"1.2.0":      {Chart: "oci://" + host + "/charts/db"},
	} {
		opts.Name = "front"
		p, err := Release(t.Context(), opts)
		require.NoError(t, err)
		assert.Equal(t, version, p.Definition.Version)
	}
}

func TestValuesMergeAsInHelm(t *testing.T) {
	t.Chdir(tree{
		"a.yaml":     "m: {a: 1, b: 2, c: 3}\nlist: [1, 2]\nbig: 12345678901",
		"b.yaml":     "\ufeff---\r\nm: {b: null, d: yes}\r\nlist: [3]\r\n",
		"empty.yaml": "",
		"text":       "two\nlines",
	}.write(t))
	given := Values{
		ValueFiles:    []string{"a.yaml", "empty.yaml", "b.yaml"},
		JSONValues:    []string{`j={"a": [1]}`, "m.a=5"},
		Values:        []string{"m.a=6,list[1]=x", "s=1"},
		StringValues:  []string{"s=2,f=3"},
		FileValues:    []string{"f=text,l=text"},
		LiteralValues: []string{"l=a,b"},
	}
	want, err := given.MergeValues(nil)
	require.NoError(t, err)

	got, err := MergeValues(t.Context(), given)
	require.NoError(t, err)
	assert.Equal(t, want, got)

	got, err = MergeValues(t.Context(), Values{ValueFiles: []string{serve(t, tree{"/v": "a: b"}) + "/v"}})
	require.NoError(t, err)
	assert.Equal(t, spec.Values{"a": "b"}, got)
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
		"values file broken.yaml: line 2":  {ValueFiles: []string{"broken.yaml"}},
		"alias.yaml: not a YAML mapping":   {ValueFiles: []string{"alias.yaml"}},
		"second.yaml: line 3":              {ValueFiles: []string{"second.yaml"}},
		"list.yaml: document 2: not a":     {ValueFiles: []string{"list.yaml"}},
		"indent.yaml: line":                {ValueFiles: []string{"indent.yaml"}},
		"--set-json number 2":              {JSONValues: []string{"{}", "{" + password}},
		"large.yaml: it is over the limit": {ValueFiles: []string{"large.yaml"}},
		"values file absent: no such file": {ValueFiles: []string{"absent"}},
		"/v: the server answered 404":      {ValueFiles: []string{withLogin(serve(t, tree{}), password) + "/v"}},
		"--set number 2":                   {Values: []string{"a=b", "a=b," + password}},
		"--set-string number 1":            {StringValues: []string{password}},
		"--set-json number 1":              {JSONValues: []string{"a={" + password}},
		"--set-literal number 1":           {LiteralValues: []string{password}},
		"--set-file absent: no such file":  {FileValues: []string{"a=absent"}},
	} {
		_, err := Release(t.Context(), ReleaseOptions{Name: "web", Chart: ".", Values: given})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), password)
	}
}

func TestReleaseRefuses(t *testing.T) {
	newHome(t)
	web := chartYAML("web", "1.0.0")
	for want, opts := range map[string]ReleaseOptions{
		`release name "Web"`:        {Name: "Web"},
		`release name ""`:           {},
		"up to 53":                  {Name: strings.Repeat("a", 54)},
		"chart ./absent: stat":      {Name: "web", Chart: "./absent"},
		`has apiVersion "v3"`:       {Name: "web", Chart: tree{"Chart.yaml": strings.Replace(web, "v2", "v3", 1)}.write(t)},
		`has apiVersion "2"`:        {Name: "web", Chart: packChart(t, strings.Replace(web, "v2", "'2'", 1))},
		"values.yaml: document 2":   {Name: "web", Chart: tree{"Chart.yaml": web, "values.yaml": "a: 1\n---\n" + password}.write(t)},
		"library chart":             {Name: "web", Chart: tree{"Chart.yaml": web + "type: library"}.write(t)},
		"values.yaml: not a YAML":   {Name: "web", Chart: tree{"Chart.yaml": web, "values.yaml": "a: *" + password}.write(t)},
		"without its dependency db": {Name: "web", Chart: packChart(t, chartYAML("web", "1.0.0", "{name: db}"))},
	} {
		_, err := Release(t.Context(), opts)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), password)
	}
}
