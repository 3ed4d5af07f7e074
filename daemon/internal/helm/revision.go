package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// objectsPerEvent keeps an event that lists objects within its size.
const objectsPerEvent = 500

// revision is the making of one new revision of a release.
type revision struct {
	*work
	installation installation
	// before is the history as the try found it.
	before *history
	// applied returns what the revisions before this one may have applied.
	applied func() map[events.Object]appliedContent

	// next is the new revision, of chart, and description what its record will say once it has succeeded.
	next        *release.Release
	chart       *chart.Chart
	description string
	method      applyMethod
	provenance  events.Provenance
	sensitive   sensitivePlaces
	inherited   inheritedValues
	inputs      inputsDigest
	// forgotten names the values that another tool gave, and that it does not inherit because they never worked.
	forgotten string
	// adopting lists the objects that it takes over.
	adopting []events.Object
	// namespaces are those that it needs, and targets its objects, hooks aside.
	namespaces map[string]*corev1.Namespace
	targets    []*target
	// shipped returns the objects of its chart's crds folders, which can be megabytes to parse.
	shipped func() ([]document, error)
	// unowned holds those of them that are CRDs, and that no release owns.
	unowned map[events.Object]bool
	// outdated names, by the kinds that they define, those of which the cluster keeps another version.
	outdated map[schema.GroupKind]events.Object

	// announced holds the objects that are on record, and current those that the new revision has.
	announced map[events.Object]bool
	current   map[events.Object]bool
	// changed is set if the try has changed the cluster before the revision is stored.
	changed bool
	// leftovers are those of a chart that has turned out to be unchanged.
	leftovers leftovers
	// surplus holds the claims that its StatefulSets have no pods for.
	surplus []judged
}

func (c *Client) newRevision(ctx context.Context, t Try, h *history) *revision {
	r := &revision{
		work: c.newWork(ctx, t, h), installation: h.installation(), before: h.clone(),
		announced: setOf(t.Objects), current: map[events.Object]bool{}, unowned: map[events.Object]bool{},
	}
	r.applied = sync.OnceValue(func() map[events.Object]appliedContent { return c.appliedBy(r.before) })
	r.remaining = func() *release.Release { return r.next }
	r.shipped = sync.OnceValues(func() ([]document, error) { return crdDocuments(r.chart) })
	return r
}

// make does what Helm's install, upgrade and rollback do, in their order, and leaves the
// record pending. Records are written under ctx, which a stop leaves alone.
func (r *revision) make(ctx context.Context) error {
	manifest, err := parse(r.next.Manifest)
	if err != nil {
		return err
	}
	err = r.prepare(manifest)
	if errors.Is(err, errUnchanged) {
		err = cmp.Or(r.supplyPullSecrets(ctx), err)
	}
	if errors.Is(err, errUnchanged) && r.minReady() > 0 {
		return cmp.Or(r.awaitReady(r.targets), err) // its pods may be between two crashes
	} else if err != nil {
		return err
	}
	if err := r.checkOutdatedCRDs(); err != nil {
		return err
	}
	if err := r.Proceed(); err != nil {
		return err
	}
	if err := r.store(ctx); err != nil {
		return err
	}
	if err := r.supplyPullSecrets(ctx); err != nil {
		return err
	}

	hooks := r.newHookRunner(r.before, r.next, r.method, func() error { return r.persist(func() error { return r.history.update(ctx, r.next) }) })
	hooks.completed = r.installation.completed(r.next)
	before, after := r.installation.hookEvents(r.next.Info.Status)
	if err := hooks.awaitEarlierRuns(before, after); err != nil {
		return err
	}
	if err := r.restoreLostHooks(hooks, slices.Concat(before, after)); err != nil {
		return err
	}
	if err := hooks.run(before...); err != nil {
		return err
	}
	// A hook may have made or deleted any object.
	ranHooks := len(r.dueHooks(r.next, before)) > 0
	for _, t := range r.targets {
		t.stale = ranHooks
	}
	if !r.Step.NoWait {
		r.Diagnoser.NoteEarlierTrouble(r.ctx, slices.DeleteFunc(subjectsOf(r.targets), func(s health.Subject) bool { return s.Seen == nil }))
	}
	// The claims go only once the operation has succeeded, and a hook may have deleted or scaled a StatefulSet.
	if ranHooks || len(r.surplus) > 0 && r.dataConsent() {
		if err := r.retainClaimsAgain(); err != nil {
			return err
		}
	}
	r.reportKeptData(r.surplus...)
	if err := r.newWriter().writeAll(r.targets); err != nil {
		return err
	}
	if err := r.prune(); err != nil {
		return err
	}
	if !r.Step.NoWait {
		if err := r.awaitReady(r.targets); err != nil {
			return err
		}
	}
	return hooks.run(after...)
}

