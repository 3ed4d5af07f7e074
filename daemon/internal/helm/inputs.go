package helm

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// inputs are all that the user gives to a render. Many charts render a random value, the
// time or the revision's number, so only the inputs tell whether anybody has changed anything.
type inputs struct {
	// Chart is a digest of the chart as it was loaded, less its versions, which Helm's record has.
	Chart  string
	Values spec.Values `json:",omitempty"`
	// Tokens holds the values of those that the chart rendered.
	Tokens map[string]string `json:",omitempty"`
	// Edits stand in for a post-renderer, which may read any file.
	Edits map[string]int `json:",omitempty"`
	// Package is the one whose labels the objects get, if any.
	Package                             string `json:",omitempty"`
	IgnoreAgent, ReuseValues, EnableDNS bool   `json:",omitempty"`
}

// inputsDigest is a digest of [inputs]. It has no key, so that every home gets the
// same. It may therefore be kept only in the payload of Helm's record, beside the values.
type inputsDigest string

func (in inputs) digest() inputsDigest {
	text, _ := json.Marshal(in) // Helm's record holds the values as JSON too
	return inputsDigest(events.Hash(text))
}

// digestWithoutVersions is [digestOfChart] without the version and the application's version of the top chart.
func digestWithoutVersions(loaded *chart.Chart) string {
	bare := *loaded
	bare.Metadata = new(*loaded.Metadata)
	bare.Metadata.Version, bare.Metadata.AppVersion = "", ""
	return digestOfChart(&bare)
}

// digestOfChart covers a chart and its subcharts. It leaves out what `helm dependency update` makes anew
// each time: the lock, and the way in which subcharts are packed.
func digestOfChart(loaded *chart.Chart) string {
	var parts []string
	for _, sub := range loaded.Dependencies() {
		parts = append(parts, digestOfChart(sub))
	}
	slices.Sort(parts)
	own := *loaded
	own.Lock = nil
	text, _ := json.Marshal(&own) // as in Helm's record
	return events.Hash(append(text, strings.Join(parts, "")...))
}

// editsBetween counts, for each line of each object, how many more of it there are afterwards. It leaves out the lines
// that stayed, whatever a template generated in them. A hook goes by its kind alone, as its name may be generated too.
func editsBetween(before, after []document) map[string]int {
	edits := map[string]int{}
	count := func(documents []document, by int) {
		for _, d := range documents {
			object := d.GetKind()
			if !isHook(d.GetAnnotations()) {
				object += "/" + d.GetName()
			}
			text, _ := yaml.Marshal(d.Object) // it was read from YAML
			for line := range strings.Lines(string(text)) {
				edit := object + " " + line
				if edits[edit] += by; edits[edit] == 0 {
					delete(edits, edit)
				}
			}
		}
	}
	count(before, -1)
	count(after, +1)
	return edits
}

func (h *history) payloadOf(rel *release.Release) payload { return payload{rel, h.extras[rel.Version]} }

// sameInputs reports whether two revisions were made from the same inputs. What
// templates look up in the cluster is no input, but another image always makes a difference.
func sameInputs(a, b payload) bool {
	same := a.Inputs == b.Inputs && versionsOf(a.Release) == versionsOf(b.Release)
	if a.Inputs == "" || b.Inputs == "" {
		same = sameStoredInputs(a.Release, b.Release)
	}
	return same && slices.Equal(imagesOf(a.Release), imagesOf(b.Release))
}

// versions are the inputs that an [inputsDigest] leaves out.
type versions struct{ chart, app string }

func versionsOf(rel *release.Release) versions {
	if rel.Chart == nil || rel.Chart.Metadata == nil {
		return versions{}
	}
	return versions{rel.Chart.Metadata.Version, rel.Chart.Metadata.AppVersion}
}

func imagesOf(rel *release.Release) []string {
	manifest, _ := parse(rel.Manifest)
	return compare.Images(objectsOf(manifest)...)
}

// sameStoredInputs compares revisions without a digest, such as Zarf's, if their records hold all of their inputs.
func sameStoredInputs(a, b *release.Release) bool {
	sameFile := func(a, b *chart.File) bool { return a.Name == b.Name && bytes.Equal(a.Data, b.Data) }
	return sameChartVersion(a, b) && sameValues(a.Config, b.Config) &&
		slices.EqualFunc(a.Chart.Templates, b.Chart.Templates, sameFile) && slices.EqualFunc(a.Chart.Files, b.Chart.Files, sameFile) &&
		sameValues(a.Chart.Values, b.Chart.Values) &&
		strings.Contains(a.Manifest, agentLabel+":") == strings.Contains(b.Manifest, agentLabel+":") &&
		storesAllInputs(a) && storesAllInputs(b)
}

// storesAllInputs reports whether Helm's own part of a record holds all of a revision's inputs. It
// lacks subcharts and the values of tokens, and only a package's revision is sure to have had no post-renderer.
func storesAllInputs(rel *release.Release) bool {
	values, _ := json.Marshal([]spec.Values{rel.Config, rel.Chart.Values})
	hasTokens := scope.HasToken(values) ||
		slices.ContainsFunc(slices.Concat(rel.Chart.Templates, rel.Chart.Files), func(f *chart.File) bool { return scope.HasToken(f.Data) })
	hasSubcharts := len(rel.Chart.Metadata.Dependencies) > 0 || strings.Contains(rel.Manifest, sourceComment+rel.Chart.Name()+"/charts/")
	return strings.Contains(rel.Manifest, packageLabel+":") && !hasTokens && !hasSubcharts
}
