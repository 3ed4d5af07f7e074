package health

import (
	"context"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// Run says how far a Job or a Pod has come.
type Run struct {
	// Started is set if any of its containers has run, or if its pods cannot be read.
	Started bool
	// Stalled is set if none of its containers runs now, and one of its pods is in trouble.
	Stalled bool
}

// RunOf looks at the pods of a Job, or at a Pod, as it was seen.
func (w *Watches) RunOf(ctx context.Context, s Subject) (Run, error) {
	look := Waiter{Watches: w}.begin([]Subject{s}, Completed)
	defer look.close()
	o, err := look.observeFully(ctx, look.tracked[0])
	return o.run(), err
}

func (o observation) run() Run {
	ended := status.GetIntField(o.object.Object, ".status.succeeded", 0) + status.GetIntField(o.object.Object, ".status.failed", 0)
	run := Run{Started: !o.podsKnown || ended > 0}
	for _, pod := range o.pods {
		for _, c := range statusesOf(pod) {
			if c.State.Running != nil {
				return Run{Started: true}
			}
			run.Started = run.Started || c.State.Terminated != nil || c.LastTerminationState.Terminated != nil
		}
		run.Stalled = run.Stalled || len(statusSymptoms(pod)) > 0
	}
	return run
}
