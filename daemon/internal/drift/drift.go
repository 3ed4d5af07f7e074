// Package drift compares a package's releases and live objects with what it deployed, and says what of the result
// is shown, recorded and repaired. The drift command, a repair and the observing daemon all look through it.
// It writes nothing, to the cluster or to the ledger.
package drift

import (
	"context"
	"fmt"
	"time"

	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/report"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Helm is the part of a [helm.Client] that reads releases and their objects.
type Helm interface {
	Survey(context.Context, []events.Release) (map[events.Release]history.Head, error)
	Baseline(context.Context, events.Chart) (*helm.Baseline, error)
	Drift(context.Context, *helm.Baseline, helm.DriftOptions) ([]report.Drift, error)
}

// Find compares all of a package's releases and objects. The redactor, which must be the client's, masks the values.
func Find(ctx context.Context, client Helm, p *projector.Package) (Findings, error) {
	deployed, err := Read(ctx, client, p, p.Releases())
	if err != nil {
		return nil, err
	}
	return deployed.compare(ctx, client, deployed.options, func(*helm.Baseline) bool { return true })
}

// OfReleases returns what other tools have done to a package's releases. It reads no object.
func OfReleases(ctx context.Context, client Helm, p *projector.Package) ([]events.Drift, error) {
	heads, err := client.Survey(ctx, p.Releases())
	if err != nil {
		return nil, err
	}
	var suspects []events.Release
	for _, chart := range p.Charts() {
		if heads[chart.Release].MayHaveDrifted(*chart) {
			suspects = append(suspects, chart.Release)
		}
	}
	baselines, err := readBaselines(ctx, client, p, suspects)
	if err != nil {
		return nil, err
	}
	var found []events.Drift
	for _, baseline := range baselines {
		if baseline.Drift != nil {
			found = append(found, *baseline.Drift)
		}
	}
	return found, nil
}

// ReleaseFailures returns the releases of a package that another tool has uninstalled, or left failed.
func ReleaseFailures(ctx context.Context, client Helm, p *projector.Package) ([]projector.Failure, error) {
	found, err := OfReleases(ctx, client, p)
	return p.FailuresOf(found, time.Now()), err
}

// WhyNotComparable explains why a package is not at rest, for one of which reconcile.Comparable is false.
func WhyNotComparable(p *projector.Package) string {
	switch {
	case p.Unfinished(), p.Abandoned != "":
		return "an operation on it has not ended; if its owner is gone, run `decklog recover`"
	case !p.Live():
		return "it has been removed"
	}
	return fmt.Sprintf("its phase is %s", p.Phase)
}

// Deployed is some releases as their package deployed them. It can be compared with the cluster many times, through
// any client that has the redactor with which it was read.
type Deployed struct {
	Baselines []*helm.Baseline

	options helm.DriftOptions
}

// Read reads Helm's records of some of a package's releases. The redactor learns the secrets of all of them before
// any is compared, since one release may repeat another's secret.
func Read(ctx context.Context, client Helm, p *projector.Package, releases []events.Release) (*Deployed, error) {
	baselines, err := readBaselines(ctx, client, p, releases)
	if err != nil {
		return nil, err
	}
	options := helm.DriftOptions{Definition: p.Definition}
	return &Deployed{Baselines: baselines, options: options}, nil
}

func readBaselines(ctx context.Context, client Helm, p *projector.Package, releases []events.Release) ([]*helm.Baseline, error) {
	baselines := make([]*helm.Baseline, len(releases))
	err := parallel.Each(helm.ReleasesAtOnce, releases, func(i int, release events.Release) (err error) {
		_, chart := p.Chart(release)
		baselines[i], err = client.Baseline(ctx, *chart)
		return err
	})
	return baselines, err
}

// CompareForRecord compares the selected objects, and finds only what the ledger keeps: the paths of edited fields
// without their values, and nothing of the objects of a release that another tool has changed.
func (d *Deployed) CompareForRecord(ctx context.Context, client Helm, selected func(events.Object) bool) (Findings, error) {
	options := d.options
	options.Only = selected
	options.PathsOnly = true
	return d.compare(ctx, client, options, func(b *helm.Baseline) bool { return b.Drift == nil })
}

func (d *Deployed) compare(ctx context.Context, client Helm, options helm.DriftOptions, withObjects func(*helm.Baseline) bool) (Findings, error) {
	findings := make(Findings, len(d.Baselines))
	err := parallel.Each(helm.ReleasesAtOnce, d.Baselines, func(i int, baseline *helm.Baseline) (err error) {
		findings[i].baseline = baseline
		if withObjects(baseline) {
			findings[i].objects, err = client.Drift(ctx, baseline, options)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return findings, nil
}
