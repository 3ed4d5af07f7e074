// Package compose does to a source's definition what zarf package create does: it keeps the components of one
// flavor and architecture, merges what they import from files and registries, and fills the build-time tokens.
package compose

import (
	"cmp"
	"context"
	"runtime"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
)

// Options say what a source is built for.
type Options struct {
	// Architecture replaces the source's own.
	Architecture string
	Flavor       string
	// Tokens are the values of build-time tokens, by their names in upper case.
	Tokens map[string]string
	// Skeletons serves the imports from registries.
	Skeletons *Skeletons
}

// Source is a definition with nothing left to import.
type Source struct {
	Definition *zarfyaml.Definition
	// Tokens fills those that remain in the onCreate actions. It is nil for a v1beta1 source, which has none.
	Tokens *Tokens
	// TokenNames are those of the build-time tokens in every file that was read, whichever components they are in.
	TokenNames []string
}

// Build reads the definition in a file, and all that it imports.
func Build(ctx context.Context, file string, opts Options, warnings *diag.Warnings) (Source, error) {
	im := &importer{skeletons: opts.Skeletons, warnings: warnings, files: map[string]*zarfyaml.Definition{}}
	doc, err := im.readNewest(ctx, file)
	if err != nil {
		return Source{}, err
	}
	if doc.Version == zarfyaml.V1beta1 {
		return buildBeta(ctx, im, doc, opts)
	}
	return buildAlpha(ctx, im, doc, opts)
}

// buildAlpha keeps Zarf's order: it filters the components, resolves imports, and then fills the tokens.
func buildAlpha(ctx context.Context, im *importer, doc zarfyaml.Document, opts Options) (Source, error) {
	d, err := doc.Definition(false)
	if err != nil {
		return Source{}, err
	}
	if err := d.CheckUnbuilt(); err != nil {
		return Source{}, err
	}
	tokens := &Tokens{values: opts.Tokens, architecture: runtime.GOARCH, unset: map[string]bool{}}
	written := cmp.Or(opts.Architecture, d.Metadata.Architecture, runtime.GOARCH)
	tokens.architecture = cmp.Or(tokens.Fill(written, d.Metadata.At("architecture")), runtime.GOARCH)
	im.target = target{tokens.architecture, opts.Flavor}

	declared := d.Components
	if d.Components, err = im.target.filter(declared); err != nil {
		return Source{}, err
	}
	if err := im.target.check(d, declared); err != nil {
		return Source{}, err
	}
	if err := im.flatten(ctx, d, nil); err != nil {
		return Source{}, err
	}
	im.target.stamp(d, declared, im.warnings)
	filled := tokens.fillDefinition(d)
	return Source{Definition: filled, Tokens: tokens, TokenNames: im.tokenNames}, tokens.errs.Err()
}
