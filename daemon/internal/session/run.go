package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/step"
	"github.com/decklog/decklog/daemon/scope"
	"github.com/decklog/decklog/daemon/spec"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Work is an operation that is ready to start.
type Work struct {
	Plan  reconcile.Plan
	Steps *step.Env
	// Heads holds the newest revisions of the releases. Those that are stuck are settled first.
	Heads map[events.Release]history.Head
	// Push says how the cluster's registry and git server are reached.
	Push spec.PushOptions
	// Extra goes into the same commit as the opening events.
	Extra []events.Payload
}

// Result is how an operation ended.
type Result struct {
	Package *projector.Package
	// Operation is nil if there was nothing to do.
	Operation *projector.Operation
	// Variables are those of a deploy, as its commands have left them. They may hold secrets.
	Variables map[string]scope.Variable
}

// Run opens an operation and brings it to its end.
func (o *Owned) Run(w Work) (Result, error) {
	opening := o.openingEvents(w)
	waiting, stop := o.Caller.UntilCancelled(o.Ctx)
	defer stop()
	if waiting.Err() != nil {
		return Result{}, context.Cause(waiting)
	}
	exec, err := step.SaveExecContext(o.Caller.Home, o.Key, w.Steps.Deploy.Source, w.Plan.Actions, w.Push)
	if err != nil {
		return Result{}, err
	}
	id := o.nextID
	o.nextID = NewID()
	appended, err := o.owner.Record(home.Always(id, opening...))
	if errors.Is(err, events.ErrTooLarge) {
		err = badinput.Errorf("%s is too large to record (%w); split the package", o.Key.Package, err)
	}
	if err != nil {
		return Result{}, errors.Join(err, o.Caller.Home.DeleteOperationFiles(o.Key))
	}
	// While it settles, the Lease goes on naming the operation that the session is for.
	if w.Plan.Start.Kind != events.Settle {
		o.lease.SetOperation(id)
	}
	return o.complete(w.Steps, exec, appended)
}

func (o *Owned) openingEvents(w Work) []events.Payload {
	var stuck []events.Release
	for _, release := range slices.SortedFunc(maps.Keys(w.Heads), events.Release.Compare) {
		if w.Heads[release].Stuck {
			stuck = append(stuck, release)
		}
	}
	plan := w.Plan
	plan.ExpectForApplies(func(release events.Release) events.Revision { return w.Heads[release].Revision })
	plan.SettleFirst(stuck)
	plan.Start.Target = o.Site.Target
	plan.Start.Origin = o.origin()

	opening := []events.Payload{plan.Start}
	if plan.Definition != nil {
		plan.Start.Source = cmp.Or(plan.Start.Source, plan.Definition.Definition.Digest)
		opening = []events.Payload{plan.Start, *plan.Definition}
	}
	for _, waived := range plan.Waived {
		waiver := events.StepFinished{StepRef: waived, Outcome: events.Skipped, Message: "waived by " + o.Caller.Actor.String()}
		if waived.Kind == events.StepUninstall {
			waiver.Kept = []string{fmt.Sprintf("release %s and what is left of its objects (waived)", waived.Release)}
		}
		opening = append(opening, waiver)
	}
	return append(opening, w.Extra...)
}

func (o *Owned) origin() events.Origin {
	return events.Origin{KubernetesUser: o.host.user(o.Ctx), CIRun: o.Caller.CIRun}
}

// complete hands an operation that has just started or resumed to the engine, and projects its end.
func (o *Owned) complete(steps *step.Env, exec *step.ExecContext, opening []events.Event) (Result, error) {
	if o.Caller.Opened != nil {
		o.Caller.Opened()
	}
	steps.Exec = exec
	o.recordCancel(o.lease.CancelRequest()) // it may have come before the operation's start
	notify, flush := o.Tracker.Notifier(o.Ctx)
	p, err := o.owner.Run(opening, engine.Effects{
		Step:    func(planned events.Step) engine.Step { return steps.New(planned) },
		Project: func() (projector.Shown, error) { return o.Tracker.Project(o.Ctx) },
		Notify:  notify,
	})
	flush()
	if err != nil {
		return Result{}, o.owner.LeaveOpen(err)
	}
	defer o.Caller.SignOrWarn(o.Ctx)
	result := Result{Package: p, Operation: p.Operation}
	if err := o.Repairer.Conclude(o.Ctx, p); err != nil {
		return result, o.owner.LeaveOpen(err)
	}
	result.Package, err = o.Recorded()
	return result, err
}
