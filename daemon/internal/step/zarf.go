package step

import (
	"context"
	"errors"
	"time"

	"github.com/decklog/decklog/daemon/internal/airgap/push"
	"github.com/decklog/decklog/daemon/internal/airgap/zarfcluster"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// lookTimeout bounds how long a recovery or a diff waits for a registry or a git server.
const lookTimeout = 30 * time.Second

// Zarf returns what `zarf init` has set up, or nil, and tells the redactor its secrets.
func (e *Env) Zarf(ctx context.Context) (*zarfcluster.Cluster, error) {
	if known := e.zarf.Load(); known != nil {
		return known, nil
	}
	found, err := zarfcluster.Find(ctx, e.Clients, e.Key.StateNamespace, e.AwaitLease)
	if found != nil && found.State != nil {
		e.Redactor.AddSecrets(found.Secrets()...)
	}
	e.zarf.Store(found)
	return found, err
}

// Servers is like [Env.Zarf], but fails unless the state is there and can be read.
func (e *Env) Servers(ctx context.Context) (*zarfcluster.Cluster, error) {
	switch found, err := e.Zarf(ctx); {
	case err != nil:
		return nil, err
	case found == nil:
		return nil, errors.New("the state of `zarf init` is gone")
	default:
		return found, found.Unreadable
	}
}

// WithRegistry does some work on the cluster's registry.
func (e *Env) WithRegistry(ctx context.Context, opts spec.PushOptions, retry push.Retry, work func(*push.Registry) error) error {
	servers, err := e.Servers(ctx)
	if err != nil {
		return err
	}
	registry, err := servers.OpenRegistry(ctx, opts, retry)
	if err != nil {
		return err
	}
	defer registry.Close()
	return work(registry)
}

// LearnState tells the redactor the secrets of Zarf's state, if a package may have them and the user may read them.
func (e *Env) LearnState(ctx context.Context, p *projector.Package) {
	if !p.Definition.MadeByInstall() && e.Clients != nil {
		_, _ = e.Zarf(ctx)
	}
}

// pushing is embedded by the kinds that send something to one of the cluster's servers.
type pushing struct{ local }

// Prepare reads no release, as a push reports nothing of those.
func (pushing) Prepare(context.Context, *projector.Package) (engine.Intent, error) {
	return engine.Intent{}, nil
}

func (p pushing) retry(policy events.Policy) push.Retry {
	return push.RetryUnder(policy, func(text string) { p.Warn(p.step.ID + ": " + text) })
}

func (p pushing) unchanged(message string) events.StepFinished {
	return events.StepFinished{StepRef: p.step.StepRef, Outcome: events.Skipped, Reason: events.ReasonUnchanged, Message: message}
}

// interrupted is the outcome of a try whose owner died, given what the server lacks, or why that is not known.
func (p pushing) interrupted(lacking string, err error) events.StepFinished {
	f := events.StepFinished{StepRef: p.step.StepRef, Outcome: events.Failed, Reason: events.ReasonInterrupted, Message: lacking + ", as its owner died"}
	switch {
	case err != nil:
		f.Outcome, f.Message = events.Undetermined, "what has arrived cannot be seen ("+p.Redactor.Message(err.Error())+"), and its owner died"
	case lacking == "":
		return p.outcome("", nil)
	}
	return f
}
