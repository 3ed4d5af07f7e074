package deploy

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/decklog/decklog/daemon/internal/airgap"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/removal"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Run takes the package's lock and Lease, and carries the deploy out. It returns a result for each operation that
// ended: the deploy's, and then the prune's. It ends the session.
func (d *Prepared) Run(s *session.Session) (results []session.Result, err error) {
	keep := func(result session.Result, err error) error {
		if result.Operation != nil {
			results = append(results, result)
		}
		return err
	}
	err = s.Own(session.Terms{}, func(owned *session.Owned) error {
		d, err := d.upToDate(owned)
		if err != nil {
			return err
		}
		if err := keep(d.apply(owned)); err != nil {
			return err
		}
		deployed := results[0]
		if !d.opts.Prune || deployed.Operation.End.Outcome != events.Succeeded {
			return nil
		}
		return keep(removal.Prune(owned, d.pruneOptions(), s.Caller.Home.Unsealed(deployed.Package)))
	})
	return results, err
}

// upToDate returns the deploy on the state that its owner finds. It prepares it again only if that state has moved.
func (d *Prepared) upToDate(s *session.Owned) (*Prepared, error) {
	p, err := s.CatchUp()
	if err == nil {
		err = s.RefuseIfDeleted(p)
	}
	if err != nil {
		return nil, err
	}
	if !plansAlike(d.basis, p) {
		return prepareOn(s.Session, p, d.loaded, d.opts)
	}
	d.basis = p
	return d, nil
}

// plansAlike reports whether two states agree in all that a plan is made from. It compares them as
// they are stored, since one may have passed through the ledger and the other not.
func plansAlike(a, b *projector.Package) bool {
	encode := func(p *projector.Package) []byte {
		text, _ := json.Marshal(projector.Package{Record: p.Record, Definition: p.Definition}) // both were decoded from JSON
		return text
	}
	return bytes.Equal(encode(a), encode(b))
}

// apply makes the checks that count only under the Lease, and runs the operation.
func (d *Prepared) apply(s *session.Owned) (session.Result, error) {
	if err := d.checkAsOwner(s.Session); err != nil {
		return session.Result{}, err
	}
	if err := d.planResume(s.Session); err != nil {
		return session.Result{}, err
	}
	if err := d.describeSource(s.Session); err != nil {
		return session.Result{}, err
	}
	if err := d.findEarlierWork(s.Session); err != nil {
		return session.Result{}, err
	}
	result, err := s.Run(d.work)
	result.Variables = d.source.Scope.Variables
	return result, err
}

func (d *Prepared) checkAsOwner(s *session.Session) (err error) {
	if d.opts.Plan != nil {
		now, err := d.compare(s, step.PreviewOptions{PathsOnly: true, RenderTwice: true})
		if err != nil {
			return badinput.Mark(err)
		}
		if err := d.opts.Plan.Check(now); err != nil {
			return err
		}
	}
	if d.work.Heads, err = d.survey(s); err != nil {
		return err
	}
	for _, chart := range d.source.Selected() {
		if err := d.work.Heads[chart.Release].Available(chart.Release); err != nil {
			return badinput.Mark(err)
		}
	}
	if d.opts.Prune {
		_, _, err = removal.ForeseePrune(s, d.pruneOptions(), d.basis, d.work)
	}
	return err
}

// describeSource adds to the opening events where the deploy comes from.
func (d *Prepared) describeSource(s *session.Session) (err error) {
	start, definition := &d.work.Plan.Start, &d.work.Plan.Definition.Definition
	if start.Source, err = s.Caller.Home.Digest(s.Ctx, []byte(definition.Digest)); err != nil {
		return err
	}
	definition.Digest = start.Source
	if built := d.source.Built; built != nil {
		definition.Digest = built.Digest // as Zarf records it; no value goes into that
	}
	start.Message = d.opts.Message
	start.Provenance = d.source.Provenance
	start.Bundle = definition.Bundle()
	if d.opts.Plan != nil {
		start.Plan = d.opts.Plan.Record
	}
	return nil
}

// findEarlierWork looks up what earlier deploys or other tools have left, and a rollback may want back.
func (d *Prepared) findEarlierWork(s *session.Session) (err error) {
	p := d.basis
	if built := d.source.Built; built != nil {
		d.work.Push = built.Push
	}
	if p.Live() {
		servers := airgap.Servers{Steps: d.work.Steps, Push: d.work.Push}
		d.work.Extra, err = servers.CompleteGeneration(s.Ctx, s.Tracker, p, d.work.Plan.Definition.Definition)
	} else {
		d.work.Extra, err = generationZero(s.Ctx, d.work.Steps, d.recorded, d.work.Heads)
	}
	return err
}

// generationZero returns the event that records the releases which a first deploy takes over, if there are any.
func generationZero(ctx context.Context, steps *step.Env, pkg *spec.Package, heads map[events.Release]history.Head) ([]events.Payload, error) {
	found := map[events.Release]reconcile.Found{}
	for release := range heads {
		deployed, err := steps.Helm.DeployedByOthers(ctx, release, steps.Sensitive)
		if err != nil {
			return nil, err
		} else if deployed != nil {
			found[release] = *deployed
		}
	}
	if len(found) == 0 {
		return nil, nil
	}
	zero, err := reconcile.GenerationZero(pkg, found)
	return []events.Payload{events.GenerationsAdopted{Generations: []events.Generation{zero}}}, err
}
