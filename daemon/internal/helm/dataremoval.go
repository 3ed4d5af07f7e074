package helm

import (
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/events"
)

const installedAnew = "someone else has installed the release again, so the stored data that it left is theirs"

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
	h, err := c.historyFor(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if c.isInstalledAnew(t, h) {
		f := t.outcome(events.Skipped)
		f.Message = installedAnew
		return f, t.Record(events.DataKept{StepRef: t.Step.StepRef})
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
