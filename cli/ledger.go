package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
)

func (a *app) ledgerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ledger",
		Short: "Verify, back up, restore and flush the ledger",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.verifyCommand(), a.headCommand(), a.backupCommand(), a.restoreCommand(), a.flushCommand())
	return cmd
}

func (a *app) headCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "head",
		Short: "Print the newest event's number and hash, to be kept elsewhere",
		Long: `Print LEDGER:SEQ:HASH for the newest event. Whoever keeps that line can later
show, with verify --head, that nothing up to that event was changed or cut.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			last, err := a.lastEvent()
			if err != nil {
				return err
			}
			return show(a, last, func(w io.Writer, last events.Mark) error { return view.Line(w, "%s", last) })
		},
	}
}

// lastEvent refuses an empty ledger, which is more likely the wrong home than a record.
func (a *app) lastEvent() (events.Mark, error) {
	home, err := a.openHome()
	if err != nil {
		return events.Mark{}, err
	}
	last, err := home.Ledger.Last(a.interrupts.once)
	if err == nil && last.Head.Seq == 0 {
		err = usagef("the ledger in %s has no events; check --home and DECKLOG_HOME", home.Dir)
	}
	return last, err
}

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a verified copy of the ledger, even while deploys run",
		Long:  "Verify the events and copy them to FILE. An existing FILE is replaced only if it is an earlier backup of this ledger.",
		Args:  needs("the file to write"),
		RunE:  func(_ *cobra.Command, args []string) error { return a.backup(args[0]) },
	}
}

func (a *app) backup(file string) error {
	home, err := a.openHome()
	if err != nil {
		return err
	}
	last, err := home.Ledger.Backup(a.interrupts.once, file)
	switch {
	case errors.Is(err, ledger.ErrOccupied):
		return usagef("%w; choose another name", err)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return usagef("cannot write %s: %w", file, errors.Unwrap(err))
	case err != nil:
		return err
	}
	return show(a, last, func(w io.Writer, last events.Mark) error {
		return view.Line(w, "Wrote %s of ledger %s to %s.", view.Count(last.Head.Seq, "event"), last.Ledger, file)
	})
}

func (a *app) flushCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "flush",
		Short: "Publish to NATS, and fail unless it holds every event",
		Long: `Compare the ledger with the stream and publish what that lacks, for as long as
that makes progress. End a CI job with it if the job must not pass without its
record.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.flush(timeout) },
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Second, "how long to try without getting any further")
	return cmd
}

func (a *app) flush(timeout time.Duration) error {
	if timeout <= 0 {
		return usagef("--timeout must be more than zero, such as 30s")
	}
	last, err := a.lastEvent()
	if err != nil {
		return err
	}
	if a.nats.URL == "" {
		a.progress.Notice("warning: without --nats the mirror is in the home, and does not outlive this machine")
	}
	ctx, cancel := context.WithTimeoutCause(a.interrupts.once, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()
	m, err := mirror.Visit(ctx, a.nats, operation.NATSDir(a.home.Dir))
	if err == nil {
		defer m.Close()
		err = m.Publisher(a.home.Ledger).FlushUnlessStalled(a.interrupts.once, timeout)
	}
	if err != nil {
		return fmt.Errorf("not every event is mirrored: %w", err)
	}
	return show(a, last, func(w io.Writer, last events.Mark) error {
		return view.Line(w, "NATS at %s holds the %s of ledger %s.", m.Server(), view.Count(last.Head.Seq, "event"), last.Ledger)
	})
}
