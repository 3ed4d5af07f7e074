package change

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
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
	t.Applied = func() merge.Applied { return merge.Applied{t.Want} } // which spares parsing the deployed revision
	serverSide := p.next.IsServerSide()
	w, plan := Write{Target: &t}, t.Plan(serverSide)
	var err error
	w.After, err = object.Predict(ctx, p.cluster, &t, plan, p.task.WriteOptions(serverSide))
	if mayOnlyRead(err) && p.task.Preview {
		w.findFields(plan, true) // which passes over what a webhook has changed
		return len(w.Fields) == 0
	}
	return err == nil && len(compare.Objects(t.Seen, w.After)) == 0
}

// NeedsNoWrite reports whether an upgrade can pass over an object, because the deployed revision
// has applied just the same to it, and nobody has written to it since. --force writes every object.
func (p *Planner) NeedsNoWrite(t *object.Target) bool {
	if p.task.Step.Kind != events.StepApply || p.task.Policy.Force || !p.next.IsServerSide() || p.history.Deployed() == nil {
		return false
	}
	receipts := p.history.Deployed().Receipts
	if len(receipts) == 0 {
		return false
	}
	_, found := slices.BinarySearch(receipts, t.Receipt(p.task.FieldManager()))
	return found
}

// Receipts returns those that the new revision keeps for [Planner.NeedsNoWrite], once its targets have been written.
func (p *Planner) Receipts(targets []*object.Target) (receipts []string) {
	if !p.next.IsServerSide() {
		return nil
	}
	for _, t := range targets {
		if receipt := t.Receipt(p.task.FieldManager()); receipt != "" {
			receipts = append(receipts, receipt)
		}
	}
	slices.Sort(receipts)
	return receipts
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
