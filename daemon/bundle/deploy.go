package bundle

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/load"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// DeployOptions say how the members of a bundle are deployed.
type DeployOptions struct {
	// Resume skips the members that are Ready at the bundle's builds.
	Resume bool
	// Prune is as in [operation.Runner.Deploy].
	Prune bool
	// Prepare, if set, may complete a member's package and request once the package is loaded.
	Prepare func(*load.Member, *spec.Package, *operation.Request)
}

// Deploy deploys the members in order, and hands each one's exports to those after it. An operation that
// ran and failed is a result, not an error. There are no results if the bundle was refused before any change.
func (r Run) Deploy(ctx context.Context, opts DeployOptions) ([]Result, error) {
	return r.eachLoaded(ctx, opts, func(_ context.Context, req operation.Request, pkg *spec.Package, result *Result) variables {
		ended, err := r.Runner.Deploy(ctx, req, pkg, opts.Prune)
		result.record(err, ended...)
		if len(ended) == 0 {
			return nil
		}
		return ended[0].Variables
	})
}

// Diff is [operation.Runner.Diff] for each member that [Run.Deploy] would deploy.
func (r Run) Diff(ctx context.Context, opts DeployOptions, pathsOnly bool) ([]Result, error) {
	return r.eachLoaded(ctx, opts, func(ctx context.Context, req operation.Request, pkg *spec.Package, result *Result) variables {
		found, err := r.Runner.Diff(ctx, req, pkg, operation.DiffOptions{Prune: opts.Prune, PathsOnly: pathsOnly})
		if result.Err = err; err == nil {
			result.Diff = &found
		}
		return withOutputsUnknown(pkg)
	})
}

// Preview is [operation.Runner.Preview] for each member that [Run.Deploy] would deploy.
func (r Run) Preview(ctx context.Context, opts DeployOptions) ([]Result, error) {
	return r.eachLoaded(ctx, opts, func(ctx context.Context, req operation.Request, pkg *spec.Package, result *Result) variables {
		changes, err := r.Runner.Preview(ctx, req, pkg, opts.Prune)
		if result.Err = err; err == nil {
			result.Preview = append([]operation.Change{}, changes...)
		}
		return withOutputsUnknown(pkg)
	})
}

// variables holds a member's variables after its deploy, from which the bundle takes its exports.
type variables = map[string]scope.Variable

// eachLoaded loads each member that is to be deployed, calls work under a context that a cancel ends, and takes the member's exports.
func (r Run) eachLoaded(ctx context.Context, opts DeployOptions, work func(context.Context, operation.Request, *spec.Package, *Result) variables) ([]Result, error) {
	ctx, stop := r.Runner.Interruptible(ctx)
	defer stop()
	skipped, err := r.planDeploy(ctx, opts.Resume)
	if err != nil {
		return nil, err
	}
	return inTurn(r.Bundle.Members, skipped, func(result *Result) {
		m := result.Member
		pkg, err := r.Bundle.Load(ctx, m)
		if err != nil {
			result.Err = operation.Refuse(err)
			return
		}
		defer pkg.Close()
		req := r.requestFor(m)
		if opts.Prepare != nil {
			opts.Prepare(m, pkg, &req)
		}
		left := work(ctx, req, pkg, result)
		if result.Failed() {
			return
		}
		if unset := r.Bundle.Export(m, left); len(unset) > 0 {
			result.Err = fmt.Errorf("the bundle exports %s from %s, which has set no such variable; correct the bundle, or give it with --set", strings.Join(unset, ", "), m.Name)
		}
	})
}

// planDeploy chooses the members to skip, and refuses a bundle that the cluster is not set up for.
func (r Run) planDeploy(ctx context.Context, resume bool) (skipReasons, error) {
	members, skipped := r.Bundle.Members, skipReasons{}
	// Whether a member is needed for its exports depends on those after it.
	for i, m := range slices.Backward(members) {
		switch {
		case m.Init:
			initialized, err := r.Runner.Initialized(ctx, r.Request)
			if err != nil {
				return nil, err
			}
			if skipped[m], err = skipInit(m, initialized, r.Request.Connected); err != nil {
				return nil, err
			}
		case resume:
			p, err := r.Runner.Current(ctx, r.requestFor(m))
			if err != nil {
				return nil, err
			}
			skipped[m] = skipResumed(m, p)
			importer := slices.IndexFunc(members[i+1:], func(later *load.Member) bool { return skipped[later] == "" && later.Needs(m) })
			if skipped[m] != "" && importer >= 0 {
				delete(skipped, m)
				r.notice(fmt.Sprintf("%s is Ready, and is deployed again, as %s needs what it exports", m.Name, members[i+1+importer].Name))
			}
		}
	}
	// If a member has nowhere to push, those before it must not be deployed either.
	if i := slices.IndexFunc(members, func(m *load.Member) bool { return m.Pushes && skipped[m] == "" }); i >= 0 {
		return skipped, r.Runner.CheckInitialized(ctx, r.requestFor(members[i]))
	}
	return skipped, nil
}

func (r Run) notice(text string) {
	if r.Runner.Progress != nil {
		r.Runner.Progress.Notice(text)
	}
}

// skipInit says why a package for `zarf init` is skipped, or refuses the bundle if the cluster needs that package.
func skipInit(m *load.Member, initialized, connected bool) (string, error) {
	switch {
	case initialized:
		return "it is for `zarf init`, which has been run", nil
	case connected:
		return "it is for `zarf init`, which a connected deploy does without", nil
	}
	return "", refusef("package %s sets up the cluster, which decklog does not do; run `zarf init`, or `uds deploy BUNDLE --packages %[1]s`, and then this again", m.Name)
}

// skipResumed says why a resumed deploy skips a member, or returns "" unless the member's own build is Ready.
func skipResumed(m *load.Member, p *projector.Package) string {
	ready := p.Phase == events.PhaseReady && !p.Unfinished()
	sameDigest := cmp.Or(p.Definition.Digest, m.Digest) == m.Digest // an older Zarf recorded none
	if !ready || !sameDigest || p.Definition.Version != m.Version {
		return ""
	}
	return strings.TrimSuffix("it is Ready at version "+m.Version, " at version ")
}

// withOutputsUnknown returns a package's variables, with a placeholder for those that its commands would have set.
func withOutputsUnknown(pkg *spec.Package) variables {
	all := variables{}
	maps.Copy(all, pkg.Scope.Variables)
	for _, c := range pkg.Components {
		for _, action := range slices.Concat(c.OnDeploy.Before, c.OnDeploy.After, c.OnDeploy.OnSuccess) {
			for _, v := range action.SetVariables {
				variable := all[v.Name]
				variable.Value = diff.Unknown
				variable.File = false
				all[v.Name] = variable
			}
		}
	}
	return all
}
