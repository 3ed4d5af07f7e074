package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// Uninstall deletes every object that any revision of a release made, waits
// until they are gone, and leaves Helm's records for [Client.Purge].
//
// It takes the place of Helm's own action, which knows the newest manifest
// only, checks no ownership, sticks on a kind that has gone, and cannot be
// taken up again where it stopped.
func (c *Client) Uninstall(ctx context.Context, t Try) (events.StepFinished, error) {
	h, err := c.unstick(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	limited, cancel := t.limit(ctx)
	defer cancel()
	w := c.newWork(limited, t, h)

	f := t.outcome(events.Succeeded)
	failure := w.uninstall(ctx, &f)
	if failure != nil {
		f = c.failed(t, failure)
		f.Manual = manualSteps(failure)
	}
	switch latest := h.latest(); {
	case latest == nil || latest.Info.Status != release.StatusUninstalling || author(latest.Labels, latest.Version) != t.Operation:
	case failure != nil:
		err = c.setStatus(ctx, t, h, latest, release.StatusFailed, "Uninstall did not finish: "+f.Message)
	default:
		err = c.setStatus(ctx, t, h, latest, release.StatusUninstalled, "Uninstallation complete")
	}
	return f, err
}

func (w *work) uninstall(ctx context.Context, f *events.StepFinished) error {
	latest := w.history.latest()
	live := latest != nil && latest.Info.Status != release.StatusUninstalled
	if live {
		if err := w.begin(ctx, latest); err != nil {
			return err
		}
	}

	// Custom resources go while the operator that finalizes them is still there.
	objects := w.inventory()
	if err := w.removeDependents(objects); err != nil {
		return err
	}
	custom := slices.DeleteFunc(slices.Clone(objects), func(o events.Object) bool { return !isCustom(o) })
	if _, err := w.remove(custom, w.doomed); err != nil {
		return err
	}
	// Other hooks stay for now: a post-delete hook may need their account.
	if _, err := w.remove(objects, func(f finding) bool { return w.doomed(f) && !f.hook }); err != nil {
		return err
	}
	if live {
		if err := w.runHooks(latest, release.HookPostDelete); err != nil {
			return err
		}
	}
	findings, err := w.remove(slices.Concat(objects, w.christened), w.doomed)
	if err != nil {
		return err
	}

	for _, found := range findings {
		if found.fate == owned && !w.doomed(found) {
			found.why = "helm.sh/resource-policy: keep"
		}
		if found.why != "" {
			f.Kept = append(f.Kept, fmt.Sprintf("%s (%s)", found.Object, found.why))
		}
	}
	return nil
}

// removeDependents deletes, ahead of their turn, the custom resources that
// releases still to be uninstalled have of the API groups that this one defines.
func (w *work) removeDependents(objects []events.Object) error {
	groups := map[string]bool{}
	for _, o := range objects {
		if _, group, ok := strings.Cut(o.Name, "."); ok && o.Kind == "CustomResourceDefinition" {
			groups[group] = true
		}
	}
	if len(groups) == 0 {
		return nil
	}
	for name, recorded := range w.Following {
		h, err := w.Client.history(w.ctx, name)
		if err != nil {
			return err
		}
		t := w.Try
		t.Step.Release, t.Objects = name, recorded
		other := w.newWork(w.ctx, t, h)
		dependents := slices.DeleteFunc(other.inventory(), func(o events.Object) bool { return !groups[o.Group] })
		if _, err := other.remove(dependents, other.doomed); err != nil {
			return err
		}
	}
	return nil
}

func (w *work) doomed(f finding) bool { return !w.keptByManifest(f.Object) }

// begin runs the pre-delete hooks and marks the release uninstalling. The hooks
// run only once, since what they need may be gone by a second try.
func (w *work) begin(ctx context.Context, latest *release.Release) error {
	if author(latest.Labels, latest.Version) == "" || latest.Labels[labelUninstall] == "" {
		if err := w.runHooks(latest, release.HookPreDelete); err != nil {
			return err
		}
	}
	latest.Labels = w.stamp(latest.Labels, w.Try, latest.Version)
	latest.Labels[labelUninstall], latest.Info.Deleted = "begun", helmtime.Now()
	if err := w.setStatus(ctx, w.Try, w.history, latest, release.StatusUninstalling, "Deletion in progress"); err != nil {
		return err
	}
	for older := w.history.deployed(); older != nil; older = w.history.deployed() {
		if err := w.setStatus(ctx, w.Try, w.history, older, release.StatusSuperseded, older.Info.Description); err != nil {
			return err
		}
	}
	return nil
}

// keptByManifest reports whether the newest revision asks to keep an object,
// which it may not have lived to tell the object itself.
func (w *work) keptByManifest(o events.Object) bool {
	if w.keep == nil {
		w.keep = map[events.Object]bool{}
		if latest := w.history.latest(); latest != nil {
			for _, d := range documents(latest) {
				w.keep[w.object(d.Unstructured, latest.Namespace)] = isKept(d.GetAnnotations())
			}
		}
	}
	return w.keep[o]
}

// manualSteps says how to look at, and how to force out, each object that would not go.
func manualSteps(err error) []string {
	const most = 10
	unfinished, ok := errors.AsType[*health.UnfinishedError](err)
	if !ok {
		return nil
	}
	var steps []string
	for _, p := range unfinished.Pending[:min(len(unfinished.Pending), most)] {
		object := p.Resource()
		if p.Namespace != "" {
			object += " -n " + p.Namespace
		}
		if len(p.Finalizers) == 0 || slices.Equal(p.Finalizers, []string{"foregroundDeletion"}) {
			steps = append(steps, fmt.Sprintf("%s is left (%s); see why: kubectl describe %s", p.Object, p.Missing, object))
			continue
		}
		steps = append(steps, fmt.Sprintf(`%s is held by %s; get its controller working, or lift it: kubectl patch %s --type merge -p '{"metadata":{"finalizers":null}}'`,
			p.Object, strings.Join(p.Finalizers, ", "), object))
	}
	return steps
}

// Purge deletes Helm's records of an uninstalled release. Those of a release
// that still stands, because it is shared or its uninstall was waived, stay.
func (c *Client) Purge(ctx context.Context, t Try) (events.StepFinished, error) {
	h, err := c.recall(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if latest := h.latest(); latest != nil && latest.Info.Status != release.StatusUninstalled {
		f := t.outcome(events.Skipped)
		f.Message = "the release is still installed, so Helm's records stay"
		return f, nil
	}
	if err := c.forget(ctx, t.Step.Release, h, slices.Collect(maps.Keys(h.records))); err != nil {
		return c.failed(t, err), nil
	}
	return t.outcome(events.Succeeded), nil
}
