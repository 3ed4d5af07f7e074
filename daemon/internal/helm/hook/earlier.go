package hook

import (
	"context"
	"fmt"
	"slices"
	"time"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// A run is the Job or the Pod of a hook. It outlives the process that started it, so a deploy after a kill,
// a cancel or a timeout may find one at work. Helm's records say which, so that any home can tell.

// AwaitEarlierRuns waits for the runs that earlier revisions started and did not see succeed. It comes before any hook, since those
// may replace what a run uses, such as its account. If a deploy repeats the revision that started the last run, it takes that run's result.
func (r *Runner) AwaitEarlierRuns(ctx context.Context) error {
	p := r.plan
	isDeploy := p.kind == events.StepApply
	startsRun := slices.ContainsFunc(slices.Concat(p.Before.Hooks, p.After.Hooks), func(hook *release.Hook) bool { return RunsToCompletion(hook.Kind) })
	// A rollback is the way out of a run that hangs, so it waits only if it would start another beside that.
	if p.disabled || !isDeploy && !startsRun {
		return nil
	}
	h, err := p.earlier.WithOpenHooks(ctx)
	if err != nil {
		return err
	}
	isLast, seen := true, map[string]bool{}
	for _, earlier := range slices.Backward(h.Revisions) {
		started := runsStartedBy(earlier.Release)
		for _, hook := range started {
			if !seen[hook.Manifest] && hook.LastRun.Phase != release.HookPhaseSucceeded {
				var successor *release.Hook
				if isDeploy && isLast && p.isDueOnce(hook) && repeats(p.revision, earlier) {
					successor = successorOf(hook, earlier.Release, p.revision.Release)
				}
				if err := r.awaitEarlierRun(ctx, earlier, hook, successor); err != nil {
					return fmt.Errorf("hook %s, which revision %d started: %w", hook.Path, earlier.Version, err)
				}
			}
			seen[hook.Manifest] = true
		}
		if isLast && len(r.taken) > 0 {
			if err := r.takeSucceededRuns(ctx, earlier); err != nil {
				return err
			}
		}
		isLast = isLast && len(started) == 0
	}
	return nil
}

// awaitEarlierRun waits for the run of one of a revision's hooks, if that is still there, and gives its result to the successor,
// if there is one. A run that had failed already has no result to take, since to deploy again is to ask for another.
func (r *Runner) awaitEarlierRun(ctx context.Context, earlier *history.Revision, hook, successor *release.Hook) error {
	runs, err := findRuns(ctx, r.objects, r.plan.earlier.Name, earlier, hook)
	if err != nil {
		return err
	}
	for i, run := range runs {
		_, failedBefore := health.Completed(run.Seen)
		ended, err := r.awaitRun(ctx, run.Subject, runTerms{policies: policiesOf(hook), ours: true, wanted: successor != nil})
		if err != nil {
			return err
		}
		if ended == nil || failedBefore != nil || successor == nil || i < len(runs)-1 {
			continue
		}
		if _, failure := health.Completed(ended); failure != nil {
			return r.fail(ctx, hook, runs, fmt.Errorf("%s: %w", run.Object, failure))
		}
		r.host.Notice(fmt.Sprintf("release %s: %s, which revision %d started, has succeeded and is not run again", r.plan.earlier.Name, run.Object, earlier.Version))
		r.taken[successor.Manifest] = runs
	}
	return nil
}

// takeSucceededRuns takes the results of the runs that came before an awaited one too, since they must not follow it.
func (r *Runner) takeSucceededRuns(ctx context.Context, earlier *history.Revision) (err error) {
	for _, hook := range runsStartedBy(earlier.Release) {
		successor := successorOf(hook, earlier.Release, r.plan.revision.Release)
		if successor != nil && hook.LastRun.Phase == release.HookPhaseSucceeded && r.plan.isDueOnce(hook) {
			if r.taken[successor.Manifest], err = findRuns(ctx, r.objects, r.plan.earlier.Name, earlier, hook); err != nil {
				return err
			}
		}
	}
	return nil
}

// findRuns returns the Jobs or Pods of one of a revision's hooks that exist, the oldest first.
func findRuns(ctx context.Context, objects *object.Client, name events.Release, earlier *history.Revision, hook *release.Hook) (runs []*object.Target, _ error) {
	for _, d := range earlier.ObjectsOf(hook).Documents() {
		wanted, err := objects.Target(d.Unstructured, name.Namespace)
		if err != nil {
			return nil, err
		}
		found, err := lookFor(ctx, objects, wanted, earlier.Created())
		if err != nil {
			return nil, err
		}
		for _, live := range found {
			annotations := live.GetAnnotations()
			if by := manifest.Owner(annotations); manifest.IsHook(annotations) && (by == "" || by == name.String()) {
				run := *wanted
				run.Name, run.UID, run.Seen = live.GetName(), live.GetUID(), &live
				runs = append(runs, &run)
			}
		}
	}
	return runs, nil
}

// lookFor returns the object that has a target's name. If that is generated, it returns those made since a time, in order.
func lookFor(ctx context.Context, objects *object.Client, t *object.Target, since time.Time) (found []unstructured.Unstructured, _ error) {
	if t.Name != "" {
		if err := objects.Read(ctx, t); t.Seen == nil {
			return nil, err
		}
		return []unstructured.Unstructured{*t.Seen}, nil
	}
	err := objects.Retry(ctx, func() (err error) {
		found, err = objects.List(ctx, t.Resource, t.Namespace)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("look for %s %s*: %w", t.Kind, t.Want.GetGenerateName(), err)
	}
	found = slices.DeleteFunc(found, func(live unstructured.Unstructured) bool {
		return live.GetGenerateName() != t.Want.GetGenerateName() || live.GetCreationTimestamp().Time.Before(since)
	})
	slices.SortFunc(found, func(a, b unstructured.Unstructured) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	return found, nil
}

// awaitRun waits for the end of a run, and returns it as it ended. It deletes one that
// [runTerms.mayDiscard] lets go instead, and returns nil for that and for one that another has deleted.
func (r *Runner) awaitRun(ctx context.Context, s health.Subject, terms runTerms) (ended *unstructured.Unstructured, _ error) {
	hasEnded := func(obj *unstructured.Unstructured) (string, error) {
		if missing, _ := health.Completed(obj); missing != "" {
			return "an earlier run of the hook is still going", nil
		}
		ended = obj
		return "", nil
	}
	if missing, _ := hasEnded(s.Seen); missing == "" {
		return ended, nil
	}
	if discarded, err := r.discardIfIdle(ctx, s, terms); discarded || err != nil {
		return nil, err
	}
	failure := r.host.Await(ctx, []health.Subject{s}, hasEnded, logPolicy(s.Seen.GetAnnotations(), nil))
	if failure == nil {
		return ended, nil
	}
	// The wait may have given up because the run has stalled, or gets no pod.
	terms.wanted = false
	if discarded, err := r.discardIfIdle(ctx, s, terms); discarded && err == nil {
		return nil, nil
	}
	return nil, fmt.Errorf("%w; try again once it has ended, or stop it: %s", failure, object.DeleteCommand(s.Object))
}

// discardIfIdle deletes a run that [runTerms.mayDiscard] lets go, and waits until its pods are gone.
func (r *Runner) discardIfIdle(ctx context.Context, seen health.Subject, terms runTerms) (discarded bool, err error) {
	s, err := r.objects.Find(ctx, seen.Object)
	if s.Seen == nil || s.UID != seen.UID {
		return false, err
	}
	run, err := r.objects.RunOf(ctx, s)
	if err != nil || !terms.mayDiscard(run) {
		return false, err
	}
	if stays, err := r.host.KeepsData(ctx, s.Seen); stays || err != nil {
		return false, err
	}
	if err := r.objects.Delete(ctx, s); err != nil {
		return false, err
	}
	return true, r.objects.AwaitGone(ctx, []health.Subject{s})
}
