package helm

import (
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

const (
	installedAnew = "someone else has installed the release again, so the stored data that it left is theirs"
	noDataLeft    = "it has left no stored data"
)

// KeepsData implements [hook.Host]. It names for the outcome an object that stays, and tells the user of any data that will go.
func (r *run) KeepsData(ctx context.Context, live *unstructured.Unstructured) (bool, error) {
	item, err := r.planner.Weigh(ctx, live)
	if err != nil {
		return false, err
	}
	if !item.Stays || r.task.AllowsDataLoss() || !manifest.IsHook(live.GetAnnotations()) {
		r.reportData(item)
		return item.Stays, nil
	}
	// A removal keeps most such hooks too, and a hook may have two policies that would delete it.
	if kept := object.Explain(item.Object, item.Holds+"; the hook's delete policy applies only with --delete-data"); !slices.Contains(r.kept, kept) {
		r.kept = append(r.kept, kept)
	}
	return true, nil
}

// noteKept notes for the try's outcome some stored data that it leaves, for good or to a delete-data step.
func (r *run) noteKept(items ...data.Item) {
	for _, item := range items {
		r.kept = append(r.kept, object.Explain(item.Object, item.Why()))
	}
}

// reportData notes for the try's outcome the stored data that stays, and tells the user at once of what is about to go.
func (r *run) reportData(items ...data.Item) {
	told := data.ReportOf(items...)
	r.kept = append(r.kept, told.Kept...)
	for _, deleted := range told.Deleted {
		r.Notice("deleting " + deleted)
	}
}

// recordKeptData puts on record all the stored data that the release has left, unless that is what the record says.
func (r *run) recordKeptData(objects []events.Object) error {
	if slices.Equal(objects, r.task.Recorded.KeptData) {
		return nil
	}
	return r.try.Record(events.DataKept{StepRef: r.task.Step.StepRef, Objects: objects})
}

// DataOfUninstall says what the uninstall of a release would do to stored data, and changes nothing. It reads less than a preview.
func (c *Client) DataOfUninstall(ctx context.Context, task change.Task) (data.Report, error) {
	h, err := c.records.Read(ctx, task.Step.Release)
	if err != nil || c.isInstalledAnew(task, h) {
		return data.Report{}, err
	}
	task.Preview = true
	found, err := change.NewPlanner(c.reader(), c.complete(task), h, nil).Removal(c.records).Data(ctx)
	c.dataless.Store(h.Name, err == nil && len(found.Kept)+len(found.Deleted) == 0)
	return found, err
}

// DeleteKeptData deletes the stored data that stayed when a release was uninstalled.
func (c *Client) DeleteKeptData(ctx context.Context, t Try) (events.StepFinished, error) {
	if len(t.Task.Recorded.KeptData) == 0 {
		return t.skipped(noDataLeft), nil
	}
	r, err := c.begin(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if c.isInstalledAnew(t.Task, r.history) {
		return t.skipped(installedAnew), r.recordKeptData(nil)
	}
	return c.Uninstall(ctx, t)
}

// isInstalledAnew reports whether the release whose kept data a step is to delete has come back. Records that
// only the package's own uninstall has left do not count.
func (c *Client) isInstalledAnew(task change.Task, h *history.History) bool {
	unpurged := h.Latest().Is(release.StatusUninstalled) && h.Latest().IsOf(c.key)
	return task.Step.Kind == events.StepDeleteData && h.Exists() && !unpurged
}

// DeleteUnusedData deletes the stored data that a release's deployed revision is done with.
func (c *Client) DeleteUnusedData(lifetime context.Context, t Try) (events.StepFinished, error) {
	r, err := c.begin(lifetime, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	deployed := r.history.Deployed()
	if deployed == nil || deployed != r.history.Latest() {
		return t.skipped("another writer has changed the release, so its stored data stays"), nil
	}
	ctx, cancel := r.limit()
	defer cancel()
	r.planner, r.serverSide = change.NewPlanner(r.objects, r.task, r.history, deployed), deployed.IsServerSide()

	deleted := object.Set{}
	err = r.deleteDroppedData(ctx, deleted)
	var scaled *change.Change
	if err == nil {
		scaled, err = r.planner.Surplus(ctx)
	}
	if err == nil {
		err = r.deleteSurplusClaims(ctx, scaled, deleted)
	}
	switch {
	case err != nil:
		return r.outcome(err), nil
	case len(deleted)+len(scaled.Surplus)+len(r.kept) == 0:
		return t.skipped(noDataLeft), nil
	}
	return r.outcome(nil), r.recordKeptData(slices.DeleteFunc(slices.Clone(t.Task.Recorded.KeptData), func(o events.Object) bool { return deleted[o] }))
}

// deleteDroppedData deletes the leftovers that hold stored data, and adds them to a set. It names those that stay all the same.
func (r *run) deleteDroppedData(ctx context.Context, deleted object.Set) error {
	leftovers := r.planner.Leftovers(ctx, nil, change.CRDs{})
	r.warnAll(leftovers.Warnings)
	if err := leftovers.Err(); err != nil {
		return err
	}
	r.noteKept(leftovers.KeptData()...)
	for _, l := range leftovers.Objects {
		isData := l.Data.Loses() || slices.Contains(r.task.Recorded.KeptData, l.Object)
		if l.Action != change.Delete || !isData {
			continue
		}
		r.reportData(l.Item())
		if err := r.delete(ctx, l.Subject); err != nil {
			return err
		}
		deleted[l.Object] = true
	}
	return nil
}

// deleteSurplusClaims carries out a [change.Planner.Surplus], and adds the claims that it deletes to a set.
func (r *run) deleteSurplusClaims(ctx context.Context, scaled *change.Change, deleted object.Set) error {
	for _, claim := range scaled.Surplus {
		if !data.IsStore(claim.Object) {
			continue
		}
		r.reportData(claim)
		if claim.Stays {
			continue
		}
		live, err := r.objects.Find(ctx, claim.Object)
		if live.Seen != nil {
			err = r.delete(ctx, live)
		}
		if err != nil {
			return err
		}
		deleted[claim.Object] = true
	}
	return r.writeAll(ctx, object.Batch{Targets: change.Targets(scaled.Writes), Check: r.planner.CheckOwner})
}
