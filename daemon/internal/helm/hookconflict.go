package helm

import (
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/events"
)

// resolveConflict deals with an existing object that has the name of one of a hook's.
// It reports whether that object stays, and stands for the new one. awaited is as in [hookConflict].
func (r hookRunner) resolveConflict(hook *release.Hook, t *target, awaited bool) (stays bool, err error) {
	if t.Name == "" {
		return false, nil
	}
	subject := t.Subject
	live, err := r.fetch(&subject)
	if live == nil {
		return false, err
	}
	subject.Seen, subject.UID = live, live.GetUID()
	conflict := r.conflictWith(hook, live)
	conflict.awaited = awaited
	refuse := func(why error) error {
		return fmt.Errorf("%s already exists, and %w; rename the hook, or delete the object if nobody needs it: %s", subject.Object, why, deleteCommand(subject.Object))
	}

	resolution, err := conflict.resolve()
	switch {
	case err != nil:
		return false, refuse(err)
	case resolution == replace:
		holdsData, err := r.keepsData(live)
		switch {
		case err != nil:
			return false, err
		case !holdsData:
			return false, r.deleteAtOnce(subject)
		case runsToCompletion(subject.Kind):
			return false, refuse(errors.New("stored data would go with it, which only --delete-data allows"))
		}
	case resolution == await:
		if _, err := r.awaitRun(subject, runTerms{policies: conflict.policies, ours: conflict.isOurs()}); err != nil {
			return false, fmt.Errorf("%s already exists: %w", subject.Object, err)
		}
		return r.resolveConflict(hook, t, true)
	case !runsToCompletion(hook.Kind) && (!conflict.completed || conflict.changed):
		r.Warn(fmt.Sprintf("the hook %s already exists, and stays as it is; to have it made anew, first run: %s", subject.Object, deleteCommand(subject.Object)))
	}
	t.Seen = live
	return true, nil
}

func (r hookRunner) conflictWith(hook *release.Hook, live *unstructured.Unstructured) hookConflict {
	c := hookConflict{
		live: live, release: r.Step.Release.String(), policies: policiesOf(hook),
		started: r.started()[r.object(live, r.Step.Release.Namespace)], listItem: hook.Kind != live.GetKind(),
	}
	if earlier := r.completed[hook]; earlier != nil {
		c.completed, c.changed = true, earlier.Manifest != hook.Manifest
	}
	if latest := r.before.latest(); latest != nil {
		created := live.GetCreationTimestamp()
		c.unreported = !created.Before(&r.before.records[latest.Version].CreationTimestamp) &&
			slices.ContainsFunc(latest.Hooks, func(h *release.Hook) bool {
				return h.Manifest == hook.Manifest && h.LastRun.Phase != release.HookPhaseSucceeded && startedFor(h, r.Step.Kind)
			})
	}
	return c
}

// startedFor reports whether a hook may have been started for a kind of step.
// An uninstall stores no revision between its hooks, so there any may have been.
func startedFor(hook *release.Hook, kind events.StepKind) bool {
	return kind == events.StepUninstall || !hook.LastRun.StartedAt.IsZero()
}

// startedHooks returns the objects of the hooks that a revision on record has started.
func (w *work) startedHooks(h *history) map[events.Object]bool {
	started := map[events.Object]bool{}
	for i, rel := range h.revisions {
		// The revision that ran the install hooks may have been trimmed.
		followsInstall := i == 0 && rel.Version > 1
		for _, hook := range rel.Hooks {
			if hook.LastRun.StartedAt.IsZero() && (!followsInstall || !runsOnlyAtInstall(hook)) {
				continue
			}
			documents, _ := parse(hook.Manifest)
			for _, o := range w.objects(documents, rel.Namespace) {
				started[o] = true
			}
		}
	}
	return started
}
