package step

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// apply installs or upgrades a release.
type apply struct {
	onRelease
	// bound has the chart with its scope's variables and values, unless bindErr says why it could not have them.
	bound   helm.Source
	bindErr error
}

// source returns the step's chart, for a scope.
func (a *apply) source(in *scope.Scope, pending helm.Pending) helm.Source {
	chart, _ := a.chart(a.step.Release)
	return helm.Source{Chart: chart, Scope: in, Pending: pending, AirGap: a.Deploy.AirGap, Notes: a.Deploy.Notes, Approve: a.Deploy.Approve}
}

// pending says what the steps before this one do.
func (a *apply) pending(plan Plan) helm.Pending {
	before := plan.before[a.step.ID]
	return helm.Pending{
		Steps:    before.exist,
		Commands: slices.ContainsFunc(before.actions, func(earlier events.Action) bool { return earlier.Cmd != "" }),
		Outputs:  slices.ContainsFunc(before.actions, captures),
	}
}

// scopeAhead returns the scope as far as it is known before the earlier steps have run.
func (a *apply) scopeAhead(plan Plan) *scope.Scope {
	var awaited []string
	for _, earlier := range plan.before[a.step.ID].actions {
		for _, v := range earlier.SetVariables {
			awaited = append(awaited, v.Name)
		}
	}
	return a.Deploy.Source.Scope.For(a.step.Component).Awaiting(awaited)
}

// named adds the chart to an error, which may be nil.
func (a *apply) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("component %s, chart %s: %w", a.step.Component, a.step.Chart, err)
}

// Check renders the chart, as far as that is possible before the earlier steps have run.
func (a *apply) Check(ctx context.Context, plan Plan) error {
	return a.named(a.Helm.Check(ctx, a.source(a.scopeAhead(plan), a.pending(plan)), plan.ahead))
}

func (a *apply) Preview(ctx context.Context, plan Plan) (Preview, error) {
	source := a.source(a.scopeAhead(plan), a.pending(plan))
	opts := helm.PreviewOptions{PathsOnly: plan.Options.PathsOnly, DryRun: plan.Options.DryRun}
	// A dry run prints the chart with its unfilled tokens. A diff marks the fields that depend on them.
	mayVary := source.Pending.Outputs || plan.Options.RenderTwice || len(a.component().Injections) > 0
	if mayVary && opts.DryRun == nil {
		source.Scope, opts.Again = a.supposing(plan, "unknown-a"), a.supposing(plan, "unknown-b")
	}
	preview, err := plan.Forecast.Apply(ctx, a.previewTask(plan), source, opts)
	preview.Failure = a.named(preview.Failure)

	// As in Helm, a dry run shows a chart's own secrets. The cluster's are not the user's to print.
	var hidden redact.Redactor
	hidden.AddSecrets(a.Deploy.Source.Scope.Hidden...)
	preview.Manifest = hidden.Told(preview.Manifest)
	return Preview{Release: &preview}, a.named(err)
}

// supposing returns the scope as it would be if each earlier action printed one word, and that were the marker too.
func (a *apply) supposing(plan Plan, output string) *scope.Scope {
	supposed := a.Deploy.Source.Scope.For(a.step.Component)
	supposed.Builtins = maps.Clone(supposed.Builtins)
	supposed.Builtins[scope.MarkerToken] = output
	for _, earlier := range plan.before[a.step.ID].actions {
		var plain events.Action
		for _, v := range earlier.SetVariables {
			plain.SetVariables = append(plain.SetVariables, events.SetVariable{Name: v.Name})
		}
		for _, v := range earlier.SetValues {
			plain.SetValues = append(plain.SetValues, events.SetValue{Key: v.Key})
		}
		// A word cannot stand for all values at once, so it is then one value more.
		if supposed.Capture(plain, output) != nil {
			supposed.Values = scope.Merge(supposed.Values, scope.Values{"unknown": output})
		}
	}
	return supposed
}

// Prepare binds the chart, and digests its values.
func (a *apply) Prepare(ctx context.Context, p *projector.Package) (engine.Intent, error) {
	intent, err := a.read(ctx, p)
	if err != nil {
		return intent, err
	}
	intent.Found.Healthy = a.wasHealthy(ctx, p)
	intent.Projection = engine.OnProceed // an unchanged chart needs none
	a.bound = a.source(a.Exec.scope(a.step.Component), helm.Pending{})
	a.bound.Chart, a.bindErr = a.bound.Chart.Bound(a.bound.Scope)
	values, err := json.Marshal(a.bound.Chart.Values)
	if err == nil {
		intent.Values, err = a.Home.Digest(ctx, values)
	}
	return intent, err
}

func (a *apply) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	if a.bindErr != nil {
		return a.outcome(events.ReasonChartFailed, a.bindErr), nil //nolint:nilerr // a failure is an outcome
	}
	return a.Helm.Apply(t.Lifetime, a.helmTry(ctx, t), a.bound)
}
