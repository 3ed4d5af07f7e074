package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/omitted"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// check refuses a package for whatever can be found wrong without changing anything.
func (s *session) check(req Request, pkg *spec.Package) error {
	waiting, stop := s.untilCancelled(s.ctx)
	defer stop()
	defer context.AfterFunc(waiting, func() { s.end(context.Cause(waiting)) })()

	p, err := s.store.Preview(s.ctx, s.actor())
	if err == nil {
		err = s.useSource(req, p, pkg)
	}
	if err == nil {
		err = Refuse(s.checkPlan(req, p, pkg))
	}
	if waiting.Err() != nil {
		return context.Cause(waiting)
	}
	return err
}

func (s *session) checkPlan(req Request, p *projector.Package, pkg *spec.Package) error {
	recorded, err := s.withInputs(p, pkg)
	if err != nil {
		return err
	}
	plan, err := reconcile.Deploy(p, recorded, req.Policy)
	if err != nil {
		return err
	}
	// The commands of a removal are checked now too, as it would find out too late.
	removal, err := reconcile.RemovalActions(pkg)
	if err != nil {
		return err
	}
	if err := s.checkSize(p, plan); err != nil {
		return err
	}
	airGap := s.newAirGapCheck(pkg, req.Policy)
	faults := s.steps.Check(s.ctx, step.Plan{Policy: req.Policy, Steps: slices.Concat(plan.Start.Steps, removal)})
	if err := cmp.Or(faults...); err != nil {
		return err
	}
	if err := omitted.CheckSecrets(givenSecrets(p), pkg.Secrets); err != nil {
		return err
	}
	if err := airGap.run(p); err != nil {
		return err
	}
	return s.checkNamespace(pkg)
}

// checkSize encodes the record as it will be once every chart is on it, with
// room for the fields that only an operation gives it.
func (s *session) checkSize(p *projector.Package, plan reconcile.Plan) error {
	const reserved = 2 << 10
	full := &projector.Package{Key: s.key, Definition: plan.Definition.Definition, Ledger: strings.Repeat(" ", reserved)}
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

func (s *session) checkNamespace(pkg *spec.Package) error {
	if pkg.Plain == nil || pkg.Plain.CreateNamespace {
		return nil
	}
	if _, err := s.clients.Core.CoreV1().Namespaces().Get(s.ctx, pkg.Override, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return fmt.Errorf("namespace %s does not exist; pass --create-namespace", pkg.Override)
	}
	return nil
}
