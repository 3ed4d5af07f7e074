package change

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Cluster is all that a change reads of the live objects. [object.Client] describes the methods.
type Cluster interface {
	data.Cluster
	object.Namer
	object.Resolver
	object.DryRunner
	Read(context.Context, *object.Target) error
	ListMany(ctx context.Context, objects []events.Object, selector string) object.Listing
	CachedCRD(ctx context.Context, name string, defines schema.GroupKind) *metav1.PartialObjectMetadata
	ReadOnce(context.Context, *object.Target) error
	Holds(context.Context, []health.Subject, health.Judge) bool
	DropsFields(ctx context.Context, t *object.Target, written *unstructured.Unstructured) bool
}

// Planner works out the change of one task.
type Planner struct {
	// Known may hold objects that have only just been read, which [Planner.Revise] then takes for the revision's.
	Known object.Listing

	cluster Cluster
	task    Task
	// history is the release's, without next. It is whole unless the task [MayGoByOutlines].
	history *history.History
	// next is the revision that the step makes, if any, and remaining the one that the release is left with.
	next, remaining *history.Revision
	// adopted holds the objects that were there before the release, by the ledger or by Helm's records.
	adopted object.Set

	// These are worked out from the revisions at most once, and only if a decision needs them.
	inventory   func() []events.Object
	deployed    func() object.Set
	current     func() object.Set
	applied     func() map[events.Object]merge.Applied
	firstListed func() map[events.Object]int
	// secrets is set by [Planner.Revise].
	secrets secretSources
	holders struct {
		sync.Mutex
		known bool
		all   []data.Workload
	}
	autoscalers autoscalers
	guard       data.Guard
}

// NewPlanner returns a planner for a step that makes the revision next, or none if that is nil.
func NewPlanner(cluster Cluster, task Task, h *history.History, next *history.Revision) *Planner {
	return newPlanner(cluster, task, h, next, next)
}

// AfterFailure returns the planner for cleaning up after the new revision has failed. No stored data may go then.
func (p *Planner) AfterFailure() *Planner {
	task := p.task
	task.Policy.DeleteData = false
	return newPlanner(p.cluster, task, p.history, p.next, p.history.Deployed())
}

func newPlanner(cluster Cluster, task Task, h *history.History, next, remaining *history.Revision) *Planner {
	p := &Planner{cluster: cluster, task: task, history: h, next: next, remaining: remaining}
	p.adopted = object.SetOf(task.Recorded.Adopted, h.AdoptedBeyond(task.Recorded.Adopted))
	p.inventory = sync.OnceValue(p.findInventory)
	p.deployed = sync.OnceValue(func() object.Set { return h.Deployed().Listed(cluster) })
	p.current = sync.OnceValue(func() object.Set { return h.Current().Listed(cluster) })
	p.applied = sync.OnceValue(p.findApplied)
	p.autoscalers.in = map[string]func() (map[events.Object]merge.Scaling, error){}
	p.firstListed = sync.OnceValue(p.findFirstListed)
	p.guard = data.Guard{
		Cluster: cluster, Release: h.Name, Consent: task.AllowsDataLoss(),
		UninstalledLater: func() []events.Release { return slices.Collect(maps.Keys(task.following())) },
		Own:              sync.OnceValue(func() object.Set { return object.SetOf(p.inventory()) }),
		Former:           p.claimHolders,
		Remaining: sync.OnceValues(func() (object.Set, []data.Workload) {
			return remaining.Listed(cluster), workloadsOf(cluster, remaining)
		}),
	}
	if task.Preview {
		p.guard.PreviewOf = task.Package.Package
		p.guard.Planned = func() []data.Workload { return task.Charts.workloadsBeside(h.Name) }
	}
	return p
}

// Inventory lists each object that the ledger or any revision has, in the order of deletion.
func (p *Planner) Inventory() []events.Object { return slices.Clone(p.inventory()) }

func (p *Planner) findInventory() []events.Object {
	all := p.earlierObjects()
	if p.next != nil {
		maps.Copy(all, object.SetOf(p.Objects(nil)))
	}
	return slices.SortedFunc(maps.Keys(all), manifest.CompareForDeletion)
}

// earlierObjects returns the objects and hooks of the stored revisions, and those on record in the ledger.
func (p *Planner) earlierObjects() object.Set {
	set := p.history.Objects(p.cluster)
	maps.Copy(set, object.SetOf(p.task.Recorded.Objects, p.task.Recorded.KeptData))
	return set
}

// Applied returns an object with every field that the deployed revision and those after it may have given it, or nil if none has it.
func (p *Planner) Applied(o events.Object) *unstructured.Unstructured { return p.applied()[o].Union() }

func (p *Planner) findApplied() map[events.Object]merge.Applied {
	applied := map[events.Object]merge.Applied{}
	for _, r := range p.history.SinceDeployed() {
		for _, d := range r.Objects().Documents() {
			o := object.NameIn(p.cluster, d.Unstructured, r.Namespace)
			applied[o] = append(applied[o], d.Unstructured)
		}
	}
	return applied
}

// wasApplied reports whether the deployed revision, or one after it, has an object.
func (p *Planner) wasApplied(o events.Object) bool {
	_, found := p.applied()[o]
	return found
}

// findFirstListed returns, for each object, the number of the oldest revision that lists it.
func (p *Planner) findFirstListed() map[events.Object]int {
	first := map[events.Object]int{}
	for _, r := range slices.Backward(p.history.Revisions) {
		for o := range r.Listed(p.cluster) {
			first[o] = r.Version
		}
	}
	return first
}

// claimHolders returns the workloads of all revisions that hold claims.
func (p *Planner) claimHolders(ctx context.Context) ([]data.Workload, error) {
	p.holders.Lock()
	defer p.holders.Unlock()
	if p.holders.known {
		return p.holders.all, nil
	}
	h, err := p.history.WithClaimHolders(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range append(slices.Clip(h.Revisions), p.next) {
		if r != nil && r.MentionsClaims() {
			p.holders.all = append(p.holders.all, slices.DeleteFunc(workloadsOf(p.cluster, r), func(w data.Workload) bool { return !w.HoldsClaims() })...)
		}
	}
	p.holders.known = true
	return p.holders.all, nil
}

// workloadsOf returns the workloads of a revision, which may be nil, less its hooks.
func workloadsOf(namer object.Namer, r *history.Revision) (all []data.Workload) {
	for _, d := range r.Objects().Mentioning(`"containers"`) {
		if w, ok := data.AsWorkload(d.Unstructured); ok {
			w.SetNamespace(object.NameIn(namer, d.Unstructured, r.Namespace).Namespace)
			all = append(all, w)
		}
	}
	return all
}

func (p *Planner) isKeptData(o events.Object) bool {
	return slices.Contains(p.task.Recorded.KeptData, o)
}

// isOwn reports whether an object's annotations give it to the release.
func (p *Planner) isOwn(live *unstructured.Unstructured) bool {
	return manifest.Owner(live.GetAnnotations()) == p.history.Name.String()
}

func isUnmarked(live *unstructured.Unstructured) bool {
	return manifest.Owner(live.GetAnnotations()) == ""
}
