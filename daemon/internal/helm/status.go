package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/helm/hook"
	"github.com/decklog/decklog/events"
)

var errInterrupted = errors.New("the process that was working on it stopped")

// Resolve finds out how a try went whose owner died, and ends the revision that it left unfinished. It changes the status of no other.
func (c *Client) Resolve(ctx context.Context, t Try) (events.StepFinished, error) {
	planned := t.Task.Step
	undetermined := events.StepFinished{StepRef: planned.StepRef, Outcome: events.Undetermined, Reason: events.ReasonInterrupted, Message: errInterrupted.Error()}
	if planned.Kind != events.StepApply && planned.Kind != events.StepRollback {
		a, err := c.beginUnstuck(ctx, t)
		if err == nil && planned.Kind == events.StepUninstall {
			err = c.records.Fence(ctx, a.history.Latest())
		}
		return undetermined, err
	}
	a, err := c.begin(ctx, t)
	if err != nil {
		return undetermined, err
	}
	f, err := a.outcomeByRecords(errInterrupted, "")
	if f.Outcome == events.Failed {
		f.Reason = events.ReasonInterrupted
		if planned.Kind == events.StepRollback {
			f.Outcome = events.Undetermined // it needs nothing from its owner, so it can run again
		}
	}
	return f, err
}

// EndStuck ends the revisions that earlier operations left unfinished. Its outcome names the newest one if that turns out to be deployed.
func (c *Client) EndStuck(ctx context.Context, t Try) (events.StepFinished, error) {
	a, err := c.beginUnstuck(ctx, t)
	if err == nil {
		err = c.records.Fence(ctx, a.history.Latest())
	}
	f := a.outcome(nil)
	if err == nil && a.history.Latest().Is(release.StatusDeployed) {
		f.Revision = a.history.Latest().ID()
		f.Connect = a.history.Latest().Objects().ConnectStrings(c.redactor)
	}
	return f, err
}

// beginUnstuck starts a try, once no revision of its release is stuck.
func (c *Client) beginUnstuck(ctx context.Context, t Try) (*attempt, error) {
	a, err := c.begin(ctx, t)
	if err != nil {
		return a, err
	}
	for _, revision := range a.history.Revisions {
		if c.records.IsStuck(revision) {
			if err := a.end(revision, errInterrupted, ""); err != nil {
				return a, err
			}
		}
	}
	return a, nil
}

func (a *attempt) author() history.Author {
	return history.Author{Package: a.client.key, Operation: a.try.Operation, Step: a.task.Step.ID}
}

// conclude gives the try's revision its final status, and returns the outcome. description is for the record of a success.
func (a *attempt) conclude(failure error, description string) (events.StepFinished, error) {
	if failure == nil {
		if f, err := a.outcomeByRecords(nil, description); err == nil {
			return f, nil
		}
	}
	// A write that failed may have landed, and another writer may be the cause.
	if err := a.reread(); err != nil {
		return events.StepFinished{}, err
	}
	return a.outcomeByRecords(failure, description)
}

// outcomeByRecords gives a try's outcome by the revision that it wrote. failure is errInterrupted if its owner died.
func (a *attempt) outcomeByRecords(failure error, description string) (f events.StepFinished, err error) {
	own := a.history.Newest(func(revision *history.Revision) bool {
		return revision.Version > a.try.Snapshot.Found.Latest.Number && revision.IsBy(a.author())
	})
	switch {
	case own == nil:
	case own.IsUnfinished():
		err = a.end(own, failure, description)
	case errors.Is(failure, errInterrupted):
		err = a.try.Record(a.statusOf(own)) // the owner may have died before it could
	}
	switch {
	case err != nil:
		return f, err
	case own.Succeeded():
		f = a.outcome(nil)
		f.Connect = own.Objects().ConnectStrings(a.client.redactor)
	default:
		f = a.outcome(cmp.Or(failure, errors.New("another writer changed or deleted the new revision")))
		stopped := errors.Is(failure, errTimeout) || a.try.Stop.Err() != nil
		f.Hooks = hook.CutShort(own, stopped)
	}
	f.Revision = own.ID()
	return f, nil
}

// end gives an unfinished revision its final status. It succeeded if its try had no failure, or
// if its predecessor has been superseded, which is the last step before that status.
func (a *attempt) end(revision *history.Revision, failure error, description string) error {
	replaced := a.history.Replaced(revision)
	switch pending := revision.Info.Status.IsPending(); {
	case pending && failure == nil:
		for _, older := range a.history.Revisions {
			stillDeployed := older.Is(release.StatusDeployed) && older.Version < revision.Version
			if stillDeployed || older == replaced && !older.Is(release.StatusSuperseded) {
				if err := a.setStatus(older, release.StatusSuperseded, older.Info.Description); err != nil {
					return err
				}
			}
		}
		a.history.OutlineEarlier(revision)
		return a.setStatus(revision, release.StatusDeployed, description)
	case pending && replaced.Is(release.StatusSuperseded) && revision == a.history.Latest():
		return a.setStatus(revision, release.StatusDeployed, "Completed by decklog")
	case pending && errors.Is(failure, errInterrupted):
		if err := a.client.records.Fence(a.lifetime, replaced); err != nil {
			return err
		}
	}
	return a.setStatus(revision, release.StatusFailed, a.client.message(a.lifetime, failureDescription(revision.Release, failure)))
}

// failureDescription words a revision's failure as Helm does.
func failureDescription(rel *release.Release, err error) string {
	what := "Release"
	switch {
	case errors.Is(err, errInterrupted):
		return fmt.Sprintf("Marked failed by decklog: %v", err)
	case rel.Info.Status == release.StatusPendingUpgrade:
		what = "Upgrade"
	case rel.Info.Status == release.StatusPendingRollback:
		what = "Rollback"
	}
	return fmt.Sprintf("%s %q failed: %v", what, rel.Name, err)
}

func (a *attempt) setStatus(revision *history.Revision, status release.Status, description string) error {
	if err := a.client.records.SetStatus(a.lifetime, revision, status, description); err != nil {
		return err
	}
	if status == release.StatusDeployed || status == release.StatusUninstalled { // the try's outcome follows
		a.try.Note(a.statusOf(revision))
		return nil
	}
	return a.try.Record(a.statusOf(revision))
}

func (a *attempt) statusOf(revision *history.Revision) events.ReleaseStatusChanged {
	return events.ReleaseStatusChanged{StepRef: a.task.Step.StepRef, Revision: revision.ID(), Status: revision.Info.Status.String(), Repeats: revision.Repeats()}
}
