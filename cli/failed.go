package cli

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

type failedFlags struct {
	query
	since         moment
	all, exitCode bool
	pendingFor    time.Duration
}

// defaultPendingFor is three times as long as Helm waits by default.
const defaultPendingFor = 15 * time.Minute

func (a *app) failedCommand() *cobra.Command {
	var f failedFlags
	cmd := &cobra.Command{
		Use:   "failed",
		Short: "Show the charts and steps that are failing, and why",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return a.failed(f) },
	}
	f.addFlags(cmd)
	cmd.Flags().BoolVar(&f.all, "all", false, "include past failures")
	cmd.Flags().Var(&f.since, "since", "only failures since this time: "+momentForms)
	cmd.Flags().BoolVar(&f.exitCode, "exit-code", false, "exit 1 if anything is listed")
	cmd.Flags().DurationVar(&f.pendingFor, "pending-for", defaultPendingFor, "how long an observed release may be pending before it is listed")
	return cmd
}

func (a *app) failed(f failedFlags) error {
	r, err := a.openRecord(f.query, nil)
	if err != nil && f.exitCode {
		return err // knowing nothing must not pass for having no failures
	} else if err != nil {
		return a.answerUnknown(err)
	}
	packages, err := r.summaries(f.at.Time)
	if err != nil {
		return err
	}
	failures, err := currentFailures(packages, r, f.at.Time, f.pendingFor)
	if err != nil {
		return err
	}
	if f.all {
		if failures, err = withPastFailures(failures, r, f.at.Time); err != nil {
			return err
		}
	}
	failures = slices.DeleteFunc(failures, func(failure view.Failure) bool { return failure.Time.Before(f.since.Time) })
	err = show(a, failures, func(w io.Writer, all []view.Failure) error { return view.PrintFailures(w, all, f.severalClusters()) })
	if err == nil && f.exitCode && len(failures) > 0 {
		return errReported
	}
	return err
}

// currentFailures lists what was failing at a time, or for the zero time, is now.
func currentFailures(packages []*projector.Summary, r record, at time.Time, pendingFor time.Duration) ([]view.Failure, error) {
	failures := []view.Failure{}
	for _, p := range packages {
		for _, f := range p.Failures {
			failures = append(failures, view.NewFailure(p.Key, f, true))
		}
	}
	releases, err := r.releases(at)
	for _, release := range releases {
		if f, failing := release.Failure(cmp.Or(at, time.Now()).Add(-pendingFor)); failing {
			failures = append(failures, view.NewFailure(release.Key, f, true))
		}
	}
	return failures, err
}

// withPastFailures adds the steps that failed up to a time, the operations that
// failed between steps and the revisions that were seen to fail, and sorts all by time.
func withPastFailures(failures []view.Failure, r record, at time.Time) ([]view.Failure, error) {
	// Of a step's tries in one operation, the last speaks for all.
	past, explained := map[[2]string]view.Failure{}, map[string]bool{}
	for _, kind := range []events.Type{events.TypeStepFinished, events.TypeOperationFinished, events.TypeRevisionObserved} {
		keep := until(at, r.covers)
		for e, err := range r.events(ledger.Query{Type: kind}, false) {
			if err != nil {
				return nil, err
			}
			switch f, failed := projector.FailureIn(e); {
			case !failed || !keep(e):
			case e.Operation == "":
				past[[2]string{e.Cluster + f.Release.String(), f.Time.String()}] = view.NewFailure(e.Key, f, false)
			case f.Step != "" || !explained[e.Operation]:
				past[[2]string{e.Operation, f.Step}], explained[e.Operation] = view.NewFailure(e.Key, f, false), true
			}
		}
	}
	current := failures
	for _, f := range past {
		if !slices.ContainsFunc(current, func(now view.Failure) bool {
			return now.Time.Equal(f.Time) && (!f.Observed || now.Release == f.Release)
		}) {
			failures = append(failures, f)
		}
	}
	slices.SortStableFunc(failures, func(a, b view.Failure) int { return a.Time.Compare(b.Time) })
	return failures, nil
}
