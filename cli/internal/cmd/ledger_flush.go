package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/compat"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/team"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
)

type flushCommand struct {
	app     *app.App
	timeout time.Duration
}

func ledgerFlush(a *app.App) *cobra.Command {
	c := &flushCommand{app: a}
	cmd := &cobra.Command{
		Use:   "flush",
		Short: "Send the ledger to NATS, and fail unless every event arrives",
		Long: `Send NATS the events that it lacks, and fail unless it then holds every event. End a CI job with
this command if the job must not pass without its record.

Without --nats, each cluster that this home has served gets its own events, in the team's stream that the
daemon's chart keeps there. They are then on the daemon's disk. In a CI job, a cluster without such a stream
fails the command.

The command keeps trying for as long as it makes progress. It fails if the stream's limits keep the stream
from holding every event, and warns of limits that will drop events later.`,
		Example: `decklog ledger flush

# Send them to a NATS server of your own
decklog ledger flush --nats nats://nats.example:4222`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	cmd.Flags().DurationVar(&c.timeout, "timeout", 30*time.Second, "fail after this long without any progress")
	return cmd
}

func (c *flushCommand) run(*cobra.Command, []string) error {
	if c.timeout <= 0 {
		return app.Usagef("--timeout must be more than zero, such as 30s")
	}
	home, err := c.app.OpenWritableHome()
	if err != nil {
		return err
	}
	last, err := audit.Head(c.app.Context(), home)
	if err != nil {
		return err
	}
	mirrors, unreached := c.mirrors(home)
	var flushed []mirror.Config
	errs := []error{unreached}
	for _, config := range mirrors {
		if err := audit.Flush(c.app.MirrorContext(), home, config, c.timeout); err != nil {
			errs = append(errs, err)
		} else {
			flushed = append(flushed, config)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return app.Show(c.app, last, func(w io.Writer, last events.Mark) (err error) {
		for _, config := range flushed {
			held := "the " + phrase.Count(last.Head.Seq, "event")
			if config.Shared() && len(flushed) > 1 {
				held = "its own cluster's part of " + held
			}
			err = cmp.Or(err, console.Line(w, "NATS at %s holds %s of ledger %s.", config.Server(), held, last.Ledger))
		}
		return err
	})
}

// mirrors returns those to flush to, and an error for the clusters that may have a team's stream and cannot be asked.
// The home's embedded mirror is among them if some cluster has none.
func (c *flushCommand) mirrors(home *operation.Home) (mirrors []mirror.Config, unreached error) {
	if c.app.NATS.Shared() {
		return []mirror.Config{c.app.NATS}, nil
	}
	given := []cluster.Access{c.app.Access}
	if helms, err := compat.ReadHelmEnv(c.app.Flags, c.app.Access).Access(c.app.Access, c.app.Rate); err == nil {
		given = append(given, helms)
	}
	outlets, unreached := team.FindOutlets(c.app.Context(), home, c.app.StateNamespace, given...)
	var without []string
	for _, o := range outlets {
		switch {
		case o.Err != nil:
			unreached = errors.Join(unreached, fmt.Errorf("not every event of the cluster %s is mirrored: %w", o.Cluster, o.Err))
		case o.Stream == nil:
			without = append(without, o.Cluster)
		default:
			mirrors = append(mirrors, o.Config)
			if o.Stream.Volatile {
				c.app.Warn("the daemon has no volume, so the team's history goes with the " + o.Stream.Name)
			}
		}
	}
	var unshared string
	switch {
	case unreached != nil:
		return mirrors, unreached
	case len(mirrors) == 0:
		unshared = "without --nats or the daemon's chart, the mirror is in the home, and does not outlive this machine"
	case len(without) > 0:
		unshared = "no team's stream was found in " + strings.Join(slices.Compact(without), ", ") + ", whose events stay in the home, and do not outlive this machine"
	default:
		return mirrors, nil
	}
	if app.InCI() { // the job ends with this command so as not to pass without its record
		return mirrors, errors.New(unshared + "; install the chart for this state namespace, or set DECKLOG_NATS_URL")
	}
	c.app.Warn(unshared)
	return append(mirrors, c.app.NATS), nil
}
