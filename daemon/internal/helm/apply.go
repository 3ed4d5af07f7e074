package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Apply installs or upgrades a release. As with every step, an error means that
// the outcome could not be established, so the step must be resolved later.
func (c *Client) Apply(ctx context.Context, t Try, source spec.Chart) (events.StepFinished, error) {
	return c.makeRevision(ctx, t, func(r *revision) error {
		if err := r.renderWithCRDs(source); err != nil {
			return err
		}
		if !c.Rendered.has(source.Release) { // else [Client.Check] has looked
			if err := r.checkOmitted(source); err != nil {
				return err
			}
		}
		r.sensitive = r.locateSensitive()
		if r.Approve != nil {
			if err := r.Approve(t.Step.Release, objectsOf(documents(r.next))); err != nil {
				return fmt.Errorf("%w, now that the steps before it have run; save a new plan for the rest", err)
			}
		}
		return r.make(ctx)
	})
}

// renderWithCRDs renders a chart, and installs what is missing of its crds folders.
func (r *revision) renderWithCRDs(source spec.Chart) error {
	if err := r.refreshCapabilities(r.ctx); err != nil {
		return err
	}
	// Only a render tells which subcharts are enabled, and it may fail for want of their CRDs.
	renderErr := r.render(source)
	installed, err := r.installCRDs()
	if err != nil || !installed {
		return cmp.Or(err, renderErr)
	}
	r.changed = true
	if err := r.refreshCapabilities(r.ctx); err != nil {
		return err
	}
	return r.render(source)
}

// Rollback returns a release to the revision that the step names.
func (c *Client) Rollback(ctx context.Context, t Try) (events.StepFinished, error) {
	if t.Found.Latest == t.Step.To && t.Found.Deployed == t.Step.To {
		h, err := c.historyFor(ctx, t)
		if err == nil && h.holds(t.Step.To) {
			f := t.skipped(fmt.Sprintf("already at revision %d", t.Step.To.Number))
			f.Connect = c.connectStrings(h.numbered(t.Step.To.Number).Manifest)
			return f, nil
		}
	}
	return c.makeRevision(ctx, t, func(r *revision) error {
		if err := r.repeatTarget(); err != nil {
			return err
		}
		return r.make(ctx)
	})
}

// repeatTarget is to a rollback what a render is to an upgrade: the new revision repeats the one that the step names.
func (r *revision) repeatTarget() error {
	if !r.history.holds(r.Step.To) {
		return fmt.Errorf("revision %d of release %s no longer exists", r.Step.To.Number, r.Step.Release)
	}
	r.next = r.history.rollbackTo(r.Step.To.Number)
	r.chart, r.description, r.method = r.next.Chart, r.next.Info.Description, r.history.method(r.Step.To.Number)
	r.sensitive, r.inherited = r.history.extras[r.Step.To.Number].Sensitive, r.inheritedBy(r.history.numbered(r.Step.To.Number))
	r.inputs = r.history.extras[r.Step.To.Number].Inputs
	return nil
}

// rollbackTo returns the revision that would repeat an earlier one.
func (h *history) rollbackTo(version int) *release.Release {
	latest, next := h.latest(), *h.numbered(version)
	next.Version = latest.Version + 1
	next.Info = &release.Info{
		FirstDeployed: latest.Info.FirstDeployed, LastDeployed: helmtime.Now(), Notes: next.Info.Notes,
		Status: release.StatusPendingRollback, Description: fmt.Sprintf("Rollback to %d", version),
	}
	next.Hooks = slices.Clone(next.Hooks)
	for i, hook := range next.Hooks {
		next.Hooks[i] = new(*hook)
	}
	return &next
}

// makeRevision calls run to make a new revision, and gives that its final status.
func (c *Client) makeRevision(ctx context.Context, t Try, run func(*revision) error) (events.StepFinished, error) {
	h, err := c.settledHistory(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if err := c.available(t.Step.Release, h); err != nil {
		return c.failed(t, err), nil
	}
	limited, cancel := t.limit(ctx)
	defer cancel()
	r := c.newRevision(limited, t, h)

	result := tryResult{err: run(r), description: r.description}
	if errors.Is(result.err, errUnchanged) {
		r.showNotes(h.latest())
		r.reportKeptData(slices.Concat(r.surplus, r.leftovers.keptData())...)
		return r.unchangedOutcome(), r.recordKeptData(r.stillKept(r.leftovers))
	}
	if cause := context.Cause(limited); result.err != nil && cause != nil && !errors.Is(result.err, cause) {
		result.err = cause
	}
	var f events.StepFinished
	if result.err == nil {
		f, err = c.outcomeOf(ctx, t, h, result)
	}
	// A write that failed may have landed, and another writer may be the cause.
	if result.err != nil || err != nil {
		h, err = c.history(ctx, t.Step.Release)
		if err == nil {
			f, err = c.outcomeOf(ctx, t, h, result)
		}
	}
	switch {
	case err != nil:
	case f.Outcome == events.Succeeded:
		err = r.afterSuccess(h, &f)
		r.showNotes(r.next)
	case f.Revision.Exists():
		r.cleanUp(ctx)
	}
	f.Kept = r.kept
	return f, err
}

// afterSuccess takes what has gone off the record, puts kept data on it, and trims Helm's history.
// Old records stay while they list an object that may still exist and that the package secret
// does not have yet, since another machine would have nothing else to go by.
func (r *revision) afterSuccess(h *history, f *events.StepFinished) error {
	l, err := r.findLeftovers()
	f.Gone = l.gone
	if err != nil {
		return nil //nolint:nilerr // the old records stay, and the next deploy looks again
	}
	newlyKept := slices.ContainsFunc(l.holding, func(f finding) bool { return !slices.Contains(r.KeptData, f.Object) })
	if l.unknown == nil && len(l.toDelete)+len(l.moving) == 0 && !newlyKept {
		r.trim(h)
	}
	return r.recordKeptData(r.stillKept(l))
}

// showNotes passes on a chart's NOTES.txt, with its secrets masked.
func (r *revision) showNotes(rel *release.Release) {
	if r.Notes != nil && rel.Info.Notes != "" && r.Step.Kind == events.StepApply {
		r.Notes(r.Step.Release, r.Redactor.Secrets(rel.Info.Notes))
	}
}
