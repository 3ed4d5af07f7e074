package projector

import (
	"cmp"
	"iter"
	"slices"

	"github.com/decklog/decklog/events"
)

// Store holds the documents that a [Fold] made.
type Store interface {
	Get(key string) []byte
	Scan(prefix string) iter.Seq[[]byte]
}

// Load returns a package's state, which is not [Package.Known] if it has no events.
func Load(s Store, key events.Key) (*Package, error) {
	p, err := read(s.Get, key)
	if err != nil {
		return nil, err
	}
	inherit(s, p)
	return p, nil
}

// inherit passes packages to a restored ledger as they are read, so that a restore
// need not rewrite them.
func inherit(s Store, all ...*Package) {
	if ledger := s.Get(restoredAs); ledger != nil {
		for _, p := range all {
			p.passTo(string(ledger))
		}
	}
}

// Filter selects packages. An empty field selects all.
type Filter struct {
	Cluster        string
	StateNamespace string
	Package        string
	Override       string
	// NoOverride selects only the packages that have none.
	NoOverride bool
	// AndLocal selects the packages of [events.LocalCluster] beside those of Cluster.
	AndLocal bool
}

// Matches reports whether the filter selects a package. An observed release
// has no state namespace, and goes with any.
func (f Filter) Matches(k events.Key) bool {
	match := func(want, got string) bool { return want == "" || want == got }
	return (match(f.Cluster, k.Cluster) || f.AndLocal && k.Local()) &&
		(k.StateNamespace == "" || match(f.StateNamespace, k.StateNamespace)) &&
		match(f.Package, k.Package) && match(f.Override, k.Override) && (!f.NoOverride || k.Override == "")
}

// scan yields the documents under a prefix that may be of the selected packages.
func (f Filter) scan(s Store, prefix string) iter.Seq[[]byte] {
	if !f.AndLocal || f.Cluster == "" || f.Cluster == events.LocalCluster {
		return s.Scan(prefix + f.prefix())
	}
	local := f
	local.Cluster = events.LocalCluster
	return func(yield func([]byte) bool) {
		for _, part := range []Filter{f, local} {
			for doc := range s.Scan(prefix + part.prefix()) {
				if !yield(doc) {
					return
				}
			}
		}
	}
}

// prefix is what the paths of the selected packages of Cluster start with.
func (f Filter) prefix() string {
	switch {
	case f.Cluster == "":
		return ""
	case f.Package == "":
		return f.Cluster + "/"
	}
	return f.Cluster + "/" + f.Package + "/"
}

// List returns the selected packages, removed ones too, by cluster and name.
func List(s Store, f Filter) ([]*Package, error) {
	if f.Cluster == "" && f.Package != "" {
		return listByName(s, f)
	}
	all, err := decodeAll[Package](f.scan(s, packages))
	all = slices.DeleteFunc(all, func(p *Package) bool { return !p.Known() || !f.Matches(p.Key) })
	for _, p := range all {
		if err := p.catchUp(s.Get); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(all, byKey)
	inherit(s, all...)
	return all, err
}

// listByName finds packages by their summaries, so that it need not decode every
// package of every cluster.
func listByName(s Store, f Filter) ([]*Package, error) {
	found, err := Summaries(s, f)
	if err != nil {
		return nil, err
	}
	all := make([]*Package, len(found))
	for i, summary := range found {
		all[i], err = Load(s, summary.Key)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Summaries sums up the packages that [List] returns, without reading them.
func Summaries(s Store, f Filter) ([]*Summary, error) {
	all, err := decodeAll[Summary](f.scan(s, summaries))
	all = slices.DeleteFunc(all, func(p *Summary) bool { return !f.Matches(p.Key) })
	slices.SortFunc(all, func(a, b *Summary) int { return CompareKeys(a.Key, b.Key) })
	return all, err
}

func byKey(a, b *Package) int { return CompareKeys(a.Key, b.Key) }

// CompareKeys is the order in which packages are listed.
func CompareKeys(a, b events.Key) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Package, b.Package),
		cmp.Compare(a.Override, b.Override), cmp.Compare(a.StateNamespace, b.StateNamespace))
}

// Unfinished returns the keys of the packages that are [Package.Unfinished].
func Unfinished(s Store) ([]events.Key, error) {
	stored, err := decodeAll[events.Key](s.Scan(unfinished))
	keys := make([]events.Key, len(stored))
	for i, key := range stored {
		keys[i] = *key
	}
	return keys, err
}

// Clusters returns every known cluster, the one seen last first.
func Clusters(s Store) ([]*Cluster, error) {
	all, err := decodeAll[Cluster](s.Scan(clusters))
	slices.SortFunc(all, func(a, b *Cluster) int { return cmp.Compare(b.Seq, a.Seq) })
	return all, err
}

// Identify returns the known cluster that a target leads to, or nil. Without
// a UID, that is the one last seen at the target's address.
func Identify(s Store, target events.Target) (*Cluster, error) {
	all, err := Clusters(s)
	return Match(all, target), err
}

// Match is [Identify] among some clusters. One that has the target's CA comes
// first, as a ledger may know a cluster under one id for each CA.
func Match(clusters []*Cluster, target events.Target) *Cluster {
	var rotated *Cluster
	for _, cluster := range clusters {
		switch {
		case !cluster.Target.SameCluster(target):
		case cluster.Target.Endpoint == target.Endpoint:
			return cluster
		case rotated == nil:
			rotated = cluster
		}
	}
	return rotated
}

// Replay folds the events that keep accepts into the packages that they are
// about. It answers for a past time what [List] answers for now.
func Replay(log iter.Seq2[events.Event, error], keep func(events.Event) bool) ([]*Package, error) {
	fold, err := replay(log, keep)
	if err != nil {
		return nil, err
	}
	var all []*Package
	for _, p := range fold.packages {
		if p.state.Known() {
			all = append(all, p.state)
		}
	}
	slices.SortFunc(all, byKey)
	return all, nil
}

func replay(log iter.Seq2[events.Event, error], keep func(events.Event) bool) (*Fold, error) {
	fold := NewFold(func(string) []byte { return nil })
	for e, err := range log {
		if err == nil && keep(e) {
			err = fold.Apply(e)
		}
		if err != nil {
			return nil, err
		}
	}
	return fold, nil
}
