package choose

import (
	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/projector"
)

// FollowHelmEnv applies Helm's environment to a command that may be about a package which install
// made, unless the ledger shows that it means one which deploy made in the current context.
func FollowHelmEnv(a *app.App, args []string) error {
	if a.Flags.Changed("fleet") || a.Flags.Changed("all-clusters") {
		return nil
	}
	env := compat.ReadHelmEnv(a.Flags, a.Access)
	if env.IsZero() || a.Flags.Changed("release") {
		return a.FollowHelm(env)
	}
	// A malformed variable matters only if it is followed.
	helmAccess, malformed := env.Access(a.Access, a.Rate)
	filter := Filter(a, args)
	inContext, err := onRecord(a, a.Access, filter)
	if err != nil {
		return err
	}
	inHelmsCluster, err := onRecord(a, helmAccess, filter)
	if err != nil {
		return err
	}
	if applies, err := env.AppliesTo(filter.Package, inContext, inHelmsCluster); !applies {
		return err
	}
	a.Helm = env
	a.Access = helmAccess
	return malformed
}

// onRecord returns the ledger's packages in the cluster that access leads to. It contacts no cluster.
func onRecord(a *app.App, access cluster.Access, filter projector.Filter) ([]*projector.Package, error) {
	c, err := cluster.Locate(access)
	if err != nil {
		return nil, nil //nolint:nilerr // the command reports it, if it uses that context
	}
	home, err := a.OpenHome()
	if err != nil {
		return nil, err
	}
	return operation.Read(a.Context(), home, func(s projector.Store) ([]*projector.Package, error) {
		known, err := projector.Identify(s, c.Target)
		if known == nil {
			return nil, err
		}
		filter.Cluster = known.ID
		return projector.List(s, filter)
	})
}
