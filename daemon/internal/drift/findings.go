package drift

import (
	"slices"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/helm/report"
	"github.com/decklog/decklog/events"
)

// Findings is the result of a comparison, with one entry for each release.
type Findings []finding

type finding struct {
	baseline *helm.Baseline
	objects  []report.Drift
}

// Report returns the drift as it is shown, and the reason for each release whose objects could not be compared.
// The first result is never nil, since JSON shows it as a list.
func (f Findings) Report() (drift []diff.Drift, skipped []string) {
	drift = []diff.Drift{}
	for _, release := range f {
		if d := release.baseline.Drift; d != nil {
			drift = append(drift, diff.Drift{
				Kind: d.Kind, Release: d.Release, Message: d.String(), Since: d.Since, Unrepairable: whyUnrepairable(release.baseline),
			})
		}
		for _, d := range release.objects {
			drift = append(drift, diff.Drift{
				Kind: d.Kind, Release: d.Release, Object: d.Object, Message: d.String(), Fields: d.Fields, Unrepairable: d.Unrepairable,
			})
		}
		if release.baseline.Skipped != "" {
			skipped = append(skipped, release.baseline.Skipped)
		}
	}
	return drift, skipped
}

func whyUnrepairable(changed *helm.Baseline) string {
	switch {
	case changed.Restorable:
		return ""
	case events.Unfinished(changed.Drift.Status):
		return "the other tool may still be at work on it"
	}
	return "Helm no longer has the revision on record; deploy the package again"
}

// All returns the drift as the ledger records it. A release that another tool has changed is one drift, whatever
// became of its objects.
func (f Findings) All() (all []events.Drift) {
	for _, release := range f {
		if release.baseline.Drift != nil {
			all = append(all, *release.baseline.Drift)
			continue
		}
		for _, d := range release.objects {
			all = append(all, d.Drift)
		}
	}
	return all
}

// Repairable returns the part of [Findings.All] that a repair can undo. With objectsOnly, it leaves out the
// releases that another tool has changed.
func (f Findings) Repairable(objectsOnly bool) (repairable []events.Drift) {
	for _, release := range f {
		if d := release.baseline.Drift; d != nil {
			if release.baseline.Restorable && !objectsOnly {
				repairable = append(repairable, *d)
			}
			continue
		}
		for _, d := range release.objects {
			if d.Unrepairable == "" {
				repairable = append(repairable, d.Drift)
			}
		}
	}
	return repairable
}

// Latest returns Helm's newest revision of each release.
func (f Findings) Latest() map[events.Release]events.Revision {
	latest := make(map[events.Release]events.Revision, len(f))
	for _, release := range f {
		latest[release.baseline.Release] = release.baseline.Latest
	}
	return latest
}

// Covers reports whether a comparison of the selected objects would have found a drift if it were still there.
func (f Findings) Covers(d events.Drift, selected func(events.Object) bool) bool {
	i := slices.IndexFunc(f, func(release finding) bool { return release.baseline.Release == d.Release })
	if i < 0 {
		return false
	}
	objectsCompared := f[i].baseline.Drift == nil && f[i].baseline.Skipped == ""
	return d.OfRelease() || objectsCompared && selected(d.Object)
}
