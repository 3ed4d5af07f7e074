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
	findings, err := r.inspectAll(slices.DeleteFunc(objects, func(o events.Object) bool { return !around.mayGoWith(o) }))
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
	if err == nil {
		err = r.deleteSurplusClaims()
	}
	switch {
	case err != nil:
		return c.failed(t, err), nil
	case len(dropped)+len(r.surplus) == 0:
		return t.skipped(noDataLeft), nil
	}
	left := slices.DeleteFunc(slices.Clone(t.KeptData), func(o events.Object) bool { return slices.Contains(dropped, o) })
	return t.outcome(events.Succeeded), r.recordKeptData(left)
}

// deleteDroppedData deletes the leftovers that hold stored data, and returns them.
func (r *revision) deleteDroppedData() (deleted []events.Object, err error) {
	r.listCurrent(documents(r.next))
	l, err := r.findLeftovers()
	if err == nil {
		err = r.spareUsedCRDs(&l)
	}
	if err != nil {
		return nil, err
	}
	for _, f := range l.toDelete {
		if !f.data.loses() {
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

// deleteSurplusClaims deletes the claims that the revision's StatefulSets have no pods for, and gives those the chart's policy again.
func (r *revision) deleteSurplusClaims() error {
	manifest, err := parse(r.next.Manifest)
	if err != nil {
		return err
	}
	losing := slices.DeleteFunc(manifest, func(d document) bool {
		return !isStatefulSet(nameOf(d.Unstructured)) || retentionPolicy(d.Unstructured, "whenScaled") != "Delete"
	})
	if err := r.findTargets(losing); err != nil {
		return err
	}
	for _, claim := range r.surplus {
		if !isStore(claim.Object) {
			continue
		}
		found, err := r.inspect(claim.Object)
		if err == nil && found.state != absent {
			r.reportData(claim)
			err = r.persist(func() error { return r.delete(found.Subject) })
		}
		if err != nil {
			return err
		}
	}
	retaining := slices.DeleteFunc(r.targets, func(t *target) bool { return t.Seen == nil || retentionPolicy(t.Seen, "whenScaled") == "Delete" })
	return r.newWriter().writeAll(retaining)
}
