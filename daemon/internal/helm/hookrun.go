package helm

import (
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// A run is the Job or the Pod of a hook. It outlives the process that started it, so a deploy after a kill,
// a cancel or a timeout may find one at work. Helm's records say which, so that any home can tell.

// awaitEarlierRuns waits for the runs that earlier revisions started and did not see succeed. It comes before any
// hook, since those may replace what a run uses, such as its account. If a deploy repeats the revision that started
// the last run, it takes that run's result. before and after are the events of its two rounds of hooks.
func (r hookRunner) awaitEarlierRuns(before, after []release.HookEvent) error {
	isDeploy := r.Step.Kind == events.StepApply
	startsRun := slices.ContainsFunc(r.release.Hooks, func(hook *release.Hook) bool {
		return runsToCompletion(hook.Kind) && countEvents(hook, slices.Concat(before, after)...) > 0
	})
	// A rollback is the way out of a run that hangs, so it waits only if it would start another beside that.
	if r.Policy.NoHooks || !isDeploy && !startsRun {
		return nil
	}
	isLast, seen := true, map[string]bool{}
	for _, rel := range slices.Backward(r.before.revisions) {
		started := runsStartedBy(rel)
		for _, hook := range started {
			if !seen[hook.Manifest] && hook.LastRun.Phase != release.HookPhaseSucceeded {
				var heir *release.Hook
				if isDeploy && isLast && dueOnce(hook, before, after) && repeats(r.history.payloadOf(r.release), r.before.payloadOf(rel)) {
					heir = heirOf(hook, rel, r.release)
				}
				if err := r.awaitEarlierRun(rel, hook, heir); err != nil {
					return fmt.Errorf("hook %s, which revision %d started: %w", hook.Path, rel.Version, err)
				}
			}
			seen[hook.Manifest] = true
		}
		if isLast && len(r.taken) > 0 {
			if err := r.takeSucceededRuns(rel, before, after); err != nil {
				return err
			}
		}
		isLast = isLast && len(started) == 0
	}
	return nil
}

// awaitEarlierRun waits for the run of one of a revision's hooks, if that is still there, and gives its result to heir, if that is not nil.
// A run that had failed already has no result to take, since to deploy again is to ask for another.
func (r hookRunner) awaitEarlierRun(rel *release.Release, hook, heir *release.Hook) error {
	runs, err := r.findRuns(rel, hook)
	if err != nil {
		return err
	}
	for i, run := range runs {
		_, failedBefore := health.Completed(run.Seen)
		ended, err := r.awaitRun(run.Subject, runTerms{policies: policiesOf(hook), ours: true, wanted: heir != nil})
		if err != nil {
			return err
		}
		if ended == nil || failedBefore != nil || heir == nil || i < len(runs)-1 {
			continue
		}
		if _, failure := health.Completed(ended); failure != nil {
			return r.failRun(hook, runs, fmt.Errorf("%s: %w", run.Object, failure))
		}
		r.Notice(fmt.Sprintf("release %s: %s, which revision %d started, has succeeded and is not run again", r.Step.Release, run.Object, rel.Version))
		r.taken[heir.Manifest] = runs
	}
	return nil
}

// takeSucceededRuns takes the results of the runs that came before an awaited one too, since they must not follow it.
func (r hookRunner) takeSucceededRuns(rel *release.Release, before, after []release.HookEvent) (err error) {
	for _, hook := range runsStartedBy(rel) {
		heir := heirOf(hook, rel, r.release)
		if heir != nil && hook.LastRun.Phase == release.HookPhaseSucceeded && dueOnce(hook, before, after) {
			if r.taken[heir.Manifest], err = r.findRuns(rel, hook); err != nil {
				return err
			}
		}
	}
	return nil
}

// findRuns returns the Jobs or Pods of one of a revision's hooks that exist, the oldest first.
func (r hookRunner) findRuns(rel *release.Release, hook *release.Hook) (runs []*target, _ error) {
	documents, _ := parse(hook.Manifest) // it has run
	for _, d := range documents {
		wanted, err := r.target(d)
		if err != nil {
			return nil, err
		}
		found, err := r.lookFor(wanted, r.before.records[rel.Version].CreationTimestamp)
		if err != nil {
			return nil, err
		}
		for _, live := range found {
			annotations := live.GetAnnotations()
			if by := owner(annotations); isHook(annotations) && (by == "" || by == r.Step.Release.String()) {
				run := *wanted
				run.Name, run.UID, run.Seen = live.GetName(), live.GetUID(), &live
				runs = append(runs, &run)
			}
		}
	}
	return runs, nil
}

// lookFor returns the object that has a target's name. If that is generated, it returns those made since a time, in order.
func (w *work) lookFor(t *target, since metav1.Time) ([]unstructured.Unstructured, error) {
	if t.Name != "" {
		if err := w.persist(func() error { return w.read(t) }); t.Seen == nil {
			return nil, err
		}
		return []unstructured.Unstructured{*t.Seen}, nil
	}
	var list *unstructured.UnstructuredList
	err := w.persist(func() (err error) {
		list, err = t.Client.List(w.ctx, metav1.ListOptions{})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("look for %s %s*: %w", t.Kind, t.want.GetGenerateName(), err)
	}
	found := slices.DeleteFunc(list.Items, func(live unstructured.Unstructured) bool {
		return live.GetGenerateName() != t.want.GetGenerateName() || live.GetCreationTimestamp().Time.Before(since.Time)
	})
	slices.SortFunc(found, func(a, b unstructured.Unstructured) int {
		return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
	})
	return found, nil
}

// awaitRun waits for the end of a run, and returns it as it ended. It deletes one that
// [runTerms.mayDiscard] lets go instead, and returns nil for that and for one that another has deleted.
func (r hookRunner) awaitRun(s health.Subject, terms runTerms) (ended *unstructured.Unstructured, _ error) {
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
	if discarded, err := r.discardIfIdle(s, terms); discarded || err != nil {
		return nil, err
	}
	failure := r.await([]*target{{Subject: s}}, hasEnded, 0)
	if failure == nil {
		return ended, nil
	}
	// The wait may have given up because the run has stalled, or gets no pod.
	terms.wanted = false
	if discarded, err := r.discardIfIdle(s, terms); discarded && err == nil {
		return nil, nil
	}
	return nil, fmt.Errorf("%w; try again once it has ended, or stop it: %s", failure, deleteCommand(s.Object))
}

// discardIfIdle deletes a run that [runTerms.mayDiscard] lets go, and waits until its pods are gone.
func (r hookRunner) discardIfIdle(s health.Subject, terms runTerms) (discarded bool, err error) {
	s.Seen, err = r.fetch(&s)
	if s.Seen == nil || s.Seen.GetUID() != s.UID {
		return false, err
	}
	run, err := r.Watches.RunOf(r.ctx, s)
	if err != nil || !terms.mayDiscard(run) {
		return false, err
	}
	if stays, err := r.keepsData(s.Seen); stays || err != nil {
		return false, err
	}
	if err := r.delete(s); err != nil {
		return false, err
	}
	return true, r.awaitGone([]health.Subject{s})
}

// runTerms say what may be done with a run that has not ended.
type runTerms struct {
	policies deletePolicies
	// ours is set if the release has made the run, and wanted if its result will be taken.
	ours, wanted bool
}

// mayDiscard reports whether the run can go: one of the release's that never started, or a stalled one
// whose policy lets a failed one go. One that is at work never can, nor a wanted one that is about to start.
func (t runTerms) mayDiscard(run health.Run) bool {
	if !run.Stalled {
		return t.ours && !run.Started && !t.wanted
	}
	replacesFailed := t.policies.allow(release.HookBeforeHookCreation) || t.policies.allow(release.HookFailed)
	return replacesFailed || t.ours && !run.Started
}

// runsStartedBy returns the Job and Pod hooks that a revision has started itself.
// A rollback's record also has the times of the revision that it repeats.
func runsStartedBy(rel *release.Release) []*release.Hook {
	return slices.DeleteFunc(slices.Clone(rel.Hooks), func(hook *release.Hook) bool {
		started := hook.LastRun.StartedAt
		return !runsToCompletion(hook.Kind) || started.IsZero() || started.Before(rel.Info.LastDeployed)
	})
}

// dueOnce reports whether a hook is due in just one of two rounds. The record of one that is due in both does not say which it has run in.
func dueOnce(hook *release.Hook, before, after []release.HookEvent) bool {
	return (countEvents(hook, before...) > 0) != (countEvents(hook, after...) > 0)
}

// repeats reports whether two revisions give their hooks the same work: they have the same inputs, or the same values, objects
// and hooks. The content of Secrets does not count there, since many charts generate that anew in each render.
func repeats(a, b payload) bool {
	return sameInputs(a, b) || sameValues(a.Config, b.Config) && slices.EqualFunc(documents(a.Release), documents(b.Release), func(a, b document) bool {
		if a.GetKind() == "Secret" && b.GetKind() == "Secret" {
			return a.GetName() == b.GetName()
		}
		return equality.Semantic.DeepEqual(a.Object, b.Object)
	})
}

// heirOf returns the hook of a new revision that does the work of one of an earlier revision's, which it [repeats].
// That is the hook of the same name or, as a name may hold the revision's number, in the same place among its template's.
// It returns nil if there is none, or if one of the new revision's objects has the new name, and so may wait for that very Job.
func heirOf(hook *release.Hook, earlier, next *release.Release) *release.Hook {
	alike := func(rel *release.Release) []*release.Hook {
		return slices.DeleteFunc(slices.Clone(rel.Hooks), func(other *release.Hook) bool {
			return other.Path != hook.Path || other.Kind != hook.Kind || !slices.Equal(other.Events, hook.Events)
		})
	}
	were, are := alike(earlier), alike(next)
	if slices.ContainsFunc(are, func(other *release.Hook) bool { return other.Name == hook.Name }) {
		namedOtherwise := func(other *release.Hook) bool { return other.Name != hook.Name }
		were, are = slices.DeleteFunc(were, namedOtherwise), slices.DeleteFunc(are, namedOtherwise)
	}
	if len(were) != len(are) {
		return nil
	}
	heir := are[slices.Index(were, hook)]
	if heir.Name != hook.Name && strings.Contains(next.Manifest, heir.Name) {
		return nil
	}
	return heir
}
