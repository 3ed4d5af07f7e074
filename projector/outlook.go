package projector

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// maxOutlook bounds the charts of an [Outlook], and so the releases that are listed before they are made.
const maxOutlook = 32

// Outlook lists the charts that an open operation is at, and those that it comes to next. A projection that holds
// it need not be written again for each of them, since Helm's records tell another home how far the operation got.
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
	// NewChart and NewComponent are set for those that are not on record yet.
	NewChart     bool `json:"newChart,omitempty"`
	NewComponent bool `json:"newComponent,omitempty"`
	// Last is set if the operation is done with the component once it is done with the chart.
	Last bool `json:"last,omitempty"`
}

// Outlook returns that of the open operation. It ends before the first step that Helm's records could not tell of.
func (p *Package) Outlook() Outlook {
	op := p.Operation
	if !p.Open() || op.Halt != nil || op.Superseded != "" || op.Inherited || op.Kind == events.Repair {
		return Outlook{}
	}
	outlook := Outlook{Removal: op.Kind.Removes(), InOrder: op.Policy.Parallel <= 1}
	for i, step := range op.Steps {
		if step.Done() || step.Cleanup || step.Kind == events.StepPurge {
			continue
		}
		if len(outlook.Charts) == maxOutlook || !p.foreseeable(step, outlook) {
			break
		}
		_, chart := p.Chart(step.Release)
		followed := slices.ContainsFunc(op.Steps[i:], func(later *StepState) bool {
			return later.Component == step.Component && later.Release != step.Release && !later.Cleanup && !later.Done()
		})
		outlook.Charts = append(outlook.Charts, UpcomingChart{
			Component: step.Component, Release: step.Release, Name: step.Chart, Version: step.Version, NoWait: step.NoWait,
			NewChart: chart == nil, NewComponent: p.Component(step.Component) == nil,
			Last: !followed && (slices.Contains(op.Deploys, step.Component) || slices.Contains(op.Removes, step.Component)),
		})
	}
	if len(outlook.Charts) == 0 {
		return Outlook{}
	}
	return outlook
}

// foreseeable reports whether a step may be part of an outlook.
func (p *Package) foreseeable(step *StepState, outlook Outlook) bool {
	owner, chart := p.Chart(step.Release)
	switch {
	case outlook.Removal:
		// An uninstall shows by the records that go. Of those that run side by side, any might have a write on its way.
		return step.Kind == events.StepUninstall && chart != nil && step.Expect.Exists() && outlook.InOrder
	case effectOf(step.Kind, step.Cleanup) != deploysChart:
		return false
	case chart != nil:
		// A chart that has failed must not go on showing so while it is deployed again.
		return owner.Name == step.Component && chart.Status != events.StatusFailed
	}
	// Zarf uninstalls every release that is listed, and runs the onRemove actions of every component. So
	// neither a release that is somebody else's nor a component with such actions is listed before its turn.
	harmless := p.Component(step.Component) != nil || len(p.Definition.Component(step.Component).OnRemove()) == 0
	return step.Kind == events.StepApply && !step.Expect.Exists() && harmless
}

// Shown is what a projection holds of a package.
type Shown struct {
	// State is shared, and must not be changed.
	State   *Package
	Outlook Outlook
}

// Announces reports whether the outlook stands in for the start of a try.
func (s Shown) Announces(try events.StepStarted) bool {
	expected := deploysChart
	if s.Outlook.Removal {
		expected = uninstallsChart
	}
	return try.Try == 1 && !try.Cleanup && effectOf(try.Kind, try.Cleanup) == expected &&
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
	return !slices.Equal(s.State.KeptData, now.KeptData) || !slices.Equal(s.State.Finalized, now.Finalized) ||
		was.TakenOver != is.TakenOver || !slices.Equal(was.Adopted, is.Adopted) || !slices.Equal(was.Healthy, is.Healthy)
}

// Progress is how far an operation got with a release, by Helm's records.
type Progress int

// The degrees of progress.
const (
	// Untouched means that no record shows the operation's work.
	Untouched Progress = iota
	// Touched means that it has written a revision, or that the release is being uninstalled.
	Touched
	// Gone means that nothing is left of the release.
	Gone
)

// Presume brings the record of an operation that was abandoned up to what it did of its outlook. A
// release that it never came to make stays off the record, whoever may have made one of that name since.
func (p *Package) Presume(outlook Outlook, progress func(events.Release) Progress) {
	reached := -1
	for i, upcoming := range outlook.Charts {
		if found := progress(upcoming.Release); found == Touched || found == Gone && outlook.Removal {
			reached = i
		}
	}
	if outlook.Removal {
		p.presumeRemoved(outlook.Charts, reached, progress)
		return
	}
	for i, upcoming := range outlook.Charts[:reached+1] {
		touched := progress(upcoming.Release) == Touched
		if touched || outlook.InOrder && !upcoming.NewChart {
			p.presumeDeployed(upcoming, outlook.InOrder && i < reached)
		}
	}
}

// presumeDeployed records a chart as done, or else as under way.
func (p *Package) presumeDeployed(upcoming UpcomingChart, done bool) {
	component := p.ensureComponent(upcoming.Component)
	component.Status, component.Generation = events.StatusDeploying, p.Generation
	_, chart := p.Chart(upcoming.Release)
	if chart == nil {
		component.Charts = append(component.Charts, events.Chart{Release: upcoming.Release})
		chart = &component.Charts[len(component.Charts)-1]
	}
	chart.Name, chart.Version, chart.NoWait = upcoming.Name, upcoming.Version, upcoming.NoWait
	chart.Status = events.StatusDeploying
	if done {
		chart.Status, chart.Failure = events.StatusSucceeded, nil
	}
	if done && upcoming.Last {
		component.Status, component.Failure = events.StatusSucceeded, nil
	}
}

// presumeRemoved takes off the record the charts that have gone, up to the last that the removal has reached, or -1.
func (p *Package) presumeRemoved(charts []UpcomingChart, reached int, progress func(events.Release) Progress) {
	// Unless that one is still being uninstalled, the first write to the next may be on its way.
	end := reached + 1
	if reached < 0 || progress(charts[reached].Release) == Gone {
		end = min(end+1, len(charts))
	}
	for i, upcoming := range charts[:end] {
		component, chart := p.Chart(upcoming.Release)
		switch {
		case chart == nil:
		case i < end-1 && progress(upcoming.Release) == Gone:
			p.dropChart(upcoming.Release)
			if upcoming.Last && len(component.Charts) == 0 {
				p.dropComponent(component.Name)
			}
		case chart.Dropped && !component.Dropped: // a prune leaves the component
			chart.Status = events.StatusRemoving
		default:
			chart.Status, component.Status = events.StatusRemoving, events.StatusRemoving
		}
	}
}
