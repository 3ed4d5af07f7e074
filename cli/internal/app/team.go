package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/team"
	"github.com/decklog/decklog/events"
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
	if a.local {
		return mirror.Config{}, false, nil
	} else if a.NATS.Shared() {
		return a.NATS, true, nil
	}
	if a.shared == nil {
		a.shared = &sharedMirror{}
		a.shared.config, a.shared.found, a.shared.err = a.FindHistory(ctx, a.Access)
	}
	return a.shared.config, a.shared.found, a.shared.err
}

// FindHistory is like [App.SharedMirror] without --nats, for the cluster that an access leads to. It asks each time.
func (a *App) FindHistory(ctx context.Context, access cluster.Access) (config mirror.Config, found bool, err error) {
	if access.Waiting == nil {
		access.Waiting = func(what string) { a.Progress.Notice("waiting for " + what) }
	}
	c, err := cluster.Locate(access)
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

// FleetMirror returns the mirror of a command that is about all ledgers: the [App.SharedMirror], or else the home's
// embedded one. If the cluster cannot be asked, that is an error, since the home's would be only a part of the answer.
func (a *App) FleetMirror() (mirror.Config, error) {
	config, _, err := a.SharedMirror(a.Context())
	if errors.Is(err, team.ErrUnknown) {
		err = fmt.Errorf("%w; to use this home's embedded mirror, pass --kubeconfig /dev/null", err)
	}
	return config, operation.Refuse(err)
}

// WitnessMirror returns the mirror to compare a ledger with. A team's stream is a better witness than the home's embedded
// one, which whoever can change the ledger can change too. But it knows nothing of a home that has never published there.
func (a *App) WitnessMirror(ofHome bool) mirror.Config {
	config, found, _ := a.SharedMirror(a.Context()) // a stream that has moved still has what it got, and one that is down says so when asked
	if dir, _ := a.HomePath(); !found || ofHome && config.Acknowledged(dir).Ledger == "" {
		return a.NATS
	}
	return config
}

// MirrorLag says how far the mirror is behind this home, for a package. It contacts nobody.
func (a *App) MirrorLag(target events.Target, key events.Key) (mirror.Lag, error) {
	if !a.NATS.Shared() && !key.Local() {
		if lag, known, err := team.LagOf(a.Context(), a.Home, target, key.StateNamespace); known {
			return lag, err
		}
	}
	return mirror.LagOf(a.Context(), a.Home.Ledger, a.NATS)
}

// KeepLocal has the command neither look for a shared mirror nor publish to one.
func (a *App) KeepLocal() { a.local = true }

// PublishToCurrentCluster has [App.Publish] cover that cluster, for a command whose events are about none.
func (a *App) PublishToCurrentCluster() {
	runner, err := a.Reader()
	if err == nil {
		_, err = runner.Reach(a.Context(), a.Access)
	}
	if err != nil {
		a.Warn("the new events are not in the team's history yet: " + err.Error())
	}
}

// reached has the search for a cluster's stream begin before the first event.
func (a *App) reached(at *operation.Site) {
	if a.teams != nil {
		a.teams.Reached(at)
	}
}

// publishedProgress tells the team's publisher of each event that a runner has appended.
type publishedProgress struct {
	operation.OutputProgress
	app *App
}

func (p publishedProgress) Event(e events.Event) {
	if p.app.teams != nil {
		p.app.teams.Appended(e)
	}
	p.OutputProgress.Event(e)
}
