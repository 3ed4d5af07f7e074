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
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// leftovers takes a fresh look at the objects that the revision is done with.
func (v *reviser) leftovers(ctx context.Context) change.Leftovers {
	return v.attempt.planner.Leftovers(ctx, v.change.Next.Namespaces, v.crds)
}

// prune deals with the leftovers. It does not wait for those that it deletes, since a pod of the old revision may still hold them.
func (v *reviser) prune(ctx context.Context) error {
	a, leftovers := v.attempt, v.leftovers(ctx)
	a.warnAll(leftovers.Warnings)
	if err := leftovers.Err(); err != nil {
		return err
	}
	if leftovers.Unknown != nil {
		a.Warn("some objects of earlier revisions stay on record: " + leftovers.Unknown.Error())
	}
	var errs []error
	for _, l := range leftovers.Objects {
		switch {
		case l.Action == change.Delete && !l.Postponed:
			if !l.Terminating {
				errs = append(errs, a.delete(ctx, l.Subject))
			}
			continue
		case l.KeepsData():
			a.noteKept(l.Item())
		case l.WasAdopted():
			a.kept = append(a.kept, object.Explain(l.Object, l.Why))
		}
		errs = append(errs, a.leave(ctx, l))
	}
	return errors.Join(errs...)
}

// leave readies an object that stays to outlive its place in the release.
func (a *attempt) leave(ctx context.Context, l change.Leftover) error {
	for key, value := range l.Annotations {
		if err := a.objects.Annotate(ctx, l.Subject, key, value, a.task.FieldManager()); err != nil {
			return err
		}
	}
	if l.Action != change.GiveBack {
		return nil
	}
	// The operation that adopted the object restores its content, and a later one only its ownership.
	if original, applied := a.task.Original(l.Object), a.planner.Applied(l.Object); original != nil && applied != nil {
		err := a.restore(ctx, l.Subject, applied, original)
		if err == nil || ctx.Err() != nil {
			return err
		}
		a.Warn(fmt.Sprintf("%s keeps the chart's content, as its own cannot be restored: %v", l.Object, err))
	}
	if err := a.objects.Patch(ctx, l.Subject, types.MergePatchType, manifest.UnmarkPatch, a.task.FieldManager()); err != nil {
		return fmt.Errorf("give back %s: %w", l.Object, err)
	}
	return nil
}

// restore removes the fields that the release added to an adopted object, and resets the others.
func (a *attempt) restore(ctx context.Context, s health.Subject, applied *unstructured.Unstructured, original json.RawMessage) error {
	before := &unstructured.Unstructured{}
	if err := before.UnmarshalJSON(original); err != nil {
		return err
	}
	// With an empty map in place of none, the patch names the keys to remove and spares those of others.
	object.AddLabels(before.Object, nil)
	object.AddAnnotations(before.Object, nil)
	applied = applied.DeepCopy()
	manifest.MarkOwned(applied, a.history.Name)
	patch, err := merge.ThreeWay(merge.Clean(applied), before, s.Seen)
	if err != nil || patch.Body == nil {
		return err
	}
	return a.objects.Patch(ctx, s, patch.Type, patch.Body, a.task.FieldManager())
}

// cleanUp deletes the objects that a failed upgrade made, under --cleanup-on-fail. It keeps stored data, what
// an uninstall would, and after a cancel all. What it fails to delete stays on record, for the next upgrade to prune.
func (v *reviser) cleanUp() {
	a := v.attempt
	wasUpgrade := a.task.Step.Kind == events.StepApply && v.before.Installation().Upgrades()
	if !a.task.Options.CleanupOnFail || !wasUpgrade || v.change == nil || a.try.Stop.Err() != nil {
		return
	}
	ctx, cancel := a.limit() // the failure may have been the timeout
	defer cancel()
	planner := a.planner.AfterFailure()
	for _, w := range slices.Backward(v.change.Writes) {
		if !w.Created || object.IsCRD(w.Object) {
			continue
		}
		l, err := planner.InspectGuarded(ctx, w.Object)
		a.reportData(l.Item())
		if err == nil && l.Action == change.Delete {
			err = a.objects.Delete(ctx, l.Subject)
		}
		if err != nil {
			a.Warn("cannot clean up: " + err.Error())
		}
	}
}
