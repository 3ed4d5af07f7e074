package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/change/data"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/helm/render"
	"github.com/decklog/decklog/daemon/internal/helm/report"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/savedplan/pins"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// previewTimeout bounds the preview of one chart.
const previewTimeout = time.Minute

// Preview is the change of one step, put into words. Only Basis and Manifest hold secrets.
type Preview struct {
	Diff diff.Release
	// Basis is what the diff rests on.
	Basis pins.Basis
	// Manifest holds the hooks and objects, as Helm's dry run prints them. It is empty unless a dry run has asked, and the chart renders before its turn.
	Manifest string
	Data     data.Report
	// Failure is the error with which the step would fail as the cluster stands, and Cautions are the diff's other warnings.
	Failure  error
	Cautions []string
}

// PreviewOptions shape a preview.
type PreviewOptions struct {
	// PathsOnly leaves out the values of fields.
	PathsOnly bool
	// RefusalOnly asks of a rollback only for the failure that would come before any hook, which takes no dry run.
	RefusalOnly bool
	// DryRun, if set, asks for the manifest and the notes.
	DryRun *spec.DryRun
	// Again, if set, is the scope of a second render. The fields in which that differs are unknown.
	Again *scope.Scope
}

// preview is the preview of one step, as far as it has come.
type preview struct {
	task    change.Task
	history *history.History
	opts    PreviewOptions
	planner *change.Planner
	change  *change.Change
	// varying is [pinnedRender.fields].
	varying map[events.Object][]compare.Difference
}

// onRelease reads a task's release, and has work preview the task.
func (f *Forecast) onRelease(ctx context.Context, task change.Task, opts PreviewOptions, work func(context.Context, *preview) (Preview, error)) (Preview, error) {
	task.Preview = true
	h, err := f.client.historyFor(ctx, task.Operation, task.Step)
	if err != nil {
		return Preview{}, f.client.masked(ctx, err)
	}
	p := &preview{task: f.client.complete(task), history: h, opts: opts}
	out, err := work(ctx, p)
	if p.change != nil {
		f.cluster.apply(p.change)
	}
	if out.Failure != nil {
		out.Diff.Failure = out.Failure.Error()
	}
	out.Basis.Release, out.Basis.Action = h.Name, out.Diff.Action
	out.Diff.Release = h.Name
	return out, f.client.masked(ctx, err)
}

// Apply previews an install or an upgrade.
func (f *Forecast) Apply(ctx context.Context, task change.Task, source Source, opts PreviewOptions) (Preview, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, previewTimeout, errTimeout)
	defer cancel()
	return f.onRelease(ctx, task, opts, func(ctx context.Context, p *preview) (Preview, error) {
		c := f.client
		req := c.request(ctx, source, p.history)
		req.Sensitive, req.ExtraAPIs = task.Sensitive, f.apis
		req.NoLookups = opts.DryRun != nil && opts.DryRun.Client
		rendered, err := c.renderAhead(ctx, &req, source.Pending, c.checked.get(p.history.Name))
		if rendered == nil {
			return f.unrendered(p), err
		}
		out, err := f.revise(ctx, p, req, rendered, source.Pending)
		if opts.DryRun == nil {
			return out, err
		}
		if p.change != nil {
			rendered = p.change.Next
		}
		if err := c.LearnOldSecrets(ctx); err != nil {
			return out, err
		}
		out.Manifest = report.Manifest(rendered.Revision, c.redactor, opts.DryRun.HideSecrets)
		c.showNotes(ctx, source, rendered, rendered.Revision)
		if err != nil && source.Pending.Commands { // the caller knows that a command may cure a failure
			out.Diff.Action, out.Failure = f.unrendered(p).Diff.Action, c.masked(ctx, err)
			return out, nil
		}
		return out, err
	})
}

