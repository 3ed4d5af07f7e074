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
		Short: "Publish to NATS, and fail unless it holds every event",
		Long: `Compare the ledger with the stream and publish what that lacks, for as long as
that makes progress. End a CI job with it if the job must not pass without its
record. It fails if the stream's limits keep it from holding every event, and
warns of limits that will drop some later.`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	cmd.Flags().DurationVar(&c.timeout, "timeout", 30*time.Second, "how long to try without getting any further")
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
