package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/decklog/decklog/events"
)

// refuseToUndoSuccesses returns an error if only a failure is to be undone, and a target would also change a component
// that another operation has deployed. That one left the package Failed, and so made no generation to return to.
func (c chooser) refuseToUndoSuccesses(target Target, good []events.Generation) error {
	var failed []string
	var failedIn []int
	for _, component := range c.p.Components {
		if component.Status != events.StatusSucceeded && !component.Dropped {
			failed, failedIn = append(failed, component.Name), append(failedIn, component.Generation)
		}
	}
	if !c.ifFailed || len(failed) == 0 {
		return nil
	}
	for _, component := range c.p.Components {
		isApart := component.Generation > good[len(good)-1].Number && !slices.Contains(failedIn, component.Generation)
		if !isApart || !target.covers(component.Name) {
			continue
		}
		if alone, err := (chooser{p: c.p, only: []string{component.Name}}).narrow(target.Generation); err != nil || c.differs(alone) {
			return fmt.Errorf("component %s of %s was deployed in generation %d, apart from what has failed, and a rollback would undo that too; "+
				"return only what has failed with --components %s, or go past it with --to %d",
				component.Name, c.p.Key.Package, component.Generation, strings.Join(failed, ","), target.Number)
		}
	}
	return nil
}

// refuseEmptySuccess returns an error if a rollback would do nothing but call the package Ready, while a release that was waited for is not.
func (c chooser) refuseEmptySuccess(target Target) error {
	var unready []string
	for _, chart := range declaredCharts(target.Components) {
		h := c.histories[chart.Release]
		if !h.Deployed || chart.Revision != h.newest().Revision {
			return nil
		}
		if !chart.NoWait && h.Condition != Ready {
			unready = append(unready, chart.Release.String())
		}
	}
	if len(unready) == 0 || c.differs(target) {
		return nil
	}
	return fmt.Errorf("%s already runs what generation %d had, but is not ready in %s; see why with `decklog status --refresh`, "+
		"and run the rollback again once it is, or name an earlier generation with --to", c.subject(), target.Number, strings.Join(unready, ", "))
}
