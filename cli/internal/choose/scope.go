package choose

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

// Scope turns the flags that the queries share into a [query.Reader]. With none of them set, it is the present state
// of the current context's cluster: as the team has it after [Scope.AddTeamFlags], and otherwise as the home has it.
type Scope struct {
	App *app.App
	// Quiet is for a command whose heading names the cluster.
	Quiet       bool
	AllClusters bool
	Fleet       bool
	Local       bool
	Refresh     bool
	At          flagvalue.Time
	// Gate is set if a script acts on the answer. The cluster is then asked even if that takes a login,
	// and an unknown one is refused in a home that knows others, even if there are local packages.
	Gate bool
	// Report is set if the answer is kept or counted, so that the home's alone must not stand in
	// for the team's. The formats csv, html and jsonl imply it.
	Report bool
	// WholeStream is set for a command that needs the fleet's events, and not only its present state.
	WholeStream bool
	// StateOnly is set for a command that needs no events of the package that it names.
	StateOnly bool

	// The rest is set by [Scope.Reader].

	// Selected is the filter that selects the same packages in the home.
	Selected projector.Filter
	// Clusters has the identities and the names of the clusters that the answer's ledgers know.
	Clusters *projector.Directory
	// Mirror is the one that the answer comes from, or else the one that the flags name.
	Mirror mirror.Config
	// Refreshed is the cluster, once it has been reached for --refresh.
	Refreshed *operation.Site
	// Incomplete says why the reader may lack some of the team's events.
	Incomplete error
	// Unanswered is set if the cluster has just failed to answer in time, so that it need not be asked again.
	Unanswered error
	// LoggedIn is set if the cluster has answered, so that a login plugin need not run again.
	LoggedIn bool

	prefersTeam bool
	// team is the union of the stream and the home, for all clusters. It is nil if the answer is the home's, or that of --fleet.
	team *query.Fleet
	// refreshedAs is the identity that Clusters has for the cluster of Refreshed, if it has one.
	refreshedAs string
	// aside is what to add if the home does not know the cluster.
	aside string
	// unrecorded holds the packages that --refresh has read and that the answer would otherwise lack, as when another process had them.
	unrecorded []*projector.Package
}

// ErrUnknownCluster is matched by the error of a query about a cluster that the ledger has no record of.
var ErrUnknownCluster = errors.New("this ledger knows nothing of the cluster")

// AddTeamFlags makes the team's answer the default, and adds the flags that narrow it to the home or widen it to all clusters.
func (s *Scope) AddTeamFlags(flags *pflag.FlagSet) {
	s.prefersTeam = true
	flags.BoolVar(&s.Local, "local", false, "answer from this home's ledger alone, and contact no mirror")
	flags.BoolVar(&s.AllClusters, "all-clusters", false, "cover every cluster on record, not only the current context's")
}

// AddSourceFlags adds those flags, and --fleet.
func (s *Scope) AddSourceFlags(flags *pflag.FlagSet) {
	s.AddTeamFlags(flags)
	flags.BoolVar(&s.Fleet, "fleet", false, "answer from the mirror alone, without this home or a check against the cluster, for every cluster unless --context names one")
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

// Team reports whether the answer comes from the ledgers in a mirror, by default or with --fleet.
func (s *Scope) Team() bool { return s.Fleet || s.team != nil }

// Origin says in words where the answer comes from.
func (s *Scope) Origin() string {
	switch {
	case s.Fleet:
		return "the ledgers in NATS at " + s.Mirror.Server()
	case s.team != nil:
		return "the team's history in NATS at " + s.Mirror.Server()
	}
	return "this home's ledger"
}

// Reader returns a reader of the packages that the flags and an optional name select.
func (s *Scope) Reader(args []string) (r *query.Reader, err error) {
	s.Mirror = s.App.NATS
	switch {
	case s.Fleet && s.Local:
		return nil, app.Usagef("--local reads only this home, and --fleet only the mirror; give one of them")
	case s.Fleet:
		return s.fleetReader(args)
	case s.Local:
		s.App.KeepLocal()
	case s.prefersTeam:
		return s.defaultReader(args)
	}
	return s.homeReader(args)
}

// FollowAllClusters is the reader for following a cluster that is not on record yet.
func (s *Scope) FollowAllClusters(args []string) *query.Reader {
	s.App.Progress.Notice("This ledger knows nothing of the cluster yet, so it follows all clusters.")
	if s.team != nil {
		return query.FromFleet(s.team, Filter(s.App, args))
	}
	return query.FromHome(s.App.Home, Filter(s.App, args))
}

// Packages returns the state of the selected packages, now or at the time of --at.
func (s *Scope) Packages(args []string) ([]*projector.Package, error) {
	r, err := s.Reader(args)
	if err != nil {
		return nil, err
	}
	return s.PackagesOf(r)
}

// PackagesOf is [Scope.Packages] for a reader that [Scope.Reader] has returned.
func (s *Scope) PackagesOf(r *query.Reader) ([]*projector.Package, error) {
	packages, err := r.Packages(s.App.Context(), s.At.Time)
	if err != nil || s.SeveralClusters() {
		return packages, err
	}
	return withoutOlderCopies(packages), nil
}

// SameCluster reports whether two ids, which may be of different ledgers, are of one cluster.
func (s *Scope) SameCluster(a, b string) bool {
	return s.Clusters.Identity(a) == s.Clusters.Identity(b)
}

// WasRefreshed reports whether an id is that of the cluster which --refresh has read.
func (s *Scope) WasRefreshed(id string) bool {
	return s.Refreshed != nil && s.SameCluster(id, cmp.Or(s.refreshedAs, s.Refreshed.ID))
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

// IsOwn reports whether a package's state is this home's present one. Only then can it be told whether an open operation has lost its owner.
func (s *Scope) IsOwn(p *projector.Package) bool {
	return !s.Fleet && s.At.IsZero() && (s.team == nil || p.Ledger == s.App.Home.Ledger.ID())
}

// Describe returns the report on a package.
func (s *Scope) Describe(p *projector.Package) view.Package {
	report := view.NewPackage(p, !s.IsOwn(p) || s.App.Home.Owned(p.Key))
	report.Summary = report.Named(s.Clusters)
	return report
}

// isReport reports whether a partial answer would be taken for a whole one later.
func (s *Scope) isReport() bool {
	return s.Report || slices.Contains([]string{"csv", "html", "jsonl"}, s.App.Output)
}

// InHome returns a package's key as the home has it, or would, for the cluster that a site has reached.
func InHome(key events.Key, at *operation.Site) events.Key {
	key.Cluster = at.ID
	return key
}
