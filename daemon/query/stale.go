package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// StateNamespaces returns those in which some packages should have a secret.
func StateNamespaces(known []*projector.Summary) (namespaces []string) {
	for _, p := range known {
		if (p.Live || p.Unfinished) && !p.Key.Local() {
			namespaces = append(namespaces, p.Key.StateNamespace)
		}
	}
	slices.Sort(namespaces)
	return slices.Compact(namespaces)
}

// Comparison is how a cluster's package secrets differ from what a fleet knows. A package on record keeps its key.
type Comparison struct {
	// Stale has the packages that have changed since, or that are not on record.
	Stale []site.Stale
	// Open has the secrets of the others of which an operation is open on record, by the ledger that has the operation.
	// The phase on record then says only that, even if the owner has died before it touched the secret.
	Open map[string][]site.Stale
}

// Compare is operation.Home.Stale for the summaries of a fleet, which must be of the site's cluster. It reads the
// selected secrets in some state namespaces, and gives the filter's cluster to a package that is not on record.
func Compare(ctx context.Context, at *site.Site, known []*projector.Summary, filter projector.Filter, stateNamespaces []string) (Comparison, error) {
	secrets, err := site.ReadSecrets(ctx, at.Cluster, stateNamespaces, filter.Package)
	if err != nil {
		return Comparison{}, err
	}
	stored, err := secrets.Decoded()
	return compare(known, stored, filter), err
}

func compare(known []*projector.Summary, secrets []*secret.Stored, filter projector.Filter) Comparison {
	found := Comparison{Open: map[string][]site.Stale{}}
	withoutSecret := slices.Clone(known)
	for _, stored := range secrets {
		key := stored.Package.Key
		key.Cluster = filter.Cluster
		if !filter.Matches(key) {
			continue
		}
		i := slices.IndexFunc(withoutSecret, func(p *projector.Summary) bool {
			return p.Key.StateNamespace == key.StateNamespace && p.Key.Package == key.Package && p.Key.Override == key.Override
		})
		if i < 0 {
			found.Stale = append(found.Stale, site.NewStale(key, stored))
			continue
		}
		p := withoutSecret[i]
		withoutSecret = slices.Delete(withoutSecret, i, i+1)
		if !buildsOn(p, stored) {
			found.Stale = append(found.Stale, site.NewStale(p.Key, stored))
		} else if p.Open {
			found.Open[p.Ledger] = append(found.Open[p.Ledger], site.NewStale(p.Key, stored))
		}
	}
	for _, p := range withoutSecret {
		if p.Live && !p.Unfinished {
			found.Stale = append(found.Stale, site.NewStale(p.Key, nil))
		}
	}
	slices.SortFunc(found.Stale, func(a, b site.Stale) int { return cmp.Compare(a.Key.Slug(), b.Key.Slug()) })
	return found
}

// buildsOn reports whether a package's summary has all that its secret says.
func buildsOn(p *projector.Summary, stored *secret.Stored) bool {
	theirs := stored.Package
	switch {
	case stored.IsAdopted(p.Adopted):
		return true
	case theirs.Ledger == "", !p.Live && !p.Unfinished:
		return false
	case theirs.Ledger == p.Ledger:
		return theirs.Head.Seq <= p.Seq
	}
	// Another ledger may have written the secret again, with the same state.
	sameOperation := theirs.FirstDeployed.Equal(p.FirstDeployed) && theirs.Generation == p.Generation && theirs.LaterOperations == p.LaterOperations
	return sameOperation && theirs.Phase == p.Phase
}
