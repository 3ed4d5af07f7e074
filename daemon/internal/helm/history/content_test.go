package history

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/spec"
)

func chartWith(template string) *chart.Chart {
	return &chart.Chart{Metadata: &chart.Metadata{Name: "web"}, Templates: []*chart.File{{Name: "a.yaml", Data: []byte(template)}}}
}

func TestWhichRevisionsAreOneState(t *testing.T) {
	type edit func(*Revision)
	digest := func(d string) edit { return func(p *Revision) { p.Inputs = d } }
	replace := func(old, with string) edit {
		return func(p *Revision) { p.Manifest = strings.Replace(p.Manifest, old, with, 1) }
	}
	template := func(text string) edit { return func(p *Revision) { p.Chart = chartWith(text) } }
	values := func(word string) edit { return func(p *Revision) { p.Config = spec.Values{"word": word} } }
	unlabelled, steady := replace(manifest.PackageLabel, "app"), func(p *Revision) { p.Manifest = "" }
	subchart := func(p *Revision) { p.Chart.Metadata.Dependencies = []*chart.Dependency{{Name: "db"}} }
	version := func(v string) edit { return func(p *Revision) { p.Chart.Metadata.Version = v } }
	const workload = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {%s}}, spec: {%s}}"
	object := func(labels, spec string) edit {
		return func(p *Revision) { p.Manifest = fmt.Sprintf(workload, labels, spec) }
	}
	stamped := func(v string) edit {
		labels := "helm.sh/chart: web-" + v + ", app.kubernetes.io/version: " + v
		return object(labels, "template: {metadata: {labels: {"+labels+"}, annotations: {checksum/config: of-"+v+"}}}")
	}
	selecting := func(v string) edit { return object("", "selector: {matchLabels: {app.kubernetes.io/version: "+v+"}}") }
	hook := func(event release.HookEvent, name, script string) edit {
		text := "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {run: " + script + "}}"
		return func(p *Revision) {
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
		h := &History{}
		got := ""
		for i, edits := range c.revisions {
			text := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: random-%d, labels: {%s: shop}}, spec: {image: 'web:1'}}", i, manifest.PackageLabel)
			p := Revision{Release: &release.Release{Version: i + 1, Chart: chartWith(""), Manifest: text}}
			for _, edit := range edits {
				edit(&p)
			}
			h.Revisions = append(h.Revisions, stored(p.Release, p.Extras))
			got += h.ContentOf(h.Latest())
		}
		assert.Equal(t, c.want, got, name)
	}
}
