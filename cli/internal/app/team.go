package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/team"
	"github.com/decklog/decklog/ledger/mirror"
)

// sharedMirror is the answer of [App.SharedMirror].
type sharedMirror struct {
	config mirror.Config
	found  bool
	err    error
}

// SharedMirror returns the mirror that has the team's history: the one that --nats names, or else the stream of the
// daemon in the current cluster. It asks the cluster once, and does not connect to the mirror, which may yet be down.
//
// An error with found set means that the history exists and cannot be read, as with a [team.MovedError]. One
// without wraps [team.ErrUnknown].
func (a *App) SharedMirror(ctx context.Context) (config mirror.Config, found bool, err error) {
	if a.NATS.Shared() {
		return a.NATS, true, nil
	}
	if a.shared == nil {
		a.shared = &sharedMirror{}
		a.shared.config, a.shared.found, a.shared.err = a.findHistory(ctx)
	}
	return a.shared.config, a.shared.found, a.shared.err
}

func (a *App) findHistory(ctx context.Context) (config mirror.Config, found bool, err error) {
	c, err := cluster.Locate(a.Access)
	if errors.Is(err, cluster.ErrNotConfigured) {
		return mirror.Config{}, false, nil
	} else if err != nil {
		return mirror.Config{}, false, fmt.Errorf("%w: %w", team.ErrUnknown, err)
	}
	dir, _ := a.HomePath() // without a home, nothing is remembered
	return team.FindHistory(ctx, dir, team.Place{Cluster: c, StateNamespace: a.StateNamespace}, team.Promptly)
}

// RecallStream returns what the home found when it last looked for a team's stream in a cluster. It contacts nobody.
func (a *App) RecallStream(c *cluster.Cluster) team.Memory {
	dir, _ := a.HomePath() // without a home, nothing is remembered
	return team.Recall(dir, c.Target, a.StateNamespace)
}
