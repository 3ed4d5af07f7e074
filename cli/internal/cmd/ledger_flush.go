package cmd

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/view/console"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/events"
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

The command keeps trying for as long as it makes progress. It fails if the stream's limits keep the stream
from holding every event, and warns of limits that will drop events later.`,
		Example: `decklog ledger flush --nats nats://nats.example:4222`,
		Args:    cobra.NoArgs,
		RunE:    c.run,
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
	if c.app.NATS.URL == "" {
		c.app.Warn("without --nats the mirror is in the home, and does not outlive this machine")
	}
	if err := audit.Flush(c.app.MirrorContext(), home, c.app.NATS, c.timeout); err != nil {
		return err
	}
	return app.Show(c.app, last, func(w io.Writer, last events.Mark) error {
		return console.Line(w, "NATS at %s holds the %s of ledger %s.", c.app.NATS.Server(), phrase.Count(last.Head.Seq, "event"), last.Ledger)
	})
}
