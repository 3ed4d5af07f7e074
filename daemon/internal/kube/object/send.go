package object

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/decklog/decklog/daemon/internal/kube/merge"
)

// sender makes the requests of one write.
type sender struct {
	writer
	target   *Target
	resource dynamic.ResourceInterface
}

// request sends what a plan says, or tries it in a dry run.
type request func(ctx context.Context, plan *merge.Plan, dryRun []string) (*unstructured.Unstructured, error)

// send writes one target by the writer's method.
func (w writer) send(ctx context.Context, t *Target) (*unstructured.Unstructured, error) {
	ctx = context.WithoutCancel(ctx) // its end reaches the request through the client, which lets it be answered
	seen := *t                       // a write may look again
	s := sender{w, &seen, w.client.Resource(t.Resource).Namespace(t.Namespace)}
	written, err := s.send(ctx)
	if w.dryRun == nil {
		t.Kept = seen.Kept
	}
	return written, err
}

func (s sender) send(ctx context.Context) (*unstructured.Unstructured, error) {
	t := s.target
	switch {
	case t.Seen == nil:
		return s.create(ctx, merge.ForCreate(t.Want))
	case s.opts.ServerSide:
		return s.applyOrPatch(ctx, t.Plan(true))
	case s.opts.Replace:
		replacement := t.Want.DeepCopy()
		replacement.SetResourceVersion(t.Seen.GetResourceVersion())
		return s.resource.Update(ctx, replacement, metav1.UpdateOptions{FieldManager: s.opts.FieldManager, FieldValidation: s.validation(), DryRun: s.dryRun})
	}
	return s.spareEdits(ctx, t.Plan(false), s.patch)
}

// validation says how a request other than an apply treats an unknown field.
func (s sender) validation() string {
	if s.opts.ServerSide || s.isStrict(s.target) {
		return metav1.FieldValidationStrict
	}
	return ""
}

func (s sender) forces() bool { return s.opts.ForceConflicts || s.target.Force }

func (s sender) create(ctx context.Context, want *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if s.opts.ServerSide {
		// A dry run may be of an object that an earlier step would have deleted.
		created, err := s.apply(ctx, want, s.forces() || s.dryRun != nil, s.dryRun)
		if isShared(err) {
			return nil, s.overtaken()
		} else if !mayPassAsPatch(err) {
			return created, err
		}
	}
	return s.resource.Create(ctx, want, metav1.CreateOptions{FieldManager: s.opts.FieldManager, FieldValidation: s.validation(), DryRun: s.dryRun})
}

// overtaken is the error of a write whose object has been made since it was looked for. It has the write start again.
func (s sender) overtaken() error {
	return apierrors.NewConflict(s.target.Resource.GroupResource(), s.target.Name, errors.New("somebody has made it meanwhile"))
}

// applyOrPatch writes on the server's side. Where an apply cannot give the object what the plan says, a patch does.
func (s sender) applyOrPatch(ctx context.Context, plan *merge.Plan) (*unstructured.Unstructured, error) {
	if plan.NeedsPatch {
		return s.patchOrLeave(ctx, plan)
	}
	written, err := s.takeOverAndApply(ctx, plan)
	if !mayPassAsPatch(err) {
		return written, err
	}
	written, patchErr := s.spareEdits(ctx, s.target.Plan(true), s.patch)
	if apierrors.IsInvalid(err) && apierrors.IsInvalid(patchErr) {
		return nil, err
	}
	return written, patchErr
}

// patchOrLeave does without the removals that take a patch, if the server forbids them and takes the rest.
func (s sender) patchOrLeave(ctx context.Context, plan *merge.Plan) (*unstructured.Unstructured, error) {
	written, refusal := s.patchAndClaim(ctx, plan)
	if !apierrors.IsInvalid(refusal) {
		return written, refusal
	}
	written, err := s.takeOverAndApply(ctx, plan)
	if err != nil {
		return nil, refusal
	}
	s.opts.Warn(fmt.Sprintf("%s keeps a field that the chart does not have, since the server does not let that change", s.target.Object))
	return written, nil
}

// patchAndClaim makes a write by a patch, so that it is one change and one rollout. The apply after that
// changes no value, but puts the chart on record as the applier of its fields, which later applies go by.
func (s sender) patchAndClaim(ctx context.Context, plan *merge.Plan) (*unstructured.Unstructured, error) {
	var sent *merge.Plan
	patched, err := s.spareEdits(ctx, plan, func(ctx context.Context, plan *merge.Plan, dryRun []string) (*unstructured.Unstructured, error) {
		sent = plan
		return s.patch(ctx, plan, dryRun)
	})
	if err != nil || s.dryRun != nil {
		return patched, err
	}
	s.target.Seen = patched
	if err := s.takeOverFields(ctx, sent); apierrors.IsConflict(err) {
		return patched, nil // somebody has written since, so the next write takes the fields over
	} else if err != nil {
		return nil, err
	}
	claimed, err := s.apply(ctx, sent.Want, false, nil)
	if isShared(err) || mayPassAsPatch(err) {
		return s.target.Seen, nil // the next write takes the fields over
	}
	return claimed, err
}

