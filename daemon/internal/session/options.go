package session

import (
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/daemon/internal/removal/onremove"
	"github.com/decklog/decklog/events"
)

// Options are what a user asks of any operation.
type Options struct {
	Policy  events.Policy
	Message string
	// Given holds the user's inputs for onRemove actions.
	Given onremove.Given
	// Confirm, if set, is shown the steps that would remove or roll back something.
	Confirm func([]events.Step) error
}

// Ask shows Confirm a plan's steps, with their actions as they will run, and returns its refusal.
func (o Options) Ask(plan reconcile.Plan) error {
	if o.Confirm == nil {
		return nil
	}
	steps := plan.Unwaived()
	for i, step := range steps {
		if step.Action != nil {
			steps[i].Action = new(onremove.ForConsent(plan.Actions.Actions[step.ID], plan.Actions.Scopes[step.Component]))
		}
	}
	return o.Confirm(steps)
}

// ZarfState is an [onremove.Given.State].
func (s *Session) ZarfState() ([]byte, error) {
	zarf, err := s.Zarf()
	if err != nil || zarf == nil {
		return nil, err
	}
	return zarf.Stored, zarf.Unreadable
}
