package choose

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Scope turns the flags that the queries share into a [query.Reader]. With
// none of them set, it is the present state of the current context's cluster.
type Scope struct {
	App *app.App
	// Quiet is for a command whose heading names the cluster.
	Quiet       bool
	AllClusters bool
	Fleet       bool
	Refresh     bool
	At          flagvalue.Time
	// Gate is set if a script acts on the answer. The cluster is then asked even if that takes a login,
	// and an unknown one is refused in a home that knows others, even if there are local packages.
	Gate bool
	// WholeStream is set for a command that needs the fleet's events, and not only its present state.
	WholeStream bool

	// The rest is set by [Scope.Reader].

	// Selected is the filter of the home's reader.
	Selected projector.Filter
	// Refreshed is the cluster, once it has been reached for --refresh.
	Refreshed *operation.Site
	// Incomplete says why the fleet's reader may lack events.
	Incomplete error

	// unrecorded holds the packages that --refresh has read while another process had them.
	unrecorded []*projector.Package
}

// ErrUnknownCluster is matched by the error of a query about a cluster that the ledger has no record of.
var ErrUnknownCluster = errors.New("this ledger knows nothing of the cluster")

// AddSourceFlags adds the flags that say which ledgers and clusters to answer from.
func (s *Scope) AddSourceFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&s.AllClusters, "all-clusters", false, "cover every cluster in the ledger, not only the current context's; needs no kubeconfig")
	flags.BoolVar(&s.Fleet, "fleet", false, "answer from all the ledgers that are mirrored to NATS, for every cluster unless --context names one")
}

// AddFlags adds those flags, and the ones that say for which time.
func (s *Scope) AddFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	s.AddSourceFlags(flags)
	flags.BoolVar(&s.Refresh, "refresh", false, "first record in the ledger what Helm, Zarf and other machines did in the cluster")
	flags.Var(&s.At, "at", "show the state at a past time: "+flagvalue.TimeForms)
	cmd.MarkFlagsMutuallyExclusive("fleet", "refresh")
}

// SeveralClusters reports whether an answer has to say which cluster each part is about.
func (s *Scope) SeveralClusters() bool { return s.AllClusters || s.Fleet }

// Reader returns a reader of the packages that the flags and an optional name select.
func (s *Scope) Reader(args []string) (*query.Reader, error) {
	if s.Fleet {
		return s.fleetReader(args)
	}
	filter, err := s.HomeFilter(args)
	if err != nil {
		return nil, err
	}
	s.Selected = filter
	return query.FromHome(s.App.Home, filter).WithUnrecorded(s.unrecorded), nil
}

// FollowAllClusters is the reader for following a cluster that the ledger has yet to hear of.
func (s *Scope) FollowAllClusters(args []string) *query.Reader {
	s.App.Progress.Notice("This ledger knows nothing of the cluster yet, so it follows all clusters.")
	return query.FromHome(s.App.Home, Filter(s.App, args))
}

// Packages returns the state of the selected packages, now or at the time of --at.
func (s *Scope) Packages(args []string) ([]*projector.Package, error) {
	r, err := s.Reader(args)
	if err != nil {
		return nil, err
	}
	packages, err := r.Packages(s.App.Context(), s.At.Time)
	if err != nil || s.SeveralClusters() {
		return packages, err
	}
	return withoutOlderCopies(packages), nil
}

func (s *Scope) fleetReader(args []string) (*query.Reader, error) {
	dir, err := s.App.MirrorHome()
	if err != nil {
		return nil, err
	}
	ctx := s.App.MirrorContext()
	stream := query.Stream{NATS: s.App.NATS, HomeDir: dir, Log: s.App.Log.Logger(os.Stderr)}
	var fleet *query.Fleet
	switch {
	case len(args) > 0:
		fleet, err = query.ReadFleetPackage(ctx, stream, args[0])
	case s.WholeStream || !s.At.IsZero():
		fleet, err = query.ReadFleet(ctx, stream)
	default:
		fleet, err = query.ReadFleetState(ctx, stream)
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range fleet.Warnings() {
		s.App.Warn(warning)
		s.Incomplete = errors.New("the stream lacks events, or has some that conflict; `decklog ledger verify --fleet` names them")
	}
	if s.App.Access.Context != "" || s.App.Access.Overrides.Server != "" {
		c, err := cluster.Locate(s.App.Access)
		if err != nil {
			return nil, operation.Refuse(err)
		}
		fleet, err = fleet.InCluster(c.Target)
		if err != nil {
			return nil, err
		}
	}
	return query.FromFleet(fleet, Filter(s.App, args)), nil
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
		filter.Cluster, err = s.refreshHome(filter)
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
	if err != nil {
		return "", app.Usagef("%w; --all-clusters needs no kubeconfig", err)
	}
	known, doubt, err := s.App.Home.Recognize(s.App.Context(), c)
	if err != nil {
		return "", err
	}
	if known == nil {
		return "", app.Usagef("%w at %s (context %q); --refresh has `list`, `status` or `failed` read what is deployed there, and --all-clusters shows the others",
			ErrUnknownCluster, c.Target.Server, c.Target.Context)
	}
	if doubt != nil {
		s.App.Warn(fmt.Sprintf("this is about the cluster last seen at %s, but its CA has changed, and it cannot be asked whether it is the same: %v",
			c.Target.Server, doubt))
	}
	if s.App.Output == "table" && !s.Quiet {
		s.App.Progress.Notice(fmt.Sprintf("Cluster %s (context %s), last seen %s", c.Target.Server, cmp.Or(c.Target.Context, "none"), phrase.Ago(known.LastSeen, time.Now())))
	}
	return known.ID, nil
}

// refreshHome records what others wrote in the cluster, and returns the cluster's id.
func (s *Scope) refreshHome(filter projector.Filter) (string, error) {
	runner, err := s.App.Refresher()
	if err != nil {
		return "", err
	}
	ctx := s.App.Context()
	site, err := runner.Reach(ctx, s.App.Access)
	if err != nil {
		return "", err
	}
	keys, err := runner.Keys(ctx, site, filter)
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
		}
		if found.State == operation.Missing && found.Repair == "" {
			s.App.Warn(fmt.Sprintf("the secret of %s is missing (%s); `decklog rebuild` restores it", phrase.Key(keys[i]), found.Detail))
		}
	}
	s.Refreshed = site
	return site.ID, nil
}

// AnswerUnknown turns [ErrUnknownCluster] into a notice and an empty answer. It returns other errors unchanged.
func (s *Scope) AnswerUnknown(err error) error {
	if !errors.Is(err, ErrUnknownCluster) {
		return err
	}
	s.App.Progress.Notice(err.Error())
	if s.App.JSON() {
		return s.App.Encode([]struct{}{})
	}
	return nil
}

// Describe returns the report on a package. Only for this home's present state
// can it tell that an open operation has lost its owner.
func (s *Scope) Describe(p *projector.Package) view.Package {
	return view.NewPackage(p, s.Fleet || !s.At.IsZero() || s.App.Home.Owned(p.Key))
}
