package removal

import (
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Prune removes what a deploy has just dropped from a package. The result has no operation if that is nothing.
func Prune(s *session.Owned, opts session.Options, p *projector.Package) (session.Result, error) {
	heads, err := s.Helm.Survey(s.Ctx, p.Releases())
	if err != nil {
		return session.Result{}, err
	}
	plan, err := reconcile.Prune(p, Finalizing(opts.Policy, heads))
	if err != nil || len(plan.Start.Steps)+len(plan.Start.Removes) == 0 {
		return session.Result{}, err
	}
	work := session.Work{Plan: plan, Heads: heads, Steps: s.RecordedSteps(p)}
	// The user asked for a prune, but has not seen commands that came from the cluster.
	if err = ReadyActions(s.Session, opts.Given, p, &work); err == nil && len(unconfirmed(p, plan)) > 0 {
		err = opts.Ask(work.Plan)
	}
	if err != nil {
		return session.Result{}, fmt.Errorf("deployed, but did not prune: %v", err) //nolint:errorlint // it is too late for bad input
	}
	start := &work.Plan.Start
	start.Policy.OnFailure = ""
	start.Policy.Force = false
	start.Message = opts.Message
	return s.Run(work)
}

// ForeseePrune plans the prune that is to follow a deploy, or refuses it as [Prune] would. It also returns the
// package as the deploy's definition leaves it.
func ForeseePrune(s *session.Session, opts session.Options, p *projector.Package, deploy session.Work) (*projector.Package, reconcile.Plan, error) {
	next := *p
	next.Operation = nil
	next.Components = slices.Clone(p.Components)
	for i := range next.Components {
		next.Components[i].Charts = slices.Clone(next.Components[i].Charts)
	}
	redefinition, err := events.New(s.Key, "", s.Caller.Actor, *deploy.Plan.Definition)
	if err == nil {
		err = next.Apply(redefinition)
	}
	prune := session.Work{Steps: deploy.Steps}
	if err == nil {
		prune.Plan, err = reconcile.Prune(&next, reconcile.Finalizing{Policy: opts.Policy})
	}
	if err == nil {
		err = ReadyActions(s, opts.Given, &next, &prune)
	}
	return &next, prune.Plan, err
}
