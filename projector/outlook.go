package projector

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// maxOutlook bounds the charts of an [Outlook], and so its share of the package secret.
const maxOutlook = 32

// Outlook lists the charts on record that an open deploy or rollback is at, and those that it comes to next. A projection that
// holds it need not be written again for each of them, since Helm's records tell another home how far the operation got.
//
// Zarf uninstalls every release that a record lists, whoever has made it. So no step that adds a release to the record, or
// takes one off it, is part of an outlook. Only those of earlier versions have Removal, NewChart or NewComponent.
type Outlook struct {
	Charts []UpcomingChart `json:"charts"`
	// Removal is set if the charts are to be uninstalled, and not deployed.
	Removal bool `json:"removal,omitempty"`
	// InOrder is set if each chart is done before the next one starts.
	InOrder bool `json:"inOrder,omitempty"`
}

// UpcomingChart is a chart of an [Outlook].
type UpcomingChart struct {
	Component string         `json:"component"`
	Release   events.Release `json:"release"`
	Name      string         `json:"name,omitempty"`
	Version   string         `json:"version,omitempty"`
	NoWait    bool           `json:"noWait,omitempty"`
	// NewChart and NewComponent are set for those that were not on record yet.
	NewChart     bool `json:"newChart,omitempty"`
	NewComponent bool `json:"newComponent,omitempty"`
	// Last is set if the operation is done with the component once it is done with the chart.
	Last bool `json:"last,omitempty"`
}

// Outlook returns that of the open operation. It ends before the first step that needs a projection of its own.
func (p *Package) Outlook() Outlook {
	op := p.Operation
	if !p.Open() || op.Halt != nil || op.Superseded != "" || op.Inherited || op.Kind == events.Repair {
		return Outlook{}
	}
	if op.Policy.OnFailure == events.RollBack && op.Kind == events.Deploy {
		return Outlook{} // to undo a chart, another home has to know what its step found
	}
	var charts []UpcomingChart
	for i, step := range op.Steps {
		if step.Done() || step.Cleanup {
			continue
		}
		if len(charts) == maxOutlook || !p.redeploys(step) {
			break
		}
		followed := slices.ContainsFunc(op.Steps[i:], func(later *StepState) bool {
			return later.Component == step.Component && later.Release != step.Release && !later.Cleanup && !later.Done()
		})
		charts = append(charts, UpcomingChart{
			Component: step.Component, Release: step.Release, Name: step.Chart, Version: step.Version, NoWait: step.NoWait,
			Last: !followed && slices.Contains(op.Deploys, step.Component),
		})
	}
	if len(charts) == 0 {
		return Outlook{}
	}
	return Outlook{Charts: charts, InOrder: op.Policy.Parallel <= 1}
}

// redeploys reports whether a step deploys a chart that its component has on record. A chart
// that has failed does not count, since it must not go on showing so while it is deployed again.
func (p *Package) redeploys(step *StepState) bool {
	owner, chart := p.Chart(step.Release)
	if chart == nil || effectOf(step.Kind, step.Cleanup) != deploysChart {
		return false
	}
	return owner.Name == step.Component && chart.Status != events.StatusFailed
}

// Shown is what a projection holds of a package.
type Shown struct {
	// State is shared, and must not be changed.
	State   *Package
	Outlook Outlook
}

// Announces reports whether the outlook stands in for the start of a try.
func (s Shown) Announces(try events.StepStarted) bool {
	return try.Try == 1 && !try.Cleanup && effectOf(try.Kind, try.Cleanup) == deploysChart &&
		slices.ContainsFunc(s.Outlook.Charts, func(c UpcomingChart) bool { return c.Release == try.Release })
}

// Lacks reports whether a later state has something that another home needs for safety before work on a
// release goes on, and that Helm's records would not tell it.
func (s Shown) Lacks(now *Package, release events.Release) bool {
	chartIn := func(p *Package) *events.Chart {
		if _, chart := p.Chart(release); chart != nil {
			return chart
		}
		return &events.Chart{}
	}
	was, is := chartIn(s.State), chartIn(now)
	return !slices.Equal(s.State.KeptData, now.KeptData) ||
		was.TakenOver != is.TakenOver || !slices.Equal(was.Adopted, is.Adopted) || !slices.Equal(was.Healthy, is.Healthy)
}
