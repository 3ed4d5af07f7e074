package hook

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/object"
)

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
		return !RunsToCompletion(hook.Kind) || started.IsZero() || started.Before(rel.Info.LastDeployed)
	})
}

// isDueOnce reports whether a hook is due in just one of the rounds. The record of one that is due in both does not say which it has run in.
func (p *Plan) isDueOnce(hook *release.Hook) bool {
	return p.Before.includes(hook) != p.After.includes(hook)
}

// repeats reports whether two revisions give their hooks the same work: they have the same inputs, or the same values, objects
// and hooks. The content of Secrets does not count there, since many charts generate that anew in each render.
func repeats(a, b *history.Revision) bool {
	same := func(a, b object.Document) bool {
		if a.GetKind() == "Secret" && b.GetKind() == "Secret" {
			return a.GetName() == b.GetName()
		}
		return equality.Semantic.DeepEqual(a.Object, b.Object)
	}
	return history.SameInputs(a, b) ||
		history.SameValues(a.Config, b.Config) && slices.EqualFunc(a.WithHooks().Documents(), b.WithHooks().Documents(), same)
}

// successorOf returns the hook of a new revision that does the work of one of an earlier revision's, which it [repeats].
// That is the hook of the same name or, as a name may hold the revision's number, in the same place among its template's.
// It returns nil if there is none, or if one of the new revision's objects has the new name, and so may wait for that very Job.
func successorOf(hook *release.Hook, earlier, next *release.Release) *release.Hook {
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
	successor := are[slices.Index(were, hook)]
	if successor.Name != hook.Name && strings.Contains(next.Manifest, successor.Name) {
		return nil
	}
	return successor
}
