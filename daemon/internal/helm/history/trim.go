package history

import (
	"cmp"
	"fmt"
	"slices"

	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// Trimmable returns the records that are older than the newest few. It spares the revisions that are
// deployed, those that an undo or a rollback needs or must not overlook, and the last one from before decklog.
func (h *History) Trimmable(newest int, needed []int) []metav1.ObjectMeta {
	spared := append([]int{h.beforeDecklog(), h.hotfixAfter(needed)}, needed...)
	records := h.Records()
	return slices.DeleteFunc(records[:max(0, len(records)-newest)], func(record metav1.ObjectMeta) bool {
		version := versionOf(record.Labels)
		return slices.Contains(spared, version) || h.Numbered(version).Is(release.StatusDeployed)
	})
}

// writers says of each revision, oldest first, who wrote it and whether it worked.
func (h *History) writers() (all []writer) {
	for _, o := range h.outlined {
		version := versionOf(o.record.Labels)
		all = append(all, writer{version, author(o.record.Labels, version) != "", o.Status == release.StatusSuperseded})
	}
	for _, r := range h.Revisions {
		all = append(all, writer{r.Version, r.Author() != "", r.Succeeded()})
	}
	slices.SortStableFunc(all, func(a, b writer) int { return cmp.Compare(a.version, b.version) })
	return all
}

type writer struct {
	version              int
	isDecklog, succeeded bool
}

// beforeDecklog returns the last revision that worked before decklog wrote one, or 0.
func (h *History) beforeDecklog() (version int) {
	for _, w := range h.writers() {
		if w.isDecklog {
			break
		}
		if w.succeeded {
			version = w.version
		}
	}
	return version
}

// hotfixAfter returns the last revision that another tool has deployed, if a rollback to one of some others would pass over it, or 0.
func (h *History) hotfixAfter(targets []int) int {
	var hotfix int
	for _, w := range h.writers() {
		if w.succeeded && !w.isDecklog {
			hotfix = w.version
		}
	}
	if !slices.ContainsFunc(targets, func(version int) bool { return version > 0 && version < hotfix }) {
		return 0
	}
	return hotfix
}
