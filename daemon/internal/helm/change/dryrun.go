package change

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/helm/hook"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// DryRunOptions say what is not yet known of a change that is tried.
type DryRunOptions struct {
	// Local keeps the server from being asked, as it cannot judge a render that is not the final one.
	Local bool
	// Foreseen holds the kinds whose CRDs are about to change. The server cannot judge their resources either.
	Foreseen map[schema.GroupKind]bool
	// Varying holds the fields of each object that only the deploy will tell.
	Varying map[events.Object][]compare.Difference
}

// DryRun has the server try each write of a change in a dry run. It fills in the fields that would change, and adds
// the hazards that only trying finds. A step that is carried out does without it, as its writes will tell.
func (p *Planner) DryRun(ctx context.Context, c *Change, opts DryRunOptions) error {
	writes := slices.Concat(c.CRDs, c.Writes, c.Unserved)
	hazards, errs := object.Map(writes, func(w *Write) ([]Hazard, error) {
		// A new CRD of the crds folder can be a megabyte, and is written as it is.
		ask := !opts.Local && w.Client != nil && !opts.Foreseen[object.KindOf(w.Object)] && (w.Seen != nil || !slices.Contains(c.CRDs, w))
		if w.Seen == nil {
			return p.tryCreate(ctx, w, ask, opts)
		}
		return p.tryUpdate(ctx, w, ask, opts)
	})
	if err := object.JoinErrors(errs); err != nil {
		return err
	}
	ofHooks, err := p.hazardsOfHooks(ctx, c.Hooks, opts.Foreseen)
	if err == nil {
		c.Hazards = slices.Concat(c.Hazards, slices.Concat(hazards...), ofHooks)
	}
	return err
}

func (p *Planner) tryCreate(ctx context.Context, w *Write, ask bool, opts DryRunOptions) ([]Hazard, error) {
	w.After = compare.WithUnknowns(merge.Clean(w.Want), opts.Varying[w.Object])
	if !ask {
		return nil, nil
	}
	_, refusal := p.cluster.DryRun(ctx, w.Target, p.task.WriteOptions(p.next.IsServerSide()))
	return judgeWrite(w.Object, nil, refusal, refusal == nil), unanswered(w, refusal)
}

func (p *Planner) tryUpdate(ctx context.Context, w *Write, ask bool, opts DryRunOptions) (hazards []Hazard, _ error) {
	how, varying := p.task.WriteOptions(p.next.IsServerSide()), opts.Varying[w.Object]
	plan := w.Plan(how.ServerSide)
	after := plan.Predicted
	w.Overwritten = object.Fields{}
	for _, d := range compare.Leaves(compare.Objects(w.Seen, compare.WithUnknowns(after, varying))) {
		w.Overwritten[d.Path.String()] = d.Before
	}
	var refusal error
	if ask {
		after, refusal = object.Predict(ctx, p.cluster, w.Target, plan, how)
	}
	var conflicts merge.Conflicts
	// The server says nothing of conflicts to one who may not write.
	if mayOnlyRead(refusal) && !how.ForceConflicts && !w.Force {
		conflicts = plan.Conflicts(after)
	}
	if errors.As(refusal, &conflicts) {
		how.ForceConflicts = true
		after, refusal = object.Predict(ctx, p.cluster, w.Target, plan, how)
	}
	if len(conflicts) > 0 {
		hazards = []Hazard{{Kind: Conflict, Object: w.Object, Text: conflicts.Error(), Err: fmt.Errorf("apply %s: %w", w.Object, conflicts)}}
	}
	for _, note := range plan.Notes {
		hazards = append(hazards, Hazard{Kind: Surprise, Object: w.Object, Text: note})
	}
	w.After = compare.WithUnknowns(after, varying)
	w.findFields(plan, !ask || refusal != nil)
	if w.Action = Update; len(w.Fields) == 0 {
		w.Action = Leave
	}
	return append(hazards, judgeWrite(w.Object, w.Fields, refusal, refusal == nil && !opts.Local)...), unanswered(w, refusal)
}

