package choose

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/daemon/team"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

const (
	// CheckTimeoutFlag names the flag that says how long a query waits for the cluster.
	CheckTimeoutFlag = "check-timeout"
	// DefaultCheckTimeout is the most that a silent cluster adds to a query of the home.
	DefaultCheckTimeout = time.Second

	// maxGapWarnings keeps an old stream's faults from burying every answer.
	maxGapWarnings = 3
)

// defaultReader returns a reader of the team's history if there is one, and otherwise of the home.
func (s *Scope) defaultReader(args []string) (*query.Reader, error) {
	if _, err := s.App.OpenHome(); err != nil {
		return nil, err
	}
	config, found, err := s.findMirror()
	var stream *query.Fleet
	if found && err == nil {
		stream, err = s.readStream(config, args)
	}
	switch {
	case s.App.Context().Err() != nil:
		return nil, context.Cause(s.App.Context())
	case !found:
		return s.homeReader(args)
	case err != nil:
		return s.homeInstead(args, err)
	}
	s.Mirror = config
	return s.teamReader(stream, args)
}

// lookup says how to look for the team's stream in a cluster.
type lookup int

const (
	lookNot lookup = iota
	// lookBriefly is for where the home can answer, and no stream is expected.
	lookBriefly
	lookFully
)

// lookupSigns is what is known of a cluster before it is contacted.
type lookupSigns struct {
	// remembered is what the home found when it last looked.
	remembered team.Presence
	// onRecord is set if the home's ledger knows the cluster, and plugin if logging in may need a person.
	onRecord, plugin bool
	// insists is set if the command waits for the cluster anyway, and declines if it was told not to ask it.
	insists, declines bool
}

func (signs lookupSigns) lookup() lookup {
	switch {
	case signs.insists, signs.remembered == team.Present:
		return lookFully
	case signs.remembered == team.Absent && (signs.plugin || signs.declines):
		return lookNot
	case signs.onRecord && !signs.plugin:
		return lookBriefly
	}
	return lookFully
}

// findMirror returns the shared mirror. If found is set beside an error, there is one, and it cannot be read.
func (s *Scope) findMirror() (config mirror.Config, found bool, err error) {
	ctx := s.App.MirrorContext()
	if s.App.NATS.Shared() {
		return s.App.SharedMirror(ctx)
	}
	c, err := cluster.Locate(s.App.Access)
	if err != nil {
		return config, false, nil //nolint:nilerr // the home's reader reports it, if it needs the kubeconfig
	}
	timeout, given := s.checkTimeout()
	known, _ := s.inHome(c.Target) // the home's reader reports damage
	signs := lookupSigns{
		remembered: s.App.RecallStream(c).Presence, onRecord: known != nil, plugin: c.UsesPlugin(),
		insists: s.Refresh || given && timeout > 0 || s.Gate && !given, declines: given && timeout <= 0,
	}
	switch signs.lookup() {
	case lookNot:
		return config, false, nil
	case lookBriefly:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, DefaultCheckTimeout, NoAnswer(DefaultCheckTimeout))
		defer cancel()
	case lookFully:
	}
	config, found, err = s.App.SharedMirror(ctx)
	s.Unanswered, s.LoggedIn = context.Cause(ctx), found && err == nil
	if !found && err != nil {
		s.aside = ", and " + err.Error()
		if apierrors.IsForbidden(err) && known != nil {
			s.App.Progress.Notice("This is from this home's ledger alone: " + err.Error())
		}
	}
	return config, found, err
}

// NoAnswer returns the error for a cluster that has used up the time of --check-timeout.
func NoAnswer(timeout time.Duration) error {
	return fmt.Errorf("no answer within %s; --check-timeout waits longer", timeout)
}

// checkTimeout returns the value of --check-timeout, if the command line gives one.
func (s *Scope) checkTimeout() (timeout time.Duration, given bool) {
	timeout, err := s.App.Flags.GetDuration(CheckTimeoutFlag)
	return timeout, err == nil && s.App.Flags.Changed(CheckTimeoutFlag)
}

// patience is how long a mirror or a cluster may take to answer at all.
func (s *Scope) patience() time.Duration {
	if timeout, given := s.checkTimeout(); given {
		return max(timeout, team.Promptly)
	}
	return team.Promptly
}

// inHome returns the home's record of the cluster that a target leads to, or nil.
func (s *Scope) inHome(target events.Target) (*projector.Cluster, error) {
	return operation.Read(s.App.Context(), s.App.Home, func(state projector.Store) (*projector.Cluster, error) {
		return projector.Identify(state, target)
	})
}

