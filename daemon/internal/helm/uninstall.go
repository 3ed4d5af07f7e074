package helm

import (
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/hook"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Uninstall deletes every object that any revision of a release made, waits
// until they are gone, and leaves Helm's records for [Client.Purge].
//
// It takes the place of Helm's own action, which knows the newest manifest
// only, checks no ownership, sticks on a kind that has gone, and cannot be
// taken up again where it stopped.
func (c *Client) Uninstall(lifetime context.Context, t Try) (events.StepFinished, error) {
	a, err := c.beginUnstuck(lifetime, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	ctx, cancel := a.limit()
	defer cancel()

	a.planner = change.NewPlanner(a.objects, a.task, a.history, nil)
	failure := a.uninstall(ctx)
	f := a.outcome(failure)
	f.Manual = manualSteps(failure)
	switch latest := a.history.Latest(); {
	case !latest.Is(release.StatusUninstalling) || latest.Author() != t.Operation:
	case failure != nil:
		err = a.setStatus(latest, release.StatusFailed, "Uninstall did not finish: "+f.Message)
	default:
		err = a.setStatus(latest, release.StatusUninstalled, "Uninstallation complete")
	}
	return f, err
}

func (a *attempt) uninstall(ctx context.Context) error {
	if err := a.checkListed(ctx); err != nil {
		return err
	}
	removal := a.planner.Removal(a.client.records)
	following, err := removal.Following(ctx)
	if err != nil {
		return err
	}
	// In a prune the user has not seen what goes, so a CRD in use stops it before it changes anything.
	if a.task.Operation == events.Prune {
		if err := removal.CheckCRDs(ctx, following); err != nil {
			return err
		}
	}
	latest := a.history.Latest()
	installed := latest != nil && !latest.Is(release.StatusUninstalled)
	var hooks *hook.Plan
	if installed {
		hooks, a.serverSide = hook.ForUninstall(a.history, a.objects, a.task.Policy.NoHooks), latest.IsServerSide()
		if err := a.beginUninstall(ctx, latest, hooks); err != nil {
			return err
		}
	}
	if err := removal.SpareCRDs(ctx, following); err != nil { // only now, as the hooks may have deleted resources
		return err
	}

	// The webhooks go first, as a dead one would refuse the rest. Custom resources go while the operator that finalizes them is still there.
	all := func(change.Leftover) bool { return true }
	own := func(match func(events.Object) bool) []change.Following {
		return []change.Following{{Removal: removal, Objects: removal.Unspared(match)}}
	}
	gone := object.Set{}
	for _, other := range slices.Concat(own(manifest.IsWebhook), following, own(object.IsCustom)) {
		found, err := a.remove(ctx, other.Removal, other.Objects, all, all)
		if err != nil {
			return err
		}
		for _, l := range found {
			gone[l.Object] = l.Seen == nil || l.Action == change.Delete && !l.Postponed && !l.Data.Lingers
		}
	}
	// Hooks stay for now, since a post-delete hook may need their account. A finished
	// Job or Pod does not, as its pod would hold the claims that it mounts.
	unspared := removal.Unspared(func(o events.Object) bool { return !gone[o] }) // the last pass sees that all have gone, and stayed so
	isDue := func(l change.Leftover) bool { return !l.Hook || hook.RunsToCompletion(l.Kind) }
	if _, err := a.remove(ctx, removal, unspared, isDue, func(l change.Leftover) bool { return object.MayLinger(l.Subject) }); err != nil {
		return err
	}
	if installed {
		if err := a.runDeleteHooks(ctx, hooks, hooks.After); err != nil {
			return err
		}
	}
	leftovers, err := a.remove(ctx, removal, slices.Concat(a.planner.Inventory(), a.generated), all, all)
	if err == nil {
		err = a.leaveAll(ctx, leftovers)
	}
	if err != nil {
		return err
	}
	return a.client.records.Delete(ctx, a.history.Corrupt) // they have no status to say that they are uninstalled
}

// beginUninstall runs the pre-delete hooks and marks the release uninstalling. The
// hooks run only once, since what they need may be gone by a second try.
func (a *attempt) beginUninstall(ctx context.Context, latest *history.Revision, hooks *hook.Plan) error {
	if !latest.UninstallBegun() {
		if err := a.runDeleteHooks(ctx, hooks, hooks.Before); err != nil {
			return err
		}
	}
	going := a.client.reporter(compare.Masker{}, a.task.Sensitive).Summary(latest)
	if err := a.try.Record(events.ChangesRecorded{StepRef: a.task.Step.StepRef, Changes: events.Changes{Before: going}}); err != nil {
		return err
	}
	latest.BeginUninstall(a.author())
	if err := a.setStatus(latest, release.StatusUninstalling, "Deletion in progress"); err != nil {
		return err
	}
	for older := a.history.Deployed(); older != nil; older = a.history.Deployed() {
		if err := a.setStatus(older, release.StatusSuperseded, older.Info.Description); err != nil {
			return err
		}
	}
	return nil
}

// runDeleteHooks stores nothing: how the hooks went is written with the revision's next status.
func (a *attempt) runDeleteHooks(ctx context.Context, hooks *hook.Plan, round hook.Round) error {
	return hook.NewRunner(hooks, a.objects, a, func() error { return nil }).Run(ctx, round)
}

// remove deletes those of some objects that may go and that match, and waits
// until those of them are gone that awaits asks for. It returns what it found of them all.
func (a *attempt) remove(ctx context.Context, removal *change.Removal, objects []events.Object, match, awaits func(change.Leftover) bool) ([]change.Leftover, error) {
	leftovers, err := removal.Inspect(ctx, objects)
	if err != nil {
		return nil, err
	}
	going := slices.DeleteFunc(slices.Clone(leftovers), func(l change.Leftover) bool { return l.Action != change.Delete || l.Postponed || !match(l) })
	for _, round := range change.DeletionRounds(going) {
		var deleted, awaited []health.Subject
		for _, l := range round {
			if a.task.Operation != events.Remove { // a removal has named its data before it began
				a.reportData(l.Item())
			}
			deleted = append(deleted, l.Subject)
			if awaits(l) && (!l.Data.Lingers || !data.IsStore(l.Object)) {
				awaited = append(awaited, l.Subject)
			}
		}
		if err := a.deleteByKind(ctx, deleted); err != nil {
			return nil, err
		}
		if err := a.objects.AwaitGone(ctx, awaited); err != nil {
			return nil, err
		}
	}
	return leftovers, nil
}

// deleteByKind deletes objects in their order. If the release has webhooks, it waits out
// the moment for which the server goes on calling those that have been deleted.
func (a *attempt) deleteByKind(ctx context.Context, subjects []health.Subject) error {
	send := func() error { return a.objects.DeleteByKind(ctx, subjects) }
	if slices.ContainsFunc(a.planner.Inventory(), manifest.IsWebhook) {
		return a.objects.Retry(ctx, send)
	}
	return send()
}

// leaveAll readies the objects that stay to outlive the release, and notes for the outcome why each does.
func (a *attempt) leaveAll(ctx context.Context, leftovers []change.Leftover) error {
	var kept []string
	var keptData []events.Object
	for _, l := range leftovers {
		if l.KeepsData() {
			keptData = append(keptData, l.Object)
			l.Why = l.Data.Why()
		}
		if l.Why == "" {
			continue
		}
		if err := a.leave(ctx, l); err != nil {
			return err
		}
		kept = append(kept, object.Explain(l.Object, l.Why))
	}
	a.kept = append(kept, a.kept...)
	return a.recordKeptData(keptData)
}

// Purge deletes Helm's records of an uninstalled release. Those of a release
// that still stands, because it is shared or its uninstall was waived, stay.
func (c *Client) Purge(ctx context.Context, t Try) (events.StepFinished, error) {
	a, err := c.begin(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if latest := a.history.Latest(); len(a.history.Corrupt) > 0 || latest != nil && !latest.Is(release.StatusUninstalled) {
		return t.skipped("the release is still installed, so Helm's records stay"), nil
	}
	if !t.IsLast { // a later step may have to mask their secrets
		if err := c.records.Retain(ctx, a.history.Name, a.history.Records()); err != nil {
			return a.outcome(err), nil
		}
	}
	return a.outcome(c.records.Delete(ctx, a.history.Records())), nil
}
