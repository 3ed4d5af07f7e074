package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
)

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
	if _, err = a.home.Ledger.Verify(a.interrupts.once); errors.Is(err, ledger.ErrDerived) && !check {
		a.progress.Notice("Deriving the ledger's index and state from its events again.")
		err = a.home.Ledger.Reindex(ctx)
	}
	if err != nil {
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

	findings, failures := []view.Finding{}, error(nil)
	for _, key := range a.narrow(keys) {
		var found operation.Finding
		if check {
			found, err = runner.Check(a.interrupts.once, site, key)
		} else {
			found, err = runner.Rebuild(ctx, site, key)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", key.Slug(), err))
			continue
		}
		findings = append(findings, view.NewFinding(found))
		if check && found.Standing != operation.InSync && found.Standing != operation.Busy {
			failures = errors.Join(failures, fmt.Errorf("%s differs; `decklog rebuild %s` repairs that", key.Slug(), key.Package))
		}
	}
	return errors.Join(failures, show(a, findings, view.PrintFindings))
}
