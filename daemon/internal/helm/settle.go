package helm

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"helm.sh/helm/v3/pkg/release"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/events"
)

var errInterrupted = errors.New("the process that was working on it stopped")

// tryResult is how the making of a revision ended.
type tryResult struct {
	// err is errInterrupted if its owner died.
	err error
	// description is for the record of a success.
	description string
}

// Resolve finds out how a try went whose owner died, and ends the revision that
// it left unfinished. It changes the status of no other.
func (c *Client) Resolve(ctx context.Context, t Try) (events.StepFinished, error) {
	undetermined := t.outcome(events.Undetermined)
	undetermined.Reason, undetermined.Message = events.ReasonInterrupted, errInterrupted.Error()
	if t.Step.Kind != events.StepApply && t.Step.Kind != events.StepRollback {
		h, err := c.settledHistory(ctx, t)
		if err == nil && t.Step.Kind == events.StepUninstall {
			err = c.fence(ctx, h, h.latest())
		}
		return undetermined, err
	}
	h, err := c.history(ctx, t.Step.Release)
	if err != nil {
		return undetermined, err
	}
	f, err := c.outcomeOf(ctx, t, h, tryResult{err: errInterrupted})
	if f.Outcome == events.Failed {
		f.Reason = events.ReasonInterrupted
		if t.Step.Kind == events.StepRollback {
			f.Outcome = events.Undetermined // it needs nothing from its owner, so it can run again
		}
	}
	return f, err
}

// Settle ends the revisions that earlier operations left unfinished. Its
// outcome names the newest one if that turns out to be deployed.
func (c *Client) Settle(ctx context.Context, t Try) (events.StepFinished, error) {
	f := t.outcome(events.Succeeded)
	h, err := c.settledHistory(ctx, t)
	if err == nil {
		err = c.fence(ctx, h, h.latest())
	}
	if err != nil {
		return f, err
	}
	if latest := h.latest(); latest != nil && latest.Info.Status == release.StatusDeployed {
		f.Revision, f.Connect = h.revision(latest), c.connectStrings(latest.Manifest)
	}
	return f, nil
}

// settledHistory returns the release's history, once nothing in it is stuck.
func (c *Client) settledHistory(ctx context.Context, t Try) (*history, error) {
	h, err := c.historyFor(ctx, t)
	if err != nil {
		return nil, err
	}
	for _, rel := range h.revisions {
		if c.stuck(rel.Labels, rel.Version, rel.Info.Status) {
			if err := c.end(ctx, t, h, rel, tryResult{err: errInterrupted}); err != nil {
				return nil, err
			}
		}
	}
	return h, nil
}

// outcomeOf gives a try's outcome by the revision that it wrote.
func (c *Client) outcomeOf(ctx context.Context, t Try, h *history, result tryResult) (f events.StepFinished, err error) {
	own := h.newest(func(r *release.Release) bool {
		return r.Version > t.Found.Latest.Number && author(r.Labels, r.Version) == t.Operation && r.Labels[labelStep] == labelValue(t.Step.ID)
	})
	switch {
	case own == nil:
	case own.Info.Status.IsPending(), isUnstarted(own.Labels):
		err = c.end(ctx, t, h, own, result)
	case errors.Is(result.err, errInterrupted):
		err = t.Record(statusChange(t, h, own)) // the owner may have died before it could
	}
	if err != nil {
		return f, err
	}

	f = t.outcome(events.Succeeded)
	switch {
	case own != nil && (own.Info.Status == release.StatusDeployed || own.Info.Status == release.StatusSuperseded):
		f.Connect = c.connectStrings(own.Manifest)
	case result.err != nil:
		f = c.failed(t, result.err)
	default:
		f = c.failed(t, errors.New("another writer changed or deleted the new revision"))
	}
	f.Revision = h.revision(own)
	return f, nil
}

// end gives an unfinished revision its final status. It succeeded if its try says so, or
// if its predecessor has been superseded, which is the last step before that status.
func (c *Client) end(ctx context.Context, t Try, h *history, rel *release.Release, result tryResult) error {
	number, _ := strconv.Atoi(rel.Labels[labelReplaces])
	replaced := h.numbered(number)
	switch pending := rel.Info.Status.IsPending(); {
	case pending && result.err == nil:
		for _, older := range h.revisions {
			if status := older.Info.Status; status == release.StatusDeployed && older.Version < rel.Version || older == replaced && status != release.StatusSuperseded {
				if err := c.setStatus(ctx, t, h, older, release.StatusSuperseded, older.Info.Description); err != nil {
					return err
				}
			}
		}
		return c.setStatus(ctx, t, h, rel, release.StatusDeployed, result.description)
	case pending && replaced != nil && replaced.Info.Status == release.StatusSuperseded && rel == h.latest():
		return c.setStatus(ctx, t, h, rel, release.StatusDeployed, "Completed by decklog")
	case pending && errors.Is(result.err, errInterrupted):
		if err := c.fence(ctx, h, replaced); err != nil {
			return err
		}
	}
	delete(rel.Labels, labelUnstarted)
	return c.setStatus(ctx, t, h, rel, release.StatusFailed, c.Redactor.Message(failureDescription(rel, result.err)))
}

// fence has the server refuse an update of a revision that a dead owner has sent, and that is still on its way: one
// that would mark it superseded or uninstalling. It leaves alone a revision that is nil, or is not this package's own.
func (c *Client) fence(ctx context.Context, h *history, rel *release.Release) error {
	if rel == nil || author(rel.Labels, rel.Version) == "" || rel.Labels[labelPackage] != c.packageLabel() {
		return nil
	}
	if status := rel.Info.Status; status != release.StatusDeployed && status != release.StatusFailed {
		return nil
	}
	rel.Labels[labelFenced] = labelValue(h.records[rel.Version].ResourceVersion)
	if err := cluster.Retry(ctx, func() error { return h.update(ctx, rel) }); err != nil {
		return fmt.Errorf("update revision %d of release %s: %w", rel.Version, rel.Name, err)
	}
	return nil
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

func (c *Client) setStatus(ctx context.Context, t Try, h *history, rel *release.Release, status release.Status, description string) error {
	rel.SetStatus(status, description)
	if err := cluster.Retry(ctx, func() error { return h.update(ctx, rel) }); err != nil {
		return fmt.Errorf("mark revision %d of release %s %s: %w", rel.Version, t.Step.Release, status, err)
	}
	return t.Record(statusChange(t, h, rel))
}

func statusChange(t Try, h *history, rel *release.Release) events.ReleaseStatusChanged {
	return events.ReleaseStatusChanged{
		StepRef: t.Step.StepRef, Revision: h.revision(rel), Status: rel.Info.Status.String(), Repeats: repeatedRecord(rel.Labels, rel.Version),
	}
}
