package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

// Repair gives those of a step's objects that have drifted the content of the deployed
// revision, and waits until they are ready. It makes no revision and runs no hook.
func (c *Client) Repair(ctx context.Context, t Try, chart events.Chart) (events.StepFinished, error) {
	h, err := c.historyFor(ctx, t)
	if err != nil {
		return events.StepFinished{}, err
	}
	limited, cancel := t.limit(ctx)
	defer cancel()
	r := c.newRevision(limited, t, h)
	err = r.repair(chart)
	if cause := context.Cause(limited); err != nil && cause != nil && !errors.Is(err, cause) {
		err = cause
	}
	f := t.outcome(events.Succeeded)
	if err != nil {
		f = c.failed(t, err)
	}
	f.Kept = r.kept
	return f, nil
}

func (r *revision) repair(chart events.Chart) error {
	b := r.baselineOf(r.history, chart)
	switch {
	case b.Drift != nil:
		return errors.New(b.Drift.String())
	case b.Skipped != "":
		return errors.New(b.Skipped)
	}
	// They are compared again, so a try that follows a crash writes only what is left.
	wanted := setOf(r.Step.Repairs)
	found, err := r.findDrift(b, func(o events.Object) bool { return wanted[o] })
	if err != nil {
		return err
	}
	var objects []events.Object
	for _, d := range found {
		if err := d.unrepairable(chart.Release); err != nil {
			return fmt.Errorf("%s cannot be restored, as %w", d.Object, err)
		}
		r.targets, objects = append(r.targets, d.target), append(objects, d.Object)
	}
	if err := r.announce(objects); err != nil {
		return err
	}
	if !r.Step.NoWait {
		r.Diagnoser.NoteEarlierTrouble(r.ctx, slices.DeleteFunc(subjectsOf(r.targets), func(s health.Subject) bool { return s.Seen == nil }))
	}
	writer := objectWriter{work: r.work, method: b.method}
	surplus, err := writer.retainClaims(false, r.targets...)
	if err != nil {
		return err
	}
	r.reportData(surplus...)
	if err := r.recordKeptData(withSurplus(r.KeptData, surplus)); err != nil {
		return err
	}
	if err := writer.writeAll(r.targets); err != nil || r.Step.NoWait {
		return err
	}
	return r.awaitReady(r.targets)
}
