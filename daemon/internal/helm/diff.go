package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/compare"
	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/daemon/internal/plan"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// DiffOptions shape the diff of one release.
type DiffOptions struct {
	Pending Pending
	// Again, if set, is the scope of a second render. The fields in which that differs are unknown.
	Again  *scope.Scope
	Masker compare.Masker
}

// Diff is what a step would change in a release, and what that rests on.
type Diff struct {
	diff.Release
	Basis plan.Basis
}

// Diff says what applying a chart would change, and changes nothing. What would make the apply
// fail is a warning. The charts of a deploy are compared in their order.
func (c *Client) Diff(ctx context.Context, t Try, source spec.Chart, opts DiffOptions) (Diff, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, previewTimeout, errTimeout)
	defer cancel()
	d := &differ{source: source, DiffOptions: opts}
	d.out.Release.Release, d.out.Basis = source.Release, plan.Basis{Release: source.Release, Live: map[events.Object]fields{}}
	t.Warn = d.warn
	if err := d.run(ctx, c, t.unrecorded()); err != nil {
		return Diff{}, errors.New(c.Redactor.Message(err.Error()))
	}
	d.out.Basis.Action = d.out.Action
	return d.out, nil
}

// differ works out the diff of one revision.
type differ struct {
	*revision
	DiffOptions
	source spec.Chart
	out    Diff
	// varying holds the fields of each object that only the deploy will tell.
	varying map[events.Object][]compare.Change
}

func (d *differ) warn(text string) {
	if text = d.Masker.Redactor.Message(text); !slices.Contains(d.out.Warnings, text) {
		d.out.Warnings = append(d.out.Warnings, text)
	}
}

func (d *differ) run(ctx context.Context, c *Client, t Try) (err error) {
	d.revision, err = c.renderAhead(ctx, t, d.source, d.Pending)
	if err != nil {
		return err
	} else if d.revision == nil {
		return d.describeUnrendered(ctx, c)
	}
	if err := d.available(d.source.Release, d.history); err != nil {
		d.warn("the deploy would be refused: " + err.Error())
	}
	crds, err := d.crdsToWrite()
	if err != nil {
		return err
	}
	if len(crds) > 0 {
		if err := d.renderAfter(crds); err != nil {
			return err
		}
	}
	all := documents(d.next)
	d.describeRevision(all)
	if err := d.findVarying(ctx, all); err != nil {
		return err
	}
	unserved, err := d.readObjects(all)
	if err != nil {
		return err
	}
	d.out.Why = d.whyChanged()
	if d.out.Why == "" {
		d.out.Action, d.out.Why, d.out.After = diff.Leave, "it is unchanged", d.out.Before
		d.describeData(slices.Concat(d.surplus, d.leftovers.keptData()))
		return nil
	}
	return d.describeObjects(crds, unserved)
}

// renderAfter renders the chart as it will be once its CRDs are there.
func (d *differ) renderAfter(crds []*target) error {
	for _, crd := range crds {
		d.foresee(crd)
	}
	bound, err := d.source.Bound(d.Scope)
	if err != nil {
		return err
	}
	d.changed = true
	return d.render(bound)
}

func (d *differ) describeUnrendered(ctx context.Context, c *Client) error {
	h, err := c.history(ctx, d.source.Release)
	if err != nil {
		return err
	}
	d.out.Action, d.out.Basis.Revision = diff.Install, h.revision(h.latest())
	if deployed := h.deployed(); deployed != nil {
		d.out.Action, d.out.Before = diff.Upgrade, c.summarize(h, deployed, documents(deployed))
	}
	d.out.Unknown = "its chart renders only once the steps before it have run"
	return nil
}

func (d *differ) describeRevision(all []document) {
	d.learn(all)
	base := d.base()
	d.out.Action, d.out.After = diff.Install, d.summarize(d.history, d.next, all)
	d.out.After.Provenance = d.provenance
	if base != nil {
		d.out.Action, d.out.Before = diff.Upgrade, d.summarize(d.history, base, documents(base), d.out.After.Images...)
		d.Masker.BlindBefore = d.isBlind(d.history, base) || d.isBlind(d.history, d.history.latest())
		d.out.Values = valueKeys(d.Masker, base, d.next)
	}
	d.out.Basis.Revision, d.out.Basis.Values, d.out.Basis.Known = d.history.revision(d.history.latest()), d.next.Config, true
	for _, doc := range all {
		d.out.Basis.Rendered = append(d.out.Basis.Rendered, plan.Rendered{Unstructured: doc.Unstructured})
	}
}

func valueKeys(masker compare.Masker, before, after *release.Release) (keys []diff.Field) {
	for _, c := range changedValues(before, after) {
		keys = append(keys, diff.Field{Action: diff.ActionOf(c.Before != nil, c.After != nil), Path: masker.Path(c.Path)})
	}
	return keys
}

