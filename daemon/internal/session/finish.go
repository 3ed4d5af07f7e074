package session

import (
	"slices"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// PlanFinish plans the operation that takes up the handover of a package which [Owned.Settle] has returned. If the caller lacks
// the rights for its steps, the operation only records that. The result is nil if that is on record already.
func (o *Owned) PlanFinish(p *projector.Package) (*Work, error) {
	// What a person is left to run goes into events, so it comes from the masked definition.
	masked, err := o.Recorded()
	if err != nil {
		return nil, err
	}
	h := p.Handover
	if request := o.lease.CancelRequest(); h.Kind.Removes() && h.Includes(request.Operation) {
		return &Work{Plan: reconcile.CancelRemoval(p, request.Actor), Steps: o.RecordedSteps(p)}, nil
	}
	heads, err := o.handoverHeads(h)
	if err != nil {
		return nil, err
	}
	o.Redactor.AddDefinition(p.Definition)
	plan := reconcile.Finish(masked, heads)
	lacking, err := o.Helm.LackingRights(o.Ctx, recordedObjects(p, plan.Start.Steps))
	if err != nil {
		return nil, err
	}
	if len(lacking) > 0 {
		plan = plan.WithoutRights(o.Key, o.host.user(o.Ctx), lacking)
	}
	if len(lacking) > 0 && h.Setback != "" {
		o.Caller.Notice(o.Key.Package + ": cannot " + h.Owed() + ", as " + plan.Start.Finishes.Obstacle)
		return nil, nil
	}
	definitions := []events.Definition{p.Definition}
	if h.BeforeDigest != "" {
		good, err := o.Tracker.Generations(o.Ctx, p.Good...)
		if err != nil {
			return nil, err
		}
		plan.RestoreDefinition(p, good)
	}
	if plan.Definition != nil {
		definitions = append(definitions, plan.Definition.Definition)
	}
	return &Work{Plan: plan, Steps: o.NewSteps(step.Deploy{}, definitions...)}, nil
}

func (o *Owned) handoverHeads(h *events.Handover) (map[events.Release]reconcile.Head, error) {
	var releases []events.Release
	for _, applied := range h.Applied {
		releases = append(releases, applied.Release)
	}
	for _, planned := range h.Steps {
		if planned.Kind != events.StepAction {
			releases = append(releases, planned.Release)
		}
	}
	return o.Heads(releases)
}

// Heads returns what the labels of Helm's records say of those releases that exist.
func (s *Session) Heads(releases []events.Release) (map[events.Release]reconcile.Head, error) {
	found, err := s.Helm.Survey(s.Ctx, releases)
	heads := map[events.Release]reconcile.Head{}
	for release, head := range found {
		heads[release] = reconcile.Head{Revision: head.Revision, Status: head.Status, Author: head.Author, Authors: head.Authors}
	}
	return heads, err
}

// recordedObjects returns the objects and the kept data on record for the releases of some steps.
func recordedObjects(p *projector.Package, steps []events.Step) map[events.Release][]events.Object {
	objects, charts := map[events.Release][]events.Object{}, p.ChartsByRelease()
	for _, planned := range steps {
		objects[planned.Release] = p.DataKeptOf(planned.Release)
		if chart := charts[planned.Release]; chart != nil {
			objects[planned.Release] = slices.Concat(objects[planned.Release], chart.Objects)
		}
	}
	return objects
}

// carryOutPolicy does what an abandoned deploy's failure policy still owes, before the caller's own operation.
func (o *Owned) carryOutPolicy(p *projector.Package) (*projector.Package, error) {
	work, err := o.PlanFinish(p)
	if err != nil || work == nil {
		return p, err
	}
	return o.runFirst(*work)
}
