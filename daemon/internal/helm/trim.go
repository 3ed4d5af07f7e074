package helm

import (
	"fmt"
	"maps"
	"slices"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/events"
)

// TrimWarning says that deploys will shorten a history which another tool kept
// longer, or returns "". The first of them leaves it whole.
func (h Head) TrimWarning(name events.Release, policy events.Policy) string {
	limit := policy.RevisionsKept()
	if limit == 0 || h.Author != "" || h.Revisions <= limit {
		return ""
	}
	return fmt.Sprintf("release %s has %d revisions. This deploy keeps them all, but later ones keep the newest %d and the last before decklog's first; "+
		"--history-max 0 keeps all", name, h.Revisions, limit)
}

// trim deletes the revisions beyond the limit. A failure is left to the next success.
func (r *revision) trim(h *history) {
	limit := r.Policy.RevisionsKept()
	spared := limit == 0 || r.Step.Cleanup || r.Writer == "" && len(r.before.revisions) > limit
	if spared {
		return
	}
	needed := append(r.Needed(h.contentOf(h.latest())), r.Found.Deployed.Number)
	if err := r.deleteRecords(r.ctx, r.Step.Release, h, h.surplus(limit, needed)); err != nil {
		r.Warn("cannot trim the history: " + err.Error())
	}
}

// surplus returns the revisions that are older than the newest few. It spares those that
// are deployed, those that an undo or a rollback needs or must not overlook, and the last one from before decklog.
func (h *history) surplus(newest int, needed []int) []int {
	spared := append([]int{h.beforeDecklog(), h.hotfixAfter(needed)}, needed...)
	versions := slices.Sorted(maps.Keys(h.records))
	return slices.DeleteFunc(versions[:max(0, len(versions)-newest)], func(version int) bool {
		known := h.numbered(version)
		return slices.Contains(spared, version) || known != nil && known.Info.Status == release.StatusDeployed
	})
}

// beforeDecklog returns the last revision that worked before decklog wrote one, or 0.
func (h *history) beforeDecklog() (version int) {
	for _, rel := range h.revisions {
		if author(rel.Labels, rel.Version) != "" {
			break
		}
		if deployedByOthers(rel) {
			version = rel.Version
		}
	}
	return version
}

// hotfixAfter returns the last revision that another tool has deployed, if a rollback to one of some others would pass over it, or 0.
func (h *history) hotfixAfter(targets []int) int {
	hotfix := h.newest(deployedByOthers)
	if hotfix == nil || !slices.ContainsFunc(targets, func(version int) bool { return version > 0 && version < hotfix.Version }) {
		return 0
	}
	return hotfix.Version
}

// deployedByOthers reports whether another tool has made a revision, and succeeded.
func deployedByOthers(rel *release.Release) bool {
	status := rel.Info.Status
	return author(rel.Labels, rel.Version) == "" && (status == release.StatusSuperseded || status == release.StatusDeployed)
}
