package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// leftovers takes a fresh look at the objects that the revision is done with.
func (v *revision) leftovers(ctx context.Context) change.Leftovers {
	return v.run.planner.Leftovers(ctx, v.change.Next.Namespaces, v.crds)
}

// prune deals with the leftovers. It does not wait for those that it deletes, since a pod of the old revision may still hold them.
func (v *revision) prune(ctx context.Context) error {
	r, leftovers := v.run, v.leftovers(ctx)
	r.warnAll(leftovers.Warnings)
	if err := leftovers.Err(); err != nil {
		return err
	}
	if leftovers.Unknown != nil {
		r.Warn("some objects of earlier revisions stay on record: " + leftovers.Unknown.Error())
	}
	var errs []error
	for _, l := range leftovers.Objects {
		switch {
		case l.Action == change.Delete && !l.Postponed:
			if !l.Terminating {
				errs = append(errs, r.delete(ctx, l.Subject))
			}
			continue
		case l.KeepsData():
			r.noteKept(l.Item())
		case l.WasAdopted():
			r.kept = append(r.kept, object.Explain(l.Object, l.Why))
		}
		errs = append(errs, r.leave(ctx, l))
	}
	return errors.Join(errs...)
}

// leave readies an object that stays to outlive its place in the release.
func (r *run) leave(ctx context.Context, l change.Leftover) error {
	for key, value := range l.Annotations {
		if err := r.objects.Annotate(ctx, l.Subject, key, value, r.task.FieldManager()); err != nil {
			return err
		}
	}
	if l.Action != change.GiveBack {
		return nil
	}
	// The operation that adopted the object restores its content, and a later one only its ownership.
	if original, applied := r.task.Original(l.Object), r.planner.Applied(l.Object); original != nil && applied != nil {
		err := r.restore(ctx, l.Subject, applied, original)
		if err == nil || ctx.Err() != nil {
			return err
		}
		r.Warn(fmt.Sprintf("%s keeps the chart's content, as its own cannot be restored: %v", l.Object, err))
	}
	if err := r.objects.Patch(ctx, l.Subject, types.MergePatchType, manifest.UnmarkPatch, r.task.FieldManager()); err != nil {
		return fmt.Errorf("give back %s: %w", l.Object, err)
	}
	return nil
}

// restore removes the fields that the release added to an adopted object, and resets the others.
func (r *run) restore(ctx context.Context, s health.Subject, applied *unstructured.Unstructured, original json.RawMessage) error {
	before := &unstructured.Unstructured{}
	if err := before.UnmarshalJSON(original); err != nil {
		return err
	}
	// With an empty map in place of none, the patch names the keys to remove and spares those of others.
	object.AddLabels(before.Object, nil)
	object.AddAnnotations(before.Object, nil)
	applied = applied.DeepCopy()
	manifest.MarkOwned(applied, r.history.Name)
	patch, patchType, err := object.ThreeWayPatch(applied, before, s.Seen)
	if err != nil {
		return err
	}
	return r.objects.Patch(ctx, s, patchType, patch, r.task.FieldManager())
}

// cleanUp deletes the objects that a failed upgrade made, under --cleanup-on-fail. It keeps stored data, what
// an uninstall would, and after a cancel all. What it fails to delete stays on record, for the next upgrade to prune.
func (v *revision) cleanUp() {
	r := v.run
	wasUpgrade := r.task.Step.Kind == events.StepApply && v.before.Installation().Upgrades()
	if !r.task.Options.CleanupOnFail || !wasUpgrade || v.change == nil || r.try.Stop.Err() != nil {
		return
	}
	ctx, cancel := r.limit() // the failure may have been the timeout
	defer cancel()
	planner := r.planner.AfterFailure()
	for _, w := range slices.Backward(v.change.Writes) {
		if !w.Created || object.IsCRD(w.Object) {
			continue
		}
		l, err := planner.InspectGuarded(ctx, w.Object)
		r.reportData(l.Item())
		if err == nil && l.Action == change.Delete {
			err = r.objects.Delete(ctx, l.Subject)
		}
		if err != nil {
			r.Warn("cannot clean up: " + err.Error())
		}
	}
}
