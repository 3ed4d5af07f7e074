package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
)

// parallelRebuilds is how many packages are rebuilt at once.
const parallelRebuilds = 4

type rebuildCommand struct {
	*app
	check, fleet bool
}

func newRebuildCommand(a *app) *cobra.Command {
	c := &rebuildCommand{app: a}
	cmd := &cobra.Command{
		Use:   "rebuild [PACKAGE]",
		Short: "Restore package secrets from the ledger",
		Long: `Verify the ledger, then make each package secret in the cluster match it. What
Zarf or another ledger wrote is recorded and kept, and a package that someone
else removed is not brought back.

With --fleet it makes the state that "list --fleet" and "failed --fleet" answer
from anew, from the NATS stream, and touches no cluster.`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.check, "check", false, "only compare, and exit 1 if anything differs or could not be compared")
	cmd.Flags().BoolVar(&c.fleet, "fleet", false, "rebuild the fleet's state in JetStream's key-value store")
	cmd.MarkFlagsMutuallyExclusive("check", "fleet")
	return cmd
}

func (c *rebuildCommand) rebuildFleet(args []string) error {
	if len(args) > 0 {
		return usagef("rebuild takes a package or --fleet, not both")
	}
	dir, err := c.mirrorHome()
	if err != nil {
		return err
	}
	fleet, err := query.RebuildFleetState(c.mirrorContext(), query.Stream{NATS: c.nats, HomeDir: dir})
	if err != nil {
		return err
	}
	for _, warning := range fleet.Warnings() {
		c.progress.Notice("warning: " + warning)
	}
	c.progress.Notice("The fleet's state in the bucket " + mirror.Bucket + " was rebuilt from the stream.")
	return nil
}

func (c *rebuildCommand) run(_ *cobra.Command, args []string) error {
	if c.fleet {
		return c.rebuildFleet(args)
	}
	ctx, runner, err := c.runner()
	if err != nil {
		return err
	}
	if err := c.verifyLedger(); err != nil {
		return err
	}

	site, keys, err := c.selectPackages(ctx, runner, args)
	if err != nil {
		return err
	}

	results, errs := make([]operation.Finding, len(keys)), make([]error, len(keys))
	var group errgroup.Group
	group.SetLimit(parallelRebuilds)
	for i, key := range keys {
		group.Go(func() error {
			if c.check {
				results[i], errs[i] = runner.Check(c.interrupts.once, site, key)
			} else {
				results[i], errs[i] = runner.Rebuild(ctx, site, key)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs

	findings, failures := []view.Finding{}, error(nil)
	for i, key := range keys {
		found, err := results[i], errs[i]
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", label(key), err))
			continue
		}
		findings = append(findings, view.NewFinding(found))
		switch {
		case !c.check, found.Standing == operation.InSync:
		case found.Standing == operation.Busy:
			failures = errors.Join(failures, fmt.Errorf("%s was not compared, as an operation on it is under way", label(key)))
		default:
			failures = errors.Join(failures, fmt.Errorf("%s differs; `decklog rebuild %[1]s` repairs that", label(key)))
		}
	}
	return errors.Join(failures, show(c.app, findings, view.PrintFindings))
}

// selectPackages connects to the cluster, and returns the named package or else all that are there.
func (c *rebuildCommand) selectPackages(ctx context.Context, runner *operation.Runner, args []string) (*operation.Site, []events.Key, error) {
	if len(args) > 0 {
		site, key, err := c.find(ctx, runner, args[0])
		return site, []events.Key{key}, err
	}
	site, err := runner.Reach(ctx, c.access)
	if err != nil {
		return nil, nil, err
	}
	keys, err := runner.Keys(c.interrupts.once, site, c.filter(nil))
	return site, keys, err
}

// verifyLedger verifies the ledger and, without --check, repairs what was derived from it.
func (c *rebuildCommand) verifyLedger() error {
	if c.check {
		_, err := c.home.Ledger.Verify(c.interrupts.once)
		return err
	}
	repaired, err := c.home.Ledger.Repair(c.interrupts.once)
	if repaired {
		c.progress.Notice("Derived the ledger's index and state from its events again.")
	}
	return err
}
