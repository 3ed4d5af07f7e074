package change

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/hook"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Records is what an uninstall reads of other releases. [history.Store] describes the methods.
type Records interface {
	Read(context.Context, events.Release) (*history.History, error)
	EachInUse(ctx context.Context, namespace string, fn func(events.Release, *history.Revision)) error
}

// Removal decides which of a release's objects an uninstall deletes. That goes in passes, between which hooks
// run and operators finalize their resources, so each pass asks again. [Removal.Change] is all of them at once.
type Removal struct {
	planner *Planner
	records Records
	// listed holds the objects of the newest revision, hooks aside.
	listed object.Set
	// spared says why some objects stay, where their annotations do not.
	spared map[events.Object]string
	// hookUsers is read only if there is a hook to delete.
	hookUsers *hookUsers
}

// Removal returns the decisions of an uninstall. The planner has no new revision.
func (p *Planner) Removal(records Records) *Removal {
	latest := p.history.Latest()
	r := &Removal{planner: p, records: records, listed: latest.Listed(p.cluster), spared: map[events.Object]string{}}
	if latest == nil {
		return r
	}
	// The revision may not have lived to tell the objects themselves.
	for _, d := range latest.WithHooks().Mentioning(manifest.KeepAnnotation) {
		if manifest.IsKept(d.GetAnnotations()) {
			r.spared[object.NameIn(p.cluster, d.Unstructured, latest.Namespace)] = keptByPolicy
		}
	}
	// The crds folders can take long to parse, and matter only to an object that the revision does not have.
	own := object.SetOf(latest.WithHooks().Names(p.cluster, latest.Namespace))
	if !slices.ContainsFunc(p.inventory(), func(o events.Object) bool {
		return !r.listed[o] && !object.IsNamespace(o) && (!own[o] || object.IsCRD(o))
	}) {
		return r
	}
	for _, o := range latest.ShippedCRDs().Objects().Names(p.cluster, "") {
		if !r.listed[o] {
			r.spared[o] = keptAsCRD
		}
	}
	return r
}

// Change returns all that the uninstall would do, as the cluster stands.
func (r *Removal) Change(ctx context.Context) (*Change, error) {
	p := r.planner
	following, err := r.Following(ctx)
	if err != nil {
		return nil, err
	}
	inUse, err := r.crdsInUse(ctx, following)
	if err != nil {
		return nil, err
	}
	var refusals []Hazard
	for _, used := range inUse {
		if p.task.Operation == events.Prune {
			refusals = append(refusals, failure(CRDInUse, events.Object{}, used))
		} else {
			r.spare(used)
		}
	}
	c, err := r.changeOf(ctx, p.Inventory())
	if err != nil {
		return nil, err
	}
	c.Hazards = append(c.Hazards, refusals...)
	if latest := p.history.Latest(); latest != nil && !latest.Is(release.StatusUninstalled) {
		c.Hooks = hook.ForUninstall(p.history, p.cluster, p.task.Policy.NoHooks)
	}
	ofHooks, err := p.hazardsOfHooks(ctx, c.Hooks, nil)
	c.Hazards = append(c.Hazards, ofHooks...)
	return c, err
}

// Data is the part of [Removal.Change] that is about stored data. It reads only the objects that may hold some.
func (r *Removal) Data(ctx context.Context) (data.Report, error) {
	p := r.planner
	suspects, err := p.guard.Suspects(ctx, slices.DeleteFunc(p.Inventory(), object.IsNamespace), object.SetOf(p.task.Recorded.KeptData))
	if err != nil {
		return data.Report{}, err
	}
	c, err := r.changeOf(ctx, suspects)
	if err != nil {
		return data.Report{}, err
	}
	items := make([]data.Item, len(c.Leftovers.Objects))
	for i, l := range c.Leftovers.Objects {
		items[i] = l.Item()
	}
	return data.ReportOf(items...), nil
}

func (r *Removal) changeOf(ctx context.Context, objects []events.Object) (*Change, error) {
	leftovers, err := r.Inspect(ctx, objects)
	c := &Change{}
	for _, l := range leftovers {
		if (l.Action == Delete || l.Data.Stays) && r.planner.task.Charts.wants(l.Object) {
			l = Leftover{Subject: l.Subject, Action: Keep, Why: movesToAnother}
		}
		c.Leftovers.Objects = append(c.Leftovers.Objects, l)
		c.Hazards = append(c.Hazards, l.losses()...)
	}
	return c, err
}

// Inspect looks objects up, and decides what becomes of each.
func (r *Removal) Inspect(ctx context.Context, objects []events.Object) ([]Leftover, error) {
	p := r.planner
	leftovers, errs := p.inspectEach(ctx, objects)
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	started := p.history.StartedHooks(p.cluster)
	for i := range leftovers {
		if err := r.decide(ctx, &leftovers[i], started); err != nil {
			return nil, err
		}
	}
	if !p.task.NoData {
		if err := p.weighData(ctx, leftovers); err != nil {
			return nil, err
		}
	}
	if err := p.weighSecrets(ctx, leftovers); err != nil {
		return nil, err
	}
	for i, l := range leftovers {
		switch {
		case l.WasAdopted() && p.task.isUndo(), p.restoresKept(l):
			leftovers[i].Action = GiveBack
		case l.Hook && data.IsStore(l.Object) && isUnmarked(l.Seen) && started[l.Object]:
			// Once Helm's records are gone, nothing else would let the release use it again.
			leftovers[i].Annotations = map[string]string{manifest.HookOfAnnotation: p.history.Name.String()}
		}
	}
	return aggregatedRolesFirst(leftovers), nil
}

