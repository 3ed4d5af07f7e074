// Package load turns a source into a [spec.Package], which package operation
// deploys. [Package] reads a package in Zarf's format, [OpenBundle] a UDS bundle
// of them, and [Chart] one Helm chart.
//
// Loading reads files and downloads what they name by URL, with the credentials
// of `helm repo add` and `helm registry login`. It writes only to temporary folders
// and to a cache that it is given. It contacts no cluster and runs none of a
// package's commands, unless the option OnCreate allows that.
//
// Errors and warnings are written for the author of the source. They name the
// file, the line and what to try, and call an option by its command-line flag.
// They never quote a value or a URL's credentials.
package load

import (
	"cmp"
	"context"
	"errors"

	"github.com/decklog/decklog/daemon/internal/source/built"
	"github.com/decklog/decklog/daemon/internal/source/oncreate"
	"github.com/decklog/decklog/daemon/spec"
)

// ErrInvalid is matched by every error that blames the source or the options,
// including a file or URL that cannot be read. The only others are
// [ErrActionFailed] and that of a load whose context has ended, which matches the context's Err.
var ErrInvalid = errors.New("invalid source")

// ErrActionFailed is matched by the error of an onCreate action that ran and failed.
var ErrActionFailed = oncreate.ErrActionFailed

// ErrBundle is matched, beside [ErrInvalid], if [Package] is given what is for [OpenBundle].
var ErrBundle = built.ErrBundle

// defaultTool is recorded when the caller does not name itself.
const defaultTool = "decklog"

// result gives the outcome of a load the form that this package promises: an
// error that can be recognised, or a package whose Close is not nil.
func result(ctx context.Context, pkg *spec.Package, err error) (*spec.Package, error) {
	if errors.Is(err, ErrActionFailed) {
		return nil, err
	}
	if err != nil {
		return nil, invalid(ctx, err)
	}
	if pkg.Close == nil {
		pkg.Close = func() {}
	}
	return pkg, nil
}

func invalid(ctx context.Context, err error) error {
	return loadError{error: err, kind: cmp.Or(ctx.Err(), ErrInvalid)}
}

// loadError makes an error match kind, without changing its text.
type loadError struct {
	error
	kind error
}

func (e loadError) Unwrap() []error { return []error{e.error, e.kind} }
