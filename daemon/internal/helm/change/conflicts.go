package change

import (
	"context"
	"fmt"

	"github.com/decklog/decklog/daemon/internal/kube/object"
)

// CheckConflicts returns the conflicts that a change's writes would meet, if hooks come before those writes. Otherwise
// a migration would run for a version that then cannot be applied. The server is asked only about objects that look edited.
func (p *Planner) CheckConflicts(ctx context.Context, c *Change) error {
	how := p.task.WriteOptions(p.next.IsServerSide())
	if len(c.Hooks.Before.Hooks) == 0 || how.ForceConflicts || how.YieldConflicts {
		return nil
	}
	return object.JoinErrors(object.Each(Targets(c.Writes), func(t *object.Target) error {
		if t.Seen == nil || t.Force || p.NeedsNoWrite(t) {
			return nil
		}
		plan := t.Plan(how.ServerSide)
		if len(plan.Conflicts(plan.Predicted)) == 0 {
			return nil
		}
		if _, err := object.Predict(ctx, p.cluster, t, plan, how); object.IsConflict(err) {
			return fmt.Errorf("apply %s: %w", t.Object, err)
		}
		return nil
	}))
}
