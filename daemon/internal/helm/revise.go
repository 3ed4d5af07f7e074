package helm

import (
	"context"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/hook"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/events"
)

// renderFunc works out the revision that a try makes, and what becomes of its chart's crds folders.
type renderFunc func(context.Context, *run) (*render.Rendered, change.CRDs, error)

// revise makes a new revision, unless that would change nothing, and gives it its final status. The source is zero in a rollback.
func (c *Client) revise(lifetime context.Context, t Try, source Source, render renderFunc) (events.StepFinished, error) {
	r, err := c.beginUnstuck(lifetime, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if err := c.records.Available(r.history); err != nil {
		return r.outcome(err), nil
	}
	ctx, cancel := r.limit()
	defer cancel()

	v := &revision{run: r, airGap: source.AirGap, before: r.history.Clone()}
	failure := v.plan(ctx, render)
	if failure == nil {
		failure = v.carryOut(ctx)
	}
	if failure == nil && v.change.IsEmpty() {
		c.showNotes(source, r.history.Latest())
		return v.unchanged()
	}
	f, err := r.conclude(causeOf(ctx, failure), v.description())
	switch {
	case err != nil:
	case f.Outcome == events.Succeeded:
		f.Gone, err = v.afterSuccess(ctx)
		c.showNotes(source, v.change.Next.Revision)
	case f.Revision.Exists():
		v.cleanUp()
	}
	f.Kept = r.kept
	return f, err
}

// revision is the making of one new revision.
type revision struct {
	run    *run
	airGap AirGap
	// before is the history as the try found it.
	before *history.History
	// change is nil until it has been worked out.
	change *change.Change
	crds   change.CRDs
}

func (v *revision) description() string {
	if v.change == nil {
		return ""
	}
	return v.change.Next.Description
}

// plan works out the change, and puts its objects on record. It changes nothing in the cluster but the chart's CRDs.
func (v *revision) plan(ctx context.Context, render renderFunc) error {
	r := v.run
	rendered, crds, err := render(ctx, r)
	if err != nil {
		return err
	}
	next := rendered.Revision
	r.objects.AwaitKinds(ctx, next.Objects().Kinds())
	r.planner, r.serverSide = change.NewPlanner(r.objects, r.task, v.before, next), next.IsServerSide()
	v.crds = crds
	if v.change, err = r.planner.Revise(ctx, rendered, crds, nil); err != nil {
		return err
	}
	r.warnAll(v.change.Warnings)
	if err := v.change.Refusal(); err != nil {
		return err
	}
	if err := v.recordAdoptions(); err != nil {
		return err
	}
	return r.announce(r.planner.Objects(rendered.Namespaces))
}

// recordAdoptions saves the objects that the revision adopts, and records them with those that so far only Helm's records have.
func (v *revision) recordAdoptions() error {
	r := v.run
	if len(v.change.Adopted) > 0 {
		if err := r.try.SaveOriginals(v.change.Adopted); err != nil {
			return err
		}
	}
	adopted := slices.Concat(v.before.AdoptedBeyond(r.task.Recorded.Adopted), v.change.Next.Revision.Adopted)
	for chunk := range slices.Chunk(adopted, objectsPerEvent) {
		if err := r.try.Record(events.ObjectsAdopted{StepRef: r.task.Step.StepRef, Objects: chunk}); err != nil {
			return err
		}
	}
	return nil
}

// carryOut does what Helm's install, upgrade and rollback do, in their order, and leaves the record pending.
func (v *revision) carryOut(ctx context.Context) error {
	r, c := v.run, v.change
	targets := change.Targets(c.Writes)
	if c.IsEmpty() {
		if err := v.supplyPullSecrets(ctx); err != nil || r.minReady() == 0 {
			return err
		}
		return r.awaitReady(ctx, targets) // its pods may be between two crashes
	}
	if err := r.planner.CheckOutdated(ctx, c, v.crds); err != nil {
		return err
	}
	if err := r.try.Proceed(); err != nil {
		return err
	}
	if err := v.store(ctx); err != nil {
		return err
	}
	if err := v.supplyPullSecrets(ctx); err != nil {
		return err
	}

	hooks := hook.NewRunner(c.Hooks, r.objects, r, func() error {
		return r.objects.Retry(ctx, func() error { return r.client.records.Update(r.lifetime, c.Next.Revision) })
	})
	if err := hooks.AwaitEarlierRuns(ctx); err != nil {
		return err
	}
	if err := hooks.RestoreLost(ctx); err != nil {
		return err
	}
	if err := hooks.Run(ctx, c.Hooks.Before); err != nil {
		return err
	}
	if err := v.write(ctx, targets); err != nil {
		return err
	}
	if err := v.prune(ctx); err != nil {
		return err
	}
	if !r.task.Step.NoWait {
		if err := r.awaitReady(ctx, targets); err != nil {
			return err
		}
	}
	return hooks.Run(ctx, c.Hooks.After)
}

// store writes the revision's first record, once the namespaces that it needs are there.
func (v *revision) store(ctx context.Context) error {
	r, rendered := v.run, v.change.Next
	next := rendered.Revision
	if err := context.Cause(ctx); err != nil {
		return err
	}
	var own *corev1.Namespace
	for _, namespace := range rendered.Namespaces {
		if namespace.Name == next.Namespace && !r.task.AdoptsNamespace(namespace.Name) {
			own = namespace // storing the revision shows whether that is there
		} else if err := r.ensureNamespace(ctx, namespace); err != nil {
			return err
		}
	}

	next.Follow(r.history, r.author())
	key, err := r.try.DigestKey()
	if err != nil {
		return err
	}
	create := func() error {
		return r.objects.Retry(ctx, func() error { return r.client.records.Create(r.lifetime, r.history, next) })
	}
	if err = create(); apierrors.IsNotFound(err) && own != nil {
		if err = r.ensureNamespace(ctx, own); err == nil {
			err = create()
		}
	}
	if err != nil {
		return err
	}
	changes := r.client.reporter(compare.Masker{}, r.task.Sensitive).Recorded(v.before, rendered, key)
	return r.try.Record(append(events.ChangesRecorded{StepRef: r.task.Step.StepRef, Changes: changes}.Chunks(), r.statusOf(next))...)
}

// write gives the revision's objects their content.
func (v *revision) write(ctx context.Context, targets []*object.Target) error {
	r, c := v.run, v.change
	ranHooks := len(c.Hooks.Before.Hooks) > 0
	for _, t := range targets {
		t.Stale = ranHooks // a hook may have made or deleted any object
	}
	r.noteEarlierTrouble(ctx, targets)
	// Claims go only once the operation has succeeded, and a hook may have deleted or scaled a StatefulSet.
	if ranHooks || slices.ContainsFunc(c.Surplus, data.Item.Loses) {
		found, err := r.planner.RetainClaims(ctx, r.serverSide, targets...)
		if err != nil {
			return err
		}
		for _, claim := range found {
			if !slices.ContainsFunc(c.Surplus, func(known data.Item) bool { return known.Object == claim.Object }) {
				c.Surplus = append(c.Surplus, claim)
			}
		}
	}
	r.noteKept(c.Surplus...)
	return r.writeAll(ctx, object.Batch{
		Targets: targets, Check: r.planner.CheckOwner, HaltOnFailedCreate: !c.Next.Revision.Is(release.StatusPendingInstall),
	})
}

// unchanged is the outcome of a try that found its chart unchanged.
func (v *revision) unchanged() (events.StepFinished, error) {
	r, c := v.run, v.change
	last := r.history.Latest()
	r.noteKept(slices.Concat(c.Surplus, c.Leftovers.KeptData())...)
	f := r.try.skipped(fmt.Sprintf("unchanged at revision %d", last.Version))
	f.Reason = events.ReasonUnchanged
	f.Connect = last.Objects().ConnectStrings(r.client.redactor)
	f.Gone = c.Leftovers.Gone()
	f.Kept = r.kept
	return f, r.recordKeptData(c.Leftovers.StillKept(r.task.Recorded.KeptData, c.Surplus))
}

// afterSuccess puts kept data on record, trims Helm's history, and returns the objects that have gone.
func (v *revision) afterSuccess(ctx context.Context) ([]events.Object, error) {
	r, l := v.run, v.leftovers(ctx)
	if l.Failure != nil {
		return l.Gone(), nil //nolint:nilerr // the old records stay, and the next deploy looks again
	}
	if !l.NeedOldRecords(r.task.Recorded.KeptData) {
		v.trim(ctx)
	}
	return l.Gone(), r.recordKeptData(l.StillKept(r.task.Recorded.KeptData, v.change.Surplus))
}

// trim deletes the revisions beyond the limit. A failure is left to the next success.
func (v *revision) trim(ctx context.Context) {
	r, h := v.run, v.run.history
	limit, found := r.task.Policy.RevisionsKept(), r.try.Snapshot
	firstOverOthers := found.Writer == "" && len(v.before.Revisions) > limit // see [history.Head.TrimWarning]
	if limit == 0 || r.task.Step.Cleanup || firstOverOthers {
		return
	}
	needed := append(r.try.Needed(h.ContentOf(h.Latest())), found.Found.Deployed.Number)
	if err := r.client.records.Delete(ctx, h.Surplus(limit, needed)); err != nil {
		r.Warn("cannot trim the history: " + err.Error())
	}
}
