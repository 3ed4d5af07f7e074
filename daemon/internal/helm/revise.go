package helm

import (
	"cmp"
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
type renderFunc func(context.Context, *attempt) (*render.Rendered, change.CRDs, error)

// revise makes a new revision, unless that would change nothing, and gives it its final status. The source is zero in a rollback.
func (c *Client) revise(lifetime context.Context, t Try, source Source, render renderFunc) (events.StepFinished, error) {
	a, err := c.beginUnstuck(lifetime, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	if err := c.records.Available(a.history); err != nil {
		return a.outcome(err), nil
	}
	ctx, cancel := a.limit()
	defer cancel()

	v := &reviser{attempt: a, airGap: source.AirGap, before: a.history.Clone()}
	failure := v.plan(ctx, render)
	if failure == nil {
		failure = v.carryOut(ctx)
	}
	if failure == nil && v.change.IsEmpty() {
		c.showNotes(lifetime, source, v.change.Next, a.history.Latest())
		return v.unchanged()
	}
	f, err := a.conclude(causeOf(ctx, failure), v.description())
	switch {
	case err != nil:
	case f.Outcome == events.Succeeded:
		f.Gone, err = v.afterSuccess(ctx)
		c.showNotes(lifetime, source, v.change.Next, v.change.Next.Revision)
	case f.Revision.Exists():
		v.cleanUp()
	}
	f.Kept = a.kept
	return f, err
}

// reviser makes one new revision.
type reviser struct {
	attempt *attempt
	airGap  AirGap
	// before is the history as the try found it.
	before *history.History
	// change is nil until it has been worked out.
	change *change.Change
	crds   change.CRDs
}

func (v *reviser) description() string {
	if v.change == nil {
		return ""
	}
	return v.change.Next.Description
}

// plan works out the change, and puts its objects on record. It changes nothing in the cluster but the chart's CRDs.
func (v *reviser) plan(ctx context.Context, render renderFunc) error {
	a := v.attempt
	rendered, crds, err := render(ctx, a)
	if err != nil {
		return err
	}
	next := rendered.Revision
	a.objects.AwaitKinds(ctx, next.Objects().Kinds())
	a.planner, a.serverSide = change.NewPlanner(a.objects, a.task, v.before, next), next.IsServerSide()
	a.planner.Known = a.try.Snapshot.freshObjects()
	v.crds = crds
	if v.change, err = a.planner.Revise(ctx, rendered, crds, nil); err != nil {
		return err
	}
	a.warnAll(v.change.Warnings)
	if err := v.change.Refusal(); err != nil {
		return err
	}
	if err := v.recordAdoptions(); err != nil {
		return err
	}
	a.try.Note(a.announcement(a.planner.Objects(rendered.Namespaces))...) // no write comes before Proceed
	return nil
}

// recordAdoptions saves the objects that the revision adopts, and records them with those that so far only Helm's records have.
func (v *reviser) recordAdoptions() error {
	a := v.attempt
	if len(v.change.Adopted) > 0 {
		if err := a.try.SaveOriginals(v.change.Adopted); err != nil {
			return err
		}
	}
	adopted := slices.Concat(v.before.AdoptedBeyond(a.task.Recorded.Adopted), v.change.Next.Revision.Adopted)
	for chunk := range slices.Chunk(adopted, objectsPerEvent) {
		if err := a.try.Record(events.ObjectsAdopted{StepRef: a.task.Step.StepRef, Objects: chunk}); err != nil {
			return err
		}
	}
	return nil
}

// carryOut does what Helm's install, upgrade and rollback do, in their order, and leaves the record pending.
func (v *reviser) carryOut(ctx context.Context) error {
	a, c := v.attempt, v.change
	targets := change.Targets(c.Writes)
	if c.IsEmpty() {
		if err := v.supplyPullSecrets(ctx); err != nil || a.minReady() == 0 {
			return err
		}
		return a.awaitReady(ctx, targets) // its pods may be between two crashes
	}
	if err := a.planner.CheckOutdated(ctx, c, v.crds); err != nil {
		return err
	}
	if err := a.planner.CheckConflicts(ctx, c); err != nil {
		return err
	}
	if err := a.try.Proceed(); err != nil {
		return err
	}
	if err := v.store(ctx); err != nil {
		return err
	}
	if err := v.supplyPullSecrets(ctx); err != nil {
		return err
	}

	hooks := hook.NewRunner(c.Hooks, a.objects, a, func() error {
		return a.objects.Retry(ctx, func() error { return a.client.records.Update(a.lifetime, c.Next.Revision) })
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
	c.Next.Revision.Receipts = a.planner.Receipts(targets)
	c.Next.Revision.ExtraKeys = change.ExtraKeys(targets)
	if err := v.prune(ctx); err != nil {
		return err
	}
	if !a.task.Step.NoWait {
		if err := a.awaitReady(ctx, targets); err != nil {
			return err
		}
	}
	return hooks.Run(ctx, c.Hooks.After)
}

// store writes the revision's first record, once the namespaces that it needs are there.
func (v *reviser) store(ctx context.Context) error {
	a, rendered := v.attempt, v.change.Next
	next := rendered.Revision
	if err := context.Cause(ctx); err != nil {
		return err
	}
	var own *corev1.Namespace
	for _, namespace := range rendered.Namespaces {
		isOwn := namespace.Name == next.Namespace
		if isOwn {
			own = namespace
		}
		// Storing the revision shows whether its own is there, but the server is slow to say that it is not.
		if isOwn && !a.task.AdoptsNamespace(namespace.Name) && (a.history.Exists() || a.client.ensured.get(namespace.Name)) {
			continue
		}
		if err := a.ensureNamespace(ctx, namespace); err != nil {
			return err
		}
	}

	earlier, err := a.history.WithRepeated(ctx, next)
	if err != nil {
		return err
	}
	next.Label(earlier, a.author())
	key, err := a.try.DigestKey()
	if err != nil {
		return err
	}
	create := func() error {
		return a.objects.Retry(ctx, func() error { return a.client.records.Create(a.lifetime, a.history, next) })
	}
	if err = create(); apierrors.IsNotFound(err) && own != nil {
		if err = a.ensureNamespace(ctx, own); err == nil {
			err = create()
		}
	}
	if err != nil {
		return err
	}
	reporter := a.client.reporter(compare.Masker{}, a.task.Sensitive)
	changes, status := reporter.Recorded(v.before, rendered, key), a.statusOf(next)
	status.Images = reporter.Images(next)
	return a.try.Record(append(events.ChangesRecorded{StepRef: a.task.Step.StepRef, Changes: changes}.Chunks(), status)...)
}

// write gives the revision's objects their content.
func (v *reviser) write(ctx context.Context, targets []*object.Target) error {
	a, c := v.attempt, v.change
	ranHooks := len(c.Hooks.Before.Hooks) > 0
	for _, t := range targets {
		t.Stale = ranHooks // a hook may have made or deleted any object
	}
	a.noteEarlierTrouble(ctx, targets)
	// Claims go only once the operation has succeeded, and a hook may have deleted or scaled a StatefulSet.
	if ranHooks || slices.ContainsFunc(c.Surplus, data.Item.Loses) {
		found, err := a.planner.RetainClaims(ctx, a.serverSide, targets...)
		if err != nil {
			return err
		}
		for _, claim := range found {
			if !slices.ContainsFunc(c.Surplus, func(known data.Item) bool { return known.Object == claim.Object }) {
				c.Surplus = append(c.Surplus, claim)
			}
		}
	}
	a.noteKept(c.Surplus...)
	return a.writeAll(ctx, object.Batch{
		Targets: targets, Check: a.planner.CheckOwner, IsDone: a.planner.NeedsNoWrite,
		HaltOnFailedCreate: !c.Next.Revision.Is(release.StatusPendingInstall),
	})
}

// unchanged is the outcome of a try that found its chart unchanged.
func (v *reviser) unchanged() (events.StepFinished, error) {
	a, c := v.attempt, v.change
	last := a.history.Latest()
	a.noteKept(slices.Concat(c.Surplus, c.Leftovers.KeptData())...)
	f := a.try.skipped(fmt.Sprintf("unchanged at revision %d", last.Version))
	f.Reason = events.ReasonUnchanged
	f.Connect = last.Objects().ConnectStrings(a.client.redactor)
	reporter := a.client.reporter(compare.Masker{}, a.task.Sensitive)
	f.Images = reporter.Images(last, reporter.Images(c.Next.Revision)...)
	f.Gone = c.Leftovers.Gone()
	f.Kept = a.kept
	return f, a.recordKeptData(c.Leftovers.StillKept(a.task.Recorded.KeptData, c.Surplus))
}

// afterSuccess puts kept data on record, trims Helm's history, and returns the objects that have gone.
func (v *reviser) afterSuccess(ctx context.Context) ([]events.Object, error) {
	a := v.attempt
	// An object of a kind that has only now been defined went on record before its scope was known.
	if err := a.announce(a.planner.Objects(v.change.Next.Namespaces)); err != nil {
		return nil, err
	}
	l := v.leftovers(ctx)
	if l.Failure != nil {
		return l.Gone(), nil //nolint:nilerr // the old records stay, and the next deploy looks again
	}
	if !l.NeedOldRecords(a.task.Recorded.KeptData) {
		v.trim(ctx)
	}
	return l.Gone(), a.recordKeptData(l.StillKept(a.task.Recorded.KeptData, v.change.Surplus))
}

// trim deletes the revisions beyond the limit. A failure is left to the next success.
func (v *reviser) trim(ctx context.Context) {
	a, h := v.attempt, v.attempt.history
	limit, found := a.task.Policy.RevisionsKept(), a.try.Snapshot
	firstOverOthers := found.Writer == "" && v.before.Len() > limit // see [history.Head.TrimWarning]
	if limit == 0 || a.task.Step.Cleanup || firstOverOthers {
		return
	}
	needed := append(a.try.Needed(cmp.Or(h.Latest().Repeats(), h.Latest().ID().UID)), found.Found.Deployed.Number)
	old := h.Trimmable(limit, needed)
	err := a.client.records.Retain(ctx, h.Name, old)
	if err == nil {
		err = a.client.records.Delete(ctx, old)
	}
	if err != nil {
		a.Warn("cannot trim the history: " + err.Error())
	}
}
