package step

import (
	"context"
	"fmt"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// local is embedded by the kinds that have no release, and so leave no record
// from which a dead owner's try could be resolved.
type local struct {
	base
	// scope is the deploy's as the try found it. Commands that run beside the try do not change it.
	scope *scope.Scope
}

// Prepare readies the redactor, as the step may report anything that the package has put in the cluster.
func (l *local) Prepare(ctx context.Context, p *projector.Package) (engine.Intent, error) {
	l.scope = l.Exec.scope(l.step.Component)
	return engine.Intent{}, l.learnReleases(ctx, p)
}

func (l *local) Resolve(context.Context, *engine.Try) (events.StepFinished, error) {
	return events.StepFinished{
		StepRef: l.step.StepRef, Outcome: events.Undetermined, Reason: events.ReasonInterrupted,
		Message: "its owner died, so it may or may not have taken effect",
	}, nil
}

func (e *Env) learnReleases(ctx context.Context, p *projector.Package) error {
	e.learning.Lock()
	defer e.learning.Unlock()
	if e.learnedFor == p.Operation.ID {
		return nil
	}
	for _, release := range p.Releases() {
		if err := e.Helm.LearnSecrets(ctx, release); err != nil {
			return err
		}
	}
	if err := e.Helm.LearnOldSecrets(ctx); err != nil { // of the records that earlier steps have deleted
		return err
	}
	e.LearnState(ctx, p)
	e.learnedFor = p.Operation.ID
	return nil
}

// LearnPackage tells the redactor the secrets of a package that is to be deployed.
func (e *Env) LearnPackage(pkg *spec.Package) {
	e.Redactor.AddDefinition(pkg.Definition)
	e.LearnScope(&pkg.Scope)
}

// LearnScope tells the redactor a deploy's sensitive variables and its values.
func (e *Env) LearnScope(in *scope.Scope) {
	e.Redactor.AddSecrets(in.Secrets()...)
	e.Redactor.AddEnv(in.Env())
	e.Redactor.AddValues(in.Values)
}

// unknown is a kind that a later version has planned. It leaves the operation open for that version.
type unknown struct{ local }

func (u *unknown) Run(context.Context, *engine.Try) (events.StepFinished, error) {
	return events.StepFinished{}, fmt.Errorf("step %s is of the kind %q, which only a newer decklog knows", u.step.ID, u.step.Kind)
}
