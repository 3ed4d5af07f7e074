package history

import (
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/events"
)

// Drift says what another tool has done to the release since the revision that a package has on record, or returns nil.
// A revision that another package or home has deployed is no drift.
func (h *History) Drift(recorded events.Chart) *events.Drift {
	neverInstalled := !recorded.Revision.Exists() || recorded.HelmStatus == release.StatusUninstalled.String()
	if recorded.Status != events.StatusSucceeded && neverInstalled {
		return nil
	}
	latest := h.Latest()
	d := &events.Drift{Kind: events.DriftUninstalled, Release: recorded.Release}
	if latest == nil {
		return d
	}
	record, _ := ReadRecord(*latest.record)
	d.Revision, d.Status, d.Since = record.Revision, record.Status, record.Since
	switch {
	case record.Author != "":
		return nil
	case latest.Is(release.StatusUninstalling, release.StatusUninstalled):
		// It is the same drift before and after Helm has deleted its records.
		d.Revision, d.Status = events.Revision{}, ""
	case record.Revision == recorded.Revision:
		return nil
	case latest.Version <= recorded.Revision.Number, h.Numbered(recorded.Revision.Number) != nil && !h.Holds(recorded.Revision):
		d.Kind = events.DriftReinstalled
	case latest.Is(release.StatusPendingRollback), strings.HasPrefix(latest.Info.Description, "Rollback "):
		d.Kind = events.DriftRolledBack
	default:
		d.Kind = events.DriftUpgraded
	}
	return d
}
