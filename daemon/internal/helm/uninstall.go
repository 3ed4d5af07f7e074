package helm

import (
	"context"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/hook"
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
	r, err := c.beginUnstuck(lifetime, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	ctx, cancel := r.limit()
	defer cancel()

	r.planner = change.NewPlanner(r.objects, r.task, r.history, nil)
	failure := r.uninstall(ctx)
	f := r.outcome(failure)
	f.Manual = manualSteps(failure)
	switch latest := r.history.Latest(); {
	case !latest.Is(release.StatusUninstalling) || latest.Author() != t.Operation:
	case failure != nil:
		err = r.setStatus(latest, release.StatusFailed, "Uninstall did not finish: "+f.Message)
	default:
		err = r.setStatus(latest, release.StatusUninstalled, "Uninstallation complete")
	}
	return f, err
}

func (r *run) uninstall(ctx context.Context) error {
	if err := r.checkListed(ctx); err != nil {
		return err
	}
	removal := r.planner.Removal(r.client.records)
	following, err := removal.Following(ctx)
	if err != nil {
		return err
	}
	// In a prune the user has not seen what goes, so a CRD in use stops it before it changes anything.
	if r.task.Operation == events.Prune {
		if err := removal.CheckCRDs(ctx, following); err != nil {
			return err
		}
	}
	latest := r.history.Latest()
	installed := latest != nil && !latest.Is(release.StatusUninstalled)
	if installed {
		r.serverSide = latest.IsServerSide()
		if err := r.beginUninstall(ctx, latest); err != nil {
			return err
		}
	}
	if err := removal.SpareCRDs(ctx, following); err != nil { // only now, as the hooks may have deleted resources
		return err
	}

	// Custom resources go while the operator that finalizes them is still there.
	all := func(change.Leftover) bool { return true }
	for _, other := range append(following, change.Following{Removal: removal, Objects: removal.Unspared(object.IsCustom)}) {
		if _, err := r.remove(ctx, other.Removal, other.Objects, all); err != nil {
			return err
		}
	}
	// Hooks stay for now, since a post-delete hook may need their account. A finished
	// Job or Pod does not, as its pod would hold the claims that it mounts.
	unspared := removal.Unspared(func(events.Object) bool { return true })
	if _, err := r.remove(ctx, removal, unspared, func(l change.Leftover) bool { return !l.Hook || hook.RunsToCompletion(l.Kind) }); err != nil {
		return err
	}
	if installed {
		if err := r.runDeleteHooks(ctx, func(p *hook.Plan) hook.Round { return p.After }); err != nil {
			return err
		}
	}
	leftovers, err := r.remove(ctx, removal, slices.Concat(r.planner.Inventory(), r.generated), all)
	if err == nil {
		err = r.leaveAll(ctx, leftovers)
	}
	if err != nil {
		return err
	}
	return r.client.records.Delete(ctx, r.history.Corrupt) // they have no status to say that they are uninstalled
}

// beginUninstall runs the pre-delete hooks and marks the release uninstalling. The
// hooks run only once, since what they need may be gone by a second try.
func (r *run) beginUninstall(ctx context.Context, latest *history.Revision) error {
	if !latest.UninstallBegun() {
		if err := r.runDeleteHooks(ctx, func(p *hook.Plan) hook.Round { return p.Before }); err != nil {
			return err
		}
	}
	going := r.client.reporter(compare.Masker{}, r.task.Sensitive).Summary(latest)
	if err := r.try.Record(events.ChangesRecorded{StepRef: r.task.Step.StepRef, Changes: events.Changes{Before: going}}); err != nil {
		return err
	}
	latest.BeginUninstall(r.author())
	if err := r.setStatus(latest, release.StatusUninstalling, "Deletion in progress"); err != nil {
		return err
	}
	for older := r.history.Deployed(); older != nil; older = r.history.Deployed() {
		if err := r.setStatus(older, release.StatusSuperseded, older.Info.Description); err != nil {
			return err
		}
	}
	return nil
}

// runDeleteHooks stores nothing: how the hooks went is written with the revision's next status.
func (r *run) runDeleteHooks(ctx context.Context, round func(*hook.Plan) hook.Round) error {
	hooks := hook.ForUninstall(r.history, r.objects, r.task.Policy.NoHooks)
	return hook.NewRunner(hooks, r.objects, r, func() error { return nil }).Run(ctx, round(hooks))
}

// remove deletes those of some objects that may go and that match, and waits until they are gone. It returns what it found of them all.
func (r *run) remove(ctx context.Context, removal *change.Removal, objects []events.Object, match func(change.Leftover) bool) ([]change.Leftover, error) {
	leftovers, err := removal.Inspect(ctx, objects)
	if err != nil {
		return nil, err
	}
	going := slices.DeleteFunc(slices.Clone(leftovers), func(l change.Leftover) bool { return l.Action != change.Delete || l.Postponed || !match(l) })
	for _, round := range change.DeletionRounds(going) {
		var deleted, awaited []health.Subject
		for _, l := range round {
			if r.task.Operation != events.Remove { // a removal has named its data before it began
				r.reportData(l.Item())
			}
			deleted = append(deleted, l.Subject)
			if !l.Data.Lingers || !data.IsStore(l.Object) {
				awaited = append(awaited, l.Subject)
			}
		}
		if err := r.objects.DeleteByKind(ctx, deleted); err != nil {
			return nil, err
		}
		if err := r.objects.AwaitGone(ctx, awaited); err != nil {
			return nil, err
		}
	}
	return leftovers, nil
}

// leaveAll readies the objects that stay to outlive the release, and notes for the outcome why each does.
func (r *run) leaveAll(ctx context.Context, leftovers []change.Leftover) error {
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
		if err := r.leave(ctx, l); err != nil {
			return err
		}
		kept = append(kept, object.Explain(l.Object, l.Why))
	}
	r.kept = append(kept, r.kept...)
	return r.recordKeptData(keptData)
}

// Purge deletes Helm's records of an uninstalled release. Those of a release
// that still stands, because it is shared or its uninstall was waived, stay.
func (c *Client) Purge(ctx context.Context, t Try) (events.StepFinished, error) {
	r, err := c.begin(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if latest := r.history.Latest(); len(r.history.Corrupt) > 0 || latest != nil && !latest.Is(release.StatusUninstalled) {
		return t.skipped("the release is still installed, so Helm's records stay"), nil
	}
	return r.outcome(c.records.Delete(ctx, r.history.Records())), nil
}
