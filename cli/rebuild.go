package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
)

// rebuildsAtOnce is how many packages wait for the cluster together.
const rebuildsAtOnce = 4

func (a *app) rebuildCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "rebuild [PACKAGE]",
		Short: "Restore package secrets from the ledger",
		Long: `Verify the ledger, then make each package secret in the cluster match it. What
Zarf or another ledger wrote is recorded and kept, and a package that someone
else removed is not brought back.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return a.rebuild(args, check) },
	}
	cmd.Flags().BoolVar(&check, "check", false, "only compare, and exit 1 if anything differs")
	return cmd
}

func (a *app) rebuild(args []string, check bool) error {
	ctx, runner, err := a.runner()
	if err != nil {
		return err
	}
	if err := a.soundLedger(check); err != nil {
		return err
	}

	var site *operation.Site
	var keys []events.Key
	if len(args) > 0 {
		keys = make([]events.Key, 1)
		site, keys[0], err = a.find(ctx, runner, args[0])
	} else if site, err = runner.Reach(ctx, a.access); err == nil {
		keys, err = runner.Keys(a.interrupts.once, site, a.filter(nil))
	}
	if err != nil {
		return err
	}

	results, errs := make([]operation.Finding, len(keys)), make([]error, len(keys))
	var working errgroup.Group
	working.SetLimit(rebuildsAtOnce)
	for i, key := range keys {
		working.Go(func() error {
			if check {
				results[i], errs[i] = runner.Check(a.interrupts.once, site, key)
			} else {
				results[i], errs[i] = runner.Rebuild(ctx, site, key)
			}
			return nil
		})
	}
	_ = working.Wait() // each package's error is its own

	findings, failures := []view.Finding{}, error(nil)
	for i, key := range keys {
		found, err := results[i], errs[i]
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", label(key), err))
			continue
		}
		findings = append(findings, view.NewFinding(found))
		if check && found.Standing != operation.InSync && found.Standing != operation.Busy {
			failures = errors.Join(failures, fmt.Errorf("%s differs; `decklog rebuild %[1]s` repairs that", label(key)))
		}
	}
	return errors.Join(failures, show(a, findings, view.PrintFindings))
}

// soundLedger verifies the ledger and, unless it is only to check, repairs what was derived from it.
func (a *app) soundLedger(check bool) error {
	if check {
		_, err := a.home.Ledger.Verify(a.interrupts.once)
		return err
	}
	repaired, err := a.home.Ledger.Repair(a.interrupts.once)
	if repaired {
		a.progress.Notice("Derived the ledger's index and state from its events again.")
	}
	return err
}
