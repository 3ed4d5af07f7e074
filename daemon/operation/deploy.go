package operation

import (
	"context"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/airgap"
	"github.com/decklog/decklog/daemon/internal/deploy"
	"github.com/decklog/decklog/daemon/internal/savedplan"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/spec"
)

// Change is what a deploy would do to one release, or to a component that has none.
type Change = deploy.DryRunEntry

// SavedPlan is the Content that [DiffOptions.Save] was given, under the Name that the history is to have for it.
// Its method Check returns an error unless this version can read it.
type SavedPlan = savedplan.File

// DiffOptions shape [Runner.Diff].
type DiffOptions struct {
	// Prune is as for [Runner.Deploy].
	Prune bool
	// PathsOnly leaves out the values of fields.
	PathsOnly bool
	// Save, if set, is given the content of a [SavedPlan].
	Save func(content []byte) error
}

// Deploy applies a package's selected components. With prune, a success is
// followed by the removal of what the package has dropped. It returns a result
// for each operation that ended; a failed operation is not an error.
// It does not change pkg, which may be deployed any number of times.
func (r *Runner) Deploy(ctx context.Context, req Request, pkg *spec.Package, prune bool) ([]Result, error) {
	req = req.withDefaults(pkg)
	results, err := session.Read(ctx, r.caller(), req.Site, req.Key, func(s *session.Session) (_ []Result, err error) {
		opts := req.deployOptions(prune)
		if req.Plan != nil {
			if opts.Plan, err = savedplan.Open(s, req.Plan); err != nil {
				return nil, err
			}
		}
		// A package that is wrong is refused before even the Lease is made.
		prepared, err := deploy.Prepare(s, pkg, opts)
		if err != nil {
			return nil, err
		}
		return prepared.Run(s)
	})
	if err != nil {
		return results, err
	}
	return results, deploy.DropLocalCopy(ctx, r.caller(), results[0])
}

// Preview checks a package as [Runner.Deploy] does and says what that would
// change, or how a chart would fail. It writes nothing, to the cluster or to the ledger.
func (r *Runner) Preview(ctx context.Context, req Request, pkg *spec.Package, prune bool) ([]Change, error) {
	req = req.withDefaults(pkg)
	return session.Read(ctx, r.caller(), req.Site, req.Key, func(s *session.Session) ([]Change, error) {
		prepared, err := deploy.Prepare(s, pkg, req.deployOptions(prune))
		if err != nil {
			return nil, err
		}
		return prepared.Preview(s, req.DryRun)
	})
}

// Diff says what [Runner.Deploy] would change in each object, with secrets masked.
// It writes nothing, to the cluster or to the ledger.
func (r *Runner) Diff(ctx context.Context, req Request, pkg *spec.Package, opts DiffOptions) (diff.Package, error) {
	req = req.withDefaults(pkg)
	return session.Read(ctx, r.caller(), req.Site, req.Key, func(s *session.Session) (diff.Package, error) {
		prepared, err := deploy.Prepare(s, pkg, req.deployOptions(opts.Prune))
		if err != nil {
			return diff.Package{}, err
		}
		return prepared.Diff(s, opts.PathsOnly, opts.Save)
	})
}

func (req Request) deployOptions(prune bool) deploy.Options {
	return deploy.Options{Options: req.options(), Connected: req.Connected, Prune: prune, Resume: req.Resume, Notes: req.Notes}
}

// CheckInitialized returns the error with which [Runner.Deploy] would refuse a built package that holds
// images or repositories, if the request's cluster has nowhere to push them. It needs only the package's name.
func (r *Runner) CheckInitialized(ctx context.Context, req Request) error {
	if req.Connected {
		return nil
	}
	initialized, err := r.Initialized(ctx, req)
	if err == nil && !initialized {
		return airgap.RefuseUninitialized(req.Key.Package)
	}
	return Refuse(err)
}

// Initialized reports whether `zarf init` has set up a request's cluster.
func (r *Runner) Initialized(ctx context.Context, req Request) (bool, error) {
	req = req.withDefaults(nil)
	zarf, err := session.Read(ctx, r.caller(), req.Site, req.Key, (*session.Session).Zarf)
	return zarf != nil, err
}
