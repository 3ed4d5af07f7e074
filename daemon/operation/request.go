package operation

import (
	"cmp"
	"time"

	"github.com/decklog/decklog/daemon/diff"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/removal/onremove"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
)

const (
	// DefaultStateNamespace is where Zarf keeps package secrets.
	DefaultStateNamespace = reconcile.DefaultStateNamespace
	defaultTimeout        = 15 * time.Minute
)

// Request is what every operation is asked with.
type Request struct {
	// Site is the cluster, as [Runner.Reach] returned it.
	Site *Site
	// Key names the package. Its cluster defaults to the site, its state namespace to
	// [DefaultStateNamespace] and, in a deploy, the rest to the package's own.
	Key events.Key
	// Policy's timeout defaults to 15 minutes. Otherwise its zero value undoes and retries nothing.
	Policy  events.Policy
	Message string
	// Connected is the user's word that a deploy may leave the cluster to pull its own images.
	Connected bool
	// Resume has a deploy skip the actions that the package's last deploy finished, if that had the same source and did not succeed.
	Resume bool
	// Push says how a rollback reaches the registry and the git server of an air-gapped cluster. A deploy goes by its package.
	Push spec.PushOptions
	// Variables and Values are for onRemove actions, and replace those on record.
	Variables map[string]string
	Values    spec.Values
	// AsRecorded is the user's word that the URLs in the onRemove actions which an earlier decklog recorded had no credentials.
	AsRecorded bool
	// SkipVersionCheck runs the onRemove actions of a package that says it needs a newer Zarf than decklog follows.
	SkipVersionCheck bool
	// Confirm, if set, is shown the steps that would remove or roll back
	// something, and its error refuses the operation.
	Confirm func([]events.Step) error
	// Returning, if set, is told which generation a rollback returns to, before Confirm is asked.
	// If there is a Confirm, it is also told how the releases that stay will change.
	Returning func(diff.Package)
	// IfFailed makes a rollback do nothing unless the package is Failed when its turn comes. Its result then has no operation.
	IfFailed bool
	// Notes, if set, is given what each chart of a deploy renders of its NOTES.txt. Calls may be concurrent.
	Notes func(release events.Release, text string)
	// DryRun is for [Runner.Preview].
	DryRun spec.DryRun
	// Plan, if set, holds a deploy to what [Runner.Diff] has saved.
	Plan *SavedPlan
}

// Result is how an operation ended. Its field Package is the state that it left, and Operation is nil if there was
// nothing to do. After a deploy, Variables holds the variables as its commands have left them, secrets included.
type Result = session.Result

// withDefaults fills in what a request leaves out. The package is nil unless it is for a deploy.
func (req Request) withDefaults(pkg *spec.Package) Request {
	if pkg != nil && req.Key.Package == "" {
		req.Key.Package, req.Key.Override = pkg.Name, pkg.Override
	}
	req.Key.Cluster = cmp.Or(req.Key.Cluster, req.Site.ID)
	req.Key.StateNamespace = cmp.Or(req.Key.StateNamespace, DefaultStateNamespace)
	req.Policy.Timeout = cmp.Or(req.Policy.Timeout, events.Duration(defaultTimeout))
	return req
}

func (req Request) options() session.Options {
	given := onremove.Given{Variables: req.Variables, Values: req.Values, AsRecorded: req.AsRecorded, SkipVersionCheck: req.SkipVersionCheck}
	return session.Options{Policy: req.Policy, Message: req.Message, Given: given, Confirm: req.Confirm}
}
