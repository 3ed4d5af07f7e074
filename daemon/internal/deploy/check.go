package deploy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/airgap"
	"github.com/decklog/decklog/daemon/internal/omitted"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// check returns the first thing that would keep the planned steps from running.
func (d *Prepared) check(s *session.Session) error {
	// The commands of a removal are checked now too, as it would find out too late.
	onRemove, err := reconcile.RemovalActions(d.source)
	if err != nil {
		return err
	}
	if err := checkSize(s.Key, d.basis, d.work.Plan); err != nil {
		return err
	}
	faults := d.work.Steps.Check(s.Ctx, step.Plan{Policy: d.opts.Policy, Steps: slices.Concat(d.work.Plan.Start.Steps, onRemove)})
	if err := cmp.Or(faults...); err != nil {
		return err
	}
	if err := omitted.CheckSecrets(givenSecrets(d.basis), d.source.Secrets); err != nil {
		return err
	}
	if err := airgap.Check(s, d.basis, d.source, d.opts.Policy); err != nil {
		return err
	}
	return checkNamespaces(s, d.source)
}

// checkSize encodes the record as it will be once every chart is on it, with
// room for the fields that only an operation gives it.
func checkSize(key events.Key, p *projector.Package, plan reconcile.Plan) error {
	const reserved = 2 << 10
	full := &projector.Package{Key: key, Definition: plan.Definition.Definition, Ledger: strings.Repeat(" ", reserved)}
	for _, component := range p.Components {
		component.Charts = slices.Clone(component.Charts)
		full.Components = append(full.Components, component)
	}
	for _, name := range plan.Start.Deploys {
		if full.Component(name) == nil {
			full.Components = append(full.Components, events.Component{Name: name, Status: events.StatusSucceeded})
		}
	}
	for _, planned := range plan.Start.Steps {
		if _, known := p.Chart(planned.Release); planned.Kind == events.StepApply && known == nil {
			component := full.Component(planned.Component)
			component.Charts = append(component.Charts, events.Chart{Release: planned.Release, Status: events.StatusSucceeded, NoWait: planned.NoWait, TakenOver: true, Dropped: true})
		}
	}
	_, err := secret.Encode(full)
	return err
}

// checkNamespaces refuses a chart whose namespace does not exist, and would not be created.
func checkNamespaces(s *session.Session, pkg *spec.Package) error {
	for _, chart := range pkg.Selected() {
		if chart.Options.ManageNamespaces || chart.Options.CreateNamespace {
			continue
		}
		name := chart.Release.Namespace
		if _, err := s.Clients.Core.CoreV1().Namespaces().Get(s.Ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return fmt.Errorf("namespace %s does not exist; pass --create-namespace", name)
		}
	}
	return nil
}
