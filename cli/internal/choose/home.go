package choose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// homeReader returns a reader of the home alone.
func (s *Scope) homeReader(args []string) (*query.Reader, error) {
	filter, err := s.HomeFilter(args)
	if err != nil {
		return nil, err
	}
	s.Selected = filter
	r := query.FromHome(s.App.Home, filter).WithUnrecorded(s.unrecorded)
	// A damaged state leaves the clusters without names, and fails only the questions that need it.
	s.Clusters, _ = r.Clusters(s.App.Context())
	return r, nil
}

// HomeFilter opens the home and returns the filter for a query of it. It
// contacts the cluster only to refresh, or if the cluster's CA has changed.
func (s *Scope) HomeFilter(args []string) (projector.Filter, error) {
	filter := Filter(s.App, args)
	_, err := s.App.OpenHome()
	if err != nil {
		return filter, err
	}
	switch {
	case s.Refresh:
		filter.Cluster, err = s.refreshHome(filter, nil)
	case !s.AllClusters:
		filter.Cluster, err = s.currentCluster()
	}
	filter.AndLocal = !s.App.NamesCluster()
	if errors.Is(err, operation.ErrInput) && !s.Refresh && s.answersLocally(filter) {
		s.App.Progress.Notice("Only the packages that were deployed without a cluster are shown: " + err.Error())
		filter.Cluster, err = events.LocalCluster, nil
	}
	if s.AllClusters {
		filter.Cluster = ""
	}
	return filter, err
}

// currentCluster returns the ledger's id for the current context's cluster, and says when that was last seen.
func (s *Scope) currentCluster() (string, error) {
	c, err := cluster.Locate(s.App.Access)
	if err != nil && s.App.Given.Context != "" && s.prefersTeam {
		return s.clusterNamedInHome(err)
	} else if err != nil {
		return "", app.Usagef("%w; --all-clusters needs no kubeconfig", err)
	}
	known, doubt, err := s.App.Home.Recognize(s.App.Context(), c)
	if err != nil {
		return "", err
	}
	if known == nil {
		return "", app.Usagef("%w at %s (context %q)%s; --refresh has `list`, `status` or `failed` read what is deployed there, and --all-clusters shows the others",
			ErrUnknownCluster, c.Target.Server, c.Target.Context, s.aside)
	}
	s.warnOfDoubt(c, doubt)
	if s.App.Output == "table" && !s.Quiet {
		s.App.Progress.Notice(fmt.Sprintf("Cluster %s (%s), last seen %s", known.Name(), c.Target.Server, phrase.Ago(known.LastSeen, time.Now())))
	}
	return known.ID, nil
}

// clusterNamedInHome is [Scope.clusterNamed] for the home, and returns the id under which that last saw the cluster.
func (s *Scope) clusterNamedInHome(noContext error) (string, error) {
	return operation.Read(s.App.Context(), s.App.Home, func(state projector.Store) (_ string, err error) {
		if s.Clusters, err = projector.NewDirectory(state); err != nil {
			return "", err
		}
		entry, err := s.clusterNamed(noContext)
		if err != nil {
			return "", err
		}
		known, err := projector.Clusters(state)
		if i := slices.IndexFunc(known, func(c *projector.Cluster) bool { return slices.Contains(entry.IDs, c.ID) }); i >= 0 {
			return known[i].ID, nil
		}
		return entry.Identity, err
	})
}

// warnOfDoubt says why a cluster was recognised by its address alone, if it was.
func (s *Scope) warnOfDoubt(c *cluster.Cluster, doubt error) {
	if doubt != nil {
		s.App.Warn(fmt.Sprintf("this is about the cluster last seen at %s, but its CA has changed, and it cannot be asked whether it is the same: %v",
			c.Target.Server, doubt))
	}
}

// refreshHome records, once, what others wrote in the cluster, and returns the home's id for the cluster.
// It also looks in the state namespaces in which stream, if that is not nil, knows of packages.
func (s *Scope) refreshHome(filter projector.Filter, stream *query.Fleet) (string, error) {
	if s.Refreshed != nil {
		return s.Refreshed.ID, nil
	}
	runner, err := s.App.Refresher()
	if err != nil {
		return "", err
	}
	ctx := s.App.Context()
	site, err := runner.Reach(ctx, s.App.Access)
	if err != nil {
		return "", err
	}
	known, err := knownAt(ctx, stream, site.Target, filter)
	if err != nil {
		return "", err
	}
	keys, err := Keys(ctx, runner, site, filter, query.StateNamespaces(known))
	if err != nil {
		return "", err
	}
	findings, err := ForEach(ctx, keys, func(key events.Key) (operation.Finding, error) { return runner.Refresh(ctx, site, key) })
	if err != nil {
		return "", fmt.Errorf("refresh %w", err)
	}
	for i, found := range findings {
		if found.Unrecorded != nil {
			s.unrecorded = append(s.unrecorded, found.Unrecorded)
		} else if stream != nil {
			if err := s.preferOwn(keys[i]); err != nil {
				return "", err
			}
		}
		if found.State == operation.Missing && found.Repair == "" {
			s.App.Warn(fmt.Sprintf("the secret of %s is missing (%s); `decklog rebuild` restores it", phrase.Key(keys[i]), found.Detail))
		}
	}
	s.Refreshed, s.LoggedIn = site, true
	return site.ID, nil
}

// preferOwn has the answer take a package from the home, which has just looked at it. Another ledger may have a later record of an earlier look.
func (s *Scope) preferOwn(key events.Key) error {
	p, err := s.App.Home.Package(s.App.Context(), key)
	if err == nil && p.Known() {
		s.unrecorded = append(s.unrecorded, p)
	}
	return err
}

// Keys is like [operation.Runner.Keys], and also lists the packages with a secret in some more state namespaces.
func Keys(ctx context.Context, runner *operation.Runner, at *operation.Site, filter projector.Filter, stateNamespaces []string) ([]events.Key, error) {
	keys, err := runner.Keys(ctx, at, filter)
	if err != nil {
		return nil, err
	}
	listed := cmp.Or(filter.StateNamespace, operation.DefaultStateNamespace)
	filter.Cluster = at.ID
	for _, filter.StateNamespace = range stateNamespaces {
		if filter.StateNamespace == listed {
			continue
		}
		stored, err := at.StoredKeys(ctx, filter)
		if err != nil {
			return nil, err
		}
		keys = append(keys, slices.DeleteFunc(stored, func(key events.Key) bool { return slices.Contains(keys, key) })...)
	}
	return keys, nil
}
