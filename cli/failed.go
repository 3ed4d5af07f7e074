package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/daemon/query"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// defaultPendingFor is three times as long as Helm waits by default.
const defaultPendingFor = 15 * time.Minute

type failedCommand struct {
	scope
	since         timeFlag
	all, exitCode bool
	pendingFor    time.Duration
}

func newFailedCommand(a *app) *cobra.Command {
	c := &failedCommand{scope: scope{app: a}}
	cmd := &cobra.Command{
		Use:   "failed",
		Short: "Show the charts and steps that are failing, and why",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if c.exitCode {
				return notOne(c.run())
			}
			return c.run()
		},
	}
	c.addFlags(cmd)
	cmd.Flags().BoolVar(&c.all, "all", false, "include past failures")
	cmd.Flags().Var(&c.since, "since", "only failures since this time: "+timeForms)
	cmd.Flags().BoolVar(&c.exitCode, "exit-code", false, "exit 1 if anything is listed, and 2 if the cluster could not be asked or the flags match no package")
	cmd.Flags().DurationVar(&c.pendingFor, "pending-for", defaultPendingFor, "how long an observed release may be pending before it is listed")
	return cmd
}

func (c *failedCommand) run() error {
	c.gate, c.wholeStream = c.exitCode, c.all
	r, err := c.reader(nil)
	if err != nil && c.exitCode {
		return err // a script must not take an unknown cluster for one without failures
	} else if err != nil {
		return c.answerUnknown(err)
	}
	failures, err := r.Failures(c.interrupts.once, query.FailureOptions{At: c.at.Time, Since: c.since.Time, Past: c.all, PendingFor: c.pendingFor})
	if err != nil {
		return err
	}
	stale, unchecked := c.lookAtCluster()
	broken := slices.DeleteFunc(c.broken, func(f query.Failure) bool { return f.Time.Before(c.since.Time) })
	failures = withBrokenReleases(withNewerFailures(failures, stale), broken)
	if c.exitCode && len(failures) == 0 {
		if err := cmp.Or(unchecked, c.incomplete, undecided(stale), c.unmatched(r, stale)); err != nil {
			return usagef("cannot tell whether anything is failing: %w", err)
		}
	}
	err = show(c.app, view.NewFailures(failures), func(w io.Writer, all []view.Failure) error {
		return view.PrintFailures(w, all, c.severalClusters())
	})
	if err == nil && c.exitCode && len(failures) > 0 {
		return errReported
	}
	return err
}

// withNewerFailures adds the packages that are failing in the cluster, and not in the ledger.
func withNewerFailures(failures []query.Failure, stale []operation.Stale) []query.Failure {
	for _, p := range stale {
		listed := slices.ContainsFunc(failures, func(f query.Failure) bool { return f.Key == p.Key && f.Current })
		if !listed && (p.Phase == events.PhaseFailed || p.Phase == events.PhaseRemovalFailed) {
			failure := events.Failure{Reason: p.Reason, Message: p.String() + "; --refresh reads why", Time: p.Changed, Since: p.Changed}
			failures = append(failures, query.Failure{Key: p.Key, Failure: projector.Failure{Failure: failure}, Current: true})
		}
	}
	return failures
}

// undecided returns an error for a package that the ledger is stale for and that is in the middle of an
// operation. Its phase then hides what had failed before, and its owner may be dead.
func undecided(stale []operation.Stale) error {
	for _, p := range stale {
		if p.Phase == events.PhaseDeploying || p.Phase == events.PhaseRemoving {
			return fmt.Errorf("%s is %s on another machine; ask again once that has ended, or has been settled by `decklog recover %s`", label(p.Key), p.Phase, p.Key.Package)
		}
	}
	return nil
}
