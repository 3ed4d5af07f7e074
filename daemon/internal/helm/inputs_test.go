package helm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/spec"
)

func chartWith(template string, subcharts ...*chart.Chart) *chart.Chart {
	c := &chart.Chart{Metadata: &chart.Metadata{Name: "web"}, Templates: []*chart.File{{Name: "a.yaml", Data: []byte(template)}}}
	c.SetDependencies(subcharts...)
	return c
}

func TestWhichRevisionsAreOneState(t *testing.T) {
	type edit func(*payload)
	digest := func(d inputsDigest) edit { return func(p *payload) { p.Inputs = d } }
	replace := func(old, with string) edit {
		return func(p *payload) { p.Manifest = strings.Replace(p.Manifest, old, with, 1) }
	}
	template := func(text string) edit { return func(p *payload) { p.Chart = chartWith(text) } }
	values := func(word string) edit { return func(p *payload) { p.Config = spec.Values{"word": word} } }
	unlabelled, steady := replace(packageLabel, "app"), func(p *payload) { p.Manifest = "" }
	subchart := func(p *payload) { p.Chart.Metadata.Dependencies = []*chart.Dependency{{Name: "db"}} }
	version := func(v string) edit { return func(p *payload) { p.Chart.Metadata.Version = v } }
	const workload = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {%s}}, spec: {%s}}"
	object := func(labels, spec string) edit {
		return func(p *payload) { p.Manifest = fmt.Sprintf(workload, labels, spec) }
	}
	stamped := func(v string) edit {
		labels := "helm.sh/chart: web-" + v + ", app.kubernetes.io/version: " + v
		return object(labels, "template: {metadata: {labels: {"+labels+"}, annotations: {checksum/config: of-"+v+"}}}")
	}
	selecting := func(v string) edit { return object("", "selector: {matchLabels: {app.kubernetes.io/version: "+v+"}}") }
	hook := func(event release.HookEvent, name, script string) edit {
		text := "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {run: " + script + "}}"
		return func(p *payload) {
			p.Manifest, p.Hooks = "", []*release.Hook{{Events: []release.HookEvent{event}, Manifest: text}}
		}
	}
	random := func(v, label string) []edit {
		return []edit{digest("a"), version(v), replace("labels: {", "labels: {fixed: 1.0.0, "+label+": "+v+", ")}
	}
	for name, c := range map[string]struct {
		revisions [][]edit
		want      string
	}{
		"good, bad, bad":               {[][]edit{{digest("good")}, {digest("bad")}, {digest("bad")}}, "122"},
		"back to the first":            {[][]edit{{digest("good")}, {digest("bad")}, {digest("good")}}, "121"},
		"other inputs, same output":    {[][]edit{{digest("a"), steady}, {digest("b"), steady}, {digest("b"), replace("image", "x")}}, "111"},
		"an image that was looked up":  {[][]edit{{digest("a")}, {digest("a"), replace("web:1", "web:2")}}, "12"},
		"records without a digest":     {[][]edit{{values("good")}, {values("bad")}, {values("bad")}, {values("bad"), digest("a")}}, "1222"},
		"those, with another template": {[][]edit{{template("a")}, {template("b")}}, "12"},
		"those, with a variable":       {[][]edit{{values("###ZARF_VAR_A###")}, {values("###ZARF_VAR_A###")}}, "12"},
		"those, with a subchart":       {[][]edit{{subchart}, {subchart}}, "12"},
		"those, of no package":         {[][]edit{{unlabelled}, {unlabelled}}, "12"},

		"a version that nothing renders":    {[][]edit{{steady, version("1.0.0")}, {steady, version("1.0.1")}}, "11"},
		"a value that nothing renders":      {[][]edit{{steady, values("2")}, {steady, values("3")}}, "11"},
		"version labels and checksums":      {[][]edit{{stamped("1.0.0"), values("2")}, {stamped("1.0.1"), values("3")}}, "11"},
		"another label":                     {[][]edit{{object("tier: a", "")}, {object("tier: b", "")}}, "12"},
		"a version in a selector":           {[][]edit{{selecting("1.0.0")}, {selecting("1.0.1")}}, "12"},
		"random output, and version labels": {[][]edit{random("1.0.0", "helm.sh/chart"), random("1.0.1", "helm.sh/chart")}, "11"},
		"that, and the version elsewhere":   {[][]edit{random("1.0.0", "track"), random("1.0.1", "track")}, "12"},
		"a hook that no rollback runs":      {[][]edit{{hook(release.HookPreUpgrade, "a", "a")}, {hook(release.HookPreUpgrade, "a", "b")}}, "11"},
		"a hook that can still run": {
			[][]edit{{hook(release.HookPreDelete, "a", "a")}, {hook(release.HookPreDelete, "b", "a")}, {hook(release.HookPreDelete, "b", "b")}}, "113",
		},
	} {
		h := &history{records: map[int]*corev1.Secret{}, extras: map[int]extras{}}
		got := ""
		for i, edits := range c.revisions {
			manifest := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: random-%d, labels: {%s: shop}}, spec: {image: 'web:1'}}", i, packageLabel)
			p := payload{Release: &release.Release{Version: i + 1, Chart: chartWith(""), Manifest: manifest}}
			for _, edit := range edits {
				edit(&p)
			}
			h.revisions, h.extras[p.Version] = append(h.revisions, p.Release), p.extras
			h.records[p.Version] = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(p.Version))}}
			got += h.contentOf(p.Release)
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestDigestOfAChartCoversItsSubchartsAndNotItsLock(t *testing.T) {
	first := digestOfChart(chartWith("", chartWith("db"), chartWith("cache")))
	updated := chartWith("", chartWith("cache"), chartWith("db"))
	updated.Lock = &chart.Lock{Generated: time.Now()}
	assert.Equal(t, first, digestOfChart(updated))
	assert.NotEqual(t, first, digestOfChart(chartWith("", chartWith("db"), chartWith("edited"))))
}

func TestEditsAreWhatAPostRendererChanged(t *testing.T) {
	render := func(random string, one, two int) []document {
		const object = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {random: %s, size: %d}}\n"
		documents, err := parse(fmt.Sprintf(object+object, "one", random, one, "two", random, two))
		require.NoError(t, err)
		return documents
	}
	first := editsBetween(render("a", 1, 1), render("a", 3, 1))
	assert.Equal(t, first, editsBetween(render("b", 1, 1), render("b", 3, 1)))
	assert.NotEqual(t, first, editsBetween(render("a", 1, 1), render("a", 4, 1)))
	assert.NotEqual(t, first, editsBetween(render("a", 1, 1), render("a", 1, 3)))
}
