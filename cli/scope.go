package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// scope turns the flags that the queries share into a [query.Reader]. With
// none of them set, it is the present state of the current context's cluster.
type scope struct {
	*app
	allClusters bool
	fleet       bool
	refresh     bool
	at          timeFlag
	// gate is set if a script acts on the answer. The cluster is then asked even if that takes a login,
	// and an unknown one is refused in a home that knows others, even if there are local packages.
	gate         bool
	checkTimeout time.Duration
	// broken lists the releases that a gate has found uninstalled or failed by another tool.
	broken []query.Failure
	// checkFlag tells whether that was given.
	checkFlag *pflag.Flag
	// wholeStream is set for a command that needs the fleet's events, and not only its present state.
	wholeStream bool
	// selected is the filter of the home's reader.
	selected projector.Filter
	// refreshed is the cluster, once it has been reached for --refresh.
	refreshed *operation.Site
	// incomplete says why the fleet's reader may lack events.
	incomplete error
}

var errUnknownCluster = errors.New("this ledger knows nothing of the cluster")

func (s *scope) addSourceFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.allClusters, "all-clusters", false, "cover every cluster in the ledger, not only the current context's")
	flags.BoolVar(&s.fleet, "fleet", false, "answer from every ledger in the NATS stream, for all clusters unless --context names one")
}

func (s *scope) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	s.addSourceFlags(flags)
	flags.BoolVar(&s.refresh, "refresh", false, "first record what Zarf, Helm and other ledgers did in the cluster")
	flags.Var(&s.at, "at", "show the state at a past time: "+timeForms)
	flags.DurationVar(&s.checkTimeout, "check-timeout", defaultCheckTimeout, "how long the cluster has to say whether it has moved on; 0 does not ask")
	s.checkFlag = flags.Lookup("check-timeout")
	cmd.MarkFlagsMutuallyExclusive("fleet", "refresh")
}

// severalClusters reports whether an answer has to say which cluster each part is about.
func (s *scope) severalClusters() bool { return s.allClusters || s.fleet }

// reader returns a reader of the packages that the flags and an optional name select.
func (s *scope) reader(args []string) (*query.Reader, error) {
	if s.fleet {
		return s.fleetReader(args)
	}
	filter, err := s.homeFilter(args)
	if err != nil {
		return nil, err
	}
	s.selected = filter
	return query.FromHome(s.home, filter), nil
}

// followAllClusters is the reader for following a cluster that the ledger has yet to hear of.
func (s *scope) followAllClusters(args []string) *query.Reader {
	s.progress.Notice("This ledger knows nothing of the cluster yet, so it follows all clusters.")
	return query.FromHome(s.home, s.filter(args))
}

// packages returns the state of those packages, now or at the time of --at.
func (s *scope) packages(args []string) ([]*projector.Package, error) {
	r, err := s.reader(args)
	if err != nil {
		return nil, err
	}
	packages, err := r.Packages(s.interrupts.once, s.at.Time)
	if err != nil || s.severalClusters() {
		return packages, err
	}
	return withoutOlderCopies(packages), nil
}

