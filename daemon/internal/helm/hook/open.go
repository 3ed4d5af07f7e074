package hook

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// State is how the Job or the Pod of a hook stands in the cluster.
type State string

// The states.
const (
	Running State = "Running"
	// Stalled has not ended, but none of its containers runs, and one of its pods is in trouble.
	Stalled   State = "Stalled"
	Succeeded State = "Succeeded"
	Failed    State = "Failed"
	Gone      State = "Gone"
)

// Ended reports whether the run will do no more work.
func (s State) Ended() bool { return s != Running && s != Stalled }

// Seen is a run as it is in the cluster.
type Seen struct {
	events.Hook
	// Revision is the number of the revision that started it.
	Revision int
	State    State
}

// CutShort returns the runs that a revision's try was waiting for when it ended, and never nil. The revision is nil if the
// try wrote none. The record calls a run failed also if a timeout or a cancel stopped the wait for it, so stopped says which is meant.
func CutShort(r *history.Revision, stopped bool) []events.Hook {
	hooks := []events.Hook{}
	if r == nil {
		return hooks
	}
	for _, hook := range runsStartedBy(r.Release) {
		if phase := hook.LastRun.Phase; phase == release.HookPhaseRunning || phase == release.HookPhaseFailed && stopped {
			hooks = append(hooks, describe(r, hook)...)
		}
	}
	return hooks
}

// LookAtOpen says what has become of the runs that a release's revisions started and did not see succeed, newest first. It changes nothing.
func LookAtOpen(ctx context.Context, objects *object.Client, h *history.History) (all []Seen, _ error) {
	h, err := h.WithOpenHooks(ctx)
	if err != nil {
		return nil, err
	}
	// The object under a name is that of the newest revision to have started one.
	taken := map[events.Object]bool{}
	for _, revision := range slices.Backward(h.Revisions) {
		for _, hook := range runsStartedBy(revision.Release) {
			if hook.LastRun.Phase == release.HookPhaseSucceeded {
				for _, described := range describe(revision, hook) {
					taken[described.Object] = true
				}
				continue
			}
			found, err := lookAt(ctx, objects, h.Name, revision, hook)
			if err != nil {
				return nil, err
			}
			for _, seen := range found {
				if !taken[seen.Object] {
					taken[seen.Object], all = true, append(all, seen)
				}
			}
		}
	}
	deleting, err := lookAtDeleteHooks(ctx, objects, h)
	// A hook that has succeeded in an upgrade may be running again for an uninstall.
	deleting = slices.DeleteFunc(deleting, func(seen Seen) bool {
		return slices.ContainsFunc(all, func(listed Seen) bool { return listed.Object == seen.Object })
	})
	return append(all, deleting...), err
}

// lookAtDeleteHooks returns the runs of an uninstall that have not ended. No record says whether one was started.
func lookAtDeleteHooks(ctx context.Context, objects *object.Client, h *history.History) (all []Seen, _ error) {
	if h.Latest() == nil {
		return nil, nil
	}
	for _, hook := range h.Latest().Hooks {
		onDelete := slices.Contains(hook.Events, release.HookPreDelete) || slices.Contains(hook.Events, release.HookPostDelete)
		if !onDelete || !RunsToCompletion(hook.Kind) {
			continue
		}
		found, err := lookAt(ctx, objects, h.Name, h.Latest(), hook)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(found, func(seen Seen) bool { return seen.State.Ended() })...)
	}
	return all, nil
}

func lookAt(ctx context.Context, objects *object.Client, name events.Release, revision *history.Revision, hook *release.Hook) (all []Seen, _ error) {
	runs, err := findRuns(ctx, objects, name, revision, hook)
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		for _, described := range describe(revision, hook) {
			all = append(all, Seen{described, revision.Version, Gone})
		}
	}
	for _, run := range runs {
		all = append(all, Seen{events.Hook{Object: run.Object, On: eventsOf(hook)}, revision.Version, stateOf(ctx, objects, run.Subject)})
	}
	return all, nil
}

func stateOf(ctx context.Context, objects *object.Client, s health.Subject) State {
	switch missing, failure := health.Completed(s.Seen); {
	case failure != nil:
		return Failed
	case missing == "":
		return Succeeded
	}
	// A run whose pods cannot be read counts as one that is at work.
	if run, err := objects.RunOf(ctx, s); err == nil && run.Stalled {
		return Stalled
	}
	return Running
}

// describe names the objects of a hook as its revision has them.
func describe(r *history.Revision, hook *release.Hook) (hooks []events.Hook) {
	for _, d := range r.ObjectsOf(hook).Documents() {
		o := object.NameOf(d.Unstructured)
		o.Namespace, o.Name = cmp.Or(o.Namespace, r.Namespace), cmp.Or(d.GetName(), d.GetGenerateName()+"*")
		hooks = append(hooks, events.Hook{Object: o, On: eventsOf(hook)})
	}
	return hooks
}

func eventsOf(hook *release.Hook) string {
	var names []string
	for _, event := range hook.Events {
		names = append(names, event.String())
	}
	return strings.Join(names, ",")
}
