package helm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/health"
)

// deletePolicies say when a hook may be deleted.
type deletePolicies []release.HookDeletePolicy

func policiesOf(hook *release.Hook) deletePolicies { return hook.DeletePolicies }

// annotatedPolicies reads the policies from a live object, as Helm does from a template.
func annotatedPolicies(annotations map[string]string) (policies deletePolicies) {
	if text, ok := annotations[release.HookDeleteAnnotation]; ok {
		for word := range strings.SplitSeq(text, ",") {
			policies = append(policies, release.HookDeletePolicy(strings.ToLower(strings.TrimSpace(word))))
		}
	}
	return policies
}

// allow reports whether the policies include one. None means before-hook-creation.
func (p deletePolicies) allow(policy release.HookDeletePolicy) bool {
	return slices.Contains(p, policy) || len(p) == 0 && policy == release.HookBeforeHookCreation
}

func runsToCompletion(kind string) bool { return kind == "Job" || kind == "Pod" }

// mayHoldData is true of storage and Secrets, and of the kinds that may own those.
func mayHoldData(obj *unstructured.Unstructured) bool {
	o := nameOf(obj)
	return isStore(o) || o.Kind == "Secret" || isStatefulSet(o) || isCustom(o)
}

// isPermanent is true of the kinds that no policy deletes, as other objects would go with them.
func isPermanent(kind string) bool { return kind == "CustomResourceDefinition" || kind == "Namespace" }

// whyHookIsKept says why a removal leaves one of the release's hook objects, or
// returns "" for one that holds no data and that the chart treats as disposable.
func whyHookIsKept(live *unstructured.Unstructured) string {
	policies := annotatedPolicies(live.GetAnnotations())
	switch {
	case runsToCompletion(live.GetKind()), policies.allow(release.HookSucceeded):
		return ""
	case mayHoldData(live):
		return "a hook that may hold data"
	case !policies.allow(release.HookBeforeHookCreation):
		return "a hook that its delete policy keeps"
	}
	return ""
}

// hookConflict is an object that has the name of a hook which is about to be made.
type hookConflict struct {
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
func (c hookConflict) isOurs() bool {
	by := owner(c.live.GetAnnotations())
	return by == c.release || by == "" && c.started
}

// resolution is what to do about a [hookConflict].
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
func (c hookConflict) resolve() (resolution, error) {
	kind, annotations := c.live.GetKind(), c.live.GetAnnotations()
	by := owner(annotations)
	another := by != "" && by != c.release
	switch {
	case isPermanent(kind):
		return keep, nil
	case c.live.GetDeletionTimestamp() != nil:
		return replace, nil
	case another && (!isHook(annotations) || isStore(nameOf(c.live)) || !c.policies.allow(release.HookBeforeHookCreation)):
		return 0, fmt.Errorf("it belongs to release %s", by)
	case by == "" && !isHook(annotations) && (!c.listItem || !c.started):
		return 0, errors.New("it is neither a hook nor a release's")
	case by == "" && isStore(nameOf(c.live)) && !c.started:
		return 0, fmt.Errorf("no revision of the release made it (if it is meant for the release, annotate it with %s=%s)", hookOfAnnotation, c.release)
	case c.completed && (!c.changed || mayHoldData(c.live)):
		return keep, nil
	case runsToCompletion(kind):
		return c.resolveRun()
	case c.policies.allow(release.HookBeforeHookCreation), isHook(annotations) && c.policies.allow(release.HookSucceeded):
		return replace, nil
	}
	return keep, nil
}

// resolveRun decides for a Job or a Pod. No policy replaces one before it has ended.
func (c hookConflict) resolveRun() (resolution, error) {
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
