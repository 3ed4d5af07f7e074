package operation

import (
	"context"
	"fmt"
	"sync"

	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Deploy applies a package's selected components. With prune, a success is
// followed by the removal of what the package has dropped. It returns a result
// for each operation that ended; a failed operation is not an error.
func (r *Runner) Deploy(ctx context.Context, req Request, pkg *spec.Package, prune bool) ([]Result, error) {
	req = req.withDefaults(pkg)
	// A package that is wrong is refused before even the Lease is made.
	checking, err := r.newSession(ctx, req.Site, req.Key)
	if err != nil {
		return nil, err
	}
	defer checking.end(nil)
	if err := checking.check(req, pkg); err != nil {
		return nil, err
	}

	held, err := checking.openPlan(req.Plan)
	if err != nil {
		return nil, err
	}

	var results []Result
	err = r.own(ctx, req.Site, req.Key, func(s *ownedSession) error {
		s.helm.Rendered = checking.helm.Rendered
		s.steps.LearnPackage(pkg) // before it adopts a record that has the same secrets
		if held != nil {
			if err := held.enforce(s, req, pkg, prune); err != nil {
				return err
			}
		}
		result, err := s.deploy(req, pkg, prune)
		if result.Operation != nil {
			results = append(results, result)
		}
		if err != nil || !prune || result.Operation.End.Outcome != events.Succeeded {
			return err
		}
		result, err = s.prune(req, s.Home.internal().Unsealed(result.Package))
		if result.Operation != nil {
			results = append(results, result)
		}
		return err
	})
	if err == nil {
		err = r.dropLocalCopy(ctx, results[0])
	}
	return results, err
}

func (s *ownedSession) deploy(req Request, pkg *spec.Package, prune bool) (Result, error) {
	p, err := s.current()
	if err != nil {
		return Result{}, err
	}
	if err := s.refuseIfDeleted(p); err != nil {
		return Result{}, err
	}
	if err := s.useSource(req, p, pkg); err != nil {
		return Result{}, err
	}
	heads, err := s.survey(p, pkg)
	if err != nil {
		return Result{}, err
	}
	for _, chart := range pkg.Selected() {
		if err := heads[chart.Release].Available(chart.Release); err != nil {
			return Result{}, Refuse(err)
		}
	}
	s.warnOfTrimming(req.Policy, pkg, heads)
	if pkg, err = s.withInputs(p, pkg); err != nil {
		return Result{}, err
	}
	plan, err := reconcile.Deploy(p, pkg, req.Policy)
	if err != nil {
		return Result{}, Refuse(err)
	}
	if prune {
		if err := s.checkPrune(req, p, plan); err != nil {
			return Result{}, err
		}
	}
	plan.Start.Message, plan.Start.Provenance, plan.Start.Plan = req.Message, pkg.Provenance, req.Plan.onRecord()
	definition := &plan.Definition.Definition
	plan.Start.Source, err = s.Home.internal().Digest(s.ctx, []byte(definition.Digest))
	if err != nil {
		return Result{}, err
	}
	definition.Digest, plan.Start.Bundle = plan.Start.Source, definition.Bundle()
	if pkg.Built != nil {
		definition.Digest = pkg.Built.Digest // as Zarf records it; no value goes into that
		s.push = pkg.Built.Push
		s.steps.PushedBefore = sync.OnceValues(func() ([]events.Branch, error) {
			good, err := s.Home.internal().Generations(s.ctx, s.key, p.Good...)
			return ownBranches(p, good), err
		})
	}
	var found []events.Payload
	if p.Live() {
		found, err = s.completeGeneration(p, *definition)
	} else {
		found, err = s.generationZero(pkg, heads)
	}
	if err != nil {
		return Result{}, err
	}
	return s.run(plan, heads, found...)
}

// generationZero returns the event that records the releases which a first deploy takes over, if there are any.
func (s *session) generationZero(pkg *spec.Package, heads map[events.Release]helm.Head) ([]events.Payload, error) {
	found := map[events.Release]reconcile.Found{}
	for release := range heads {
		content, deployed, err := s.helm.DeployedByOthers(s.ctx, release)
		if err != nil {
			return nil, err
		} else if content != nil {
			found[release] = reconcile.Found{Content: *content, Time: deployed}
		}
	}
	if len(found) == 0 {
		return nil, nil
	}
	zero, err := reconcile.GenerationZero(pkg, found)
	return []events.Payload{events.GenerationsAdopted{Generations: []events.Generation{zero}}}, err
}

// survey returns the heads of the releases on record and of those to apply.
func (s *session) survey(p *projector.Package, pkg *spec.Package) (map[events.Release]helm.Head, error) {
	releases := p.Releases()
	for _, chart := range pkg.Selected() {
		releases = append(releases, chart.Release)
	}
	return s.helm.Survey(s.ctx, releases)
}

func (s *session) warnOfTrimming(policy events.Policy, pkg *spec.Package, heads map[events.Release]helm.Head) {
	for _, chart := range pkg.Selected() {
		if warning := heads[chart.Release].TrimWarning(chart.Release, policy); warning != "" {
			s.warn(warning)
		}
	}
}

func (s *session) refuseIfDeleted(p *projector.Package) error {
	deletion, err := s.store.Deletion(s.ctx)
	if err != nil || deletion == "" {
		return err
	}
	if !p.Live() {
		return s.store.SyncResource(s.ctx, p)
	}
	return inputf("the Package %s/%s was deleted, and its removal is not done; finish it with `decklog remove %s`, or start `decklog daemon`",
		s.key.StateNamespace, s.key.Slug(), s.key.Package)
}

func (s *ownedSession) prune(req Request, p *projector.Package) (Result, error) {
	f, heads, err := s.finalizing(req, p)
	if err != nil {
		return Result{}, err
	}
	plan, err := reconcile.Prune(p, f)
	if err != nil || len(plan.Start.Steps)+len(plan.Start.Removes) == 0 {
		return Result{}, err
	}
	// The user asked for a prune, but has not seen commands that came from the cluster.
	if err = s.readyActions(req, p, &plan); err == nil && len(unconfirmed(p, plan)) > 0 {
		err = req.confirm(plan)
	}
	if err != nil {
		return Result{}, fmt.Errorf("deployed, but did not prune: %v", err) //nolint:errorlint // it is too late for bad input
	}
	plan.Start.Policy.OnFailure, plan.Start.Policy.Force, plan.Start.Message = "", false, req.Message
	return s.run(plan, heads)
}
