package bundle

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/spelling"
)

// CheckPackages returns an error for a --set of a package that the bundle lacks, and for a misspelt one in
// the file. It returns a warning for each other one there, as the file may serve several bundles.
func (g Given) CheckPackages(d *Definition) (warnings []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(g.Set)) {
		if pkg, _, qualified := strings.Cut(name, "."); qualified {
			if err := d.CheckNames([]string{strings.ToLower(pkg)}); err != nil {
				return nil, fmt.Errorf("--set: %w", err)
			}
		}
	}
	var unnamed []string
	for _, p := range d.Packages {
		if g.Config.Variables[strings.ToLower(p.Name)] == nil {
			unnamed = append(unnamed, p.Name)
		}
	}
	for _, pkg := range slices.Sorted(maps.Keys(g.Config.Variables)) {
		switch err, meant := d.CheckNames([]string{pkg}), spelling.Slip(pkg, unnamed); {
		case err == nil:
		case meant != "":
			return nil, fmt.Errorf("%s: the bundle has no package %q; did you mean %q?", g.Config.File, pkg, meant)
		default:
			warnings = append(warnings, fmt.Sprintf("%s: %s", g.Config.File, err))
		}
	}
	return warnings, nil
}

// Uses are the variables that some packages declare or refer to.
type Uses struct {
	Names []string
	// Incomplete is set if they may take others too.
	Incomplete bool
}

// CheckVariables returns an error for each given variable that nothing uses and that looks misspelt, and a warning for each
// other one of --set. uses holds, by their indexes, those of the packages that are being deployed.
func (g Given) CheckVariables(d *Definition, uses map[int]Uses) (warnings []string, err error) {
	set := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(g.Set)) {
		pkg, own, qualified := strings.Cut(name, ".")
		if !qualified {
			pkg, own = "", name
		}
		set[strings.ToLower(pkg)] = append(set[strings.ToLower(pkg)], strings.ToUpper(own))
	}

	var errs []error
	check := func(pkg string, used Uses, origin string, names []string, shared bool) {
		// A flag is meant to count even where the file or the environment has the right name.
		given := Variables{}
		if shared {
			g.addTo(given, pkg)
		}
		for _, name := range names {
			given.set(name, Value{})
		}
		others := slices.DeleteFunc(slices.Clone(used.Names), given.has)
		misspelt := spelling.NearMiss
		if shared || used.Incomplete {
			misspelt = spelling.Slip
		}
		for _, name := range names {
			message := origin + name + ": nothing that is being deployed uses this variable"
			switch meant := misspelt(name, others); {
			case slices.Contains(used.Names, strings.ToUpper(name)):
			case meant != "":
				errs = append(errs, fmt.Errorf("%s; did you mean %q?", message, meant))
			case !shared && !used.Incomplete:
				warnings = append(warnings, message)
			}
		}
	}

	all, byName := Uses{Incomplete: len(uses) < len(d.Packages)}, map[string]Uses{}
	for i, p := range d.Packages {
		own, isDeployed := uses[i]
		own.Names = slices.Concat(own.Names, p.mentions())
		all = all.with(own)
		if name := strings.ToLower(p.Name); isDeployed {
			byName[name] = byName[name].with(own)
		}
	}
	for _, pkg := range slices.Sorted(maps.Keys(byName)) {
		check(pkg, byName[pkg], "--set "+pkg+".", set[pkg], false)
		check(pkg, byName[pkg], g.Config.File+": variables."+pkg+".", slices.Sorted(maps.Keys(g.Config.Variables[pkg])), true)
	}
	environment := slices.DeleteFunc(slices.Sorted(maps.Keys(g.Environment)), func(name string) bool {
		return name == "CONFIG" || slices.Contains(options, strings.ToLower(name))
	})
	check("", all, "--set ", set[""], false)
	check("", all, "UDS_", environment, true)
	check("", all, g.Config.File+": shared.", slices.Sorted(maps.Keys(g.Config.Shared)), true)
	return warnings, errors.Join(errs...)
}

func (u Uses) with(more Uses) Uses {
	return Uses{Names: slices.Concat(u.Names, more.Names), Incomplete: u.Incomplete || more.Incomplete}
}

// mentions lists the variables that the bundle itself names for the package.
func (p Package) mentions() []string {
	names := p.overrideVariables()
	for _, imported := range p.Imports {
		names = append(names, strings.ToUpper(imported.Name))
	}
	for _, export := range p.Exports {
		names = append(names, strings.ToUpper(export.Name))
	}
	return names
}
