package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/decklog/decklog/cli/internal/view"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

func (a *app) failedCommand() *cobra.Command {
	var q query
	var since moment
	var all, exitCode bool
	cmd := &cobra.Command{
		Use:   "failed",
		Short: "Show the charts and steps that are failing, and why",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			failures, err := a.failures(q, all)
			if err != nil && exitCode {
				return err // knowing nothing must not pass for having no failures
			} else if err != nil {
				return a.answerUnknown(err)
			}
			failures = slices.DeleteFunc(failures, func(f view.Failure) bool { return f.Time.Before(since.Time) })
			if err := show(a, failures, view.PrintFailures); err != nil || !exitCode || len(failures) == 0 {
				return err
			}
			return errReported
		},
	}
	q.addFlags(cmd.Flags())
	cmd.Flags().BoolVar(&all, "all", false, "include past failures")
	cmd.Flags().Var(&since, "since", "only failures since this time: "+momentForms)
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit 1 if anything is listed")
	return cmd
}

func (a *app) failures(q query, past bool) ([]view.Failure, error) {
	packages, err := a.packages(q, nil)
	if err != nil {
		return nil, err
	}
	failures, selected := []view.Failure{}, map[events.Key]bool{}
	for _, p := range packages {
		selected[p.Key] = true
		for _, f := range p.Failures() {
			failures = append(failures, view.NewFailure(p.Key, f, true))
		}
	}
	if !past {
		return failures, nil
	}

	// Of a step's tries in one operation, the last speaks for all.
	lastTries := map[[2]string]view.Failure{}
	for e, err := range a.home.Ledger.Events(a.interrupts.once, ledger.Query{Type: events.TypeStepFinished}) {
		if err != nil {
			return nil, err
		}
		payload, _ := e.Payload()
		step, _ := payload.(events.StepFinished)
		if step.Outcome != events.Failed || !selected[e.Key] || !q.at.IsZero() && e.Time.After(q.at.Time) {
			continue
		}
		lastTries[[2]string{e.Operation, step.ID}] = view.NewFailure(e.Key, projector.Failure{
			Component: step.Component, Chart: step.Chart, Release: step.Release,
			Failure: events.Failure{Step: step.ID, Reason: step.Reason, Message: step.Message, Time: e.Time, Since: e.Time},
		}, false)
	}
	for _, try := range lastTries {
		if !slices.ContainsFunc(failures, func(f view.Failure) bool { return f.Time.Equal(try.Time) }) {
			failures = append(failures, try)
		}
	}
	slices.SortStableFunc(failures, func(a, b view.Failure) int { return a.Time.Compare(b.Time) })
	return failures, nil
}
