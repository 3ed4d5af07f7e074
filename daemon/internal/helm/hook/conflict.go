package hook

import (
	"errors"
	"fmt"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
)

// conflict is an object that has the name of a hook which is about to be made.
type conflict struct {
	live     *unstructured.Unstructured
	release  string
	policies deletePolicies
	// started is set if an earlier revision of the release has started this hook.
	started bool
	// completed is set for an install hook that an earlier try at the install completed.
	completed bool
	// changed is set if the chart now renders that hook differently.
	changed bool
	// listItem is set for an item of a List, which Helm does not mark as a hook.
	listItem bool
	// unreported is set if the object was made for the newest revision, which never learnt of its success.
	unreported bool
	// awaited is set if the object is a run that this try has waited for.
	awaited bool
}

// isOurs reports whether the release has made the object.
func (c conflict) isOurs() bool {
	by := manifest.Owner(c.live.GetAnnotations())
	return by == c.release || by == "" && c.started
}

// resolution is what to do about a [conflict].
type resolution int

const (
	// replace deletes the object, and makes the hook.
	replace resolution = iota
	// keep lets the object stand for the hook.
	keep
	// await waits for the object's run to end, and decides again.
	await
)

// resolve lets an object go only by the hook's own policy. An error says why the hook cannot be made.
func (c conflict) resolve() (resolution, error) {
	kind, annotations := c.live.GetKind(), c.live.GetAnnotations()
	by := manifest.Owner(annotations)
	another := by != "" && by != c.release
	switch {
	case isPermanent(kind):
		return keep, nil
	case c.live.GetDeletionTimestamp() != nil:
		return replace, nil
	case another && (!manifest.IsHook(annotations) || data.IsStore(object.NameOf(c.live)) || !c.policies.allow(release.HookBeforeHookCreation)):
		return 0, fmt.Errorf("it belongs to release %s", by)
	case by == "" && !manifest.IsHook(annotations) && (!c.listItem || !c.started):
		return 0, errors.New("it is neither a hook nor a release's")
	case by == "" && data.IsStore(object.NameOf(c.live)) && !c.started:
		return 0, fmt.Errorf("no revision of the release made it (if it is meant for the release, annotate it with %s=%s)", manifest.HookOfAnnotation, c.release)
	case c.completed && (!c.changed || mayHoldData(c.live)):
		return keep, nil
	case RunsToCompletion(kind):
		return c.resolveRun()
	case c.policies.allow(release.HookBeforeHookCreation), manifest.IsHook(annotations) && c.policies.allow(release.HookSucceeded):
		return replace, nil
	}
	return keep, nil
}

// resolveRun decides for a Job or a Pod. No policy replaces one before it has ended.
func (c conflict) resolveRun() (resolution, error) {
	missing, failure := health.Completed(c.live)
	switch {
	case missing != "":
		return await, nil
	case failure == nil && c.unreported && c.awaited:
		return keep, nil
	case c.policies.allow(release.HookBeforeHookCreation),
		failure == nil && c.policies.allow(release.HookSucceeded),
		failure != nil && c.policies.allow(release.HookFailed):
		return replace, nil
	case failure != nil:
		return 0, fmt.Errorf("its delete policy keeps it after %w", failure)
	case c.unreported:
		return keep, nil
	}
	return 0, errors.New("its delete policy keeps it after it has succeeded")
}
