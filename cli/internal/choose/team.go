package choose

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

// maxGapWarnings keeps an old stream's faults from burying every answer.
const maxGapWarnings = 3

// defaultReader returns a reader of the team's history if there is one, and otherwise of the home.
func (s *Scope) defaultReader(args []string) (*query.Reader, error) {
	if _, err := s.App.OpenHome(); err != nil {
		return nil, err
	}
	config, found, err := s.findMirror()
	s.AllClusters = s.AllClusters || found && s.lacksKubeconfig()
	var stream *query.Fleet
	if found && err == nil {
		stream, err = s.readStream(config, args)
	}
	switch {
	case s.App.Context().Err() != nil:
		return nil, context.Cause(s.App.Context())
	case !found:
		return s.homeAlone(args, err)
	case err != nil:
		return s.homeInstead(args, err)
	}
	s.Mirror = config
	return s.teamReader(stream, args)
}

func (s *Scope) readStream(config mirror.Config, args []string) (*query.Fleet, error) {
	stream := query.Stream{NATS: config, Log: s.App.Log.Logger(os.Stderr)}
	opts := query.TeamOptions{Package: Filter(s.App, args).Package, Events: !s.StateOnly, Patience: s.patience()}
	return query.ReadTeam(s.App.MirrorContext(), stream, opts)
}

// homeAlone returns a reader of the home, where no team's history was found. If doubt is not nil, the cluster could not be asked
// for one. A home that knows nothing then has no answer, since an empty one would pass for a team without operations or failures.
func (s *Scope) homeAlone(args []string, doubt error) (*query.Reader, error) {
	r, err := s.homeReader(args)
	if doubt != nil && s.knowsNothing(err) {
		return nil, app.Usagef("%w\nThis home's ledger does not know the cluster, so there is no answer; --local asks for that ledger alone", doubt)
	}
	return r, err
}

// knowsNothing takes the error of [Scope.homeReader].
func (s *Scope) knowsNothing(err error) bool {
	return errors.Is(err, ErrUnknownCluster) || err == nil && s.AllClusters && !s.Refresh && len(s.Clusters.Entries()) == 0
}

// homeInstead returns a reader of the home for when the mirror is out of reach, unless that would pass for more than it is.
func (s *Scope) homeInstead(args []string, unreachable error) (*query.Reader, error) {
	unreachable = fmt.Errorf("the team's history cannot be read: %w", unreachable)
	if s.isReport() {
		return nil, app.Usagef("%w\nThis home's ledger alone would give a partial result; --local asks for that", unreachable)
	}
	s.Incomplete = unreachable
	s.Quiet = true
	r, err := s.homeReader(args)
	switch {
	case s.knowsNothing(err):
		return nil, app.Usagef("%w\nThis home's ledger does not know the cluster, so there is no answer; --refresh has `list`, `status` or `failed` read what is deployed there", unreachable)
	case err != nil:
		return nil, errors.Join(unreachable, err)
	}
	s.App.Warn(fmt.Sprintf("%v; this answer for %s is from this home's ledger alone", unreachable, s.subject()))
	return r, nil
}

// teamReader returns a reader of the union of a stream and the home.
func (s *Scope) teamReader(stream *query.Fleet, args []string) (_ *query.Reader, err error) {
	filter := Filter(s.App, args)
	if s.Refresh {
		if _, err := s.refreshHome(filter, stream); err != nil {
			return nil, err
		}
	}
	s.team = stream.WithHome(s.App.Home)
	if s.Clusters, err = s.team.Clusters(s.App.Context()); err != nil {
		return nil, err
	}
	filter.AndLocal = !s.App.NamesCluster()
	s.Selected = filter
	selected := s.team
	if !s.AllClusters || s.Refresh {
		entry, err := s.currentEntry(stream)
		if err != nil {
			return nil, err
		}
		switch {
		case entry != nil:
			s.adopt(entry)
		case !s.AllClusters:
			return s.beyondTheTeam(args)
		}
		if !s.AllClusters {
			selected = s.team.LimitTo(s.Clusters, entry.Identity)
		}
	}
	if s.AllClusters && len(s.Clusters.Entries()) == 0 && s.Gate && !s.Refresh {
		return nil, app.Usagef("neither %s nor this home knows of any cluster", s.Origin())
	}
	s.App.Progress.Notice(fmt.Sprintf("For %s, from %s", s.subject(), s.Origin()))
	if s.AllClusters && !s.App.NATS.Shared() {
		s.App.Warn("that history is of one cluster; of any other, the answer has only what this home has recorded. Ask again with each --context, or share a NATS server")
	}
	s.noteGaps(stream.Warnings(), maxGapWarnings)
	return query.FromFleet(selected, filter).WithUnrecorded(s.unrecorded), nil
}

// beyondTheTeam returns the home's reader for a cluster that nobody has on record. That may still
// have local packages, or have found the cluster empty. The stream is kept only to be followed.
func (s *Scope) beyondTheTeam(args []string) (*query.Reader, error) {
	s.aside = ", nor does " + s.Origin()
	r, err := s.homeReader(args)
	if err == nil {
		s.team = nil
	}
	return r, err
}

// adopt makes the answer's parts that come from the cluster itself go by an id that the directory has for it.
func (s *Scope) adopt(entry *projector.DirectoryEntry) {
	if !s.AllClusters {
		s.Selected.Cluster = entry.Identity
	}
	s.refreshedAs = entry.Identity
	for _, p := range s.unrecorded {
		if !s.SameCluster(p.Key.Cluster, entry.Identity) {
			p.Key.Cluster = entry.Identity
		}
	}
}

// lacksKubeconfig reports whether there is no current cluster, and nothing on the command line expects one.
func (s *Scope) lacksKubeconfig() bool {
	_, err := cluster.Locate(s.App.Access)
	return errors.Is(err, cluster.ErrNotConfigured) && !s.App.NamesCluster() && s.App.Given.Kubeconfig == ""
}

// subject names the clusters that the answer covers.
func (s *Scope) subject() string {
	switch {
	case s.AllClusters:
		return "all clusters"
	case s.Selected.Cluster == events.LocalCluster:
		return "local packages"
	}
	return "cluster " + s.Clusters.Name(s.Selected.Cluster)
}
