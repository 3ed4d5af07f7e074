package perform

import (
	"cmp"
	"context"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// OnDeployed finds a deployed package by its name, runs an operation on it with the user's
// consent, and prints the outcome.
func OnDeployed(a *app.App, req operation.Request, kind events.OperationKind, name string, run func(context.Context, *operation.Runner, operation.Request) (operation.Result, error)) error {
	if err := a.RequireConsent(phrase.Verb(kind) + " " + name); err != nil {
		return err
	}
	ctx, runner, err := a.Runner()
	if err != nil {
		return err
	}
	if req.Site, req.Key, err = choose.Find(ctx, a, runner, name); err != nil {
		return err
	}
	if err := cmp.Or(choose.CheckNamespace(a, req.Site, req.Key), CheckHelmEnv(a, &req)); err != nil {
		return err
	}
	a.Progress.Heading(phrase.Key(req.Key), kind, req.Site.Target)
	runner.Opened = a.EnsureDaemon
	req.Confirm = a.Confirm(kind, req)
	result, err := run(ctx, runner, req)
	return showOutcome(a, err, nil, result)
}

// CheckHelmEnv applies Helm's environment to a request for a package that is already deployed, or refuses the request.
func CheckHelmEnv(a *app.App, req *operation.Request) error {
	p, err := a.Home.Package(a.Context(), req.Key)
	if err != nil {
		return err
	}
	return a.Helm.CheckChange(req.Key, p, &req.Policy)
}