func (s *Scope) readStream(config mirror.Config, args []string) (*query.Fleet, error) {
	stream := query.Stream{NATS: config, Log: s.App.Log.Logger(os.Stderr)}
	opts := query.TeamOptions{Package: Filter(s.App, args).Package, Events: !s.StateOnly, Patience: s.patience()}
	return query.ReadTeam(s.App.MirrorContext(), stream, opts)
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
	case errors.Is(err, ErrUnknownCluster), err == nil && s.AllClusters && !s.Refresh && len(s.Clusters.Entries()) == 0:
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
	s.AllClusters = s.AllClusters || s.lacksKubeconfig()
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
		p.Key.Cluster = entry.Identity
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

// currentEntry returns the cluster on record that the context leads to, or nil. It contacts
// the cluster only if no ledger has reached that at the same address, with the same CA.
func (s *Scope) currentEntry(stream *query.Fleet) (*projector.DirectoryEntry, error) {
	if s.Refreshed != nil {
		return s.Clusters.Locate(s.Refreshed.Target), nil
	}
	c, err := cluster.Locate(s.App.Access)
	if err != nil && s.App.Given.Context != "" {
		return s.clusterNamed(err)
	} else if err != nil {
		return nil, nil //nolint:nilerr // the home's reader reports it, unless there are local packages
	}
	ctx := s.App.Context()
	known, err := s.team.KnownClusters(ctx)
	if err != nil || slices.ContainsFunc(known, func(k *projector.Cluster) bool { return k.Target.SameCluster(c.Target) }) {
		return s.Clusters.Locate(c.Target), err
	} else if len(known) == 0 {
		return nil, nil
	}
	doubt := s.identify(c)
	if entry := s.Clusters.Locate(c.Target); entry != nil {
		s.warnOfDoubt(c, doubt)
		return entry, nil
	}
	if doubt != nil && !errors.Is(doubt, context.Canceled) {
		s.App.Warn("the cluster may be on record at another address, but cannot be asked which it is: " + doubt.Error())
	}
	if s.App.NATS.Shared() || c.Target.UID != "" {
		return nil, context.Cause(ctx)
	}
	// One who may not read the UID can still tell: a cluster's own stream has no other cluster's events.
	if known, err = stream.KnownClusters(ctx); err != nil || len(known) == 0 {
		return nil, err
	}
	return s.Clusters.Entry(known[0].ID), nil
}

// identify asks a cluster for its UID. A login plugin may take its time.
func (s *Scope) identify(c *cluster.Cluster) error {
	ctx := s.App.Context()
	if !c.UsesPlugin() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.patience(), fmt.Errorf("no answer within %s", s.patience()))
		defer cancel()
	}
	err := c.Identify(ctx)
	s.LoggedIn = err == nil
	return err
}

// clusterNamed returns the cluster whose name is given as --context, for which the kubeconfig has given an error.
func (s *Scope) clusterNamed(noContext error) (*projector.DirectoryEntry, error) {
	entry, err := s.Clusters.Find(s.App.Access.Context)
	if err != nil {
		return nil, app.Usagef("%w\nNor is it a cluster's name: %w", noContext, err)
	}
	return entry, nil
}

// SiteOf returns the selected cluster, which c must lead to, under the id that the home has for it if it has one.
func (s *Scope) SiteOf(c *cluster.Cluster) (*operation.Site, error) {
	if s.Refreshed != nil {
		return s.Refreshed, nil
	}
	site := &operation.Site{ID: s.Selected.Cluster, Cluster: c}
	if s.team == nil {
		return site, nil
	}
	known, err := s.inHome(c.Target)
	if known != nil {
		site.ID = known.ID
	}
	return site, err
}

// KnownIn returns the team's present summaries of the selected packages in the cluster that has an id.
func (s *Scope) KnownIn(ctx context.Context, id string) ([]*projector.Summary, error) {
	filter := s.Selected
	filter.Cluster, filter.AndLocal = "", false
	return query.FromFleet(s.team.LimitTo(s.Clusters, id), filter).Summaries(ctx, time.Time{})
}

// knownAt returns the summaries that a stream, which may be nil, has of the packages in the cluster that a target leads to.
func knownAt(ctx context.Context, stream *query.Fleet, target events.Target, filter projector.Filter) ([]*projector.Summary, error) {
	if stream == nil {
		return nil, nil
	}
	clusters, err := stream.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	entry := clusters.Locate(target)
	if entry == nil {
		return nil, nil
	}
	return query.FromFleet(stream.LimitTo(clusters, entry.Identity), filter).Summaries(ctx, time.Time{})
}

// Reach returns the site of a cluster on record, by the way that the home last reached it or else by a context
// that leads there. It never reads a kubeconfig that only the stream names.
func (s *Scope) Reach(ctx context.Context, entry *projector.DirectoryEntry) (*operation.Site, error) {
	runner := operation.Runner{Home: s.App.Home}
	own, err := operation.Read(ctx, s.App.Home, projector.Clusters)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(own, func(c *projector.Cluster) bool { return slices.Contains(entry.IDs, c.ID) }); i >= 0 {
		return runner.Revisit(ctx, own[i].ID, own[i].Target)
	}
	known, err := s.team.KnownClusters(ctx)
	if err != nil {
		return nil, err
	}
	known = slices.DeleteFunc(known, func(c *projector.Cluster) bool { return !slices.Contains(entry.IDs, c.ID) })
	contexts := []string{s.App.Access.Context, entry.Name}
	for _, c := range known {
		contexts = append(contexts, c.Target.ContextName())
	}
	access := s.App.Access
	for _, access.Context = range slices.Compact(contexts) {
		c, err := cluster.Locate(access)
		if err == nil && slices.ContainsFunc(known, func(k *projector.Cluster) bool { return k.Target.SameCluster(c.Target) }) {
			return runner.Reach(ctx, access)
		}
	}
	return nil, errors.New("no context of the kubeconfig is known to lead there; --fleet answers from the record, and asks no cluster")
}
