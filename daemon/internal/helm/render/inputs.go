package render

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"
	"go.yaml.in/yaml/v2"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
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

// digest returns the [history.Extras.Inputs] of a revision.
func (in inputs) digest() string {
	text, _ := json.Marshal(in) // Helm's record holds the values as JSON too
	return events.Hash(text)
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
	digest := sha256.New()
	_ = jsonv2.MarshalWrite(digest, &own, json.DefaultOptionsV1()) // as in Helm's record
	digest.Write([]byte(strings.Join(parts, "")))
	return hex.EncodeToString(digest.Sum(nil))
}

// editsBetween counts, for each line of each object, how many more of it there are afterwards. It leaves out the lines
// that stayed, whatever a template generated in them. A hook goes by its kind alone, as its name may be generated too.
func editsBetween(before, after []object.Document) map[string]int {
	edits := map[string]int{}
	count := func(documents []object.Document, by int) {
		for _, d := range documents {
			name := d.GetKind()
			if !manifest.IsHook(d.GetAnnotations()) {
				name += "/" + d.GetName()
			}
			text, _ := yaml.Marshal(d.Object) // it was read from YAML
			for line := range strings.Lines(string(text)) {
				edit := name + " " + line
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
