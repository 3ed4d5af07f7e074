package choose

import (
	"errors"
	"slices"

	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// A local package is one that was deployed without a cluster. Commands see it
// beside the current cluster's packages, unless a flag such as --context names a cluster.

// answersLocally reports whether a query that has no cluster is to be about the local packages.
func (s *Scope) answersLocally(filter projector.Filter) bool {
	filter.Cluster = events.LocalCluster
	local, err := s.App.Home.Summaries(s.App.Context(), filter)
	if err != nil || len(local) == 0 || s.App.NamesCluster() {
		return false
	}
	clusters, err := operation.Read(s.App.Context(), s.App.Home, projector.Clusters)
	return err == nil && (!s.Gate || len(clusters) == 1)
}

// localFallback returns the local package that a change is for, or nil. It takes
// the ledger's packages of that name, and the key or the error that the cluster gave.
func localFallback(name string, known []*projector.Package, inCluster events.Key, failure error) *projector.Package {
	local, err := query.ChoosePackage(name, slices.DeleteFunc(slices.Clone(known), func(p *projector.Package) bool { return !p.Key.Local() }))
	if err != nil {
		return nil
	}
	var wanted bool
	switch nameErr, answered := errors.AsType[*query.NameError](failure); {
	case answered:
		wanted = len(nameErr.Candidates) == 0
	case failure == nil:
		wanted = active(local) && slices.ContainsFunc(known, func(p *projector.Package) bool { return p.Key == inCluster && !active(p) })
	default:
		// "Removed" would be a false answer for a package that lives in the cluster which is down.
		wanted = active(local) || !slices.ContainsFunc(known, active)
	}
	if !wanted {
		return nil
	}
	return local
}

func active(p *projector.Package) bool { return p.Live() || p.Unfinished() }

// withoutOlderCopies leaves one record of a package that has a local one and a
// cluster's: the one that is under way, or else live, or else was changed last.
func withoutOlderCopies(packages []*projector.Package) []*projector.Package {
	outranks := func(a, b *projector.Package) bool {
		switch {
		case a.Key.Local() == b.Key.Local(), a.Key.Slug() != b.Key.Slug(), a.Key.StateNamespace != b.Key.StateNamespace:
			return false
		case a.Open() != b.Open():
			return a.Open()
		case active(a) != active(b):
			return active(a)
		case a.Ledger != b.Ledger:
			return a.Changed.After(b.Changed)
		}
		return a.Head.Seq > b.Head.Seq
	}
	return slices.DeleteFunc(slices.Clone(packages), func(p *projector.Package) bool {
		return slices.ContainsFunc(packages, func(other *projector.Package) bool { return outranks(other, p) })
	})
}