// prepare looks at the revision's objects and puts them on record. It changes nothing in the
// cluster, and returns errUnchanged if the revision would only repeat the newest one.
func (r *revision) prepare(manifest []document) error {
	if r.Policy.ForceReplace && r.method == serverSide && r.Step.Kind == events.StepApply && r.next.Info.Status == release.StatusPendingUpgrade {
		return errors.New("--force-replace cannot go with server-side apply, which this release uses; add --server-side=false")
	}
	all := documents(r.next)
	r.learn(all)
	if err := r.findTargets(manifest); err != nil {
		return err
	}
	if err := firstOf(each(r.targets, r.newOwnerCheck())); err != nil {
		return err
	}
	if err := r.recordAdoptions(); err != nil {
		return err
	}

	if err := r.announce(r.listCurrent(all)); err != nil {
		return err
	}
	if r.whyChanged() == "" {
		return errUnchanged
	}
	return r.checkPrune()
}

// listCurrent notes and returns the objects that the new revision has, given its documents.
func (r *revision) listCurrent(all []document) []events.Object {
	objects := r.objects(all, r.next.Namespace)
	for _, name := range slices.Sorted(maps.Keys(r.namespaces)) {
		objects = append(objects, events.Object{Kind: "Namespace", Name: name})
	}
	r.current = setOf(objects)
	return objects
}

// findTargets marks the objects of the revision's manifest as the release's, and reads them.
func (r *revision) findTargets(manifest []document) (err error) {
	for _, d := range manifest {
		if d.GetName() == "" {
			return fmt.Errorf("%s: a %s lacks metadata.name, and only a hook can do with generateName", d.source, d.GetKind())
		}
		r.markOwned(d.Unstructured)
	}
	r.targets, err = r.work.targets(manifest)
	if err != nil {
		return err
	}
	if err := firstOf(each(r.targets, func(t *target) error { return r.persist(func() error { return r.read(t) }) })); err != nil {
		return err
	}
	r.surplus, err = r.newWriter().retainClaims(r.dataConsent(), r.targets...)
	return err
}

func (r *revision) newWriter() objectWriter {
	return objectWriter{
		work: r.work, method: r.method, applied: r.applied, check: r.newOwnerCheck(),
		haltOnFailedCreate: r.next.Info.Status != release.StatusPendingInstall,
	}
}

// announce puts objects on record before they are made.
func (r *revision) announce(objects []events.Object) error {
	var fresh []events.Object
	for _, o := range objects {
		if !r.announced[o] {
			r.announced[o], fresh = true, append(fresh, o)
		}
	}
	for chunk := range slices.Chunk(fresh, objectsPerEvent) {
		if err := r.Record(events.ObjectsAnnounced{StepRef: r.Step.StepRef, Objects: chunk}); err != nil {
			return err
		}
	}
	return nil
}

// store writes the revision's first record, once the namespaces that it needs are there.
func (r *revision) store(ctx context.Context) error {
	next := r.next
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(r.namespaces)) {
		// Storing the revision shows whether its own is there.
		if name != next.Namespace || r.adoptsNamespaces() {
			if err := r.ensureNamespace(ctx, name); err != nil {
				return err
			}
		}
	}

	next.Labels = r.authorLabels(next.Labels, r.Try, next.Version)
	next.Labels[labelAdoptions] = "recorded"
	more := extras{r.method, r.sensitive, r.inherited, r.inputs, r.adopting}
	if content := r.history.repeatedContent(payload{next, more}); content != "" {
		next.Labels[labelRepeats] = content
	}
	if replaced := r.history.replaced(next); replaced != nil {
		next.Labels[labelReplaces] = strconv.Itoa(replaced.Version)
	}
	key, err := r.DigestKey()
	if err != nil {
		return err
	}
	create := func() error { return r.history.create(ctx, next, more) }
	err = r.persist(create)
	if apierrors.IsNotFound(err) && r.namespaces[next.Namespace] != nil {
		err = r.ensureNamespace(ctx, next.Namespace)
		if err == nil {
			err = r.persist(create)
		}
	}
	if err != nil {
		return err
	}
	return r.Record(append(r.changes(key).Chunks(), statusChange(r.Try, r.history, next))...)
}

// replaced returns the revision that will be marked superseded as the last
// step but one in making next, or nil if there is no such sign.
func (h *history) replaced(next *release.Release) *release.Release {
	switch latest := h.latest(); {
	case next.Info.Status == release.StatusPendingInstall:
		return nil
	case h.deployed() != nil:
		return h.deployed()
	case next.Info.Status == release.StatusPendingUpgrade && latest.Info.Status == release.StatusFailed:
		return latest
	}
	return nil
}

func setOf(objects []events.Object) map[events.Object]bool {
	set := make(map[events.Object]bool, len(objects))
	for _, o := range objects {
		set[o] = true
	}
	return set
}