// findFields fills in the fields that a write changes. predicted is set if the server has not said what it would do.
func (w *Write) findFields(plan *merge.Plan, predicted bool) {
	editors := plan.Editors()
	var index compare.Index
	isAsApplied := func(path compare.Path, obj *unstructured.Unstructured) bool {
		applied, found := index.At(object.FieldsOf(plan.Droppable), path)
		value, _ := index.At(obj.Object, path)
		return found && reflect.DeepEqual(applied, value)
	}
	// Without the server's word, a field that nobody has touched since the chart set it has only been defaulted or mutated.
	w.Fields = slices.DeleteFunc(withoutDefaults(compare.Objects(w.Seen, w.After), plan.Droppable, plan.Want), func(d compare.Difference) bool {
		wanted, _ := index.At(plan.Want.Object, d.Path)
		return predicted && d.Before != nil && isAsApplied(d.Path, plan.Want) && editors.IsUntouched(d.Path, wanted)
	})
	w.Editors = make([]merge.Editor, len(w.Fields))
	for i, d := range w.Fields {
		// A manager that shares a field with the chart has not edited it.
		if editor := editors.Last(d.Path); editor.Manager != "" && !isAsApplied(d.Path, w.Seen) {
			w.Editors[i] = editor
		}
	}
}

// unanswered returns an error if a dry run has failed with no answer from the server.
func unanswered(w *Write, err error) error {
	if err == nil || object.IsRefusal(err) {
		return nil
	}
	return fmt.Errorf("try %s: %w", w.Object, err)
}

// hazardsOfHooks finds the hooks that could not be made, and what would be lost where one takes the place of the object that has its name.
func (p *Planner) hazardsOfHooks(ctx context.Context, hooks *hook.Plan, foreseen map[schema.GroupKind]bool) (hazards []Hazard, _ error) {
	afterCRD := false
	for _, due := range hooks.Due() {
		found, err := p.hazardOfHook(ctx, hooks, due, afterCRD || foreseen[object.KindOf(due.Object)])
		if err != nil {
			return nil, err
		}
		repeated := slices.ContainsFunc(hazards, func(h Hazard) bool { return h.Object == found.Object })
		if found.Text != "" && !repeated {
			hazards = append(hazards, found)
		}
		afterCRD = afterCRD || object.IsCRD(due.Object)
	}
	return hazards, nil
}

// hazardOfHook returns the zero hazard if there is none. mayBeDefined is set if the hook's kind may come to be served.
func (p *Planner) hazardOfHook(ctx context.Context, hooks *hook.Plan, due hook.Due, mayBeDefined bool) (Hazard, error) {
	_, err := p.cluster.Target(due.Want, p.history.Name.Namespace)
	served := err == nil
	if !served && !mayBeDefined {
		return failure(BlockedHook, due.Object, fmt.Errorf("%s hook %s: %w", due.Event, due.Object, err)), nil
	}
	if !served || due.Name == "" {
		return Hazard{}, nil
	}
	live, err := p.cluster.Find(ctx, due.Object)
	if apierrors.IsForbidden(err) && !p.guard.Consent {
		return Hazard{}, nil
	} else if live.Seen == nil {
		return Hazard{}, err
	}
	replaces, refusal := hooks.Replaces(due, live.Seen)
	if refusal != nil {
		return failure(BlockedHook, due.Object, refusal), nil
	}
	// Nothing is lost unless the user has allowed stored data to be deleted.
	if !replaces || !p.guard.Consent {
		return Hazard{}, nil
	}
	item, err := p.Weigh(ctx, live.Seen)
	if !item.Loses() {
		return Hazard{}, err
	}
	return Hazard{Kind: DataLoss, Object: due.Object, Text: item.Holds + "; the hook's delete policy replaces it"}, nil
}

// withoutDefaults takes the server's defaults out of the parts that are added or removed whole.
func withoutDefaults(changes []compare.Difference, applied, want *unstructured.Unstructured) []compare.Difference {
	var index compare.Index
	for i, c := range changes {
		if shape, ok := index.At(want.Object, c.Path); ok && c.Before == nil {
			changes[i].After = compare.Restrict(c.After, shape)
		}
		if shape, ok := index.At(object.FieldsOf(applied), c.Path); ok && c.After == nil {
			changes[i].Before = compare.Restrict(c.Before, shape)
		}
	}
	return changes
}
