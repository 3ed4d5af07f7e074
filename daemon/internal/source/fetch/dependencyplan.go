package fetch

import (
	"fmt"
	"os"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
)

// dependencyPlan says which of a chart's subcharts stay, and which dependencies are fetched. Any other subchart goes.
type dependencyPlan struct {
	keep  []subchart
	fetch []wantedDependency
	// unlocked is set if the lock file no longer holds.
	unlocked bool
}

// wantedDependency is one that has to be fetched.
type wantedDependency struct {
	*chart.Dependency
	// lock, if set, has its version.
	lock *chart.Lock
	// stale is the subchart that it replaces, if any.
	stale subchart
}

func (w wantedDependency) describe() string {
	if w.stale.Chart == nil {
		return w.Name
	}
	return fmt.Sprintf("%s (in place of %s)", w.Name, w.stale.entry)
}

// plan compares the subcharts of the chart in dir with its Chart.yaml and its lock file.
func (b dependencyBuilder) plan(dir string, c *chart.Chart, held []subchart) (plan dependencyPlan, _ error) {
	chosen := map[*chart.Dependency]subchart{}
	surplus := slices.Clone(held)
	for _, d := range c.Metadata.Dependencies {
		if sub, found := choose(held, d, c.Lock); found {
			chosen[d] = sub
			surplus = slices.DeleteFunc(surplus, func(other subchart) bool { return other == sub })
		}
	}
	lock := c.Lock
	if plan.unlocked = b.update && len(chosen) < len(c.Metadata.Dependencies); plan.unlocked {
		lock = nil
	}

	for _, d := range c.Metadata.Dependencies {
		sub, found := chosen[d]
		if !found {
			sub = staleCopy(surplus, d)
		}
		replaceable := sub.Chart != nil && d.Repository != "" && (sub.isArchive() || !found && b.update)
		switch {
		case sub.Chart == nil && b.nested:
		case sub.Chart == nil:
			plan.fetch = append(plan.fetch, wantedDependency{Dependency: d, lock: lock})
		case replaceable && (!found || plan.unlocked):
			plan.fetch = append(plan.fetch, wantedDependency{Dependency: d, lock: lock, stale: sub})
		case replaceable && (b.update || b.rebuild) && hasSourceFolder(dir, d):
			plan.fetch = append(plan.fetch, wantedDependency{Dependency: d, stale: sub})
		case found, b.nested, b.root != "": // the last two are somebody else's charts, which are deployed as they were published
			plan.keepOnce(sub)
		default:
			return plan, fmt.Errorf("chart %s asks for version %s of %s, but %s holds version %s; replace that, or correct the version in Chart.yaml",
				c.Name(), d.Version, d.Name, sub.entry, sub.Metadata.Version)
		}
	}
	rebuilt := plan.unlocked || b.rebuild && len(c.Metadata.Dependencies) > 0
	for _, sub := range surplus {
		// One that Chart.yaml does not list may have been put there to be deployed.
		wasLocked := c.Lock != nil && named(c.Lock.Dependencies, sub.Name()) != nil
		leftOver := sub.isArchive() && (wasLocked || rebuilt)
		if named(c.Metadata.Dependencies, sub.Name()) == nil && !leftOver {
			plan.keepOnce(sub)
		}
	}
	return plan, nil
}

func (p *dependencyPlan) keepOnce(sub subchart) {
	if !slices.Contains(p.keep, sub) {
		p.keep = append(p.keep, sub)
	}
}

// staleCopy returns the subchart, if any, that has a dependency's name and serves no dependency. A folder comes first, as it cannot be replaced unasked.
func staleCopy(surplus []subchart, d *chart.Dependency) (stale subchart) {
	for _, sub := range surplus {
		if sub.Name() == d.Name && (stale.Chart == nil || !sub.isArchive()) {
			stale = sub
		}
	}
	return stale
}

func hasSourceFolder(dir string, d *chart.Dependency) bool {
	folder, isLocal := sourceFolder(dir, d)
	if !isLocal {
		return false
	}
	info, err := os.Stat(folder)
	return err == nil && info.IsDir()
}
