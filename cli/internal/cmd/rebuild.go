package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/cli/internal/view/phrase"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/ledger/mirror"
)

type rebuildCommand struct {
	app          *app.App
	check, fleet bool
}

// Rebuild returns `decklog rebuild`.
func Rebuild(a *app.App) *cobra.Command {
	c := &rebuildCommand{app: a}
	cmd := &cobra.Command{
		Use:   "rebuild [PACKAGE]",
		Short: "Restore the packages' records in the cluster from the ledger",
		Long: `Restore the package secrets, which are the packages' records in the cluster, from the ledger.
Use this command when such a secret has been deleted or is out of date.

The command first verifies the ledger, and derives its indexes again if they are wrong. It then repairs the
package secrets and the Package resources. What Zarf or another machine has written is recorded and kept, and
a package that someone else has removed is not brought back.

With --fleet, the command touches no cluster. It reads the NATS stream, and rebuilds the state that "decklog
list --fleet" and "decklog failed --fleet" answer from.`,
		Example: `# See whether any record differs from the ledger
decklog rebuild --check

# Restore the record of one package
decklog rebuild shop`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.check, "check", false, "only compare; exit 1 if anything differs or could not be compared, for example during an operation")
	cmd.Flags().BoolVar(&c.fleet, "fleet", false, "instead rebuild, from the NATS stream, the state that --fleet queries answer from")
	cmd.MarkFlagsMutuallyExclusive("check", "fleet")
	help.GroupFlags(cmd, "Common flags", "check", "fleet")
	return cmd
}

func (c *rebuildCommand) rebuildFleet(args []string) error {
	if len(args) > 0 {
		return app.Usagef("rebuild takes a package or --fleet, not both")
	}
	dir, err := c.app.MirrorHome()
	if err != nil {
		return err
	}
	config, err := c.app.FleetMirror()
	if err != nil {
		return err
	}
	fleet, err := query.RebuildFleetState(c.app.MirrorContext(), query.Stream{NATS: config, HomeDir: dir})
	if err != nil {
		return err
	}
	for _, warning := range fleet.Warnings() {
		c.app.Warn(warning)
	}
	c.app.Progress.Notice("The fleet's state in the bucket " + mirror.Bucket + " was rebuilt from the stream.")
	return nil
}

func (c *rebuildCommand) run(_ *cobra.Command, args []string) error {
	if c.fleet {
		return c.rebuildFleet(args)
	}
	ctx, runner, err := c.app.RunnerFor(!c.check)
	if err != nil {
		return err
	}
	if err := c.verifyLedger(); err != nil {
		return err
	}

	site, keys, err := choose.FindAll(ctx, c.app, runner, args)
	if err != nil {
		return err
	}

	var found []operation.Finding
	if c.check {
		found, err = runner.CheckAll(c.app.Context(), site, keys)
	} else {
		c.app.Progress.Heading(subjectOf(keys), phrase.Rebuild, site.Target)
		found, err = runner.RebuildAll(ctx, site, keys)
	}
	findings := []view.Finding{}
	for _, f := range found {
		findings = append(findings, view.NewFinding(f))
	}
	return errors.Join(err, app.Show(c.app, findings, view.PrintFindings))
}

// verifyLedger verifies the ledger and, without --check, repairs what was derived from it.
func (c *rebuildCommand) verifyLedger() error {
	if c.check {
		_, err := c.app.Home.Ledger.Verify(c.app.Context())
		return err
	}
	repaired, err := c.app.Home.Ledger.Repair(c.app.Context())
	if repaired {
		c.app.Progress.Defer("Derived the ledger's index and state from its events again.")
	}
	return err
}
