package helm

import (
	"context"
	"fmt"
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
func (a *attempt) KeepsData(ctx context.Context, live *unstructured.Unstructured) (bool, error) {
	item, err := a.planner.Weigh(ctx, live)
	if err != nil {
		return false, err
	}
	if !item.Stays || a.task.AllowsDataLoss() || !manifest.IsHook(live.GetAnnotations()) {
		a.reportData(item)
		return item.Stays, nil
	}
	// A removal keeps most such hooks too, and a hook may have two policies that would delete it.
	if kept := object.Explain(item.Object, item.Holds+"; the hook's delete policy applies only with --delete-data"); !slices.Contains(a.kept, kept) {
		a.kept = append(a.kept, kept)
	}
	return true, nil
}

// noteKept notes for the try's outcome some stored data that it leaves, for good or to a delete-data step.
func (a *attempt) noteKept(items ...data.Item) {
	for _, item := range items {
		a.kept = append(a.kept, object.Explain(item.Object, item.Why()))
	}
}

// reportData notes for the try's outcome the stored data that stays, and tells the user at once of what is about to go.
func (a *attempt) reportData(items ...data.Item) {
	told := data.ReportOf(items...)
	a.kept = append(a.kept, told.Kept...)
	for _, deleted := range told.Deleted {
		a.Notice("deleting " + deleted)
	}
}

// recordKeptData puts on record all the stored data that the release has left, unless that is what the record says.
func (a *attempt) recordKeptData(objects []events.Object) error {
	if slices.Equal(objects, a.task.Recorded.KeptData) {
		return nil
	}
	return a.try.Record(events.DataKept{StepRef: a.task.Step.StepRef, Objects: objects})
}

// DataOfUninstall says what the uninstall of a release would do to stored data, and changes nothing. It reads less than a preview.
func (c *Client) DataOfUninstall(ctx context.Context, task change.Task, ahead Histories) (_ data.Report, err error) {
	h := ahead[task.Step.Release]
	if h == nil {
		h, err = c.historyFor(ctx, task.Operation, task.Step)
	}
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
	a, err := c.begin(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if c.isInstalledAnew(t.Task, a.history) {
		return t.skipped(installedAnew), a.recordKeptData(nil)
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
	a, err := c.begin(lifetime, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	deployed := a.history.Deployed()
	if deployed == nil || deployed != a.history.Latest() {
		f := t.skipped("another writer has changed the release, so its stored data stays")
		f.Kept = []string{fmt.Sprintf("the stored data of release %s (another writer has changed the release)", a.history.Name)}
		return f, nil
	}
	ctx, cancel := a.limit()
	defer cancel()
	a.planner, a.serverSide = change.NewPlanner(a.objects, a.task, a.history, deployed), deployed.IsServerSide()

	deleted := object.Set{}
	err = a.deleteDroppedData(ctx, deleted)
	var scaled *change.Change
	if err == nil {
		scaled, err = a.planner.ScaleDown(ctx)
	}
	if err == nil {
		err = a.deleteSurplusClaims(ctx, scaled, deleted)
	}
	switch {
	case err != nil:
		return a.outcome(err), nil
	case len(deleted)+len(scaled.Surplus)+len(a.kept) == 0:
		return t.skipped(noDataLeft), nil
	}
	return a.outcome(nil), a.recordKeptData(slices.DeleteFunc(slices.Clone(t.Task.Recorded.KeptData), func(o events.Object) bool { return deleted[o] }))
}

// deleteDroppedData deletes the leftovers that hold stored data, and adds them to a set. It names those that stay all the same.
func (a *attempt) deleteDroppedData(ctx context.Context, deleted object.Set) error {
	leftovers := a.planner.Leftovers(ctx, nil, change.CRDs{})
	a.warnAll(leftovers.Warnings)
	if err := leftovers.Err(); err != nil {
		return err
	}
	a.noteKept(leftovers.KeptData()...)
	for _, l := range leftovers.Objects {
		isData := l.Data.Loses() || slices.Contains(a.task.Recorded.KeptData, l.Object)
		if l.Action != change.Delete || !isData {
			continue
		}
		a.reportData(l.Item())
		if err := a.delete(ctx, l.Subject); err != nil {
			return err
		}
		deleted[l.Object] = true
	}
	return nil
}

// deleteSurplusClaims carries out a [change.Planner.ScaleDown], and adds the claims that it deletes to a set.
func (a *attempt) deleteSurplusClaims(ctx context.Context, scaled *change.Change, deleted object.Set) error {
	for _, claim := range scaled.Surplus {
		if !data.IsStore(claim.Object) {
			continue
		}
		a.reportData(claim)
		if claim.Stays {
			continue
		}
		live, err := a.objects.Find(ctx, claim.Object)
		if live.Seen != nil {
			err = a.delete(ctx, live)
		}
		if err != nil {
			return err
		}
		deleted[claim.Object] = true
	}
	return a.writeAll(ctx, object.Batch{Targets: change.Targets(scaled.Writes), Check: a.planner.CheckOwner})
}
