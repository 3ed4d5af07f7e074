package helm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// hookRunner runs the hooks of one revision. It stands in for Helm's own, which
// deletes whatever has a hook's name and cannot take up an interrupted run.
type hookRunner struct {
	*work
	// before is the history without the revision, if that is a new one.
	before  *history
	release *release.Release
	method  applyMethod
	// save stores the revision, whose hooks say how far they have come.
	save func() error
	// completed holds, for some of its install hooks, the run that an earlier try at this install saw to its end.
	completed map[*release.Hook]*release.Hook
	// taken holds, by their manifests, the hooks whose results are taken from an earlier revision, with what is left of their runs.
	taken map[string][]*target
	// started returns the objects of the hooks that earlier revisions have started.
	started func() map[events.Object]bool
}

func (w *work) newHookRunner(before *history, rel *release.Release, method applyMethod, save func() error) hookRunner {
	started := sync.OnceValue(func() map[events.Object]bool { return w.startedHooks(before) })
	return hookRunner{work: w, before: before, release: rel, method: method, save: save, taken: map[string][]*target{}, started: started}
}

// dueHooks returns the hooks of a revision that have any of the events, by weight and name.
func (w *work) dueHooks(rel *release.Release, due []release.HookEvent) []*release.Hook {
	hooks := slices.DeleteFunc(slices.Clone(rel.Hooks), func(h *release.Hook) bool { return w.Policy.NoHooks || countEvents(h, due...) == 0 })
	slices.SortStableFunc(hooks, func(a, b *release.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	return hooks
}

// run runs the hooks that have any of the events as Helm does: one at a time, honouring their delete policies.
func (r hookRunner) run(due ...release.HookEvent) error {
	hooks := r.dueHooks(r.release, due)
	if len(hooks) == 0 {
		return nil
	}
	var succeeded []*target
	var failure error
	for _, hook := range hooks {
		targets, err := r.runHook(hook)
		if err != nil {
			failure = fmt.Errorf("%s hook %s: %w", firstDue(hook, due), hook.Path, err)
			break
		}
		if policiesOf(hook).allow(release.HookSucceeded) {
			succeeded = append(succeeded, targets...)
		}
	}
	return errors.Join(failure, r.save(), r.deleteHooks(succeeded))
}

// runHook returns the hook's objects that exist once it has succeeded.
func (r hookRunner) runHook(hook *release.Hook) ([]*target, error) {
	if runs, taken := r.taken[hook.Manifest]; taken {
		hook.LastRun = release.HookExecution{StartedAt: helmtime.Now(), CompletedAt: helmtime.Now(), Phase: release.HookPhaseSucceeded}
		return runs, nil
	}
	earlier := r.completed[hook]
	if earlier != nil && runsToCompletion(hook.Kind) {
		hook.LastRun = earlier.LastRun
		return nil, nil
	}
	documents, err := parseFrom(hook.Path, hook.Manifest)
	if err != nil {
		return nil, err
	}
	targets, err := r.targets(documents)
	if err != nil {
		return nil, err
	}
	var fresh []*target
	for _, t := range targets {
		stays, err := r.resolveConflict(hook, t, false)
		if err != nil {
			return nil, err
		}
		if !stays {
			fresh = append(fresh, t)
		}
	}

	hook.LastRun = release.HookExecution{StartedAt: helmtime.Now(), Phase: release.HookPhaseRunning}
	err = r.create(hook, fresh)
	hook.LastRun.CompletedAt, hook.LastRun.Phase = helmtime.Now(), release.HookPhaseSucceeded
	if err != nil {
		hook.LastRun.Phase = release.HookPhaseFailed
	}
	return targets, err
}

// create makes a hook's objects and waits until they have completed.
func (r hookRunner) create(hook *release.Hook, targets []*target) error {
	if len(targets) == 0 {
		return nil
	}
	if err := r.save(); err != nil {
		return err
	}
	if err := r.writeHook(targets); err != nil {
		return err
	}
	if err := r.await(targets, health.Completed, 0); err != nil {
		return r.failRun(hook, targets, err)
	}
	return nil
}

// writeHook makes a hook's objects.
func (r hookRunner) writeHook(targets []*target) error {
	for _, t := range targets {
		if r.Style.Plain == nil {
			addMetadata(t.want.Object, "annotations", map[string]string{hookOfAnnotation: r.Step.Release.String()})
		}
		if t.Name == "" {
			if err := r.generateName(t); err != nil {
				return err
			}
		}
	}
	return objectWriter{work: r.work, method: r.method}.writeAll(targets)
}

// failRun returns a hook's failure, once its objects are deleted if its policy asks for that.
func (r hookRunner) failRun(hook *release.Hook, targets []*target, failure error) error {
	if policiesOf(hook).allow(release.HookFailed) {
		return errors.Join(failure, r.deleteHooks(targets))
	}
	return failure
}

// generateName generates a name as the server would, so that the object can go on
// record before it exists.
func (r hookRunner) generateName(t *target) error {
	const longestPrefix, suffix = 58, 5
	prefix := t.want.GetGenerateName()
	t.Name = prefix[:min(len(prefix), longestPrefix)] + rand.String(suffix)
	t.want.SetName(t.Name)
	r.generated = append(r.generated, t.Object)
	return r.Record(events.ObjectsAnnounced{StepRef: r.Step.StepRef, Objects: []events.Object{t.Object}})
}

// deleteHooks deletes hook objects by their policy, and waits until they are
// gone. It leaves those that hold data, and once the try has been stopped, all.
func (r hookRunner) deleteHooks(targets []*target) error {
	if r.ctx.Err() != nil {
		return nil // the stop is reported by whatever it cut short
	}
	var toDelete []health.Subject
	for _, t := range slices.Backward(targets) {
		if isPermanent(t.Kind) {
			continue
		}
		if stays, err := r.keepsData(t.Seen); err != nil {
			return err
		} else if !stays {
			t.UID = t.Seen.GetUID()
			toDelete = append(toDelete, t.Subject)
		}
	}
	return r.deleteAtOnce(toDelete...)
}

// firstDue returns the event for which a hook that is due runs.
func firstDue(hook *release.Hook, due []release.HookEvent) release.HookEvent {
	return hook.Events[slices.IndexFunc(hook.Events, func(e release.HookEvent) bool { return slices.Contains(due, e) })]
}

// countEvents returns how many of some events a hook has.
func countEvents(hook *release.Hook, some ...release.HookEvent) (count int) {
	for _, event := range some {
		if slices.Contains(hook.Events, event) {
			count++
		}
	}
	return count
}
