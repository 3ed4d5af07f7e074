package onremove

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/decklog/decklog/daemon/internal/reference"
	"github.com/decklog/decklog/daemon/internal/spelling"
	"github.com/decklog/decklog/projector"
)

// CheckNames refuses each given variable that a package lacks and that looks misspelt,
// since the actions would run with the value on record in its place.
func CheckNames(p *projector.Package, given map[string]string) error {
	if len(given) == 0 {
		return nil
	}
	known := knownVariables(p)
	others := slices.DeleteFunc(slices.Clone(known), func(name string) bool {
		_, isGiven := given[name]
		return isGiven
	})
	misspelt := spelling.NearMiss
	if p.Definition.Bundle().Name != "" { // the name may be for another of the bundle's packages
		misspelt = spelling.Slip
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if meant := misspelt(name, others); meant != "" && !slices.Contains(known, name) {
			errs = append(errs, fmt.Errorf("--set-variables %s: %s has no such variable; did you mean %q?", name, p.Key.Package, meant))
		}
	}
	return errors.Join(errs...)
}

// knownVariables lists those that a package declares, that its deploys had, or that its onRemove actions name.
func knownVariables(p *projector.Package) []string {
	names := p.Definition.VariableNames()
	for _, c := range p.Definition.Components {
		if c.Removal != nil {
			names = slices.Concat(names, c.Removal.Withheld, slices.Collect(maps.Keys(c.Removal.Variables)))
		}
		for _, a := range c.OnRemove() {
			for _, ref := range slices.Concat(reference.In(a), reference.InScripts(a, "")) {
				if ref.Kind == reference.Variable {
					names = append(names, ref.Name)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
