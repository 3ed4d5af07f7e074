// Package source reads a package in Zarf's format from disk and makes it ready
// to deploy. It never talks to a cluster or the network, and renders no template.
package source

import (
	"fmt"
	"path/filepath"

	"github.com/decklog/decklog/daemon/spec"
)

// Options are the choices that the command line makes about a package.
type Options struct {
	// Components is the --components flag: globs, separated by commas.
	Components string
	// Override is the namespace that replaces the package's own, if any.
	Override string
	// Tool is decklog's version, for the record.
	Tool string
}

// Load reads the package at path, a definition or the folder that holds one.
//
// Every error is bad input. It names the file, the line where there is one, the
// cause and what to try, with one line of text for each fault. Neither errors
// nor warnings quote a values file or a manifest.
func Load(path string, opts Options) (pkg *spec.Package, warnings []string, err error) {
	file, err := locate(path)
	if err != nil {
		return nil, nil, err
	}
	r := &reader{dir: filepath.Dir(file)}
	def, err := r.readDefinition(file)
	if err != nil {
		return nil, nil, err
	}
	if err := def.validate(); err != nil {
		return nil, nil, err
	}
	if err := def.overrideNamespace(opts.Override); err != nil {
		return nil, nil, err
	}
	selected, err := def.selectComponents(opts.Components)
	if err != nil {
		return nil, nil, err
	}
	if err := def.checkReleases(selected); err != nil {
		return nil, nil, err
	}

	pkg = &spec.Package{Name: def.Metadata.Name, Override: opts.Override}
	for _, c := range def.Components {
		component, err := r.readComponent(pkg.Name, c, selected[c.Name])
		if err != nil {
			return nil, nil, err
		}
		pkg.Components = append(pkg.Components, component)
	}
	if pkg.Definition, err = def.record(pkg.Components, opts.Tool); err != nil {
		return nil, nil, def.errorf("cannot record the definition: %w", err)
	}
	return pkg, r.warnings, nil
}

// reader reads the files of one package and collects the warnings about them.
type reader struct {
	// dir is where relative paths start.
	dir      string
	warnings []string
}

func (r *reader) warnf(at position, format string, args ...any) {
	r.warnings = append(r.warnings, at.String()+": "+fmt.Sprintf(format, args...))
}