// takeOverAndApply leaves it to the server to say whether anyone shares a field that changes, which is rare.
// Only then does it take a fresh look, and find out whether that is a conflict.
func (s sender) takeOverAndApply(ctx context.Context, plan *merge.Plan) (*unstructured.Unstructured, error) {
	if err := s.takeOverFields(ctx, plan); err != nil {
		return nil, err
	}
	if !s.forces() && plan.HidesConflict() {
		return s.spareEdits(ctx, plan, s.forceApply)
	}
	// A value that is kept may be out of date, and so must not be forced on its owner.
	force := s.forces() && (!plan.Keeps || s.dryRun != nil)
	written, err := s.apply(ctx, plan.Want, force, s.dryRun)
	if err == nil {
		s.report(plan)
	}
	if !isShared(err) {
		return written, err
	}
	if s.dryRun == nil {
		if err := s.lookAgain(ctx); err != nil {
			return nil, err
		}
		if plan = s.target.Plan(true); plan.NeedsPatch {
			return s.patchAndClaim(ctx, plan)
		}
	}
	return s.spareEdits(ctx, plan, s.forceApply)
}

func (s sender) lookAgain(ctx context.Context) error {
	live, err := s.resource.Get(ctx, s.target.Name, metav1.GetOptions{})
	if isAbsent(err) || err == nil && live.GetUID() != s.target.Seen.GetUID() {
		return s.overtaken()
	}
	s.target.Seen = live
	return err
}

// spareEdits makes a request that overwrites whatever is in its way, unless a dry run of it shows an edit among that.
func (s sender) spareEdits(ctx context.Context, plan *merge.Plan, send request) (*unstructured.Unstructured, error) {
	if s.forces() || !plan.MayConflict() {
		return s.carryOut(ctx, plan, send)
	}
	after, err := send(ctx, plan, []string{metav1.DryRunAll})
	if err != nil {
		return nil, err
	}
	switch conflicts := plan.Conflicts(after); {
	case len(conflicts) == 0 && s.dryRun != nil:
		return after, nil
	case len(conflicts) > 0 && !s.opts.YieldConflicts:
		return nil, conflicts
	case len(conflicts) > 0:
		s.opts.Warn(fmt.Sprintf("%s keeps the fields that others have changed: %s", s.target.Object, conflicts.String()))
		plan = plan.Yield(conflicts)
	}
	return s.carryOut(ctx, plan, send)
}

func (s sender) carryOut(ctx context.Context, plan *merge.Plan, send request) (*unstructured.Unstructured, error) {
	written, err := send(ctx, plan, s.dryRun)
	if err == nil {
		s.report(plan)
	}
	return written, err
}

// report passes on what a write has kept.
func (s sender) report(plan *merge.Plan) {
	s.target.Kept = plan.Keeps
	for _, note := range plan.Notes {
		s.opts.Warn(fmt.Sprintf("%s: %s", s.target.Object, note))
	}
}

// patch is the [request] of the client's side.
func (s sender) patch(ctx context.Context, plan *merge.Plan, dryRun []string) (written *unstructured.Unstructured, _ error) {
	patches, err := plan.Patches()
	for _, patch := range patches {
		if patch.Body == nil {
			return s.target.Seen, nil
		}
		options := metav1.PatchOptions{FieldManager: s.opts.FieldManager, FieldValidation: s.validation(), DryRun: dryRun}
		if written, err = s.resource.Patch(ctx, s.target.Name, patch.Type, patch.Body, options); !apierrors.IsInvalid(err) {
			break
		}
	}
	return written, err
}

// forceApply is the [request] that takes shared fields from their owners. It holds only while nobody has written since the last look.
func (s sender) forceApply(ctx context.Context, plan *merge.Plan, dryRun []string) (*unstructured.Unstructured, error) {
	want := plan.Want.DeepCopy()
	if s.dryRun == nil {
		want.SetResourceVersion(s.target.Seen.GetResourceVersion())
	}
	return s.apply(ctx, want, true, dryRun)
}

func (s sender) apply(ctx context.Context, want *unstructured.Unstructured, force bool, dryRun []string) (*unstructured.Unstructured, error) {
	body, err := want.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return s.resource.Patch(ctx, s.target.Name, types.ApplyPatchType, escapeForYAML(body), metav1.PatchOptions{
		FieldManager: s.opts.FieldManager, Force: &force, FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun,
	})
}

// notYAML matches the characters that JSON leaves bare, and that YAML refuses or takes for a line break.
var notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// escapeForYAML makes JSON mean the same to the server, which reads what is applied as YAML.
func escapeForYAML(body []byte) []byte {
	return notYAML.ReplaceAllFunc(body, func(char []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0]) })
}

// takeOverFields makes the writer's own the fields that a chart gave an object by another method or tool. Otherwise
// a change to one would be a conflict, and one that the chart drops would stay for ever. A dry run has to do without.
func (s sender) takeOverFields(ctx context.Context, plan *merge.Plan) error {
	patch, err := merge.TakeOverPatch(s.target.Seen, s.opts.FieldManager, plan.KeptKeys...)
	if patch == nil || s.dryRun != nil {
		return err
	}
	live, err := s.resource.Patch(ctx, s.target.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: s.opts.FieldManager})
	if err == nil {
		s.target.Seen = live
	}
	return err
}
