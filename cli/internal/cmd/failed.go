package cmd

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/app"
	"github.com/decklog/decklog/cli/internal/choose"
	"github.com/decklog/decklog/cli/internal/flagvalue"
	"github.com/decklog/decklog/cli/internal/help"
	"github.com/decklog/decklog/cli/internal/staleness"
	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/daemon/query"
)

// defaultPendingFor is three times as long as Helm waits by default.
const defaultPendingFor = 15 * time.Minute

type failedCommand struct {
	app           *app.App
	scope         *choose.Scope
	check         *staleness.Check
	since         flagvalue.Time
	all, exitCode bool
	pendingFor    time.Duration
}

// Failed returns `decklog failed`.
func Failed(a *app.App) *cobra.Command {
	c := &failedCommand{app: a, scope: &choose.Scope{App: a}}
	cmd := &cobra.Command{
		Use:   "failed [PACKAGE]",
		Short: "Show the charts and steps that are failing, and why",
		Long: `Show the charts and steps that are failing in any package, or in one, and why. The list includes
the releases of other tools that "decklog daemon --observe" has recorded. The answer comes from the team's
history if there is one, and otherwise from this home's ledger.

With --exit-code, the command is a gate for a pipeline. It then asks the cluster as well as the record, and
exits 1 if either shows a failure. It exits 2 if it cannot tell, for example because the cluster is not on
record or does not answer, or because the name or the flags match no package.`,
		Example: `decklog failed

# Stop a pipeline if a package is failing, whoever deployed it
decklog failed shop --refresh --exit-code

# See all of last week's failures, even those that were fixed
decklog failed --all --since 7d`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if c.exitCode {
				return app.AsUsageError(c.run(args))
			}
			return c.run(args)
		},
	}
	c.scope.AddFlags(cmd)
	c.check = staleness.New(c.scope, cmd.Flags())
	cmd.Flags().BoolVar(&c.all, "all", false, "also list past failures")
	cmd.Flags().Var(&c.since, "since", "only failures since this time: "+flagvalue.TimeForms)
	cmd.Flags().BoolVar(&c.exitCode, "exit-code", false, "exit 1 if anything is listed, and 2 if decklog cannot tell; --check-timeout is then 1m by default")
	cmd.Flags().DurationVar(&c.pendingFor, "pending-for", defaultPendingFor, "how long another tool's release may be pending before it is listed")
	help.GroupFlags(cmd, "Common flags", "exit-code", "refresh", "all", "since", "at", "all-clusters", "local", "fleet",
		"check-timeout", "pending-for")
	return cmd
}

func (c *failedCommand) run(args []string) error {
	c.scope.Gate = c.exitCode
	c.scope.WholeStream = c.all
	c.scope.StateOnly = !c.all && c.scope.At.IsZero()
	r, err := c.scope.Reader(args)
	if err != nil && (c.exitCode || len(args) > 0) {
		return err // a script must not take an unknown cluster or package for one without failures
	} else if err != nil {
		return c.scope.AnswerUnknown(err)
	}
	failures, err := r.Failures(c.app.Context(), query.FailureOptions{At: c.scope.At.Time, Since: c.since.Time, Past: c.all, PendingFor: c.pendingFor})
	if err != nil {
		return err
	}
	if failures, err = c.check.Failures(r, failures, c.since.Time); err != nil {
		return err
	}
	err = app.Show(c.app, view.NameFailures(view.NewFailures(failures), c.scope.Clusters), func(w io.Writer, all []view.Failure) error {
		return view.PrintFailures(w, all, c.scope.SeveralClusters())
	})
	if err == nil && c.exitCode && len(failures) > 0 {
		return app.ErrReported
	}
	return err
}
