// Package deploy takes a loaded package to a cluster. [Prepare] plans and checks it, and changes nothing. The result
// is then carried out, previewed or compared with the cluster, so all three see the same plan and the same refusals.
package deploy

import (
	"sync"
	"time"

	"github.com/decklog/decklog/daemon/internal/airgap"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/omitted"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/removal/onremove"
	"github.com/decklog/decklog/daemon/internal/savedplan"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Options are what a user asks of a deploy.
type Options struct {
	session.Options
	// Connected is the user's word that the cluster may pull its own images.
	Connected bool
	// Prune removes what the package has dropped, once the deploy has succeeded.
	Prune bool
	// Resume skips the actions that the package's last deploy has finished, if that had the same source and did not succeed.
	Resume bool
	// Notes, if set, is given what each chart renders of its NOTES.txt.
	Notes func(events.Release, string)
	// Plan, if set, is the saved plan that the deploy is held to.
	Plan *savedplan.Held
}

// Prepared is a deploy that is planned and has passed its checks. It serves for one run, preview or diff.
type Prepared struct {
	opts Options
	// loaded is the caller's package, and is never written to. source is the copy that this deploy works on.
	loaded, source *spec.Package
	// recorded is source with what later operations will need of this deploy in its definition.
	recorded *spec.Package
	// basis is the state that the plan builds on.
	basis *projector.Package
	work  session.Work
}

// Prepare plans a deploy, and refuses it for whatever can be found wrong without changing anything.
func Prepare(s *session.Session, pkg *spec.Package, opts Options) (d *Prepared, err error) {
	err = s.Interruptibly(func() error {
		p, err := s.Preview()
		if err == nil {
			d, err = prepareOn(s, p, pkg, opts)
		}
		return err
	})
	return d, err
}

func prepareOn(s *session.Session, p *projector.Package, pkg *spec.Package, opts Options) (*Prepared, error) {
	source := *pkg
	source.Scope = *pkg.Scope.Clone()
	source.Scope.SetMarker(time.Now())
	d := &Prepared{opts: opts, loaded: pkg, source: &source, basis: p}

	mode, err := adapt(s, p, d.source, opts.Connected)
	if err != nil {
		return nil, err
	}
	setup := step.Deploy{Source: d.source, AirGap: mode.AirGap, Notes: opts.Notes}
	setup.PushedBefore = sync.OnceValues(func() ([]events.Branch, error) {
		good, err := s.Tracker.PreviewGenerations(s.Ctx, d.basis) // a new home's ledger may have none of them yet
		return airgap.OwnBranches(d.basis, good), err
	})
	if opts.Plan != nil {
		setup.Approve = opts.Plan.CheckRender
	}
	d.work.Steps = s.NewSteps(setup, p.Definition, pkg.Definition)
	d.work.Steps.LearnPackage(d.source)

	if err := d.plan(); err != nil {
		return nil, badinput.Mark(err)
	}
	return d, badinput.Mark(d.check(s))
}

// adapt fits the deploy's copy of a package to its site.
func adapt(s *session.Session, p *projector.Package, source *spec.Package, connected bool) (airgap.Mode, error) {
	switch {
	case !s.Site.IsLocal():
		return airgap.Adapt(s, p, source, connected)
	case NeedsCluster(source):
		return airgap.Mode{}, badinput.Errorf("%s needs a cluster", source.Name)
	}
	return airgap.Mode{}, nil
}

// plan works out the steps, and the definition to record.
func (d *Prepared) plan() (err error) {
	pinned := *d.basis
	onremove.PinConstants(&pinned)
	d.recorded = new(*d.source)
	if d.recorded.Definition, err = onremove.Record(&pinned, d.source); err != nil {
		return err
	}
	d.recorded.Definition.GivenSecrets = omitted.GivenAfter(givenSecrets(d.basis), d.source.Secrets)
	d.work.Plan, err = reconcile.Deploy(&pinned, d.recorded, d.opts.Policy)
	return err
}

// givenSecrets names the secrets that the deploys of a package were given. A removed one has none.
func givenSecrets(p *projector.Package) []string {
	if !p.Live() {
		return nil
	}
	return p.Definition.GivenSecrets
}

// pruneOptions returns the options of the prune that follows. Its actions get the variables that the user gave the deploy.
func (d *Prepared) pruneOptions() session.Options {
	opts := d.opts.Options
	opts.Given.SkipVersionCheck = true // loading the package has checked that
	opts.Given.Deploying = map[string]string{}
	for _, name := range d.source.Scope.Given {
		opts.Given.Deploying[name] = d.source.Scope.Variables[name].Value
	}
	return opts
}

// survey returns the heads of the releases on record and of those to apply. It warns of history that Helm would trim.
func (d *Prepared) survey(s *session.Session) (map[events.Release]history.Head, error) {
	releases := d.basis.Releases()
	for _, chart := range d.source.Selected() {
		releases = append(releases, chart.Release)
	}
	heads, err := s.Helm.Survey(s.Ctx, releases)
	for _, chart := range d.source.Selected() {
		if warning := heads[chart.Release].TrimWarning(chart.Release, d.opts.Policy); warning != "" {
			s.Warn(warning)
		}
	}
	return heads, err
}
