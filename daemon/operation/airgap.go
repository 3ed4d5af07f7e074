package operation

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

const connect = "pass --connected if the cluster can fetch them itself"

// useSource readies the session to deploy a package, and decides whether that is an air-gapped
// deploy. It never turns an air-gapped install into a connected one without the user's word.
func (s *session) useSource(req Request, p *projector.Package, pkg *spec.Package) error {
	s.steps.Source, s.helm.Notes = pkg, req.Notes
	s.helm.Style = helm.Style{Plain: pkg.Plain, TakeOwnership: pkg.TakeOwnership || pkg.Plain != nil && pkg.Plain.TakeOwnership}
	s.helm.Style.ResetValues = pkg.ResetValues
	s.helm.Style.Sensitive = pkg.Definition.HasSensitiveVariables() || p.Definition.HasSensitiveVariables()
	s.steps.LearnScope(&pkg.Scope)
	pkg.Scope.SetMarker(time.Now())
	wasAirGapped := p.Live() && p.Definition.Connectivity == events.AirGapped
	if s.site.local() && needsCluster(pkg) {
		return inputf("%s needs a cluster", pkg.Name)
	}
	if s.site.local() || pkg.Plain != nil && !req.Connected && !wasAirGapped {
		return nil
	}

	zarf, err := s.steps.Zarf(s.ctx)
	hidden := apierrors.IsForbidden(err)
	pkg.Definition.Connectivity = events.Connected
	switch {
	case err != nil && !hidden:
		return err
	case req.Connected || pkg.AlwaysConnected && !wasAirGapped:
		s.helm.Style.IgnoreAgent = zarf != nil || hidden && req.Connected
	case wasAirGapped && (zarf == nil || pkg.Plain != nil):
		return inputf("%s is on record as an air-gapped install, and this deploy cannot push images; %s", pkg.Name, connect)
	case pkg.Mirrored && hidden:
		return inputf("%s lists images or repositories, and you may not see whether this cluster was set up by `zarf init`; get the right to read its state, or %s", pkg.Name, connect)
	case zarf == nil && pkg.Mirrored && pkg.Built != nil:
		return refuseUninitialized(pkg.Name)
	case zarf == nil:
	case zarf.Unreadable != nil && (pkg.Mirrored || wasAirGapped):
		return inputf("%w; restore it, or %s", zarf.Unreadable, connect)
	case pkg.Mirrored && pkg.Built == nil:
		return inputf("%s lists images or repositories, and this cluster was set up by `zarf init`; a source holds none of them, so deploy what `zarf package create` makes of it, or %s", pkg.Name, connect)
	case zarf.Unreadable == nil:
		pkg.Definition.Connectivity = events.AirGapped
		s.helm.Style.NeedsAgent = zarf.AgentTLS.Cert != "" && hasImages(pkg)
	}

	switch {
	case zarf == nil && !hidden:
		return pkg.Scope.SetState(nil)
	case zarf == nil, zarf.Unreadable != nil, pkg.Plain != nil:
		return nil //nolint:nilerr // a template that needs the state fails
	}
	if s.helm.Style.PullSecrets, err = zarf.PullSecrets(s.ctx); err != nil {
		return Refuse(err)
	}
	return Refuse(pkg.Scope.SetState(zarf.Stored))
}

func refuseUninitialized(name string) error {
	return inputf("%s holds images or repositories, and this cluster has nowhere to push them, as `zarf init` has not set it up; run that first, or %s", name, connect)
}

// CheckInitialized returns the error with which [Runner.Deploy] would refuse a built package that holds
// images or repositories, if the request's cluster has nowhere to push them. It needs only the package's name.
func (r *Runner) CheckInitialized(ctx context.Context, req Request) error {
	if req.Connected {
		return nil
	}
	initialized, err := r.Initialized(ctx, req)
	if err == nil && !initialized {
		return refuseUninitialized(req.Key.Package)
	}
	return Refuse(err)
}

func hasImages(pkg *spec.Package) bool {
	return slices.ContainsFunc(pkg.Components, func(c spec.Component) bool { return len(c.Images) > 0 })
}

// Initialized reports whether `zarf init` has set up a request's cluster.
func (r *Runner) Initialized(ctx context.Context, req Request) (bool, error) {
	req = req.withDefaults(nil)
	s, err := r.newSession(ctx, req.Site, req.Key)
	if err != nil {
		return false, err
	}
	defer s.end(nil)
	zarf, err := s.steps.Zarf(s.ctx)
	return zarf != nil, err
}

// Current returns a package as its cluster has it on record, whoever deployed it. It writes nothing.
func (r *Runner) Current(ctx context.Context, req Request) (*projector.Package, error) {
	req = req.withDefaults(nil)
	s, err := r.newSession(ctx, req.Site, req.Key)
	if err != nil {
		return nil, err
	}
	defer s.end(nil)
	return s.store.Preview(s.ctx, s.actor())
}
