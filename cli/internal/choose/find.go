// Package choose decides which cluster and which packages a command line means, from its
// name, its flags and Helm's environment. Where a name is ambiguous, it refuses to guess.
package choose

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Filter selects the packages that the flags and an optional name mean.
func Filter(a *app.App, args []string) projector.Filter {
	f := projector.Filter{Override: a.Namespace, NoOverride: a.Flags.Changed("namespace") && a.Namespace == ""}
	if a.Flags.Changed("state-namespace") {
		f.StateNamespace = a.StateNamespace
	}
	if len(args) > 0 {
		f.Package = args[0]
	}
	return f
}

// Find returns the package that a name means: the one in the cluster, whoever
// deployed it, or else one that was deployed without a cluster.
func Find(ctx context.Context, a *app.App, runner *operation.Runner, name string) (*operation.Site, events.Key, error) {
	site, key, err := findInCluster(ctx, a, runner, name)
	if a.NamesCluster() || a.Context().Err() != nil {
		return site, key, err
	}
	known, readErr := a.Home.Packages(ctx, Filter(a, []string{name}))
	if readErr != nil {
		return nil, events.Key{}, readErr
	}
	local := localFallback(name, known, key, err)
	if local == nil {
		return site, key, err
	}
	if err != nil && slices.ContainsFunc(known, func(p *projector.Package) bool { return !p.Key.Local() && active(p) }) {
		a.Warn(fmt.Sprintf("this is about the %s that was deployed without a cluster, and leaves the one that a cluster has on record", name))
	}
	// Only deploy makes a local package, so Helm's environment does not count.
	a.Helm = compat.HelmEnv{}
	a.Access = a.Given
	site, err = runner.Local(ctx, a.Access)
	return site, local.Key, err
}

// Locator is [Find] for the calls of the Go API that reach the cluster only if they have to. Such a
// call may go on to settle another machine's operation, so the runner then starts a daemon, and the work gets its heading.
func Locator(a *app.App, runner *operation.Runner, work events.OperationKind, name string) operation.Locator {
	return func(ctx context.Context) (*operation.Site, events.Key, error) {
		runner.Opened = a.EnsureDaemon
		site, key, err := Find(ctx, a, runner, name)
		if err == nil {
			a.Progress.Heading(phrase.Key(key), work, site.Target)
		}
		return site, key, err
	}
}

// FindAll is [Find] if args has a name, and otherwise returns all that the flags select in the cluster, whoever deployed them.
func FindAll(ctx context.Context, a *app.App, runner *operation.Runner, args []string) (*operation.Site, []events.Key, error) {
	if len(args) > 0 {
		site, key, err := Find(ctx, a, runner, args[0])
		return site, []events.Key{key}, err
	}
	site, err := runner.Reach(ctx, a.Access)
	if err != nil {
		return nil, nil, err
	}
	keys, err := runner.Keys(a.Context(), site, Filter(a, nil))
	return site, keys, err
}

// findInCluster connects to the cluster and returns the package that a name means there.
func findInCluster(ctx context.Context, a *app.App, runner *operation.Runner, name string) (*operation.Site, events.Key, error) {
	site, err := runner.Reach(ctx, a.Access)
	if err != nil {
		return nil, events.Key{}, err
	}
	key, err := runner.Find(a.Context(), site, Filter(a, []string{name}), a.Helm.Allows)
	if nameErr, ok := errors.AsType[*query.NameError](err); ok && len(nameErr.Candidates) == 0 && a.Namespace != "" {
		err = fmt.Errorf("%w in the namespace %s", err, a.Namespace)
	}
	return site, key, explainName(err, a.Helm, byID)
}
