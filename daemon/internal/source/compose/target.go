package compose

import (
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/internal/spelling"
)

// target is what a source is built for.
type target struct{ architecture, flavor string }

func (t target) allows(o zarfyaml.Only) bool {
	return slices.Contains([]string{"", t.architecture}, o.Cluster.Architecture) && slices.Contains([]string{"", t.flavor}, o.Flavor)
}

// filter returns the components that are built for t. It checks their
// conditions first, since a misspelt one would silently drop its component.
func (t target) filter(components []zarfyaml.Component) ([]zarfyaml.Component, error) {
	var errs diag.Errors
	var kept []zarfyaml.Component
	for _, c := range components {
		zarfyaml.CheckOnly(&errs, c)
		if t.allows(c.Only) {
			kept = append(kept, c)
		}
	}
	return kept, errs.Err()
}

func (t target) String() string {
	if t.flavor == "" {
		return t.architecture + " with no flavor"
	}
	return t.architecture + " with the flavor " + t.flavor
}

// flavorsOf lists the flavors that components are limited to, each once.
func flavorsOf(components []zarfyaml.Component) []string {
	var flavors []string
	for _, c := range components {
		if c.Only.Flavor != "" {
			flavors = append(flavors, c.Only.Flavor)
		}
	}
	slices.Sort(flavors)
	return slices.Compact(flavors)
}

// check returns an error if none of the declared components has been kept for t, or none has its flavor.
func (t target) check(d *zarfyaml.Definition, declared []zarfyaml.Component) error {
	if len(d.Components) == 0 && len(declared) > 0 {
		return d.At("components").Errorf("no component is for %s; %s", t, t.advice(declared))
	}
	// A misspelt flavor would drop every flavored component. A package with none may share a zarf-config with those that have.
	if flavors := flavorsOf(declared); t.flavor != "" && len(flavors) > 0 && !slices.Contains(flavors, t.flavor) {
		return d.At("components").Errorf("no component has the flavor %q; %s", t.flavor, spelling.Suggest(t.flavor, flavors))
	}
	return nil
}

// advice tells the user how to select components that t filters out.
func (t target) advice(components []zarfyaml.Component) string {
	if flavors := flavorsOf(components); len(flavors) > 0 && !slices.Contains(flavors, t.flavor) {
		return "give --flavor with one of " + strings.Join(flavors, ", ")
	}
	return "set metadata.architecture to the cluster's, or give --architecture"
}

// stamp records in a flattened definition what it has been built for.
func (t target) stamp(d *zarfyaml.Definition, declared []zarfyaml.Component, warnings *diag.Warnings) {
	if t.flavor != "" && !slices.Contains(flavorsOf(d.Components), t.flavor) {
		warnings.Addf(d.At("components"), "no component has the flavor %q; check --flavor", t.flavor)
	}
	d.Declared = zarfyaml.Names(declared)
	d.Metadata.Architecture, d.Build.Architecture = t.architecture, t.architecture
	d.Build.Flavor = t.flavor
}
