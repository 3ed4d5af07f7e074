package operation

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// announceDataLoss tells the user which stored data a removal will delete, before it is confirmed or begun.
func (s *session) announceDataLoss(p *projector.Package, plan reconcile.Plan) {
	const releasesAtOnce = 8
	lost := make([][]string, len(plan.Start.Steps))
	var looking errgroup.Group
	looking.SetLimit(releasesAtOnce)
	for i, planned := range plan.Start.Steps {
		deletes := planned.Kind == events.StepUninstall || planned.Kind == events.StepDeleteData
		if !deletes || slices.Contains(plan.Waived, planned.StepRef) {
			continue
		}
		looking.Go(func() error {
			data, err := s.steps.DataOfUninstall(s.ctx, p, events.Policy{DeleteData: true}, planned)
			if err != nil { // a release that cannot be looked at must not hold up the removal of the others
				data.Deleted = []string{fmt.Sprintf("any that release %s has (%s)", planned.Release, s.steps.Redactor.Message(err.Error()))}
			}
			lost[i] = data.Deleted
			return nil
		})
	}
	_ = looking.Wait() // none returns an error
	if all := slices.Concat(lost...); len(all) > 0 {
		s.notice("Removing " + s.key.Package + " deletes stored data:\n  - " + strings.Join(all, "\n  - "))
	}
}
