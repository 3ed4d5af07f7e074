package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/events"
)

var errInterrupted = errors.New("the process that was working on it stopped")

// Resolve finds out how a try went whose owner died, and ends the revision that it left unfinished. It changes the status of no other.
func (c *Client) Resolve(ctx context.Context, t Try) (events.StepFinished, error) {
	planned := t.Task.Step
	undetermined := events.StepFinished{StepRef: planned.StepRef, Outcome: events.Undetermined, Reason: events.ReasonInterrupted, Message: errInterrupted.Error()}
	if planned.Kind != events.StepApply && planned.Kind != events.StepRollback {
		r, err := c.beginUnstuck(ctx, t)
		if err == nil && planned.Kind == events.StepUninstall {
			err = c.records.Fence(ctx, r.history.Latest())
		}
		return undetermined, err
	}
	r, err := c.begin(ctx, t)
	if err != nil {
		return undetermined, err
	}
	f, err := r.outcomeByRecords(errInterrupted, "")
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
	r, err := c.beginUnstuck(ctx, t)
	if err == nil {
		err = c.records.Fence(ctx, r.history.Latest())
	}
	f := r.outcome(nil)
	if err == nil && r.history.Latest().Is(release.StatusDeployed) {
		f.Revision = r.history.Latest().ID()
		f.Connect = r.history.Latest().Objects().ConnectStrings(c.redactor)
	}
	return f, err
}

// beginUnstuck starts a try, once no revision of its release is stuck.
func (c *Client) beginUnstuck(ctx context.Context, t Try) (*run, error) {
	r, err := c.begin(ctx, t)
	if err != nil {
		return r, err
	}
	for _, revision := range r.history.Revisions {
		if c.records.IsStuck(revision) {
			if err := r.end(revision, errInterrupted, ""); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

func (r *run) author() history.Author {
	return history.Author{Package: r.client.key, Operation: r.try.Operation, Step: r.task.Step.ID}
}

// conclude gives the try's revision its final status, and returns the outcome. description is for the record of a success.
func (r *run) conclude(failure error, description string) (events.StepFinished, error) {
	if failure == nil {
		if f, err := r.outcomeByRecords(nil, description); err == nil {
			return f, nil
		}
	}
	// A write that failed may have landed, and another writer may be the cause.
	if err := r.reread(); err != nil {
		return events.StepFinished{}, err
	}
	return r.outcomeByRecords(failure, description)
}

// outcomeByRecords gives a try's outcome by the revision that it wrote. failure is errInterrupted if its owner died.
func (r *run) outcomeByRecords(failure error, description string) (f events.StepFinished, err error) {
	own := r.history.Newest(func(revision *history.Revision) bool {
		return revision.Version > r.try.Snapshot.Found.Latest.Number && revision.IsBy(r.author())
	})
	switch {
	case own == nil:
	case own.IsUnfinished():
		err = r.end(own, failure, description)
	case errors.Is(failure, errInterrupted):
		err = r.try.Record(r.statusOf(own)) // the owner may have died before it could
	}
	switch {
	case err != nil:
		return f, err
	case own.Succeeded():
		f = r.outcome(nil)
		f.Connect = own.Objects().ConnectStrings(r.client.redactor)
	default:
		f = r.outcome(cmp.Or(failure, errors.New("another writer changed or deleted the new revision")))
	}
	f.Revision = own.ID()
	return f, nil
}

// end gives an unfinished revision its final status. It succeeded if its try had no failure, or
// if its predecessor has been superseded, which is the last step before that status.
func (r *run) end(revision *history.Revision, failure error, description string) error {
	replaced := r.history.Replaced(revision)
	switch pending := revision.Info.Status.IsPending(); {
	case pending && failure == nil:
		for _, older := range r.history.Revisions {
			stillDeployed := older.Is(release.StatusDeployed) && older.Version < revision.Version
			if stillDeployed || older == replaced && !older.Is(release.StatusSuperseded) {
				if err := r.setStatus(older, release.StatusSuperseded, older.Info.Description); err != nil {
					return err
				}
			}
		}
		return r.setStatus(revision, release.StatusDeployed, description)
	case pending && replaced.Is(release.StatusSuperseded) && revision == r.history.Latest():
		return r.setStatus(revision, release.StatusDeployed, "Completed by decklog")
	case pending && errors.Is(failure, errInterrupted):
		if err := r.client.records.Fence(r.lifetime, replaced); err != nil {
			return err
		}
	}
	return r.setStatus(revision, release.StatusFailed, r.client.redactor.Message(failureDescription(revision.Release, failure)))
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

func (r *run) setStatus(revision *history.Revision, status release.Status, description string) error {
	if err := r.client.records.SetStatus(r.lifetime, revision, status, description); err != nil {
		return err
	}
	return r.try.Record(r.statusOf(revision))
}

func (r *run) statusOf(revision *history.Revision) events.ReleaseStatusChanged {
	return events.ReleaseStatusChanged{StepRef: r.task.Step.StepRef, Revision: revision.ID(), Status: revision.Info.Status.String(), Repeats: revision.Repeats()}
}
