package change

import (
	"slices"

	"github.com/decklog/decklog/daemon/internal/kube/merge"
)

// aggregatedRolesFirst moves the aggregated ClusterRoles ahead of the others. When a role goes, Kubernetes applies new
// rules to those that aggregate it. That makes one again, with no owner, if it is deleted in the same moment.
func aggregatedRolesFirst(leftovers []Leftover) []Leftover {
	start := slices.IndexFunc(leftovers, func(l Leftover) bool { return l.Kind == "ClusterRole" })
	if start < 0 {
		return leftovers
	}
	var aggregated, rest []Leftover
	for _, l := range leftovers[start:] {
		if merge.IsAggregatedRole(l.Seen) {
			aggregated = append(aggregated, l)
		} else {
			rest = append(rest, l)
		}
	}
	return slices.Concat(leftovers[:start], aggregated, rest)
}
