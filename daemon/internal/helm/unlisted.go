package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// unlistedError is a release whose objects no readable record lists.
type unlistedError struct {
	// cause says what is wrong with the records.
	cause   error
	objects []events.Object
}

func (e *unlistedError) Error() string {
	return fmt.Sprintf("%v, so nothing lists these objects of the release: %s", e.cause, object.Enumerate(e.objects))
}

// checkListed returns an [unlistedError] if the release's records are corrupt or missing, and it has objects which the inventory therefore lacks.
func (a *attempt) checkListed(ctx context.Context) error {
	var cause error
	switch h := a.history; {
	case len(h.Corrupt) > 0:
		cause = fmt.Errorf("the record %s/%s is corrupt", h.Corrupt[0].Namespace, h.Corrupt[0].Name)
	case !h.Exists() && len(a.task.Recorded.Objects) == 0 && a.task.Step.Kind != events.StepDeleteData:
		cause = fmt.Errorf("release %s has none of Helm's records", h.Name)
	default:
		return nil
	}
	marked, err := a.markedObjects(ctx)
	if err != nil {
		return fmt.Errorf("%w, and its objects cannot be looked for: %w", cause, err)
	}
	listed := object.SetOf(a.planner.Inventory())
	var unlisted []events.Object
	for _, o := range slices.DeleteFunc(marked, func(o events.Object) bool { return listed[o] }) {
		l, err := a.planner.Inspect(ctx, o)
		if err != nil {
			return err
		}
		if l.Seen != nil && !l.Terminating {
			unlisted = append(unlisted, o)
		}
	}
	if len(unlisted) > 0 {
		return &unlistedError{cause, unlisted}
	}
	if a.history.Exists() {
		a.Warn(cause.Error() + ", so its delete hooks do not run, and any object of it that you may not list stays")
	}
	return nil
}

// markedObjects finds the release's objects by Helm's label and annotations, less those that are meant to be kept.
// The releases of one namespace share a search, since that takes a request for each kind.
func (a *attempt) markedObjects(ctx context.Context) (objects []events.Object, _ error) {
	name, searches := a.history.Name, &a.client.marked
	searches.LoadOrStore(name.Namespace, sync.OnceValues(func() ([]object.Labelled, error) {
		return a.objects.FindLabelled(ctx, manifest.Selector, name.Namespace)
	}))
	search := searches.get(name.Namespace)
	if search == nil { // another release's search has just failed
		return a.markedObjects(ctx)
	}
	found, err := search()
	if err != nil {
		searches.Delete(name.Namespace)                                                           // the next try searches again
		if ctx.Err() == nil && (errors.Is(err, context.Canceled) || errors.Is(err, errTimeout)) { // it was another release's search that was stopped
			return a.markedObjects(ctx)
		}
	}
	for _, l := range found {
		// A namespace always stays, and Endpoints get a Service's marks from a controller that is not on record.
		spared := l.Kind == "Namespace" || l.Kind == "Endpoints" || manifest.IsKept(l.Annotations) || manifest.IsHook(l.Annotations)
		if !spared && manifest.Owner(l.Annotations) == name.String() {
			objects = append(objects, l.Object)
		}
	}
	slices.SortFunc(objects, func(a, b events.Object) int { return cmp.Compare(a.String(), b.String()) })
	return objects, err
}

// manualSteps says what a person can do about each object that an uninstall has left.
func manualSteps(err error) (steps []string) {
	if unlisted, ok := errors.AsType[*unlistedError](err); ok {
		steps = append(steps, "remove the package from the home that deployed it, whose ledger lists the objects; or delete them yourself")
		for _, o := range unlisted.objects[:min(len(unlisted.objects), object.MaxNamed)] {
			steps = append(steps, object.DeleteCommand(o))
		}
	}
	if unfinished, ok := errors.AsType[*health.UnfinishedError](err); ok {
		for _, p := range unfinished.Pending[:min(len(unfinished.Pending), object.MaxNamed)] {
			steps = append(steps, manualStep(p))
		}
	}
	return steps
}

func manualStep(p health.Pending) string {
	if !p.Held() {
		return fmt.Sprintf("%s is left (%s); see why: kubectl describe %s", p.Object, p.Missing, object.KubectlArguments(p.Object))
	}
	return fmt.Sprintf(`%s is held by %s; get its controller working, or lift it: kubectl patch %s --type merge -p '{"metadata":{"finalizers":null}}'`,
		p.Object, strings.Join(p.Finalizers, ", "), object.KubectlArguments(p.Object))
}
