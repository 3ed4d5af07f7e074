package hook

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/kube/podlog"
	"github.com/decklog/decklog/events"
)

// Host is what a [Runner] needs of the step that it works for.
type Host interface {
	// Write makes the objects of a hook.
	Write(context.Context, []*object.Target) error
	// Await waits until some objects satisfy a judge, and looks into their trouble. It has shown their logs when it returns.
	Await(context.Context, []health.Subject, health.Judge, podlog.Policy) error
	// Announce puts an object whose name has been generated on record, before it is made.
	Announce(events.Object) error
	// KeepsData is asked just before a live object is deleted. If it reports true, the object stays.
	KeepsData(context.Context, *unstructured.Unstructured) (bool, error)
	Warn(string)
	Notice(string)
}

// Runner carries out a plan.
type Runner struct {
	plan    *Plan
	objects *object.Client
	host    Host
	// save stores the revision, whose hooks say how far they have come.
	save func() error
	// taken holds, by their manifests, the hooks whose results are taken from an earlier revision, with what is left of their runs.
	taken map[string][]*object.Target
}

// NewRunner returns a runner. It calls save to store the plan's revision before each hook starts, and at the end of a round.
func NewRunner(plan *Plan, objects *object.Client, host Host, save func() error) *Runner {
	return &Runner{plan: plan, objects: objects, host: host, save: save, taken: map[string][]*object.Target{}}
}

// Run runs a round as Helm does: one hook at a time, honouring their delete policies.
func (r *Runner) Run(ctx context.Context, round Round) error {
	if len(round.Hooks) == 0 {
		return nil
	}
	var succeeded []*object.Target
	var failure error
	for _, hook := range round.Hooks {
		targets, err := r.runHook(ctx, hook)
		if err != nil {
			failure = fmt.Errorf("%s hook %s: %w", round.eventOf(hook), hook.Path, err)
			break
		}
		if policiesOf(hook).allow(release.HookSucceeded) {
			succeeded = append(succeeded, targets...)
		}
	}
	return errors.Join(failure, r.save(), r.deleteByPolicy(ctx, succeeded))
}

// runHook returns the hook's objects that exist once it has succeeded.
func (r *Runner) runHook(ctx context.Context, hook *release.Hook) ([]*object.Target, error) {
	if runs, taken := r.taken[hook.Manifest]; taken {
		hook.LastRun = release.HookExecution{StartedAt: helmtime.Now(), CompletedAt: helmtime.Now(), Phase: release.HookPhaseSucceeded}
		return runs, nil
	}
	if earlier := r.plan.completed[hook]; earlier != nil && RunsToCompletion(hook.Kind) {
		hook.LastRun = earlier.LastRun
		return nil, nil
	}
	objects := r.plan.revision.ObjectsOf(hook)
	if objects.Err != nil {
		return nil, objects.Err
	}
	r.objects.AwaitKinds(ctx, objects.Kinds())
	targets, err := r.resolve(objects.Documents()...)
	if err != nil {
		return nil, err
	}
	var fresh []*object.Target
	for _, t := range targets {
		stays, err := r.makeRoom(ctx, hook, t, false)
		if err != nil {
			return nil, err
		}
		if !stays {
			fresh = append(fresh, t)
		}
	}

	hook.LastRun = release.HookExecution{StartedAt: helmtime.Now(), Phase: release.HookPhaseRunning}
	err = r.create(ctx, hook, fresh)
	hook.LastRun.CompletedAt, hook.LastRun.Phase = helmtime.Now(), release.HookPhaseSucceeded
	if err != nil {
		hook.LastRun.Phase = release.HookPhaseFailed
	}
	return targets, err
}

func (r *Runner) resolve(documents ...object.Document) ([]*object.Target, error) {
	return object.ResolveAll(r.objects, documents, r.plan.earlier.Name.Namespace, r.host.Warn)
}

