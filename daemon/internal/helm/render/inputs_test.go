package render

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

func chartWith(template string, subcharts ...*chart.Chart) *chart.Chart {
	c := &chart.Chart{Metadata: &chart.Metadata{Name: "web"}, Templates: []*chart.File{{Name: "a.yaml", Data: []byte(template)}}}
	c.SetDependencies(subcharts...)
	return c
}

func TestDigestOfAChartCoversItsSubchartsAndNotItsLock(t *testing.T) {
	first := digestOfChart(chartWith("", chartWith("db"), chartWith("cache")))
	updated := chartWith("", chartWith("cache"), chartWith("db"))
	updated.Lock = &chart.Lock{Generated: time.Now()}
	assert.Equal(t, first, digestOfChart(updated))
	assert.NotEqual(t, first, digestOfChart(chartWith("", chartWith("db"), chartWith("edited"))))
}

// Stored revisions have such digests, and are compared with new ones.
func TestDigestOfAChartIsThatOfItsJSON(t *testing.T) {
	c := chartWith("a")
	c.Values = map[string]any{"z": "<é>\u2028\ufffd\b\x7f", "a": []any{1e21, 0.1, nil, map[string]any(nil)}}
	text, err := json.Marshal(c)
	require.NoError(t, err)
	assert.Equal(t, events.Hash(text), digestOfChart(c))
}

func TestEditsAreWhatAPostRendererChanged(t *testing.T) {
	render := func(random string, one, two int) []object.Document {
		const config = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {random: %s, size: %d}}\n"
		parsed := manifest.Parse("", fmt.Sprintf(config+config, "one", random, one, "two", random, two))
		require.NoError(t, parsed.Err)
		return parsed.Documents()
	}
	first := editsBetween(render("a", 1, 1), render("a", 3, 1))
	assert.Equal(t, first, editsBetween(render("b", 1, 1), render("b", 3, 1)))
	assert.NotEqual(t, first, editsBetween(render("a", 1, 1), render("a", 4, 1)))
	assert.NotEqual(t, first, editsBetween(render("a", 1, 1), render("a", 1, 3)))
}

func TestParsingIsToldFromExecuting(t *testing.T) {
	for template, want := range map[string]bool{
		`{{ fail "parse error" }}`:         true,
		`{{ (lookup "" "" "" "").a.b }}`:   true,
		`{{ if }}`:                         false,
		`{{ noSuchFunction .Values.any }}`: false,
	} {
		parent := &chart.Chart{Metadata: &chart.Metadata{Name: "parent"}}
		parent.AddDependency(&chart.Chart{Metadata: &chart.Metadata{Name: "sub"}, Templates: []*chart.File{{Name: "templates/a.yaml", Data: []byte(template)}}})
		assert.Equal(t, want, parses(parent), template)
	}
}

func TestStorageThatAResetOfValuesWouldLose(t *testing.T) {
	const (
		claim   = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}"
		set     = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {volumeClaimTemplates: [{metadata: {name: v}}]}}"
		bareSet = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}}"
		mount   = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: db}, spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: mine}}]}}}}"
	)
	for name, c := range map[string]struct{ was, is, lost string }{
		"a claim":              {claim, "", "PersistentVolumeClaim data"},
		"a template of claims": {set, bareSet, "the claims v-db-*"},
		"a mount":              {mount, "", "PersistentVolumeClaim mine"},
		"a claim that stays":   {claim, claim, ""},
		"no storage":           {bareSet, "", ""},
	} {
		revision := func(text string) *history.Revision {
			return history.NewRevision(&release.Release{Manifest: text}, history.Extras{}, nil, nil)
		}
		err := values{forgotten: "persistence"}.checkForgotten(&history.History{Revisions: []*history.Revision{revision(c.was)}}, revision(c.is))
		if c.lost == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, "no longer have "+c.lost+";", name)
		}
	}
}
