package projector

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// Directory gives each cluster one identity and one name, whatever ids the ledgers have for it. It is for
// reports, and no ground for acting on a cluster. A nil or zero Directory knows none, and returns ids as they are.
type Directory struct {
	entries []*DirectoryEntry
	byID    map[string]*DirectoryEntry
}

// DirectoryEntry is one cluster.
type DirectoryEntry struct {
	// Identity is one of IDs, which are those that events have for the cluster: the one that its UID gives it, or else the oldest.
	Identity string
	IDs      []string
	// Name is that of no other entry.
	Name string
	// Server is the address at which the cluster was last reached, from outside if it ever was.
	Server string

	// naming is the name before it was made unique.
	naming Naming
	// views is what each ledger knows of the cluster, the one that saw it last first.
	views []*Cluster
}

// NewDirectory returns the directory of the clusters in the stores of some ledgers.
func NewDirectory(stores ...Store) (*Directory, error) {
	views, err := decodeFromAll[Cluster](stores, clusters)
	if err != nil {
		return nil, err
	}
	groups, err := joinClusters(views, func() ([]*sighted, error) { return decodeFromAll[sighted](stores, sightings) })
	if err != nil {
		return nil, err
	}
	d := &Directory{byID: map[string]*DirectoryEntry{}}
	for _, group := range groups {
		d.add(newEntry(group))
	}
	d.makeNamesUnique()
	slices.SortFunc(d.entries, func(a, b *DirectoryEntry) int { return cmp.Compare(a.Name, b.Name) })
	return d, nil
}

func (d *Directory) add(entry *DirectoryEntry) {
	d.entries = append(d.entries, entry)
	for _, id := range entry.IDs {
		d.byID[id] = entry
	}
}

func decodeFromAll[V any](stores []Store, prefix string) (all []*V, err error) {
	for _, s := range stores {
		some, err := decodeAll[V](s.Scan(prefix))
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

func newEntry(views []*Cluster) *DirectoryEntry {
	oldest := slices.MinFunc(views, func(a, b *Cluster) int {
		return cmp.Or(trueLast(a.FirstSeen.IsZero(), b.FirstSeen.IsZero()), a.FirstSeen.Compare(b.FirstSeen), cmp.Compare(a.ID, b.ID))
	})
	slices.SortStableFunc(views, func(a, b *Cluster) int { return b.LastSeen.Compare(a.LastSeen) })
	entry := &DirectoryEntry{Identity: oldest.ID, views: views}
	var daemonName Naming
	for _, view := range views {
		entry.IDs = append(entry.IDs, view.ID)
		if view.ID == view.Target.ClusterID() {
			entry.Identity = view.ID
		}
		if entry.Server == "" && !view.Target.InPod() {
			entry.Server = view.Target.Server
		}
		if view.DaemonName.Name != "" && view.DaemonName.beats(daemonName) {
			daemonName = view.DaemonName
		}
		if view.UsedName.beats(entry.naming) {
			entry.naming = view.UsedName
		}
	}
	slices.Sort(entry.IDs)
	entry.IDs = slices.Compact(entry.IDs)
	entry.Server = cmp.Or(entry.Server, views[0].Target.Server)
	switch {
	case entry.Identity == events.LocalCluster:
		entry.naming = Naming{Name: events.LocalCluster}
	case daemonName.Name != "":
		entry.naming = daemonName
	case entry.naming.Name == "":
		entry.naming.Name = cmp.Or(oldest.Target.Label(), entry.Identity)
	}
	return entry
}

// makeNamesUnique adds its identity to the name of each cluster that shares one.
func (d *Directory) makeNamesUnique() {
	uses := map[string]int{}
	for _, entry := range d.entries {
		uses[entry.naming.Name]++
	}
	for _, entry := range d.entries {
		entry.Name = entry.naming.Name
		namesAnother := d.byID[entry.Name] != nil && d.byID[entry.Name] != entry
		if (uses[entry.Name] > 1 || namesAnother) && entry.Identity != events.LocalCluster {
			entry.Name += "/" + entry.Identity
		}
	}
}

// AsKnownTo returns a directory in which the clusters that one ledger knows have that ledger's ids as their identities.
// Its clusters come as [Clusters] returns them, so the id that it used last counts.
func (d *Directory) AsKnownTo(own []*Cluster) *Directory {
	seen := &Directory{byID: map[string]*DirectoryEntry{}}
	for _, entry := range d.Entries() {
		copied := *entry
		if i := slices.IndexFunc(own, func(c *Cluster) bool { return slices.Contains(entry.IDs, c.ID) }); i >= 0 {
			copied.Identity = own[i].ID
		}
		seen.add(&copied)
	}
	return seen
}

// Entries returns all the clusters, by name.
func (d *Directory) Entries() []*DirectoryEntry {
	if d == nil {
		return nil
	}
	return d.entries
}

// Entry returns the cluster that has an id. For an unknown one it makes up an entry whose identity and name are that id.
func (d *Directory) Entry(id string) *DirectoryEntry {
	if d == nil || d.byID[id] == nil {
		return &DirectoryEntry{Identity: id, IDs: []string{id}, Name: id}
	}
	return d.byID[id]
}

// Identity returns the same id for all the ids of a cluster.
func (d *Directory) Identity(id string) string { return d.Entry(id).Identity }

// Name returns what to call the cluster that has an id. It is users' text, without control characters.
func (d *Directory) Name(id string) string { return d.Entry(id).Name }

// Find returns the cluster that a user means by a name or any of its ids. Its error lists the names that it would accept.
func (d *Directory) Find(text string) (*DirectoryEntry, error) {
	var names, sharing []string
	for _, entry := range d.Entries() {
		if entry.Name == text || slices.Contains(entry.IDs, strings.TrimPrefix(text, entry.naming.Name+"/")) {
			return entry, nil
		}
		names = append(names, entry.Name)
		if entry.naming.Name == text {
			sharing = append(sharing, entry.Name)
		}
	}
	switch {
	case len(sharing) > 0:
		return nil, fmt.Errorf("%d clusters are named %q; say which: %s", len(sharing), text, strings.Join(sharing, ", or "))
	case len(names) == 0:
		return nil, fmt.Errorf("no cluster %q is on record, nor any other", text)
	}
	return nil, fmt.Errorf("no cluster %q is on record; those that are: %s", text, strings.Join(names, ", "))
}

// Locate returns the cluster that a target leads to, or nil. Without a UID, that is the one last seen at
// the target's address: with the same CA if there is such a cluster, as the CA may have been rotated otherwise.
func (d *Directory) Locate(target events.Target) *DirectoryEntry {
	sameUID := func(known events.Target) bool { return target.UID != "" && known.UID == target.UID }
	for _, matches := range []func(events.Target) bool{sameUID, target.SameCluster, target.MayBeSameCluster} {
		var latest *Cluster
		for _, entry := range d.Entries() {
			for _, view := range entry.views {
				if matches(view.Target) && (latest == nil || view.LastSeen.After(latest.LastSeen)) {
					latest = view
				}
			}
		}
		if latest != nil {
			return d.byID[latest.ID]
		}
	}
	return nil
}