// makeRoom deals with an existing object that has the name of one of a hook's. It
// reports whether that object stays, and stands for the new one. awaited is as in [conflict].
func (r *Runner) makeRoom(ctx context.Context, hook *release.Hook, t *object.Target, awaited bool) (stays bool, err error) {
	if t.Name == "" {
		return false, nil
	}
	live, err := r.objects.Find(ctx, t.Object)
	if live.Seen == nil {
		return false, err
	}
	conflict := r.plan.conflictWith(hook, live.Seen)
	conflict.awaited = awaited

	resolution, err := conflict.resolve()
	switch {
	case err != nil:
		return false, refuse(live.Object, err)
	case resolution == replace:
		holdsData, err := r.host.KeepsData(ctx, live.Seen)
		switch {
		case err != nil:
			return false, err
		case !holdsData:
			return false, r.objects.DeleteAndWait(ctx, live)
		case RunsToCompletion(live.Kind):
			return false, refuse(live.Object, errors.New("stored data would go with it, which only --delete-data allows"))
		}
	case resolution == await:
		if _, err := r.awaitRun(ctx, live, runTerms{policies: conflict.policies, ours: conflict.isOurs()}); err != nil {
			return false, fmt.Errorf("%s already exists: %w", live.Object, err)
		}
		return r.makeRoom(ctx, hook, t, true)
	case !RunsToCompletion(hook.Kind) && (!conflict.completed || conflict.changed):
		r.host.Warn(fmt.Sprintf("the hook %s already exists, and stays as it is; to have it made anew, first run: %s", live.Object, object.DeleteCommand(live.Object)))
	}
	t.Seen = live.Seen
	return true, nil
}

// create makes a hook's objects and waits until they have completed.
func (r *Runner) create(ctx context.Context, hook *release.Hook, targets []*object.Target) error {
	if len(targets) == 0 {
		return nil
	}
	if err := r.save(); err != nil {
		return err
	}
	if err := r.write(ctx, targets); err != nil {
		return err
	}
	logs := logPolicy(targets[0].Want.GetAnnotations(), hook.OutputLogPolicies)
	if err := r.host.Await(ctx, object.Subjects(targets), health.Completed, logs); err != nil {
		return r.fail(ctx, hook, targets, err)
	}
	return nil
}

// write makes a hook's objects. It generates names as the server would, so that an object can go on record before it exists.
func (r *Runner) write(ctx context.Context, targets []*object.Target) error {
	const longestPrefix, suffix = 58, 5
	for _, t := range targets {
		if t.Name != "" {
			continue
		}
		prefix := t.Want.GetGenerateName()
		t.Name = prefix[:min(len(prefix), longestPrefix)] + rand.String(suffix)
		t.Want.SetName(t.Name)
		if err := r.host.Announce(t.Object); err != nil {
			return err
		}
	}
	return r.host.Write(ctx, targets)
}

// fail returns a hook's failure, once its objects are deleted if its policy asks for that.
func (r *Runner) fail(ctx context.Context, hook *release.Hook, targets []*object.Target, failure error) error {
	if policiesOf(hook).allow(release.HookFailed) {
		return errors.Join(failure, r.deleteByPolicy(ctx, targets))
	}
	return failure
}

// deleteByPolicy deletes hook objects, and waits until they are gone. It leaves those that hold data, and once ctx has ended, all.
func (r *Runner) deleteByPolicy(ctx context.Context, targets []*object.Target) error {
	if ctx.Err() != nil {
		return nil // the stop is reported by whatever it cut short
	}
	var toDelete []health.Subject
	for _, t := range slices.Backward(targets) {
		if isPermanent(t.Kind) {
			continue
		}
		if stays, err := r.host.KeepsData(ctx, t.Seen); err != nil {
			return err
		} else if !stays {
			t.UID = t.Seen.GetUID()
			toDelete = append(toDelete, t.Subject)
		}
	}
	return r.objects.DeleteAndWait(ctx, toDelete...)
}