// unrendered is the preview of a chart that renders only at its turn.
func (f *Forecast) unrendered(p *preview) (out Preview) {
	out.Diff = diff.Release{Action: diff.Install, Unknown: "its chart renders only once the steps before it have run"}
	out.Cautions = []string{fmt.Sprintf("release %s is not tried: %s", p.history.Name, out.Diff.Unknown)}
	out.Basis.Revision = p.history.Latest().ID()
	if deployed := p.history.Deployed(); deployed != nil {
		out.Diff.Action, out.Diff.Before = diff.Upgrade, f.client.reporter(compare.Masker{}, p.task.Sensitive).Summary(deployed)
	}
	return out
}

// revise previews a chart that has rendered.
func (f *Forecast) revise(ctx context.Context, p *preview, req render.Request, rendered *render.Rendered, pending Pending) (_ Preview, err error) {
	c := f.client
	var crds change.CRDs
	if !p.task.Options.SkipCRDs {
		shipped, known := rendered.Revision.ShippedCRDs(), false
		if crds, known = change.RecallCRDs(ctx, c.reader(), p.history, shipped); !known {
			crds, err = change.PlanCRDs(ctx, c.reader(), p.history, shipped, rendered.Revision.Method)
		}
		if err != nil {
			return Preview{}, err
		}
	}
	if f.foresee(crds.Writes) {
		req.ExtraAPIs = f.apis
		if rendered, err = c.renderer.Render(ctx, req, rendered); err != nil {
			return Preview{}, err
		}
	}
	pinned, err := f.findVarying(ctx, req, rendered.Revision, p.opts.Again, pending)
	if err != nil {
		return Preview{}, err
	}
	if err := f.plan(ctx, p, rendered, crds); err != nil {
		return Preview{}, err
	}
	unknown := pinned.varies && pending.Outputs
	// What depends on the time may still be as it was deployed, and no longer when a saved plan is used.
	if (unknown || pinned.hasUnknowns()) && p.change.IsEmpty() {
		p.change.Why = change.ContentChanged
	}
	if !p.change.IsEmpty() {
		local := unknown || req.NoLookups
		if err := p.planner.DryRun(ctx, p.change, change.DryRunOptions{Local: local, Foreseen: f.foreseen, Varying: pinned.fields}); err != nil {
			return Preview{}, err
		}
	}

	p.varying = pinned.fields
	out, err := f.describe(ctx, p, nil)
	if err != nil {
		return Preview{}, err
	}
	out.Basis.Values, out.Basis.Known = rendered.Revision.Config, !unknown
	out.Basis.Created = pinned.created(p.change)
	if unknown {
		out.Diff.Unknown = "it uses the output of an action, which may change more than the fields that are marked unknown"
	} else {
		out.Basis.Rendered = pinned.objects
	}
	if stale := f.cluster.changedAmong(rendered.Lookups()); len(stale) > 0 {
		f.doubt(p, &out, fmt.Sprintf("it looks up %s, which an earlier chart changes, so it may render differently at its turn", stale[0]))
	}
	if p.change.IsEmpty() {
		return out, nil
	}
	namespaces, err := f.newNamespaces(ctx, rendered.Namespaces)
	out.Diff.Objects = append(namespaces, out.Diff.Objects...)
	return out, err
}

// doubt marks a preview whose render may not be the one that is applied. A write of that render may then not fail, and any of its objects may change.
func (f *Forecast) doubt(p *preview, out *Preview, why string) {
	out.Diff.Unknown = cmp.Or(out.Diff.Unknown, why)
	out.Cautions = append(out.Cautions, fmt.Sprintf("release %s: %s", p.history.Name, why))
	if out.Failure != nil && p.change.Refusal() == nil {
		out.Cautions = append(out.Cautions, fmt.Sprintf("release %s would fail as it renders now: %v", p.history.Name, out.Failure))
		out.Failure = nil
	}
	for _, w := range p.change.Writes {
		f.cluster.noteChanged(w.Object)
	}
}

