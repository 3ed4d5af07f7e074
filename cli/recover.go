package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

func (a *app) recoverCommand() *cobra.Command {
	var abandon bool
	var release string
	cmd := &cobra.Command{
		Use:   "recover [PACKAGE]",
		Short: "Finish the operations whose owners have died",
		Long: `Do once what the daemon does: finish every operation whose owner has died, in any
cluster. Your credentials are used if they lead to the operation's cluster, and
otherwise the kubeconfig on record.

With a PACKAGE that has nothing unfinished in this home, it settles what another
machine has abandoned in the current cluster, once that machine's Lease has run out.

--release is for a release that Helm or another tool has left pending. It shows
the revision and, if you confirm that the tool is gone, marks it failed.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("release") {
				return a.rescue(release, args)
			}
			return a.recover(args, abandon)
		},
	}
	cmd.Flags().BoolVar(&abandon, "abandon", false, "close the package's operation without touching the cluster")
	cmd.Flags().StringVar(&release, "release", "", "mark the stuck revision of this `NAMESPACE/NAME` failed")
	cmd.MarkFlagsMutuallyExclusive("abandon", "release")
	return cmd
}

func (a *app) recover(args []string, abandon bool) error {
	if abandon && len(args) == 0 {
		return usagef("--abandon needs the name of the package to give up on")
	}
	ctx, runner, err := a.runner()
	if err != nil {
		return err
	}
	keys, err := a.unfinished(args)
	if err != nil {
		return err
	}
	if len(keys) == 0 && len(args) > 0 && !abandon {
		return a.reclaim(ctx, runner, args[0])
	}
	if abandon && len(keys) > 1 {
		key, err := a.chooseHere(args, keys)
		if keys = []events.Key{key}; err != nil {
			return err
		}
	}

	recovered, failures := []view.Package{}, error(nil)
	for _, key := range keys {
		var result operation.Result
		if abandon {
			result, err = runner.Abandon(ctx, key)
		} else {
			result, err = runner.Recover(ctx, key, &a.access)
		}
		switch {
		case errors.Is(err, operation.ErrOwned) && !abandon:
			a.progress.Notice(label(key) + ": left alone, as its owner is alive")
		case errors.Is(err, operation.ErrOwned):
			failures = fmt.Errorf("%s: %w; stop it with `decklog cancel`", label(key), err)
		case err != nil:
			failures = errors.Join(failures, fmt.Errorf("%s: %w", label(key), err))
		default:
			recovered = append(recovered, a.describe(result.Package, query{}))
		}
	}
	if len(keys) == 0 {
		if len(args) > 0 {
			failures = mustKnow(homeRecord{a, a.filter(args)}, args[0])
		}
		a.progress.Notice("Nothing is unfinished in this home.")
	}
	return errors.Join(failures, show(a, recovered, view.PrintStandings))
}

// reclaim settles another machine's operation on a package in the current cluster.
func (a *app) reclaim(ctx context.Context, runner *operation.Runner, name string) error {
	site, key, err := a.find(ctx, runner, name)
	if err != nil {
		return err
	}
	runner.Opened = a.ensureDaemon
	recovered := []view.Package{}
	switch result, err := runner.Reclaim(ctx, site, key); {
	case errors.Is(err, operation.ErrOwned):
		a.progress.Notice(label(key) + ": left alone, as its owner is alive")
	case err != nil:
		return fmt.Errorf("%s: %w", label(key), err)
	case result.Package == nil:
		a.progress.Notice("Nothing is unfinished.")
	default:
		recovered = append(recovered, a.describe(result.Package, query{}))
	}
	return show(a, recovered, view.PrintStandings)
}

// unfinished returns the selected packages that have unfinished work, in any cluster.
func (a *app) unfinished(args []string) ([]events.Key, error) {
	f := a.filter(args)
	keys, err := operation.Read(a.interrupts.once, a.home, projector.Unfinished)
	return slices.DeleteFunc(keys, func(k events.Key) bool { return !f.Matches(k) }), err
}

// chooseHere is like choose, and prefers the current context's cluster.
func (a *app) chooseHere(args []string, keys []events.Key) (events.Key, error) {
	if f, err := a.scope(query{}, args); err == nil && slices.ContainsFunc(keys, f.Matches) {
		keys = slices.DeleteFunc(keys, func(k events.Key) bool { return !f.Matches(k) })
	}
	return a.choose(args[0], keys)
}
