package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
)

// grid has a row for each package, and a column for each cluster.
type grid struct {
	Clusters []string
	Rows     []gridRow
	// Deployed counts the cells whose package is not removed, and Failing those of them that have failed.
	Deployed, Failing int
}

type gridRow struct {
	// Key has no cluster, and a state namespace only where that tells two rows apart.
	events.Key
	// Cells has nil for a cluster that never had the package.
	Cells []*cell
}

type cell struct {
	view.Summary
	// Latest is the package's last operation on the page, if it has any.
	Latest *entry
}

func (p *Page) grid() (g grid) {
	cells, rows, clusters := map[events.Key]*cell{}, map[events.Key]bool{}, map[string]bool{}
	for _, s := range p.Packages {
		key := events.Key{StateNamespace: s.StateNamespace, Package: s.Name, Override: s.Override}
		rows[key] = true
		key.Cluster = p.Clusters.Identity(s.Cluster)
		clusters[key.Cluster] = true
		// A home that reached a cluster in two ways has a state for each.
		if known := cells[key]; known == nil || known.LastChanged.Before(s.LastChanged) {
			cells[key] = &cell{Summary: s, Latest: p.latest[key]}
		}
	}
	for _, c := range cells {
		if c.Phase != events.PhaseRemoved {
			g.Deployed++
		}
		if c.Phase == events.PhaseFailed || c.Phase == events.PhaseRemovalFailed {
			g.Failing++
		}
	}

	columns := slices.SortedFunc(maps.Keys(clusters), func(a, b string) int {
		return cmp.Or(cmp.Compare(p.Clusters.Name(a), p.Clusters.Name(b)), cmp.Compare(a, b))
	})
	for _, id := range columns {
		g.Clusters = append(g.Clusters, p.Clusters.Name(id))
	}
	for _, key := range slices.SortedFunc(maps.Keys(rows), compareRows) {
		row := gridRow{Key: key}
		for _, key.Cluster = range columns {
			row.Cells = append(row.Cells, cells[key])
		}
		g.Rows = append(g.Rows, row)
	}
	g.dropNeedlessStateNamespaces()
	return g
}

func compareRows(a, b events.Key) int {
	return cmp.Or(cmp.Compare(a.Package, b.Package), cmp.Compare(a.Override, b.Override), cmp.Compare(a.StateNamespace, b.StateNamespace))
}

func (g grid) dropNeedlessStateNamespaces() {
	named := map[string]int{}
	for _, row := range g.Rows {
		named[row.Slug()]++
	}
	for i, row := range g.Rows {
		if named[row.Slug()] == 1 {
			g.Rows[i].StateNamespace = ""
		}
	}
}

// failure is one that lasts.
type failure struct {
	view.Failure
	ClusterName string
}

// failing lists the failures, the newest first.
func (p *Page) failing() (all []failure) {
	for _, f := range p.Failures {
		all = append(all, failure{f, p.Clusters.Name(f.Cluster)})
	}
	slices.SortStableFunc(all, func(a, b failure) int { return b.Time.Compare(a.Time) })
	return all
}
