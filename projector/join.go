package projector

import (
	"maps"
	"slices"

	"github.com/decklog/decklog/events"
)

// joiner finds which ids are of one cluster. Each step joins on weaker evidence than the
// one before, and none ever joins ids that have different UIDs of kube-system.
type joiner struct {
	// ids is sorted, so that the result does not depend on the order of the ledgers.
	ids []string
	// views has what each ledger knows under an id.
	views map[string][]*Cluster
	// parent is a union-find forest of the ids, and uid has the UID of a root's cluster, if that is known.
	parent, uid map[string]string
	// mixed has the ids that have stood for two clusters, one after the other at one address. They join nothing.
	mixed map[string]bool
}

// joinClusters returns the views of each cluster. It calls readSightings only if some id has no UID.
func joinClusters(all []*Cluster, readSightings func() ([]*sighted, error)) ([][]*Cluster, error) {
	j := joiner{views: map[string][]*Cluster{}, parent: map[string]string{}, uid: map[string]string{}, mixed: map[string]bool{}}
	for _, view := range all {
		j.views[view.ID] = append(j.views[view.ID], view)
	}
	j.ids = slices.Sorted(maps.Keys(j.views))
	j.joinByUID()
	if slices.ContainsFunc(j.ids, j.lacksUID) {
		seen, err := readSightings()
		if err != nil {
			return nil, err
		}
		j.joinBySightings(seen)
		j.joinByAddress(seen)
	}
	groups := map[string][]*Cluster{}
	for _, id := range j.ids {
		groups[j.root(id)] = append(groups[j.root(id)], j.views[id]...)
	}
	return slices.Collect(maps.Values(groups)), nil
}

func (j joiner) root(id string) string {
	for j.parent[id] != "" {
		id = j.parent[id]
	}
	return id
}

func (j joiner) canJoin(id string) bool { return id != events.LocalCluster && !j.mixed[id] }

func (j joiner) lacksUID(id string) bool { return j.canJoin(id) && j.uid[j.root(id)] == "" }

func (j joiner) join(a, b string) {
	if !j.canJoin(a) || !j.canJoin(b) {
		return
	}
	switch a, b = j.root(a), j.root(b); {
	case a == b:
	case j.uid[b] == "" || j.uid[b] == j.uid[a]:
		j.parent[b] = a
	case j.uid[a] == "":
		j.parent[a] = b
	}
}

func (j joiner) joinByUID() {
	first := map[string]string{}
	for _, id := range j.ids {
		uids := map[string]bool{}
		for _, view := range j.views[id] {
			if view.Target.UID != "" {
				uids[view.Target.UID] = true
			}
		}
		if j.mixed[id] = len(uids) > 1; j.mixed[id] {
			continue
		}
		for uid := range uids {
			j.uid[id] = uid
			if first[uid] == "" {
				first[uid] = id
			}
			j.join(first[uid], id)
		}
	}
}

// joinBySightings joins the ids under which one object has been seen.
func (j joiner) joinBySightings(all []*sighted) {
	witnesses := map[sighting][]string{}
	for _, some := range all {
		for _, seen := range some.Seen {
			if !slices.Contains(witnesses[seen], some.Cluster) {
				witnesses[seen] = append(witnesses[seen], some.Cluster)
			}
		}
	}
	partners := map[string]map[string]bool{}
	for _, ids := range witnesses {
		for _, id := range ids {
			if partners[id] == nil {
				partners[id] = map[string]bool{}
			}
			for _, other := range ids {
				partners[id][other] = true
			}
		}
	}
	// An id joins the cluster that it has met itself, before any that it knows of only through another id.
	unplaced := slices.DeleteFunc(slices.Clone(j.ids), func(id string) bool { return !j.lacksUID(id) })
	met := map[string][]string{}
	for _, id := range unplaced {
		met[id] = j.placedAmong(slices.Collect(maps.Keys(partners[id])))
	}
	for id, roots := range met {
		if j.mixed[id] = len(roots) > 1; len(roots) == 1 {
			j.join(roots[0], id)
		}
	}
	for _, id := range unplaced {
		for _, other := range slices.Sorted(maps.Keys(partners[id])) {
			j.join(id, other)
		}
	}
}

// placedAmong returns the roots of those of some ids whose cluster's UID is known.
func (j joiner) placedAmong(ids []string) (roots []string) {
	for _, id := range ids {
		if root := j.root(id); j.uid[root] != "" && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// joinByAddress joins an id to the only cluster that is known at its address and with its CA,
// unless their objects differ, as they do if the cluster was rebuilt and kept both.
func (j joiner) joinByAddress(all []*sighted) {
	at := map[string][]string{}
	for _, id := range j.ids {
		for _, view := range j.views[id] {
			if endpoint := view.Target.Endpoint; endpoint != "" && !view.Target.InPod() && !slices.Contains(at[endpoint], id) {
				at[endpoint] = append(at[endpoint], id)
			}
		}
	}
	for _, endpoint := range slices.Sorted(maps.Keys(at)) {
		placed := j.placedAmong(at[endpoint])
		for _, id := range at[endpoint] {
			if len(placed) == 1 && j.lacksUID(id) && !j.objectsDiffer(all, j.root(id), placed[0]) {
				j.join(placed[0], id)
			}
		}
	}
}

// objectsDiffer reports whether two roots, which share no sighting, have seen objects of one name.
func (j joiner) objectsDiffer(all []*sighted, a, b string) bool {
	seenBy := map[string]string{}
	for _, some := range all {
		root := j.root(some.Cluster)
		if root != a && root != b {
			continue
		}
		for _, seen := range some.Seen {
			if other, found := seenBy[seen.object()]; found && other != root {
				return true
			}
			seenBy[seen.object()] = root
		}
	}
	return false
}
