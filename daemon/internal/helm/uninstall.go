package helm

import (
	"context"
	"maps"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/decklog/decklog/events"
)

// Uninstall deletes every object that any revision of a release made, waits
// until they are gone, and leaves Helm's records for [Client.Purge].
//
// It takes the place of Helm's own action, which knows the newest manifest
// only, checks no ownership, sticks on a kind that has gone, and cannot be
// taken up again where it stopped.
func (c *Client) Uninstall(ctx context.Context, t Try) (events.StepFinished, error) {
	h, err := c.settledHistory(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	limited, cancel := t.limit(ctx)
	defer cancel()

	f := t.outcome(events.Succeeded)
	r := c.newWork(limited, t, h).newRemoval()
	kept, failure := r.uninstall(ctx)
	if failure != nil {
		f = c.failed(t, failure)
		f.Manual = manualSteps(failure)
	}
	f.Kept = slices.Concat(kept, r.kept)
	switch latest := h.latest(); {
	case latest == nil || latest.Info.Status != release.StatusUninstalling || author(latest.Labels, latest.Version) != t.Operation:
	case failure != nil:
		err = c.setStatus(ctx, t, h, latest, release.StatusFailed, "Uninstall did not finish: "+f.Message)
	default:
		err = c.setStatus(ctx, t, h, latest, release.StatusUninstalled, "Uninstallation complete")
	}
	return f, err
}

// uninstall returns a sentence for each object that stays. Statuses are written under ctx, which a stop leaves alone.
func (r *removal) uninstall(ctx context.Context) (kept []string, err error) {
	objects := r.inventory()
	if err := r.checkListed(objects); err != nil {
		return nil, err
	}
	following, err := r.followingResources(objects)
	if err != nil {
		return nil, err
	}
	// In a prune the user has not seen what goes, so a CRD in use stops it before it changes anything.
	if r.Pruning {
		if inUse, err := r.crdsInUseAfter(objects, following); err != nil {
			return nil, err
		} else if len(inUse) > 0 {
			return nil, inUse[0]
		}
	}
	latest := r.history.latest()
	live := latest != nil && latest.Info.Status != release.StatusUninstalled
	if live {
		if err := r.begin(ctx, latest); err != nil {
			return nil, err
		}
	}

	inUse, err := r.crdsInUseAfter(objects, following) // the hooks may have deleted resources
	if err != nil {
		return nil, err
	}
	for _, used := range inUse {
		r.spared[used.crd] = "it would take with it " + enumerate(used.resources)
	}

	// Custom resources go while the operator that finalizes them is still there.
	for _, other := range following {
		if _, err := other.remove(other.objects, everything); err != nil {
			return nil, err
		}
	}
	if _, err := r.remove(slices.DeleteFunc(r.unspared(objects), func(o events.Object) bool { return !isCustom(o) }), everything); err != nil {
		return nil, err
	}
	// Hooks stay for now, since a post-delete hook may need their account. A finished
	// Job or Pod does not, as its pod would hold the claims that it mounts.
	if _, err := r.remove(r.unspared(objects), func(f finding) bool { return !f.hook || runsToCompletion(f.Kind) }); err != nil {
		return nil, err
	}
	if live {
		if err := r.runHooks(latest, release.HookPostDelete); err != nil {
			return nil, err
		}
	}
	findings, err := r.remove(slices.Concat(objects, r.generated), everything)
	if err != nil {
		return nil, err
	}
	kept, err = r.reportKept(findings)
	if err != nil {
		return nil, err
	}
	// The records that cannot be read have no status to say that they are uninstalled.
	return kept, r.deleteRecords(r.ctx, r.Step.Release, r.history, r.history.unreadable())
}

// begin runs the pre-delete hooks and marks the release uninstalling. The hooks
// run only once, since what they need may be gone by a second try.
func (r *removal) begin(ctx context.Context, latest *release.Release) error {
	if author(latest.Labels, latest.Version) == "" || latest.Labels[labelUninstall] == "" {
		if err := r.runHooks(latest, release.HookPreDelete); err != nil {
			return err
		}
	}
	if err := r.Record(events.ChangesRecorded{StepRef: r.Step.StepRef, Changes: events.Changes{Before: r.summarize(r.history, latest, documents(latest))}}); err != nil {
		return err
	}
	latest.Labels = r.authorLabels(latest.Labels, r.Try, latest.Version)
	latest.Labels[labelUninstall], latest.Info.Deleted = "begun", helmtime.Now()
	if err := r.setStatus(ctx, r.Try, r.history, latest, release.StatusUninstalling, "Deletion in progress"); err != nil {
		return err
	}
	for older := r.history.deployed(); older != nil; older = r.history.deployed() {
		if err := r.setStatus(ctx, r.Try, r.history, older, release.StatusSuperseded, older.Info.Description); err != nil {
			return err
		}
	}
	return nil
}

// runHooks stores nothing: how the hooks went is written with the revision's next status.
func (r *removal) runHooks(latest *release.Release, event release.HookEvent) error {
	return r.newHookRunner(r.history, latest, r.history.method(latest.Version), func() error { return nil }).run(event)
}

// reportKept says why each object stays that does, once it has been readied to outlive the release.
func (r *removal) reportKept(findings []finding) (kept []string, err error) {
	applied := sync.OnceValue(func() map[events.Object]appliedContent { return r.appliedBy(r.history) })
	started := sync.OnceValue(func() map[events.Object]bool { return r.startedHooks(r.history) })
	var data []events.Object
	for _, f := range findings {
		if f.data.stays || r.postpones(f) {
			data = append(data, f.Object)
			f.why = f.data.why()
			if err := r.noteClaims(f); err != nil {
				return nil, err
			}
		}
		switch {
		case f.why == wasAdopted && r.Undoing, r.restoresKept(f):
			err = r.giveBack(f, applied()[f.Object].all())
		case f.state != absent && r.heirs[f.Object] != "":
			err = r.annotate(f, hookOfAnnotation, r.heirs[f.Object])
		case f.hook && isStore(f.Object) && owner(f.Seen.GetAnnotations()) == "" && started()[f.Object]:
			// Once Helm's records are gone, nothing else would let the release use it again.
			err = r.annotate(f, hookOfAnnotation, r.Step.Release.String())
		}
		if err != nil {
			return nil, err
		}
		if f.why != "" {
			kept = append(kept, explained(f.Object, f.why))
		}
	}
	return kept, r.recordKeptData(data)
}

// Purge deletes Helm's records of an uninstalled release. Those of a release
// that still stands, because it is shared or its uninstall was waived, stay.
func (c *Client) Purge(ctx context.Context, t Try) (events.StepFinished, error) {
	h, err := c.historyFor(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if latest := h.latest(); len(h.unreadable()) > 0 || latest != nil && latest.Info.Status != release.StatusUninstalled {
		return t.skipped("the release is still installed, so Helm's records stay"), nil
	}
	if err := c.deleteRecords(ctx, t.Step.Release, h, slices.Collect(maps.Keys(h.records))); err != nil {
		return c.failed(t, err), nil
	}
	return t.outcome(events.Succeeded), nil
}
