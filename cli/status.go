package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/projector"
)

func (a *app) statusCommand() *cobra.Command {
	var q query
	cmd := &cobra.Command{
		Use:   "status PACKAGE",
		Short: "Show a package's components and charts, and what to do next",
		Args:  needs("the package's name"),
		RunE: func(_ *cobra.Command, args []string) error {
			packages, err := a.packages(q, args)
			if len(packages) == 0 && q.at.IsZero() && !q.refresh && (err == nil || errors.Is(err, operation.ErrInput)) {
				packages, err = a.strandedOr(args, err)
			}
			if err != nil {
				return err
			} else if len(packages) == 0 && !q.at.IsZero() {
				return usagef("no package %q was on record here at %s", args[0], &q.at)
			}
			p, err := a.chooseKnown(args[0], packages)
			if err != nil {
				return err
			}
			report := a.describe(p, q)
			if !q.fleet && q.at.IsZero() {
				lag, err := mirror.LagOf(a.interrupts.once, a.home.Ledger, a.nats)
				if report.Mirror = &lag; err != nil {
					return err
				}
			}
			return show(a, report, view.PrintStatus)
		},
	}
	q.addFlags(cmd)
	return cmd
}

// strandedOr returns the packages of that name with unfinished work in other
// clusters, or else the error. After a context has been repointed, their
// blocked recovery is what its user is asking about.
func (a *app) strandedOr(args []string, err error) ([]*projector.Package, error) {
	if a.home == nil {
		return nil, err
	}
	all, _ := a.home.Packages(a.interrupts.once, a.filter(args))
	if all = slices.DeleteFunc(all, func(p *projector.Package) bool { return !p.Unfinished() }); len(all) == 0 {
		return nil, err
	}
	a.progress.Notice("The current context has no package " + args[0] + ", but one is unfinished in the cluster at " + all[0].Target.Server + ":")
	return all, nil
}
