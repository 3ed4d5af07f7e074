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
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// apply installs or upgrades a release.
type apply struct {
	onRelease
	scope *scope.Scope
	// bound is the chart with the scope's variables and values, unless bindErr says why it could not have them.
	bound   spec.Chart
	bindErr error
}

func (a *apply) chart() spec.Chart {
	for _, chart := range a.Source.Selected() {
		if chart.Release == a.step.Release {
			return chart
		}
	}
	return spec.Chart{}
}

// earlier returns the steps that come before this one.
func (a *apply) earlier(plan Plan) []events.Step {
	end := slices.IndexFunc(plan.Steps, func(s events.Step) bool { return s.ID == a.step.ID })
	return slices.DeleteFunc(slices.Clone(plan.Steps[:end]), func(s events.Step) bool { return s.Cleanup })
}

// pending says what the steps before this one do.
func (a *apply) pending(plan Plan) (pending helm.Pending) {
	for _, earlier := range a.earlier(plan) {
		pending.Steps = true
		pending.Commands = pending.Commands || earlier.Action != nil && earlier.Action.Cmd != ""
		pending.Outputs = pending.Outputs || earlier.Action != nil && captures(*earlier.Action)
	}
	return pending
}

// scopeAhead returns the scope as far as it is known before the earlier steps have run.
func (a *apply) scopeAhead(plan Plan) *scope.Scope {
	var awaited []string
	for _, earlier := range a.earlier(plan) {
		if earlier.Action == nil {
			continue
		}
		for _, v := range earlier.Action.SetVariables {
			awaited = append(awaited, v.Name)
		}
	}
	return a.Source.Scope.For(a.step.Component).Awaiting(awaited)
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
	return a.named(a.Helm.Check(ctx, a.chart(), a.scopeAhead(plan), a.pending(plan)))
}

func (a *apply) Diff(ctx context.Context, plan Plan) (Change, error) {
	sibling := func(release events.Release) (onRecord, dropped bool) {
		_, chart := plan.Package.Chart(release)
		left := chart == nil && len(plan.Package.DataKeptOf(release)) > 0
		return chart != nil || left, left || slices.Contains(plan.Dropped, release)
	}
	try := helm.Try{
		Scope: a.scopeAhead(plan), Policy: plan.Policy, FieldManager: helm.FieldManager(a.Source.Plain != nil),
		Recorded: recorded(plan.Package, a.step.Release), Sibling: sibling, Warn: a.Warn,
	}
	if plan.Detail != nil {
		return a.diffInDetail(ctx, try, plan)
	}
	preview, err := a.Helm.Preview(ctx, try, a.chart(), a.pending(plan), plan.DryRun)

	// As in Helm, a dry run shows a chart's own secrets. The cluster's are not the user's to print.
	var hidden redact.Redactor
	hidden.AddSecrets(a.Source.Scope.Hidden...)
	change := Change{Action: "install", Manifest: hidden.Told(preview.Manifest), Data: preview.Data}
	switch head := plan.Heads[a.step.Release]; {
	case preview.Unchanged:
		change.Action, change.Why = "leave", "it is unchanged, as the cluster stands now"
	case head.Revision.Exists() && head.Status != "uninstalled":
		change.Action = "upgrade"
	}
	return change, a.named(err)
}

func (a *apply) diffInDetail(ctx context.Context, try helm.Try, plan Plan) (Change, error) {
	opts := helm.DiffOptions{Pending: a.pending(plan), Masker: plan.Detail.Masker}
	if opts.Pending.Outputs || plan.Detail.RenderTwice || len(a.component().Injections) > 0 {
		try.Scope, opts.Again = a.supposing(plan, "unknown-a"), a.supposing(plan, "unknown-b")
	}
	detail, err := a.Helm.Diff(ctx, try, a.chart(), opts)
	return Change{Detail: &detail}, a.named(err)
}

// supposing returns the scope as it would be if each earlier action printed one word, and that were the marker too.
func (a *apply) supposing(plan Plan, output string) *scope.Scope {
	supposed := a.Source.Scope.For(a.step.Component)
	supposed.Builtins = maps.Clone(supposed.Builtins)
	supposed.Builtins[scope.MarkerToken] = output
	for _, earlier := range a.earlier(plan) {
		if earlier.Action == nil {
			continue
		}
		var plain events.Action
		for _, v := range earlier.Action.SetVariables {
			plain.SetVariables = append(plain.SetVariables, events.SetVariable{Name: v.Name})
		}
		for _, v := range earlier.Action.SetValues {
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
	intent, err := a.read(ctx)
	if err != nil {
		return intent, err
	}
	intent.Found.Healthy = a.wasHealthy(ctx, p)
	// An unchanged chart needs no projection. A new release is certain to, so that is written while the chart renders.
	intent.Projection = engine.OnProceed
	if !intent.Found.Latest.Exists() {
		intent.Projection = engine.BesideRun
	}
	a.scope = a.Exec.scope(a.step.Component)
	a.bound, a.bindErr = a.chart().Bound(a.scope)
	values, err := json.Marshal(a.bound.Values)
	if err == nil {
		intent.Values, err = a.Home.Digest(ctx, values)
	}
	return intent, err
}

func (a *apply) Run(ctx context.Context, t *engine.Try) (events.StepFinished, error) {
	if a.bindErr != nil {
		return a.outcome(events.ReasonChartFailed, a.bindErr), nil //nolint:nilerr // a failure is an outcome
	}
	try := a.helmTry(ctx, t)
	try.Scope, try.FieldManager = a.scope, helm.FieldManager(a.Source.Plain != nil)
	return a.Helm.Apply(t.Lifetime, try, a.bound)
}
