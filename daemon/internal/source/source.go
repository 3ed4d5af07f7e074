// Package source reads a package in Zarf's format and makes it ready to deploy. It decides the order of the
// stages, each of which is a package below it:
//
//   - compose makes the definition of a source, and built finds that of an archive; zarfyaml is their format
//   - inputs works out the variables and the package values
//   - content reads the charts, manifests and files, between the actions that oncreate runs
//   - usage checks that what is given is used, and that what is used is given
//
// Only the onCreate actions that a load is allowed to run can reach a cluster.
package source

import (
	"context"

	"github.com/decklog/decklog/daemon/internal/source/built"
	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/source/zarfyaml"
	"github.com/decklog/decklog/daemon/spec"
)

// Load reads the package at path: a definition, the folder that holds one, a built
// archive, or the URL of one. The caller calls the package's Close, if it is set.
//
// Unless the context has ended or it wraps [oncreate.ErrActionFailed], every error is bad input.
// It names the file, the line where there is one, the cause and what to try, with one
// line of text for each problem. Neither errors nor warnings quote a values file or a manifest.
func Load(ctx context.Context, path string, opts Options) (pkg *spec.Package, err error) {
	file, err := locate(path)
	if err != nil {
		return nil, err
	}
	w := newWorkspace(opts)
	switch at := (diag.Position{File: path}); {
	case zarfyaml.IsURL(file) || isArchive(file):
		pkg, err = loadArchive(ctx, w, file, opts)
	case opts.Shasum != "":
		err = at.Errorf("--shasum checks an archive, and this is a source; leave it out")
	case opts.Signature.Demands():
		err = at.Errorf("this is a source, which has no signature to verify; deploy the signed archive, or give --verify=never")
	default:
		pkg, err = loadFolder(ctx, w, file, opts)
	}
	return w.handOver(ctx, pkg, err)
}

// OpenBundle opens a bundle's archive or its URL. The caller calls Close.
func OpenBundle(ctx context.Context, path string, opts Options) (*built.Bundle, error) {
	path, err := locate(path)
	if err != nil {
		return nil, err
	}
	w := newWorkspace(opts)
	bundle, err := built.OpenBundle(ctx, path, opts.forBuilt(), w.temp, &w.warnings)
	if err == nil {
		w.closeArchive, bundle.Close = bundle.Close, w.close
	}
	if err := w.end(ctx, err); err != nil {
		return nil, err
	}
	return bundle, nil
}
