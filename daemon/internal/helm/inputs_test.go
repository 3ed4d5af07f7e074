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
