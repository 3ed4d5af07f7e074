package source

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/decklog/decklog/daemon/internal/source/diag"
	"github.com/decklog/decklog/daemon/internal/tempdir"
	"github.com/decklog/decklog/daemon/spec"
)

// workspace holds what one load gathers beside its result.
type workspace struct {
	temp *tempdir.Lazy
	// closeArchive is set once an archive or a registry is open.
	closeArchive func()
	warnings     diag.Warnings
	warn         func(string)
	// ranActions is set once an onCreate action may have changed something.
	ranActions bool
}

func newWorkspace(opts Options) *workspace {
	return &workspace{temp: &tempdir.Lazy{Parent: opts.TempDir}, warn: opts.Warn}
}

// handOver ends the load of a package, which from then on owns the temporary files.
func (w *workspace) handOver(ctx context.Context, pkg *spec.Package, err error) (*spec.Package, error) {
	if err := w.end(ctx, err); err != nil {
		return nil, err
	}
	if path := w.temp.Existing(); path != "" {
		pkg.Close = w.close
		pkg.TempDir = filepath.Dir(path)
	}
	return pkg, nil
}

// end reports the warnings of a load that has succeeded, and closes the workspace of any other.
func (w *workspace) end(ctx context.Context, err error) error {
	if err := w.outcome(ctx, err); err != nil {
		w.close()
		return err
	}
	if w.warn != nil {
		for _, warning := range w.warnings {
			w.warn(warning)
		}
	}
	return nil
}

// outcome replaces the result of a load that was cancelled, or that ran out of room.
func (w *workspace) outcome(ctx context.Context, err error) error {
	switch {
	case ctx.Err() == nil:
		return w.temp.Explain(err)
	case w.ranActions:
		return fmt.Errorf("cancelled by %w, and nothing was deployed", context.Cause(ctx))
	}
	return fmt.Errorf("cancelled by %w, and nothing was changed", context.Cause(ctx))
}

func (w *workspace) close() {
	if w.closeArchive != nil {
		w.closeArchive()
	}
	w.temp.Remove()
}
