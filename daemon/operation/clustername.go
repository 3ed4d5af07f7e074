package operation

import (
	"context"
	"slices"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// NameCluster records the Name of the access by which a site was reached as the name for the whole team, or withdraws
// this ledger's earlier name if the access had none. It appends nothing if the ledger says so already.
func (r *Runner) NameCluster(ctx context.Context, at *Site) error {
	_, err := r.caller().Writer().Commit(ctx, events.Key{Cluster: at.ID}, func(v *ledger.View) (string, []events.Payload, error) {
		known, err := projector.Clusters(v)
		var recorded string
		if i := slices.IndexFunc(known, func(c *projector.Cluster) bool { return c.ID == at.ID }); i >= 0 {
			recorded = known[i].DaemonName.Name
		}
		if err != nil || recorded == events.CleanName(at.Target.Name) {
			return "", nil, err
		}
		return "", []events.Payload{events.ClusterNamed{Target: at.Target}}, nil
	})
	return err
}
