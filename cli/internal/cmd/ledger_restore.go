package cmd

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/audit"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
)

type restoreCommand struct {
	app      *app.App
	ledgerID string
	through  uint64
}

func ledgerRestore(a *app.App) *cobra.Command {
	c := &restoreCommand{app: a}
	cmd := &cobra.Command{
		Use:   "restore [FILE]",
		Short: "Restore the ledger from the mirror, a backup or an export",
		Long: `Verify the events in FILE, or in the mirror if you name no file, and make them the ledger of
this home. FILE is a backup or a JSON Lines export.

The restored ledger continues under a new id. The ledger file that it replaces is kept beside it.`,
		Example: `decklog ledger restore ledger-backup.db

# Restore from NATS, and then bring the cluster's records in line
decklog ledger restore --nats nats.example --ledger u4xq7c2mzk5dw3ab
decklog rebuild`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	cmd.Flags().StringVar(&c.ledgerID, "ledger", "", "the `id` of the ledger to restore, if the mirror holds several")
	cmd.Flags().Uint64Var(&c.through, "through", 0, "restore only the events up to this `number`, if a later one is damaged or missing")
	return cmd
}

func (c *restoreCommand) run(_ *cobra.Command, args []string) error {
	dir, err := c.app.HomePath()
	if err != nil {
		return err
	}
	if _, err := c.app.Signer(); err != nil {
		return err
	}
	opts := audit.RestoreOptions{Actor: app.Actor(), Through: c.through, Force: c.app.Yes, Confirm: c.confirmLoss, Notice: c.app.Progress.Notice}
	var restoration ledger.Restoration
	var source mirror.Config
	switch {
	case len(args) == 0:
		if source, err = c.source(dir); err == nil {
			restoration, err = audit.RestoreMirror(c.app.MirrorContext(), dir, source, c.ledgerID, opts)
		}
	case c.ledgerID != "":
		return app.Usagef("--ledger chooses among the ledgers in the mirror; a file holds only one")
	default:
		restoration, err = audit.RestoreFile(c.app.Context(), dir, args[0], opts)
	}
	if err != nil {
		return explainRestore(err, len(args) > 0)
	}
	if _, err := c.app.OpenHome(); err != nil {
		return err
	}
	c.app.SignAtExit()
	c.app.Publish()
	if source.Shared() && !c.app.NATS.Shared() {
		c.app.PublishToCurrentCluster()
	}
	return app.Show(c.app, restoration, view.PrintRestoration)
}

// source returns the mirror to restore from. The home's embedded one goes before the team's stream if it has the ledger and
// is not behind, since it also has the events of other clusters, and needs no cluster.
func (c *restoreCommand) source(dir string) (mirror.Config, error) {
	if c.app.NATS.Shared() {
		return c.app.NATS, nil
	}
	embedded := c.app.NATS.Acknowledged(dir)
	hasLedger := embedded.Ledger != "" && (c.ledgerID == "" || c.ledgerID == embedded.Ledger)
	shared, found, err := c.app.SharedMirror(c.app.Context())
	switch _, statErr := os.Stat(operation.NATSDir(dir)); {
	case statErr != nil:
	case !found, hasLedger && embedded.Head.Seq >= shared.Acknowledged(dir).Head.Seq:
		return c.app.NATS, nil
	}
	return shared, operation.Refuse(err)
}

// confirmLoss asks before a ledger is replaced by events that do not include all of its own.
func (c *restoreCommand) confirmLoss(last events.Mark, restored uint64) error {
	loss := fmt.Sprintf("this home's ledger %s has %s, and the %d to restore do not include them all", last.Ledger, phrase.Count(last.Head.Seq, "event"), restored)
	if !app.Interactive() {
		return app.Usagef("%s; pass --yes to set it aside", loss)
	}
	return c.app.Agree(loss + ".\nSet it aside?")
}

// explainRestore adds to a restore's error what to try next.
func explainRestore(err error, fromFile bool) error {
	const damaged = "Nothing was changed. --through SEQ takes the sound events before it"
	choice, _ := errors.AsType[*audit.LedgerChoiceError](err)
	switch {
	case choice != nil && choice.Asked != "":
		return fmt.Errorf("%w; it has:\n%s", err, view.Ledgers(choice.Ledgers))
	case choice != nil:
		return fmt.Errorf("%w; choose one with --ledger:\n%s", err, view.Ledgers(choice.Ledgers))
	case errors.Is(err, audit.ErrDamagedCopy) && fromFile:
		return fmt.Errorf("%w\n%s. An export restores only if it is one ledger's, and unfiltered", err, damaged)
	case errors.Is(err, audit.ErrDamagedCopy):
		return fmt.Errorf("%w\n%s", err, damaged)
	}
	return err
}
