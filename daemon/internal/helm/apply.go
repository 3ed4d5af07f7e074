package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Apply installs or upgrades a release from a chart that is bound to its scope. As with every
// step, an error means that the outcome could not be established, so the step must be resolved later.
func (c *Client) Apply(ctx context.Context, t Try, source Source) (events.StepFinished, error) {
	return c.revise(ctx, t, source, func(ctx context.Context, a *attempt) (*render.Rendered, change.CRDs, error) {
		req := c.request(ctx, source, a.history)
		req.Sensitive = t.Task.Sensitive
		rendered, crds, err := a.renderWithCRDs(ctx, req)
		if err != nil {
			return nil, crds, err
		}
		a.warnAll(rendered.Warnings)
		if !c.charts.Has(source.Chart.Release) { // else [Client.Check] has looked
			if err := c.renderer.CheckOmitted(ctx, req, rendered.Revision); err != nil {
				return nil, crds, err
			}
		}
		if source.Approve != nil {
			if err := source.Approve(source.Chart.Release, object.Bodies(rendered.Revision.WithHooks().Documents())); err != nil {
				return nil, crds, fmt.Errorf("%w, now that the steps before it have run; save a new plan for the rest", err)
			}
		}
		return rendered, crds, nil
	})
}

// renderWithCRDs renders a chart, unless its check's render still holds, and installs what is missing of its crds folders.
func (a *attempt) renderWithCRDs(ctx context.Context, req render.Request) (_ *render.Rendered, crds change.CRDs, err error) {
	renderer, name := a.client.renderer, a.history.Name
	// Only a render tells which subcharts are enabled, and it may fail for want of their CRDs.
	rendered, renderErr := renderer.Render(ctx, req, a.client.checked.get(name))
	a.client.checked.Delete(name)
	var shipped manifest.Files
	switch failure, loaded := errors.AsType[*render.Error](renderErr); {
	case req.Chart.Options.SkipCRDs:
	case loaded:
		shipped = failure.ShippedCRDs()
	case rendered != nil:
		shipped = rendered.Revision.ShippedCRDs()
	}
	method := a.history.NextMethod(req.Chart.ServerSide)
	crds, known := change.RecallCRDs(ctx, a.objects, a.history, shipped)
	if !known {
		a.objects.AwaitKinds(ctx, shipped.Objects().Kinds())
		crds, err = change.PlanCRDs(ctx, a.objects, a.history, shipped, method)
	}
	a.warnAll(crds.Warnings)
	if err != nil || len(crds.Writes) == 0 {
		return rendered, crds, cmp.Or(err, renderErr)
	}

	a.serverSide = method == history.ServerSide
	if err := a.installCRDs(ctx, change.Targets(crds.Writes)); err != nil {
		return nil, crds, err
	}
	if err := renderer.Refresh(ctx); err != nil {
		return nil, crds, err
	}
	rendered, err = renderer.Render(ctx, req, rendered)
	return rendered, crds, err
}

func (a *attempt) installCRDs(ctx context.Context, targets []*object.Target) error {
	if err := a.announce(object.Names(targets)); err != nil {
		return err
	}
	if err := a.try.Proceed(); err != nil {
		return err
	}
	if err := a.writeAll(ctx, object.Batch{Targets: targets}); err != nil {
		return fmt.Errorf("%w; --skip-crds leaves out the crds folder", err)
	}
	tell := func(verb string, created bool) {
		if some := slices.DeleteFunc(slices.Clone(targets), func(t *object.Target) bool { return t.Created != created }); len(some) > 0 {
			a.Notice(fmt.Sprintf("release %s: %s %s from the chart's crds folder", a.history.Name, verb, object.Enumerate(object.Names(some))))
		}
	}
	tell("installed", true)
	tell("updated", false)
	return a.awaitReady(ctx, a.objects.AwaitServed(ctx, targets))
}
