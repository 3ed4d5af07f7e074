package change

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// whyRevised says why the new revision would not only repeat the newest one, or returns "". It is
// the upgrade's own render, so capabilities and lookups are as the cluster has them.
func (p *Planner) whyRevised(c *Change) string {
	last, description := p.history.Latest(), p.task.Options.Description
	switch {
	case p.next.Is(release.StatusPendingRollback):
		return "it is rolled back"
	case p.next.Is(release.StatusPendingInstall):
		return "it is not installed"
	case !last.Is(release.StatusDeployed):
		return fmt.Sprintf("its revision %d is %s", last.Version, last.Info.Status)
	case len(c.CRDs)+len(c.Unserved) > 0, !history.SameContent(last, p.next):
		return ContentChanged
	case p.task.Policy.Force:
		return "--force asks for a new revision"
	case !last.IsOf(p.task.Package):
		return fmt.Sprintf("another tool or package made its revision %d", last.Version)
	case description != "" && description != last.Info.Description,
		last.IsServerSide() != p.next.IsServerSide(),
		!maps.Equal(last.UserLabels(), p.next.UserLabels()):
		return "the labels, the description or the apply method of Helm's record have changed"
	}
	return ""
}

// whyClusterDiffers says why a revision that repeats the newest one is needed all the same, or returns "". In doubt, it is.
func (p *Planner) whyClusterDiffers(ctx context.Context, c *Change) string {
	const differ = "its objects are not as deployed"
	targets := Targets(c.Writes)
	same, _ := object.Map(targets, func(t *object.Target) (bool, error) { return p.isAsWanted(ctx, *t), nil })
	if slices.Contains(same, false) {
		return differ
	}
	if !p.cluster.Holds(ctx, object.Subjects(targets), p.task.Readiness()) {
		return "it is not ready"
	}
	if slices.ContainsFunc(c.Next.Namespaces, func(n *corev1.Namespace) bool { return p.changesNamespace(ctx, n.Name) }) {
		return differ
	}
	if lost, err := c.Hooks.FindLost(ctx, p.cluster); err != nil || len(lost) > 0 {
		return "the objects of its hooks are not as deployed"
	}
	if !c.Leftovers.isDone() {
		return differ
	}
	return ""
}

// isAsWanted reports whether writing an object of an unchanged chart would leave it as it is.
func (p *Planner) isAsWanted(ctx context.Context, t object.Target) bool {
	if t.Seen == nil {
		return false
	}
	t.Applied = nil // that is what it wants, so there is no field to take away
	after, err := object.Predict(ctx, p.cluster, &t, p.task.WriteOptions(p.next.IsServerSide()))
	return err == nil && len(compare.Objects(t.Seen, after)) == 0
}

// NeedsNoWrite reports whether an upgrade can pass over an object: the chart has it just as the deployed revision
// does, no failed revision has been at it since, and the cluster has it as that left it. --force writes every object.
func (p *Planner) NeedsNoWrite(t *object.Target) bool {
	if p.task.Step.Kind != events.StepApply || p.task.Policy.Force || !p.next.IsServerSide() || !p.history.Latest().Is(release.StatusDeployed) || !p.deployed()[t.Object] {
		return false
	}
	applied := p.Applied(t.Object).DeepCopy()
	manifest.MarkOwned(applied, p.history.Name)
	applied.SetNamespace(t.Namespace)
	return reflect.DeepEqual(applied, t.Want) && t.IsAppliedBy(p.task.FieldManager())
}

// initialNamespaces are Kubernetes' own, which Zarf never adopts.
var initialNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}

// AdoptsNamespace reports whether the step gives a namespace that exists the labels of a new one.
func (t Task) AdoptsNamespace(name string) bool {
	return t.Options.ManageNamespaces && t.TakesOwnership() && !slices.Contains(initialNamespaces, name)
}

// changesNamespace reports whether the revision would create or adopt a namespace.
func (p *Planner) changesNamespace(ctx context.Context, name string) bool {
	adopts := p.task.AdoptsNamespace(name)
	if name == p.next.Namespace && !adopts {
		return false // the release's records are in it
	}
	live, err := p.cluster.Find(ctx, events.Object{Kind: "Namespace", Name: name})
	if live.Seen == nil {
		return !apierrors.IsForbidden(err)
	}
	return adopts && live.Seen.GetLabels()[manifest.ManagedByLabel] != "zarf"
}
