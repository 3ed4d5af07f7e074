package projector

import "github.com/decklog/decklog/events"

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
