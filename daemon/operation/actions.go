package operation

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/omitted"
	"github.com/decklog/decklog/daemon/internal/onremove"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// withInputs returns a copy of a package whose definition has what later operations will need of its deploy. It changes p.
func (s *session) withInputs(p *projector.Package, pkg *spec.Package) (_ *spec.Package, err error) {
	s.steps.Redactor.AddDefinition(pkg.Definition)
	onremove.PinConstants(p)
	recorded := *pkg
	recorded.Definition, err = onremove.Record(p, pkg)
	recorded.Definition.GivenSecrets = omitted.GivenAfter(givenSecrets(p), pkg.Secrets)
	return &recorded, err
}

// givenSecrets names the secrets that the deploys of a package were given. A removed one has none.
func givenSecrets(p *projector.Package) []string {
	if !p.Live() {
		return nil
	}
	return p.Definition.GivenSecrets
}

// readyActions readies the onRemove actions of a plan, or refuses it with what the user can do.
func (s *session) readyActions(req Request, p *projector.Package, plan *reconcile.Plan) (err error) {
	s.steps.Redactor.AddDefinition(p.Definition)
	if err := onremove.CheckNames(p, req.Variables); err != nil {
		return Refuse(err)
	}
	given := onremove.Given{Variables: req.Variables, Values: req.Values, AsRecorded: req.AsRecorded, Env: os.Environ(), State: s.zarfState}
	if source := s.steps.Source; source != nil {
		given.Deploying = map[string]string{}
		for _, name := range source.Scope.Given {
			given.Deploying[name] = source.Scope.Variables[name].Value
		}
	}
	plan.Actions, err = onremove.Prepare(p, plan.Unwaived(), given)
	for _, scope := range plan.Actions.Scopes {
		s.steps.LearnScope(scope)
	}
	refusal, refused := errors.AsType[*onremove.Refusal](err)
	if !refused {
		return err
	}
	command := reconcile.RemoveCommand(p.Key)
	if len(refusal.Components) < len(p.Components) {
		command += " --components " + strings.Join(refusal.Components, ",")
	}
	return inputf("some onRemove actions of %s cannot run as they were meant:\n  %s\n`%s` takes those flags, and --skip STEP to go without an action",
		p.Key.Package, s.steps.Redactor.Secrets(strings.Join(refusal.Reasons, "\n  ")), command)
}

func (s *session) zarfState() ([]byte, error) {
	if s.site.local() {
		return nil, nil
	}
	zarf, err := s.steps.Zarf(s.ctx)
	if err != nil || zarf == nil {
		return nil, err
	}
	return zarf.Stored, zarf.Unreadable
}

// redefined returns a package as a deploy's definition leaves it.
func (s *session) redefined(p *projector.Package, deploy reconcile.Plan) (*projector.Package, error) {
	next := *p
	next.Components = slices.Clone(p.Components)
	for i := range next.Components {
		next.Components[i].Charts = slices.Clone(next.Components[i].Charts)
	}
	e, err := events.New(s.key, "", s.actor(), *deploy.Definition)
	if err != nil {
		return nil, err
	}
	next.Operation = nil
	return &next, next.Apply(e)
}

// checkPrune refuses a deploy if the prune that is to follow it would be refused.
func (s *session) checkPrune(req Request, p *projector.Package, deploy reconcile.Plan) error {
	next, err := s.redefined(p, deploy)
	if err != nil {
		return err
	}
	prune, err := reconcile.Prune(next, reconcile.Finalizing{Policy: req.Policy})
	if err != nil {
		return err
	}
	return s.readyActions(req, next, &prune)
}

// supplyActions readies the actions of a removal that an earlier decklog began, which saved none.
func (s *session) supplyActions(p *projector.Package, exec *step.ExecContext) {
	if p.Operation.Kind == events.Deploy || exec.Actions != nil {
		return
	}
	var left []events.Step
	for _, planned := range p.Operation.Steps {
		if !planned.Done() {
			left = append(left, planned.Step)
		}
	}
	ready, err := onremove.Prepare(s.Home.internal().Unsealed(p), left, onremove.Given{Env: exec.Env, Dir: exec.Dir, State: s.zarfState})
	if err != nil {
		err = fmt.Errorf("it was not run: %w", err)
	}
	exec.Supply(ready, err)
}

// Unseal returns a recorded definition with its whole text, secrets included. A part
// whose key the home lacks stays masked and sealed.
func (h *Home) Unseal(d events.Definition) events.Definition { return h.internal().Unseal(d) }
