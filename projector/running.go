package projector

import (
	"slices"

	"github.com/decklog/decklog/events"
)

// Running is a revision of a release whose pods may be running.
type Running struct {
	Release events.Release `json:"release"`
	// Revision is zero for an earlier revision that is not on record.
	Revision   int    `json:"revision,omitempty"`
	HelmStatus string `json:"helmStatus,omitempty"`
	// Images has those of its objects. If Unknown is set, they are not on record.
	Images  []string `json:"images,omitempty"`
	Unknown bool     `json:"unknown,omitempty"`
}

const helmDeployed = "deployed"

// Running lists the revisions that may be running, less those that are known to have no image. While a release's
// newest revision has not succeeded, the pods of the last deployed one may run beside its own, so both are listed.
func (p *Package) Running() (all []Running) {
	if !p.Live() {
		return nil
	}
	for _, chart := range p.Charts() {
		all = append(all, p.runningOf(chart)...)
	}
	return slices.DeleteFunc(all, func(r Running) bool { return !r.Unknown && len(r.Images) == 0 })
}

func (p *Package) runningOf(chart *events.Chart) []Running {
	revision := func(id events.Revision, status string) Running {
		images := chart.ImagesOf(id)
		return Running{Release: chart.Release, Revision: id.Number, HelmStatus: status, Images: images, Unknown: images == nil}
	}
	var all []Running
	if drift := p.DriftOf(events.Drift{Release: chart.Release}); drift != nil {
		if drift.Kind == events.DriftUninstalled {
			return nil
		}
		all = append(all, revision(drift.Revision, drift.Status))
		if drift.Status == helmDeployed {
			return all
		}
	}
	if !chart.Revision.Exists() || chart.HelmStatus == "uninstalled" {
		return all
	}
	all = append(all, revision(chart.Revision, chart.HelmStatus))
	if chart.HelmStatus == helmDeployed || chart.HelmStatus == "uninstalling" || chart.Revision.Number == 1 {
		return all
	}
	earlier := slices.IndexFunc(chart.Images, func(known events.RevisionImages) bool { return known.Revision.Number < chart.Revision.Number })
	if earlier < 0 {
		return append(all, Running{Release: chart.Release, Unknown: true})
	}
	return append(all, revision(chart.Images[earlier].Revision, helmDeployed))
}