// findVarying renders the chart again, to find what depends on an action's output, on chance or on the time.
func (d *differ) findVarying(ctx context.Context, all []document) error {
	if d.Again == nil {
		return nil
	}
	t := d.Try
	t.Scope = d.Again
	other, err := d.renderAhead(ctx, t, d.source, d.Pending)
	if err != nil {
		return err
	}
	var again []document
	if other != nil {
		again = documents(other.next)
	}
	varies := other == nil || len(again) != len(all) || !sameValues(other.next.Config, d.next.Config)
	d.varying = map[events.Object][]compare.Change{}
	for i := range all {
		if len(again) == len(all) {
			d.out.Basis.Rendered[i].Varying = plan.Varying(all[i].Unstructured, again[i].Unstructured)
			d.varying[d.object(all[i].Unstructured, d.next.Namespace)] = compare.Objects(all[i].Unstructured, again[i].Unstructured)
			varies = varies || len(d.out.Basis.Rendered[i].Varying) > 0
		}
	}
	if varies && d.Pending.Outputs {
		d.out.Unknown = "it uses the output of an action, which may change more than the fields that are marked unknown"
		d.out.Basis.Known, d.out.Basis.Rendered, d.changed = false, nil, true
	}
	return nil
}

// readObjects reads the revision's targets. It returns those of the kinds that the cluster does not serve.
func (d *differ) readObjects(all []document) (unserved []*target, err error) {
	manifest, _ := parse(d.next.Manifest) // the render has read it
	served := slices.DeleteFunc(manifest, func(doc document) bool {
		kind := doc.GroupVersionKind()
		_, err := d.Clients.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			unserved = append(unserved, &target{Subject: health.Subject{Object: d.object(doc.Unstructured, d.next.Namespace)}, want: doc.Unstructured})
		}
		return err != nil
	})
	if err := d.findTargets(served); err != nil {
		return nil, err
	}
	for _, t := range d.targets {
		d.foresee(t)
		if t.Seen != nil {
			d.learn([]document{{Unstructured: t.Seen}})
		}
	}
	d.changed = d.changed || len(unserved) > 0
	d.listCurrent(all)
	return unserved, d.recordAdoptions()
}

func (d *differ) describeObjects(crds, unserved []*target) error {
	if err := d.describeNamespaces(); err != nil {
		return err
	}
	ofCRDs, crdErr := collect(crds, func(t *target) (objectDiff, error) {
		return d.describeWrite(objectWriter{work: d.work, method: d.method}, t)
	})
	writer := d.newWriter()
	ofManifest, err := collect(d.targets, func(t *target) (objectDiff, error) { return d.describeWrite(writer, t) })
	if err := cmp.Or(crdErr, err); err != nil {
		return err
	}
	for _, o := range slices.Concat(ofCRDs, ofManifest) {
		d.add(o)
	}
	for _, t := range unserved {
		d.add(d.describeUnserved(t))
	}
	if err := d.describeLeftovers(); err != nil {
		return err
	}
	before, after := d.installation.hookEvents(d.next.Info.Status)
	runner := d.newHookRunner(d.before, d.next, d.method, nil)
	runner.completed = d.installation.completed(d.next)
	d.out.Hooks, err = runner.describe(before, after)
	return err
}

func (d *differ) add(o objectDiff) {
	if o.Action != "" {
		d.out.Objects = append(d.out.Objects, o.Object)
	}
	if len(o.overwritten) > 0 {
		d.out.Basis.Live[o.Object.Object] = o.overwritten
	}
}

// describeNamespaces lists the namespaces that the revision would be the first to create.
func (d *differ) describeNamespaces() error {
	for _, name := range slices.Sorted(maps.Keys(d.namespaces)) {
		if d.namespacesSeen[name] {
			continue
		}
		if d.namespacesSeen == nil {
			d.namespacesSeen = map[string]bool{}
		}
		d.namespacesSeen[name] = true
		switch _, err := d.Clients.Core.CoreV1().Namespaces().Get(d.ctx, name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			d.add(objectDiff{Object: diff.Object{Action: diff.Add, Object: events.Object{Kind: "Namespace", Name: name}}})
		case err != nil && !apierrors.IsForbidden(err):
			return fmt.Errorf("look for namespace %s: %w", name, err)
		}
	}
	return nil
}

func (d *differ) describeLeftovers() error {
	l, err := d.findLeftovers()
	if err != nil {
		return err
	}
	if l.unknown != nil {
		d.out.Unknown = cmp.Or(d.out.Unknown, d.Redactor.Message("some objects of earlier revisions cannot be looked at: "+l.unknown.Error()))
	}
	if err := d.spareUsedCRDs(&l); errors.As(err, new(*crdInUseError)) {
		d.warn(wouldFail + err.Error())
	} else if err != nil {
		return err
	}
	for _, f := range l.toDelete {
		if !f.terminating {
			d.add(describeDeletion(f))
		}
	}
	keep := func(findings []finding, why string) {
		for _, f := range findings {
			d.add(objectDiff{Object: diff.Object{Action: diff.Keep, Object: f.Object, Why: cmp.Or(why, f.why)}})
		}
	}
	keep(l.kept, "")
	keep(slices.Concat(l.adopted, l.adoptedData), wasAdopted)
	d.describeData(slices.Concat(d.surplus, l.keptData()))
	keep(l.shipped, "it moves to the chart's crds folder")
	keep(l.moving, movesToAnother)
	return nil
}

// describeData lists some objects that hold stored data, and what becomes of them.
func (d *differ) describeData(objects []judged) {
	for _, j := range objects {
		switch {
		case j.stays:
			d.add(objectDiff{Object: diff.Object{Action: diff.Keep, Object: j.Object, Why: j.why()}})
		case isStore(j.Object):
			d.add(objectDiff{Object: diff.Object{Action: diff.Delete, Object: j.Object, Warnings: []string{dataLossWarning + j.holds}}})
		default:
			d.warn(dataLossWarning + explained(j.Object, j.holds))
		}
	}
}