// decide says what becomes of an object if it holds no stored data. started holds the hooks that the release has run.
func (r *Removal) decide(ctx context.Context, l *Leftover, started object.Set) error {
	p := r.planner
	if l.Seen != nil && p.isUnmarkedData(*l) && !manifest.IsKept(l.Seen.GetAnnotations()) {
		if surplus, err := p.isSurplusClaim(ctx, l.Object); !surplus {
			return err
		}
		l.Action, l.Why = Delete, ""
	} else if l.Action != Delete {
		return nil
	} else if why := r.whyStays(*l, started[l.Object]); why != "" {
		l.keep(why)
	}
	if l.Action == Delete && l.Hook {
		return r.keepIfShared(ctx, l)
	}
	return nil
}

// whyStays says why an object stays that is the release's by its annotations, or returns "".
func (r *Removal) whyStays(l Leftover, started bool) string {
	switch {
	case r.spared[l.Object] != "":
		return r.spared[l.Object]
	case l.Hook && isUnmarked(l.Seen) && l.Seen.GetGenerateName() == "" && !started:
		return "a hook that no revision of the release has run"
	case l.Hook:
		return hook.WhyKept(l.Seen)
	case r.planner.wasOnlyAdopted(l, r.listed[l.Object]):
		return wasAdopted
	case l.controlled && !r.listed[l.Object]:
		return "a controller has made it since"
	}
	return ""
}

// Unspared lists the release's objects that match, and are not known to stay.
func (r *Removal) Unspared(match func(events.Object) bool) []events.Object {
	return slices.DeleteFunc(r.planner.Inventory(), func(o events.Object) bool { return r.spared[o] != "" || !match(o) })
}

// Following is the custom resources that a release which is still to be uninstalled has of another release's CRDs.
type Following struct {
	Removal *Removal
	Objects []events.Object
}

// Following returns the resources that have to go before the release's CRDs and their operator do.
func (r *Removal) Following(ctx context.Context) (all []Following, _ error) {
	p := r.planner
	groups := map[string]bool{}
	for _, o := range p.inventory() {
		if _, group, ok := strings.Cut(o.Name, "."); ok && object.IsCRD(o) {
			groups[group] = true
		}
	}
	if len(groups) == 0 {
		return nil, nil
	}
	for name, recorded := range p.task.following() {
		h, err := r.records.Read(ctx, name)
		if err != nil {
			return nil, err
		}
		task := p.task
		task.Step.Release, task.Recorded, task.NoData = name, recorded, false
		other := NewPlanner(p.cluster, task, h, nil)
		all = append(all, Following{other.Removal(r.records), slices.DeleteFunc(other.Inventory(), func(o events.Object) bool { return !groups[o.Group] })})
	}
	return all, nil
}

// CheckCRDs returns an error if one of the release's CRDs would still have resources after the uninstall.
func (r *Removal) CheckCRDs(ctx context.Context, following []Following) error {
	inUse, err := r.crdsInUse(ctx, following)
	if len(inUse) > 0 {
		return inUse[0]
	}
	return err
}

// SpareCRDs keeps the CRDs that would still have resources after the uninstall.
func (r *Removal) SpareCRDs(ctx context.Context, following []Following) error {
	inUse, err := r.crdsInUse(ctx, following)
	for _, used := range inUse {
		r.spare(used)
	}
	return err
}

func (r *Removal) spare(used *crdInUseError) {
	r.spared[used.crd] = "it would take with it " + object.Enumerate(used.resources)
}

func (r *Removal) crdsInUse(ctx context.Context, following []Following) ([]*crdInUseError, error) {
	crds, err := r.Inspect(ctx, r.Unspared(object.IsCRD))
	for _, crd := range crds {
		if crd.Action == Keep && !crd.Data.Stays { // it can be a megabyte, and need not be read again until the end
			r.spared[crd.Object] = crd.Why
		}
	}
	if !slices.ContainsFunc(crds, func(l Leftover) bool { return l.Action == Delete }) {
		return nil, err
	}
	var all []Leftover
	for _, f := range append(slices.Clip(following), Following{r, r.planner.inventory()}) {
		among := object.SetOf(f.Objects)
		leftovers, err := f.Removal.Inspect(ctx, f.Removal.Unspared(func(o events.Object) bool { return among[o] }))
		if err != nil {
			return nil, err
		}
		all = append(all, leftovers...)
	}
	return r.planner.crdsInUse(ctx, all)
}

// DeletionRounds splits the objects that are to be deleted, so that an application can use its database until it has shut
// down. The workloads that hold no claim go first, with the webhooks and APIs that they may serve, if there are any that do.
func DeletionRounds(going []Leftover) [][]Leftover {
	holdsClaims := func(l Leftover) bool {
		w, ok := data.AsWorkload(l.Seen)
		return data.IsStore(l.Object) || ok && w.HoldsClaims()
	}
	isStateless := func(l Leftover) bool {
		_, ok := data.AsWorkload(l.Seen)
		return ok && !holdsClaims(l)
	}
	if !slices.ContainsFunc(going, holdsClaims) || !slices.ContainsFunc(going, isStateless) {
		return [][]Leftover{going}
	}
	var first, rest []Leftover
	for _, l := range going {
		if isStateless(l) || l.Group == "admissionregistration.k8s.io" || l.Group == "apiregistration.k8s.io" {
			first = append(first, l)
		} else {
			rest = append(rest, l)
		}
	}
	return [][]Leftover{first, rest}
}