func (s *scope) fleetReader(args []string) (*query.Reader, error) {
	dir, err := s.mirrorHome()
	if err != nil {
		return nil, err
	}
	ctx, stream := s.mirrorContext(), query.Stream{NATS: s.nats, HomeDir: dir, Log: s.log.Logger(os.Stderr)}
	var fleet *query.Fleet
	switch {
	case len(args) > 0:
		fleet, err = query.ReadFleetPackage(ctx, stream, args[0])
	case s.wholeStream || !s.at.IsZero():
		fleet, err = query.ReadFleet(ctx, stream)
	default:
		fleet, err = query.ReadFleetState(ctx, stream)
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range fleet.Warnings() {
		s.progress.Notice("warning: " + warning)
		s.incomplete = errors.New("the stream lacks events, or has some that conflict; `decklog ledger verify --fleet` names them")
	}
	if s.access.Context != "" || s.access.Overrides.Server != "" {
		c, err := cluster.Locate(s.access)
		if err != nil {
			return nil, operation.Refuse(err)
		}
		fleet, err = fleet.InCluster(c.Target)
		if err != nil {
			return nil, err
		}
	}
	return query.FromFleet(fleet, s.filter(args)), nil
}

// homeFilter opens the home and returns the filter for a query of it. It
// contacts the cluster only to refresh, or if the cluster's CA has changed.
func (s *scope) homeFilter(args []string) (projector.Filter, error) {
	filter := s.filter(args)
	_, err := s.openHome()
	if err != nil {
		return filter, err
	}
	switch {
	case s.refresh:
		filter.Cluster, err = s.refreshHome(filter)
	case !s.allClusters:
		filter.Cluster, err = s.currentCluster()
	}
	filter.AndLocal = !s.namesCluster()
	if errors.Is(err, operation.ErrInput) && !s.refresh && s.answersLocally(filter) {
		s.progress.Notice("Only the packages that were deployed without a cluster are shown: " + err.Error())
		filter.Cluster, err = events.LocalCluster, nil
	}
	if s.allClusters {
		filter.Cluster = ""
	}
	return filter, err
}

// currentCluster returns the ledger's id for the current context's cluster, and says when that was last seen.
func (s *scope) currentCluster() (string, error) {
	c, err := cluster.Locate(s.access)
	if err != nil {
		return "", usagef("%w; --all-clusters needs no kubeconfig", err)
	}
	known, doubt, err := s.home.Recognize(s.interrupts.once, c)
	if err != nil {
		return "", err
	}
	if known == nil {
		return "", usagef("%w at %s (context %q); `decklog list --refresh` reads what is deployed there, and --all-clusters shows the others",
			errUnknownCluster, c.Target.Server, c.Target.Context)
	}
	if doubt != nil {
		s.progress.Notice(fmt.Sprintf("warning: this is about the cluster last seen at %s, but its CA has changed, and it cannot be asked whether it is the same: %v",
			c.Target.Server, doubt))
	}
	if s.output == "table" {
		s.progress.Notice(fmt.Sprintf("Cluster %s (context %s), last seen %s", c.Target.Server, cmp.Or(c.Target.Context, "none"), view.Ago(known.LastSeen, time.Now())))
	}
	return known.ID, nil
}

// refreshHome records what others wrote in the cluster, and returns the cluster's id.
func (s *scope) refreshHome(filter projector.Filter) (string, error) {
	_, runner, err := s.runner()
	if err != nil {
		return "", err
	}
	ctx := s.interrupts.once
	site, err := runner.Reach(ctx, s.access)
	if err != nil {
		return "", err
	}
	keys, err := runner.Keys(ctx, site, filter)
	if err != nil {
		return "", err
	}
	for _, key := range keys {
		found, err := runner.Refresh(ctx, site, key)
		if err != nil {
			return "", fmt.Errorf("refresh %s: %w", label(key), err)
		}
		if found.Standing == operation.Missing && found.Repair == "" {
			s.progress.Notice(fmt.Sprintf("warning: the secret of %s is missing (%s); `decklog rebuild` restores it", label(key), found.Detail))
		}
	}
	s.refreshed = site
	return site.ID, nil
}

// answerUnknown turns [errUnknownCluster] into a notice and an empty answer. It returns other errors unchanged.
func (s *scope) answerUnknown(err error) error {
	if !errors.Is(err, errUnknownCluster) {
		return err
	}
	s.progress.Notice(err.Error())
	if s.json() {
		return s.encode([]struct{}{})
	}
	return nil
}

// describe returns the report on a package. Only for this home's present state
// can it tell that an open operation has lost its owner.
func (s *scope) describe(p *projector.Package) view.Package {
	return view.NewPackage(p, s.fleet || !s.at.IsZero() || s.home.Owned(p.Key))
}
