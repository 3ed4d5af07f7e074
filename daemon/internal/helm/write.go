package helm

import (
	"bytes"
	"context"
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/decklog/decklog/events"
)

// objectWriter gives objects the content that a chart wants, by one apply method.
type objectWriter struct {
	*work
	method applyMethod
	// applied returns the content that earlier revisions may have given each object. It is nil for hooks and CRDs.
	applied func() map[events.Object]appliedContent
	// check, if set, refuses an object that is not the release's to change.
	check func(*target) error
	// haltOnFailedCreate keeps an upgrade from rolling out what may need an object that cannot be made.
	haltOnFailedCreate bool
	// dryRun is empty unless the server is only to say what it would do.
	dryRun []string
}

// writeOnce sends one target by the writer's method.
func (w objectWriter) writeOnce(t *target) (*unstructured.Unstructured, error) {
	// A stop reaches the request through the client, which lets it be answered.
	ctx, client := context.WithoutCancel(w.ctx), w.writer.Resource(t.resource).Namespace(t.Namespace)
	switch {
	case w.method == serverSide:
		return w.applyOnServer(ctx, client, t)
	case t.Seen == nil:
		return client.Create(ctx, t.want, metav1.CreateOptions{FieldManager: w.FieldManager, FieldValidation: w.fieldValidation(t), DryRun: w.dryRun})
	case w.Policy.ForceReplace:
		replacement := t.want.DeepCopy()
		replacement.SetResourceVersion(t.Seen.GetResourceVersion())
		return client.Update(ctx, replacement, metav1.UpdateOptions{FieldManager: w.FieldManager, FieldValidation: w.fieldValidation(t), DryRun: w.dryRun})
	}
	original := t.want
	if w.applied != nil {
		original = w.applied()[t.Object].original(t)
	}
	patch, patchType, err := threeWayPatch(original, t.want, t.Seen)
	if err != nil || string(patch) == "{}" {
		return t.Seen, err
	}
	return client.Patch(ctx, t.Name, patchType, patch, metav1.PatchOptions{FieldManager: w.FieldManager, FieldValidation: w.fieldValidation(t), DryRun: w.dryRun})
}

func (w objectWriter) applyOnServer(ctx context.Context, client dynamic.ResourceInterface, t *target) (*unstructured.Unstructured, error) {
	apply := func(want *unstructured.Unstructured, force bool) (*unstructured.Unstructured, error) {
		body, err := want.MarshalJSON()
		if err != nil {
			return nil, err
		}
		return client.Patch(ctx, t.Name, types.ApplyPatchType, escapeForYAML(body), metav1.PatchOptions{
			FieldManager: w.FieldManager, Force: &force, FieldValidation: metav1.FieldValidationStrict, DryRun: w.dryRun,
		})
	}
	if w.dryRun == nil {
		if err := w.takeOverFields(ctx, client, t); err != nil {
			return nil, err
		}
	}
	applied, err := apply(t.want, w.Policy.ForceConflicts || t.seized)
	disputed := disputedFields(err, t.Seen)
	switch {
	case !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict):
		return applied, err
	case disputed.Empty() && w.dryRun != nil:
		return apply(t.want, true) // the fields would have been taken over
	case w.Step.Cleanup && !disputed.Empty():
		// An undo has to go on, and must not overwrite what the failed upgrade was kept from overwriting.
		w.Warn(fmt.Sprintf("%s keeps the fields that others have changed: %v", t.Object, err))
		return apply(without(t.want, disputed), false)
	}
	return nil, fmt.Errorf("%w; make the chart agree or leave the field out, or pass --force-conflicts to overwrite it", err)
}

// notYAML matches the characters that JSON leaves bare, and that YAML refuses or takes for a line break.
var notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// escapeForYAML makes JSON mean the same to the server, which reads what is applied as YAML.
func escapeForYAML(body []byte) []byte {
	return notYAML.ReplaceAllFunc(body, func(char []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0]) })
}

// takeOverFields makes the writer's own the fields that a chart gave an object by another method or
// tool. Otherwise a change to one would be a conflict, and one that the chart drops would stay for ever.
func (w objectWriter) takeOverFields(ctx context.Context, client dynamic.ResourceInterface, t *target) error {
	patch, err := takeOverPatch(t.Seen, w.FieldManager)
	if patch != nil {
		_, err = client.Patch(ctx, t.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: w.FieldManager})
	}
	return err
}
