package projector

import (
	"cmp"
	"slices"
	"time"

	"github.com/decklog/decklog/events"
)

// Drift is a drift on record that has not cleared.
type Drift struct {
	events.Drift
	// Found is when it was first recorded.
	Found time.Time `json:"found"`
}

// DriftOf returns the drift on record of the same object or release as d, or nil.
func (p *Package) DriftOf(d events.Drift) *Drift {
	if i := slices.IndexFunc(p.Drift, func(known Drift) bool { return known.SameSubject(d) }); i >= 0 {
		return &p.Drift[i]
	}
	return nil
}

func (p *Package) findDrift(now time.Time, d events.Drift) {
	if known := p.DriftOf(d); known != nil {
		known.Drift = d
	} else {
		p.Drift = append(p.Drift, Drift{d, now})
	}
}

func (p *Package) clearDrift(c events.DriftCleared) {
	p.Drift = slices.DeleteFunc(p.Drift, func(d Drift) bool { return d.Release == c.Release && d.Object == c.Object })
}

// dropOutdatedDrift forgets the drift of releases that another writer has removed or deployed anew.
func (p *Package) dropOutdatedDrift(old *Package) {
	p.Drift = slices.DeleteFunc(p.Drift, func(d Drift) bool {
		_, was := old.Chart(d.Release)
		_, is := p.Chart(d.Release)
		return was == nil || is == nil || was.Revision != is.Revision
	})
}

// FailuresOf returns the failures that some drift would be if it were on record.
func (p *Package) FailuresOf(found []events.Drift, now time.Time) []Failure {
	with := Package{Record: p.Record}
	for _, d := range found {
		with.findDrift(now, d)
	}
	return with.driftFailures()
}

// driftFailures lists the releases that another tool has uninstalled, or whose revision by another tool has failed.
func (p *Package) driftFailures() (failures []Failure) {
	for _, d := range p.Drift {
		reason := events.ReasonUninstalled
		if d.Status == "failed" {
			reason = events.ReasonReleaseFailed
		} else if d.Kind != events.DriftUninstalled {
			continue
		}
		component, chart := p.Chart(d.Release)
		if chart == nil || chart.Dropped || chart.Status != events.StatusSucceeded {
			continue
		}
		since := cmp.Or(d.Since, d.Found)
		failures = append(failures, Failure{Component: component.Name, Chart: chart.Name, Release: d.Release, Failure: events.Failure{
			Reason: reason, Message: d.String(), Time: since, Since: since,
			Manual: []string{"deploy the package again or, while Helm still has the revision on record, run `decklog drift --repair`"},
		}})
	}
	return failures
}