// plan works out the change that makes a revision.
func (f *Forecast) plan(ctx context.Context, p *preview, rendered *render.Rendered, crds change.CRDs) (err error) {
	p.planner = change.NewPlanner(f.cluster, p.task, p.history, rendered.Revision)
	if p.change, err = p.planner.Revise(ctx, rendered, crds, f.foreseen); err != nil {
		return err
	}
	c := p.change
	c.Warnings = slices.Concat(rendered.Warnings, crds.Warnings, c.Warnings)
	// A rollback ends a stuck revision first, and has checked for any other.
	if err := f.client.records.Available(p.history); err != nil && p.task.Step.Kind == events.StepApply {
		c.Hazards = slices.Insert(c.Hazards, 0, change.Hazard{Kind: change.Busy, Text: err.Error(), Err: err})
	}
	f.foresee(c.Writes)
	for _, w := range c.Writes {
		if w.Seen != nil {
			manifest.Teach(f.client.redactor, w.Seen)
		}
	}
	return c.Leftovers.Failure
}

// Rollback previews the return of a release to the revision that the task's step names.
func (f *Forecast) Rollback(ctx context.Context, task change.Task, opts PreviewOptions) (Preview, error) {
	return f.onRelease(ctx, task, opts, func(ctx context.Context, p *preview) (Preview, error) {
		rendered, err := f.client.renderer.Rollback(p.history, task.Step.To, task.Options)
		if err == nil {
			err = f.plan(ctx, p, rendered, change.CRDs{})
		}
		if err != nil {
			return Preview{}, err
		} else if opts.RefusalOnly {
			return Preview{Failure: f.client.masked(ctx, p.change.Refusal())}, nil
		}
		// A rollback may be the cure for a webhook that hangs, so dry runs that get no answer do not hold it up.
		briefly, cancel := context.WithTimeout(ctx, lookTimeout)
		defer cancel()
		if err := p.planner.DryRun(briefly, p.change, change.DryRunOptions{Foreseen: f.foreseen}); err != nil {
			p.change.Warnings = append(p.change.Warnings, "the server has not tried its objects: "+err.Error())
			if err := p.planner.DryRun(ctx, p.change, change.DryRunOptions{Local: true}); err != nil {
				return Preview{}, err
			}
		}
		return f.describe(ctx, p, p.history.Numbered(task.Step.To.Number))
	})
}

// Uninstall previews an uninstall, or the deletion of the stored data that one has left.
func (f *Forecast) Uninstall(ctx context.Context, task change.Task) (Preview, error) {
	return f.onRelease(ctx, task, PreviewOptions{}, func(ctx context.Context, p *preview) (_ Preview, err error) {
		if f.client.isInstalledAnew(task, p.history) {
			return Preview{Diff: diff.Release{Action: diff.Leave, Why: installedAnew}}, nil
		}
		if p.change, err = change.NewPlanner(f.cluster, p.task, p.history, nil).Removal(f.client.records).Change(ctx); err != nil {
			return Preview{}, err
		}
		return f.describe(ctx, p, nil)
	})
}

// describe words a change. restored is the revision that a rollback returns to.
func (f *Forecast) describe(ctx context.Context, p *preview, restored *history.Revision) (Preview, error) {
	c, redactor := p.change, f.client.redactor
	if !c.IsEmpty() { // the live objects' fields are shown
		if err := f.client.LearnOldSecrets(ctx); err != nil {
			return Preview{}, err
		}
	}
	reporter := f.client.reporter(compare.Masker{PathsOnly: p.opts.PathsOnly}, p.task.Sensitive)
	reporter.Varying = p.varying
	out := Preview{
		Diff:  reporter.Diff(c, p.history, p.task, restored),
		Basis: pins.Basis{Revision: p.history.Latest().ID(), Live: c.Overwritten()},
		Data:  c.Data(),
	}
	others := slices.DeleteFunc(slices.Clone(c.Hazards), func(h change.Hazard) bool { return h.Err != nil || h.Kind == change.DataLoss })
	out.Cautions = report.Warnings(c, others, p.task, redactor)
	switch refusal, writing := c.Refusal(), c.WriteFailure(); {
	case refusal == nil && writing != nil && c.HooksMayCure():
		out.Cautions = append(out.Cautions, redactor.Message(fmt.Sprintf("release %s would fail, unless one of its hooks cures this: %v", p.history.Name, writing)))
	default:
		out.Failure = f.client.masked(ctx, cmp.Or(refusal, writing))
	}
	return out, nil
}
