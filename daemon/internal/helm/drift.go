package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/helm/change"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/helm/report"
	"github.com/decklog/decklog/daemon/internal/kube/compare"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

// Baseline is a release as its package deployed it. It holds secrets.
type Baseline struct {
	Release events.Release
	// Latest is Helm's newest revision.
	Latest events.Revision
	// Drift is set if another tool has changed the release, and Restorable if Helm still has the revision on record.
	Drift      *events.Drift
	Restorable bool
	// Skipped says why the release's objects cannot be compared, if nothing else does.
	Skipped string

	// deployed has the objects to compare, if any. A daemon holds on to it.
	deployed *history.Revision
	// unknownSecrets is [history.Revision.MayHoldUnknownSecrets] of that revision or the newest.
	unknownSecrets bool
}

// Baseline reads what Helm has of a chart on record.
func (c *Client) Baseline(ctx context.Context, recorded events.Chart) (*Baseline, error) {
	h, err := c.records.ReadSince(ctx, recorded.Release, release.StatusDeployed)
	if err == nil && h.Latest().ID() != recorded.Revision {
		h, err = h.Whole(ctx)
	}
	if err != nil {
		return nil, err
	}
	return baselineOf(h, recorded), nil
}

func baselineOf(h *history.History, recorded events.Chart) *Baseline {
	latest := h.Latest()
	b := &Baseline{Release: recorded.Release, Latest: latest.ID()}
	if err := h.CheckLatest(); err != nil {
		b.Skipped = err.Error()
		return b
	}
	switch b.Drift = h.Drift(recorded); {
	case b.Drift != nil:
		worked := recorded.Status == events.StatusSucceeded || recorded.HelmStatus == release.StatusDeployed.String()
		b.Restorable = worked && h.Holds(recorded.Revision) && !events.Unfinished(b.Drift.Status)
		if b.Restorable && b.Drift.Kind != events.DriftUninstalled {
			b.deployed = h.Numbered(recorded.Revision.Number)
		}
	case latest == nil, latest.Is(release.StatusDeployed):
		b.deployed = latest
	default:
		b.Skipped = fmt.Sprintf("revision %d of release %s is %s, so its objects may be of two revisions", latest.Version, recorded.Release, latest.Info.Status)
	}
	if b.deployed != nil {
		b.unknownSecrets = b.deployed.MayHoldUnknownSecrets() || latest.MayHoldUnknownSecrets()
		b.deployed = b.deployed.ObjectsOnly()
	}
	return b
}

// Resources returns the API resource of each of a baseline's objects whose kind the cluster serves.
func (c *Client) Resources(b *Baseline) map[events.Object]schema.GroupVersionResource {
	resources := map[events.Object]schema.GroupVersionResource{}
	for o := range b.deployed.Listed(c.reader()) {
		if mapping, err := c.clients.Mapper.RESTMapping(object.KindOf(o)); err == nil {
			resources[o] = mapping.Resource
		}
	}
	return resources
}

// DriftOptions shape a search for drift.
type DriftOptions struct {
	// Definition is that of the package on record.
	Definition events.Definition
	PathsOnly  bool
	// Only, if set, selects the objects to compare.
	Only func(events.Object) bool
}

// Drift compares a baseline's objects with the live ones, and changes nothing.
func (c *Client) Drift(ctx context.Context, b *Baseline, opts DriftOptions) (all []report.Drift, _ error) {
	task := change.Task{Step: events.Step{StepRef: events.StepRef{Release: b.Release}}, Options: spec.OptionsOnRecord(opts.Definition), Preview: true}
	planner := change.NewPlanner(c.reader(), c.complete(task), &history.History{Name: b.Release}, nil)
	found, err := c.findDrift(ctx, planner, b, opts.Only)
	if err != nil {
		return nil, c.masked(ctx, err)
	}
	if len(found) > 0 {
		if err := c.LearnOldSecrets(ctx); err != nil {
			return nil, err
		}
	}
	reporter := c.reporter(compare.Masker{PathsOnly: opts.PathsOnly}, opts.Definition.HasSensitiveVariables())
	for _, d := range found {
		all = append(all, reporter.Drift(d, b.Release, b.unknownSecrets))
	}
	return all, nil
}

// findDrift returns those of a baseline's objects that have drifted. The redactor is told of all that it reads.
func (c *Client) findDrift(ctx context.Context, planner *change.Planner, b *Baseline, only func(events.Object) bool) ([]*change.Drift, error) {
	if b.deployed == nil {
		return nil, nil
	}
	found, err := planner.Drift(ctx, b.deployed, b.Drift != nil, func(o events.Object) bool { return only == nil || only(o) })
	for _, d := range found {
		if d.Seen != nil {
			manifest.Teach(c.redactor, d.Seen)
		}
	}
	return slices.DeleteFunc(found, func(d *change.Drift) bool { return d.Action == change.Leave }), err
}

// Repair gives those of a step's objects that have drifted the content of the deployed
// revision, and waits until they are ready. It makes no revision and runs no hook.
func (c *Client) Repair(lifetime context.Context, t Try, recorded events.Chart) (events.StepFinished, error) {
	a, err := c.begin(lifetime, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	ctx, cancel := a.limit()
	defer cancel()
	return a.outcome(causeOf(ctx, a.repair(ctx, baselineOf(a.history, recorded)))), nil
}

func (a *attempt) repair(ctx context.Context, b *Baseline) error {
	switch {
	case b.Drift != nil:
		return errors.New(b.Drift.String())
	case b.Skipped != "":
		return errors.New(b.Skipped)
	}
	// They are compared again, so a try that follows a crash writes only what is left.
	a.planner, a.serverSide = change.NewPlanner(a.objects, a.task, a.history, nil), b.deployed != nil && b.deployed.IsServerSide()
	wanted := object.SetOf(a.task.Step.Repairs)
	found, err := a.client.findDrift(ctx, a.planner, b, func(o events.Object) bool { return wanted[o] })
	if err != nil {
		return err
	}
	var targets []*object.Target
	for _, d := range found {
		if d.Unrepairable != nil {
			return fmt.Errorf("%s cannot be restored, as %w", d.Object, d.Unrepairable)
		}
		targets = append(targets, d.Target)
	}
	if err := a.announce(object.Names(targets)); err != nil {
		return err
	}
	a.noteEarlierTrouble(ctx, targets)
	surplus, err := a.planner.RetainClaims(ctx, a.serverSide, targets...)
	if err != nil {
		return err
	}
	a.reportData(surplus...)
	if err := a.recordKeptData(change.WithSurplus(a.task.Recorded.KeptData, surplus)); err != nil {
		return err
	}
	if err := a.writeAll(ctx, object.Batch{Targets: targets}); err != nil || a.task.Step.NoWait {
		return err
	}
	return a.awaitReady(ctx, targets)
}
