// Package airgap holds what is special about a cluster that `zarf init` has set up, and that pulls from its own
// registry and git server. It decides whether a deploy is air-gapped, checks that its pods could run, and
// finds the tags and branches that a rollback has to put back.
package airgap

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/internal/airgap/zarfcluster"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

const connect = "pass --connected if the cluster can fetch them itself"

// facts are what decides whether a deploy is air-gapped.
type facts struct {
	Source *spec.Package
	// LoneChart is set for a chart that is installed as Helm would. It has nothing to push, and knows nothing of Zarf.
	LoneChart bool
	// Connected is the user's word that the cluster may pull its own images.
	Connected bool
	// WasAirGapped is set if the package is on record as an air-gapped install.
	WasAirGapped bool
	// Zarf is what `zarf init` has set up, or nil. Hidden is set if the user may not see that.
	Zarf   *zarfcluster.Cluster
	Hidden bool
}

// Mode is how a deploy treats its cluster.
type Mode struct {
	Connectivity string
	helm.AirGap
}

// Adapt decides how a package is deployed over the recorded one, and gives it the connectivity and Zarf's
// state to match. The source must be the caller's own copy.
func Adapt(s *session.Session, p *projector.Package, source *spec.Package, connected bool) (Mode, error) {
	f := facts{
		Source: source, LoneChart: source.Definition.MadeByInstall(), Connected: connected,
		WasAirGapped: p.Live() && p.Definition.Connectivity == events.AirGapped,
	}
	if f.LoneChart && !f.Connected && !f.WasAirGapped {
		return Mode{}, nil
	}
	var err error
	f.Zarf, err = s.Zarf()
	f.Hidden = apierrors.IsForbidden(err)
	if err != nil && !f.Hidden {
		return Mode{}, err
	}
	mode, err := decide(f)
	if err != nil {
		return mode, err
	}
	source.Definition.Connectivity = mode.Connectivity

	switch {
	case f.Zarf == nil && !f.Hidden:
		return mode, source.Scope.SetState(nil)
	case f.Zarf == nil, f.Zarf.Unreadable != nil, f.LoneChart:
		return mode, nil //nolint:nilerr // a template that needs the state fails
	}
	if mode.PullSecrets, err = f.Zarf.PullSecrets(s.Ctx); err != nil {
		return mode, badinput.Mark(err)
	}
	return mode, badinput.Mark(source.Scope.SetState(f.Zarf.Stored))
}

// decide never turns an air-gapped install into a connected one without the user's word.
func decide(f facts) (Mode, error) {
	pkg, zarf := f.Source, f.Zarf
	mode := Mode{Connectivity: events.Connected}
	switch {
	case f.Connected, pkg.AlwaysConnected && !f.WasAirGapped:
		mode.IgnoreAgent = zarf != nil || f.Hidden && f.Connected
	case f.WasAirGapped && (zarf == nil || f.LoneChart):
		return mode, badinput.Errorf("%s is on record as an air-gapped install, and this deploy cannot push images; %s", pkg.Name, connect)
	case pkg.Mirrored && f.Hidden:
		return mode, badinput.Errorf("%s lists images or repositories, and you may not see whether this cluster was set up by `zarf init`; get the right to read its state, or %s", pkg.Name, connect)
	case zarf == nil && pkg.Mirrored && pkg.Built != nil:
		return mode, RefuseUninitialized(pkg.Name)
	case zarf == nil:
	case zarf.Unreadable != nil && (pkg.Mirrored || f.WasAirGapped):
		return mode, badinput.Errorf("%w; restore it, or %s", zarf.Unreadable, connect)
	case pkg.Mirrored && pkg.Built == nil:
		return mode, badinput.Errorf("%s lists images or repositories, and this cluster was set up by `zarf init`; a source holds none of them, so deploy what `zarf package create` makes of it, or %s", pkg.Name, connect)
	case zarf.Unreadable == nil:
		mode.Connectivity = events.AirGapped
		mode.NeedsAgent = zarf.AgentTLS.Cert != "" && hasImages(pkg)
	}
	return mode, nil
}

// RefuseUninitialized returns the error for a built package with something to push, in a cluster that has nowhere to put it.
func RefuseUninitialized(name string) error {
	return badinput.Errorf("%s holds images or repositories, and this cluster has nowhere to push them, as `zarf init` has not set it up; run that first, or %s", name, connect)
}

func hasImages(pkg *spec.Package) bool {
	return slices.ContainsFunc(pkg.Components, func(c spec.Component) bool { return len(c.Images) > 0 })
}
