package change

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// Weigh says what deleting one live object would do to stored data.
func (p *Planner) Weigh(ctx context.Context, live *unstructured.Unstructured) (data.Item, error) {
	items, err := p.guard.Weigh(ctx, live)
	if err != nil {
		return data.Item{}, err
	}
	return items[0], nil
}

// InspectGuarded is [Planner.Inspect], and then keeps an object that holds stored data or belongs with it.
func (p *Planner) InspectGuarded(ctx context.Context, o events.Object) (Leftover, error) {
	l, err := p.Inspect(ctx, o)
	weighed := []Leftover{l}
	if err == nil {
		err = p.weighData(ctx, weighed)
	}
	if err == nil {
		err = p.weighSecrets(ctx, weighed)
	}
	return weighed[0], err
}

// weighData weighs the leftovers that are to be deleted, and keeps those that must stay.
func (p *Planner) weighData(ctx context.Context, leftovers []Leftover) error {
	weighed, objects := pick(leftovers, func(l Leftover) bool { return l.Action == Delete })
	items, err := p.guard.Weigh(ctx, objects...)
	for i, item := range items {
		item.Manual = item.Stays && p.task.Operation == events.Remove // the record may go with the package
		p.setData(weighed[i], item.Verdict)
	}
	return err
}

// weighSecrets weighs the Secrets among some leftovers that have been through [Planner.weighData].
func (p *Planner) weighSecrets(ctx context.Context, leftovers []Leftover) error {
	weighed, secrets := pick(leftovers, func(l Leftover) bool {
		return object.IsSecret(l.Object) && l.Action == Delete && !l.Hook && !l.Terminating && l.Data.Holds == ""
	})
	if len(secrets) == 0 {
		return nil
	}
	others := make([]data.Weighed, len(leftovers))
	for i, l := range leftovers {
		others[i] = data.Weighed{Live: l.Seen, Verdict: l.Data}
	}
	verdicts, err := p.guard.WeighSecrets(ctx, secrets, others)
	for i, verdict := range verdicts {
		p.setData(weighed[i], verdict)
	}
	return err
}

// pick returns the leftovers that match, and their live objects.
func pick(leftovers []Leftover, match func(Leftover) bool) (picked []*Leftover, objects []*unstructured.Unstructured) {
	for i, l := range leftovers {
		if match(l) {
			picked = append(picked, &leftovers[i])
			objects = append(objects, l.Seen)
		}
	}
	return picked, objects
}

func (p *Planner) setData(l *Leftover, verdict data.Verdict) {
	l.Data = verdict
	l.Postponed = verdict.Loses() && p.task.postponesDataLoss()
	if verdict.Stays {
		l.keep(verdict.Why())
	}
	if claims := verdict.KeptWith(l.Seen); claims != "" && l.KeepsData() {
		l.Annotations = map[string]string{data.KeptWithAnnotation: claims}
	}
}

// RetainClaims changes what some targets want, so that no StatefulSet among them deletes claims by scaling
// down, whatever the user has allowed: claims go only once the operation has succeeded. It returns those at stake.
func (p *Planner) RetainClaims(ctx context.Context, serverSide bool, targets ...*object.Target) ([]data.Item, error) {
	guard := p.guard
	guard.Consent = false
	return p.retainClaims(ctx, guard, serverSide, targets...)
}

func (p *Planner) retainClaims(ctx context.Context, guard data.Guard, serverSide bool, targets ...*object.Target) (surplus []data.Item, _ error) {
	for _, t := range targets {
		if !data.IsStatefulSet(t.Object) {
			continue
		}
		if t.Stale && data.MakesClaims(t.Want) {
			if err := p.cluster.Read(ctx, t); err != nil {
				return nil, err
			}
		}
		own, err := guard.Surplus(ctx, t.Seen, p.predictScaling(ctx, t, serverSide))
		if err == nil && slices.ContainsFunc(own, func(claim data.Item) bool { return claim.Stays }) {
			err = data.Retain(t.Want)
		}
		if err != nil {
			return nil, err
		}
		surplus = append(surplus, own...)
	}
	return surplus, nil
}

// predictScaling returns a StatefulSet as writing its target would leave it.
func (p *Planner) predictScaling(ctx context.Context, t *object.Target, serverSide bool) *unstructured.Unstructured {
	switch {
	case t.Seen == nil, !serverSide && p.task.Policy.ForceReplace:
		return t.Want
	case serverSide && p.isKeptData(t.Object):
		// The deployed revision lacks it, so only the server knows which fields the write takes away.
		if written, err := p.cluster.DryRun(ctx, t, p.task.WriteOptions(true)); err == nil {
			return written
		}
	}
	return t.Plan(serverSide).Predicted
}

// ScaleDown returns the change that deletes the claims which the planner's revision, a deployed one, has no pods for.
// Its writes give the StatefulSets that were made to retain those claims the chart's policy again.
func (p *Planner) ScaleDown(ctx context.Context) (*Change, error) {
	sets := slices.DeleteFunc(p.next.Objects().Select(data.IsStatefulSet), func(d object.Document) bool { return !data.DeletesWhenScaled(d.Unstructured) })
	c := &Change{}
	err := p.addWrites(ctx, c, sets, nil)
	c.Writes = slices.DeleteFunc(c.Writes, func(w *Write) bool { return w.Seen == nil || data.DeletesWhenScaled(w.Seen) })
	return c, cmp.Or(p.next.Objects().Err, err, c.Refusal())
}

// WithSurplus adds to a list of kept data the claims that StatefulSets have no pods for.
func WithSurplus(kept []events.Object, surplus []data.Item) []events.Object {
	kept = slices.Clone(kept)
	for _, claim := range surplus {
		if data.IsStore(claim.Object) && !slices.Contains(kept, claim.Object) {
			kept = append(kept, claim.Object)
		}
	}
	return kept
}

// isSurplusClaim reports whether a claim is on record because a StatefulSet of the release was kept from deleting it.
func (p *Planner) isSurplusClaim(ctx context.Context, o events.Object) (bool, error) {
	if !p.isKeptData(o) {
		return false, nil
	}
	holders, err := p.claimHolders(ctx)
	return slices.ContainsFunc(holders, func(set data.Workload) bool { return set.Makes(o) }), err
}
