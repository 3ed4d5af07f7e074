package render

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
)

var reuseFlags = map[string]spec.ChartOptions{
	"--reuse-values":            {ReuseValues: true},
	"--reset-then-reuse-values": {ResetThenReuseValues: true},
}

// valuesRelease is a release of a chart that renders its values, and has a subchart under the alias db.
type valuesRelease struct {
	t        *testing.T
	renderer *Renderer
	files    []spec.File
	history  history.History
}

func newValuesRelease(t *testing.T, renderer *Renderer, defaults, subchartDefaults spec.Values) *valuesRelease {
	encode := func(values spec.Values) []byte {
		text, err := json.Marshal(values)
		require.NoError(t, err)
		return text
	}
	files := []spec.File{
		{Name: "Chart.yaml", Data: []byte("{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: sub, alias: db, version: 1.0.0}]}")},
		{Name: "values.yaml", Data: encode(defaults)},
		{Name: "templates/a.yaml", Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {values: {{ toJson .Values | quote }} } }")},
		{Name: "charts/sub/Chart.yaml", Data: []byte("{apiVersion: v2, name: sub, version: 1.0.0}")},
		{Name: "charts/sub/values.yaml", Data: encode(subchartDefaults)},
	}
	return &valuesRelease{t: t, renderer: renderer, files: files, history: history.History{Name: web}}
}

// deploy stores the next revision, and returns the values that its templates saw.
func (r *valuesRelease) deploy(opts spec.ChartOptions, given spec.Values) spec.Values {
	req := requestFor("")
	req.Chart.Files = r.files
	req.Chart.Options = opts
	req.Chart.Values = given
	req.History = &r.history
	rendered, err := r.renderer.Render(r.t.Context(), req, nil)
	require.NoError(r.t, err)
	return r.store(rendered)
}

func (r *valuesRelease) rollBack(to int) spec.Values {
	rendered, err := r.renderer.Rollback(&r.history, r.history.Numbered(to).ID(), spec.ChartOptions{})
	require.NoError(r.t, err)
	return r.store(rendered)
}

func (r *valuesRelease) store(rendered *Rendered) (seen spec.Values) {
	payload, err := json.Marshal(rendered.Revision.Release)
	require.NoError(r.t, err)
	var stored release.Release
	require.NoError(r.t, json.Unmarshal(payload, &stored))
	stored.Info.Status = release.StatusDeployed
	r.history.Revisions = append(r.history.Revisions, history.NewRevision(&stored, rendered.Revision.Extras, &metav1.ObjectMeta{UID: "1"}, nil))
	require.NoError(r.t, json.Unmarshal([]byte(dataOf(rendered)["values"].(string)), &seen))
	return seen
}

func randomValues(random *rand.Rand, nulls bool) spec.Values {
	leaves := func() spec.Values {
		values := spec.Values{}
		for _, key := range []string{"a", "b"} {
			if choice := random.IntN(4); choice > 1 {
				values[key] = fmt.Sprint(random.IntN(100))
			} else if choice == 1 && nulls {
				values[key] = nil
			}
		}
		return values
	}
	values := leaves()
	if choice := random.IntN(6); choice > 1 {
		values["nested"] = leaves()
	} else if choice == 1 && nulls {
		values["nested"] = nil
	}
	return values
}

func withoutNulls(values spec.Values) spec.Values {
	values = scope.CloneValues(values)
	dropNulls(values, nil)
	return values
}

func TestReusedValuesAreThoseOfAFreshInstallLessTheNulledKeys(t *testing.T) {
	renderer, _ := newRenderer(t)
	for seed := range uint64(150) {
		for flag, opts := range reuseFlags {
			random, name := rand.New(rand.NewPCG(seed, 0)), fmt.Sprintf("%s, seed %d", flag, seed)
			defaults, subchartDefaults := randomValues(random, false), randomValues(random, false)
			a := scope.Merge(randomValues(random, false), spec.Values{"db": randomValues(random, false)})
			b := scope.Merge(randomValues(random, true), spec.Values{"db": randomValues(random, true)})
			want := withoutNulls(newValuesRelease(t, renderer, defaults, subchartDefaults).deploy(spec.ChartOptions{}, scope.Merge(a, b)))

			r := newValuesRelease(t, renderer, defaults, subchartDefaults)
			first := r.deploy(spec.ChartOptions{}, a)
			require.Equal(t, want, r.deploy(opts, b), name)
			require.Equal(t, want, r.deploy(opts, b), "%s, repeated", name)
			require.Equal(t, want, r.deploy(opts, nil), "%s, with no values", name)
			require.Equal(t, want, r.deploy(spec.ChartOptions{}, nil), "%s, and then no flag", name)
			require.Equal(t, first, r.rollBack(1), "%s, rolled back", name)
			require.Equal(t, want, r.deploy(opts, b), "%s, after a rollback", name)
		}
	}
}

func TestANullTakesAwayWhatHelmHasMixedIntoTheDefaults(t *testing.T) {
	renderer, _ := newRenderer(t)
	for flag, opts := range reuseFlags {
		r := newValuesRelease(t, renderer, spec.Values{}, spec.Values{})
		r.deploy(spec.ChartOptions{}, spec.Values{"token": "old"})
		r.history.Latest().Chart.Values["token"] = "old"
		assert.NotContains(t, r.deploy(opts, spec.Values{"token": nil}), "token", flag)
	}
}

func TestAFirstInstallThatReusesValuesLosesItsNullsToo(t *testing.T) {
	renderer, _ := newRenderer(t)
	for flag, opts := range reuseFlags {
		seen := newValuesRelease(t, renderer, spec.Values{"size": "big"}, spec.Values{}).deploy(opts, spec.Values{"token": nil, "size": nil})
		assert.NotContains(t, seen, "token", flag)
		assert.NotContains(t, seen, "size", flag)
	}
}

func TestWhichNullsStayAmongReusedValues(t *testing.T) {
	parse := func(text string) (values spec.Values) {
		require.NoError(t, yaml.Unmarshal([]byte(text), &values))
		return values
	}
	loaded := &chart.Chart{Values: parse("{own: 1, unset: null}"), Metadata: &chart.Metadata{Dependencies: []*chart.Dependency{{
		Name: "sub", Alias: "db", ImportValues: []any{"data", spec.Values{"child": "inner", "parent": "outer"}},
	}}}}
	loaded.AddDependency(&chart.Chart{
		Metadata: &chart.Metadata{Name: "sub"},
		Values:   parse("{size: 1, global: {zone: 1}, inner: {port: 1}, exports: {data: {exported: 1}}}"),
	})
	stay := []string{"own: null", "db: {size: null}", "global: {zone: null}", "outer: {port: null}", "exported: null", "meant: null"}
	for _, given := range append([]string{"other: null", "unset: null", "db: null", "size: null", "db: {own: null}"}, stay...) {
		merged := override(parse("meant: null"), parse(given), loaded, nil)
		assert.Equal(t, slices.Contains(stay, given), assert.ObjectsAreEqual(scope.Merge(parse("meant: null"), parse(given)), merged), given)
	}
}
