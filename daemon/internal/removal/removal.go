// Package removal takes components out of a cluster: on request, as the prune that follows a deploy, and when a
// Package resource is deleted. It readies their onRemove actions, and tells of the stored data that would go.
package removal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/helm/history"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/session"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Run removes the components that the globs name, or all, and waives the steps in skip.
func Run(s *session.Owned, opts session.Options, components, skip []string) (session.Result, error) {
	catchUp := s.CatchUp
	if len(components) == 0 {
		catchUp = s.Settle // what a failure policy would undo goes in any case
	}
	p, err := catchUp()
	untouched := session.Result{Package: p}
	if err != nil {
		return untouched, err
	} else if !p.Live() {
		return untouched, s.Tracker.SyncResource(s.Ctx, p)
	}
	work, err := prepare(s.Session, opts, p, components, skip)
	if err == nil {
		err = ReadyActions(s.Session, opts.Given, p, &work)
	}
	if err == nil {
		err = opts.Ask(work.Plan)
	}
	if err != nil {
		return untouched, err
	}
	return s.Run(work)
}

// prepare plans a removal, less its actions, and announces the data that it deletes.
func prepare(s *session.Session, opts session.Options, p *projector.Package, components, skip []string) (work session.Work, err error) {
	work.Steps = s.RecordedSteps(p)
	if work.Heads, err = s.Helm.Survey(s.Ctx, p.Releases()); err != nil {
		return work, err
	}
	if work.Plan, err = reconcile.Remove(p, Finalizing(opts.Policy, work.Heads), components, skip); err != nil {
		return work, badinput.Mark(err)
	}
	if err := AnnounceDataLoss(s, p, work); err != nil {
		return work, err
	}
	start := &work.Plan.Start
	start.Message = opts.Message
	start.Bundle = p.Definition.Bundle()
	if len(start.Removes) == len(p.Components) {
		start.Deletion, err = s.Tracker.Deletion(s.Ctx)
	}
	return work, err
}

// Finalizing returns what the plan of an operation that may uninstall releases has to know.
func Finalizing(policy events.Policy, heads map[events.Release]history.Head) reconcile.Finalizing {
	f := reconcile.Finalizing{Policy: policy, Latest: map[events.Release]events.Revision{}}
	for release, head := range heads {
		f.Latest[release] = head.Revision
	}
	return f
}

// AnnounceDataLoss tells the user which stored data a removal will delete, before it is confirmed or begun.
func AnnounceDataLoss(s *session.Session, p *projector.Package, work session.Work) error {
	const releasesAtOnce = 8
	deleting := slices.DeleteFunc(work.Plan.Unwaived(), func(planned events.Step) bool {
		return planned.Kind != events.StepUninstall && planned.Kind != events.StepDeleteData
	})
	lost, ahead := make([][]string, len(deleting)), s.Helm.ReadAhead(s.Ctx, events.Remove, deleting)
	err := parallel.Each(releasesAtOnce, deleting, func(i int, planned events.Step) (err error) {
		lost[i], err = work.Steps.DataLostByRemoval(s.Ctx, p, planned, ahead)
		if err != nil { // a release that cannot be looked at must not hold up the removal of the others
			lost[i] = []string{fmt.Sprintf("any that release %s has (%s)", planned.Release, s.Redactor.Message(err.Error()))}
		}
		return nil
	})
	if all := slices.Concat(lost...); len(all) > 0 {
		s.Caller.Notice("Removing " + s.Key.Package + " deletes stored data:\n  - " + strings.Join(all, "\n  - "))
	}
	return err
}
