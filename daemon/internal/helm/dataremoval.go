package helm

import (
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/events"
)

const (
	installedAnew = "someone else has installed the release again, so the stored data that it left is theirs"
	noDataLeft    = "it has left no stored data"
)

// DataOfUninstall says what the uninstall of a release would do to stored data under the try's policy, and changes nothing.
func (c *Client) DataOfUninstall(ctx context.Context, t Try) (report DataReport, err error) {
	h, err := c.history(ctx, t.Step.Release)
	if err != nil || c.isInstalledAnew(t, h) {
		return report, err
	}
	r := c.newWork(ctx, t.unrecorded(), h).newRemoval()
	objects := slices.DeleteFunc(r.inventory(), func(o events.Object) bool { return o.Kind == "Namespace" })
	around, err := r.findStores(objects)
	if err != nil {
		return report, err
	}
	findings, err := r.inspectAll(slices.DeleteFunc(objects, func(o events.Object) bool {
		withData := isSecret(o) && (len(r.secretUse().readers(o)) > 0 || slices.Contains(t.KeptData, o))
		return !withData && !around.mayGoWith(o)
	}))
	if err == nil && !slices.ContainsFunc(findings, func(f finding) bool { return f.data.holds != "" }) {
		c.dataless.Store(t.Step.Release, true)
	}
	var weighed []judged
	for _, f := range findings {
		if c.Rendered.claims[f.Object] == 0 { // another chart of the deploy may take it
			weighed = append(weighed, f.judged())
		}
	}
	return newDataReport(weighed...), err
}

// DeleteKeptData deletes the stored data that stayed when a release was uninstalled.
func (c *Client) DeleteKeptData(ctx context.Context, t Try) (events.StepFinished, error) {
	if len(t.KeptData) == 0 {
		return t.skipped(noDataLeft), nil
	}
	h, err := c.historyFor(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if c.isInstalledAnew(t, h) {
		return t.skipped(installedAnew), t.Record(events.DataKept{StepRef: t.Step.StepRef})
	}
	return c.Uninstall(ctx, t)
}

// isInstalledAnew reports whether the release whose kept data a try is to delete has come back. Records that
// only the package's own uninstall has left do not count.
func (c *Client) isInstalledAnew(t Try, h *history) bool {
	latest := h.latest()
	unpurged := latest != nil && latest.Info.Status == release.StatusUninstalled && c.isOwn(latest)
	return t.Step.Kind == events.StepDeleteData && len(h.records) > 0 && !unpurged
}

// DeleteUnusedData deletes the stored data that a release's deployed revision is done with.
func (c *Client) DeleteUnusedData(ctx context.Context, t Try) (events.StepFinished, error) {
	h, err := c.historyFor(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if h.deployed() == nil || h.deployed() != h.latest() {
		return t.skipped("another writer has changed the release, so its stored data stays"), nil
	}
	limited, cancel := t.limit(ctx)
	defer cancel()
	r := c.newRevision(limited, t, h)
	r.next = h.deployed()
	r.chart, r.method = r.next.Chart, h.method(r.next.Version)

	dropped, err := r.deleteDroppedData()
	var surplus []events.Object
	if err == nil {
		surplus, err = r.deleteSurplusClaims()
	}
	switch {
	case err != nil:
		return c.failed(t, err), nil
	case len(dropped)+len(r.surplus)+len(r.kept) == 0:
		return t.skipped(noDataLeft), nil
	}
	left := slices.DeleteFunc(slices.Clone(t.KeptData), func(o events.Object) bool { return slices.Contains(dropped, o) || slices.Contains(surplus, o) })
	f := t.outcome(events.Succeeded)
	f.Kept = r.kept
	return f, r.recordKeptData(left)
}

// deleteDroppedData deletes the leftovers that hold stored data, and returns them. It names those that stay all the same.
func (r *revision) deleteDroppedData() (deleted []events.Object, err error) {
	r.listCurrent(documents(r.next))
	l, err := r.findLeftovers()
	if err == nil {
		err = r.spareUsedCRDs(&l)
	}
	if err != nil {
		return nil, err
	}
	r.reportKeptData(l.keptData()...)
	for _, f := range l.toDelete {
		if !f.data.loses() && !slices.Contains(r.KeptData, f.Object) {
			continue
		}
		r.reportData(f.judged())
		if err := r.persist(func() error { return r.delete(f.Subject) }); err != nil {
			return nil, err
		}
		deleted = append(deleted, f.Object)
	}
	return deleted, nil
}

// deleteSurplusClaims deletes and returns the claims that the revision's StatefulSets have no pods for, and gives those the chart's policy again.
func (r *revision) deleteSurplusClaims() (deleted []events.Object, err error) {
	manifest, err := parse(r.next.Manifest)
	if err != nil {
		return nil, err
	}
	losing := slices.DeleteFunc(manifest, func(d document) bool {
		return !isStatefulSet(nameOf(d.Unstructured)) || !deletesWhenScaled(d.Unstructured)
	})
	if err := r.findTargets(losing); err != nil {
		return nil, err
	}
	for _, claim := range r.surplus {
		if !isStore(claim.Object) {
			continue
		}
		r.reportData(claim)
		if claim.stays {
			continue
		}
		found, err := r.inspect(claim.Object)
		if err == nil && found.state != absent {
			err = r.persist(func() error { return r.delete(found.Subject) })
		}
		if err != nil {
			return nil, err
		}
		deleted = append(deleted, claim.Object)
	}
	retaining := slices.DeleteFunc(r.targets, func(t *target) bool { return t.Seen == nil || deletesWhenScaled(t.Seen) })
	return deleted, r.newWriter().writeAll(retaining)
}
