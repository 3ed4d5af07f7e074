package session

import (
	"errors"
	"fmt"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// CatchUp is [Owned.Settle] for a caller with an operation of its own. It also carries out the failure policy of an
// abandoned deploy. It does not go on with an abandoned removal, which would delete what the caller may be about to deploy.
func (o *Owned) CatchUp() (*projector.Package, error) {
	p, err := o.Settle()
	switch {
	case err != nil || p.Handover == nil || p.Abandoned != "" || p.Handover.Setback == events.UndoFailed:
		return p, err
	case p.Handover.Kind.Removes():
		o.Caller.Notice(fmt.Sprintf("%s: this command takes the place of the interrupted operation %s, which is not continued", o.Key.Package, p.Handover.Operation))
		return p, nil
	}
	if p, err = o.carryOutPolicy(p); err != nil {
		return p, err
	}
	return o.Caller.Home.Unsealed(p), nil
}

// Settle returns the package's unsealed state once it has caught up with the cluster, and has ended
// the revisions that another ledger may have abandoned there. It undoes and deletes nothing.
func (o *Owned) Settle() (*projector.Package, error) {
	if _, err := o.Repairer.CatchUp(o.Ctx, clusterstate.ForOperation); errors.Is(err, clusterstate.ErrDiverged) {
		return nil, badinput.Mark(err)
	} else if err != nil {
		return nil, err
	}
	p, err := o.Recorded()
	if err == nil && p.Abandoned != "" {
		p, err = o.settle(p)
	}
	if err != nil {
		return p, err
	}
	return o.Caller.Home.Unsealed(p), nil
}

// RefuseIfDeleted refuses to change a package whose Package resource was deleted, and awaits its removal.
func (o *Owned) RefuseIfDeleted(p *projector.Package) error {
	deletion, err := o.Tracker.Deletion(o.Ctx)
	if err != nil || deletion == "" {
		return err
	}
	if !p.Live() {
		return o.Tracker.SyncResource(o.Ctx, p)
	}
	return badinput.Errorf("the Package %s/%s was deleted, and its removal is not done; finish it with `decklog remove %s`, or start `decklog daemon`",
		o.Key.StateNamespace, o.Key.Slug(), o.Key.Package)
}

// settle ends an abandoned operation's revisions, by their labels, in an
// operation of its own.
func (o *Owned) settle(p *projector.Package) (*projector.Package, error) {
	heads, err := o.Helm.Survey(o.Ctx, p.Releases())
	if err != nil {
		return nil, err
	}
	var releases []events.Release
	for _, chart := range p.Charts() {
		head := heads[chart.Release]
		mayHaveSucceeded := head.Author == p.Abandoned && projector.Interrupted(chart)
		// The write that marks it uninstalling may still be on its way.
		removalInterrupted := chart.Failure != nil && chart.Failure.Removal && chart.Failure.Reason == events.ReasonInterrupted
		if head.Stuck || mayHaveSucceeded || removalInterrupted {
			releases = append(releases, chart.Release)
		}
	}
	return o.runFirst(Work{Plan: reconcile.Settle(p, releases), Steps: o.RecordedSteps(p)})
}

// runFirst runs a settling ahead of the operation that the session is for. The Lease names that one, which keeps its id.
func (o *Owned) runFirst(w Work) (*projector.Package, error) {
	intended := o.nextID
	o.nextID = NewID()
	result, err := o.Run(w)
	o.nextID = intended
	return result.Package, err
}
