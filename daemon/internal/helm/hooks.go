package helm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/release"
)

// runHooks runs a revision's hooks for a delete event as Helm does: by weight
// and name, one at a time, honouring their delete policies.
func (w *work) runHooks(rel *release.Release, event release.HookEvent) error {
	hooks := slices.DeleteFunc(slices.Clone(rel.Hooks), func(h *release.Hook) bool { return !slices.Contains(h.Events, event) })
	slices.SortStableFunc(hooks, func(a, b *release.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})

	var spent kube.ResourceList
	for _, hook := range hooks {
		resources, err := w.runHook(hook)
		if err != nil {
			return fmt.Errorf("%s hook %s: %w", event, hook.Path, errors.Join(err, w.deleteHooks(spent)))
		}
		if deletes(hook, release.HookSucceeded) {
			spent = append(spent, resources...)
		}
	}
	return w.deleteHooks(spent)
}

func (w *work) runHook(hook *release.Hook) (kube.ResourceList, error) {
	resources, err := w.kube.Build(strings.NewReader(hook.Manifest), false)
	if err != nil {
		return nil, err
	}
	if deletes(hook, release.HookBeforeHookCreation) {
		if err := w.deleteHooks(resources); err != nil {
			return nil, err
		}
	}
	if _, err := w.kube.Create(resources); err != nil {
		return nil, err
	}
	err = w.kube.WatchUntilReady(resources, 0)
	if err != nil && w.ctx.Err() == nil && deletes(hook, release.HookFailed) {
		err = errors.Join(err, w.deleteHooks(resources))
	}
	return resources, err
}

func deletes(hook *release.Hook, policy release.HookDeletePolicy) bool {
	byDefault := len(hook.DeletePolicies) == 0 && policy == release.HookBeforeHookCreation
	return hook.Kind != "CustomResourceDefinition" && (byDefault || slices.Contains(hook.DeletePolicies, policy))
}

func (w *work) deleteHooks(resources kube.ResourceList) error {
	if _, errs := w.kube.Delete(resources); len(errs) > 0 {
		return errors.Join(errs...)
	}
	return w.kube.WaitForDelete(resources, 0)
}
