package helm

import (
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// lostHook is an object that a hook of an install or an upgrade made to last, such as an account, and that has gone.
type lostHook struct {
	hook *release.Hook
	document
}

// findLostHooks looks for the lasting objects of those of an upgrade's hooks that an earlier revision has run.
func (r *revision) findLostHooks() (lost []lostHook, _ error) {
	if r.next.Info.Status != release.StatusPendingUpgrade {
		return nil, nil
	}
	due := r.dueHooks(r.next, []release.HookEvent{release.HookPreInstall, release.HookPostInstall, release.HookPreUpgrade, release.HookPostUpgrade})
	due = slices.DeleteFunc(due, func(hook *release.Hook) bool {
		return runsToCompletion(hook.Kind) || policiesOf(hook).allow(release.HookSucceeded)
	})
	if len(due) == 0 {
		return nil, nil
	}
	started := r.startedHooks(r.before)
	for _, hook := range due {
		documents, _ := parse(hook.Manifest) // the render has read it
		for _, d := range documents {
			// A custom resource may be a run too, such as a workflow that is deleted once it has ended.
			s := health.Subject{Object: r.object(d.Unstructured, r.next.Namespace)}
			if !started[s.Object] || runsToCompletion(s.Kind) || isCustom(s.Object) {
				continue
			}
			switch live, err := r.fetch(&s); {
			case apierrors.IsForbidden(err): // Helm would not have looked
			case err != nil:
				return nil, err
			case live == nil:
				lost = append(lost, lostHook{hook, d})
			}
		}
	}
	return lost, nil
}

// restoreLostHooks makes the lost objects again whose hooks are not due, as they run only in an install.
func (r *revision) restoreLostHooks(hooks hookRunner, due []release.HookEvent) error {
	lost, err := r.findLostHooks()
	if err != nil {
		return err
	}
	for _, l := range lost {
		if countEvents(l.hook, due...) > 0 {
			continue
		}
		o := r.object(l.Unstructured, r.next.Namespace)
		targets, err := r.work.targets([]document{r.asLastMade(o, l.document)})
		if err == nil {
			err = hooks.writeHook(targets)
		}
		if err != nil {
			return fmt.Errorf("hook %s: %w", l.hook.Path, err)
		}
		r.Notice(fmt.Sprintf("release %s: the install hook %s had gone, and is made again", r.Step.Release, o))
	}
	return nil
}

// asLastMade returns a hook's object as the revision that made it had it, with any password that it
// generated. If that revision is no longer on record, it returns the object as it is rendered now.
func (r *revision) asLastMade(o events.Object, rendered document) document {
	for _, rel := range slices.Backward(r.before.revisions) {
		for _, hook := range rel.Hooks {
			if hook.LastRun.StartedAt.IsZero() {
				continue
			}
			documents, _ := parse(hook.Manifest)
			if i := slices.IndexFunc(documents, func(d document) bool { return r.object(d.Unstructured, rel.Namespace) == o }); i >= 0 {
				return documents[i]
			}
		}
	}
	return rendered
}
