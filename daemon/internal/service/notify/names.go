package notify

import (
	"cmp"
	"context"

	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/projector"
)

// clusterNames is what all the ledgers of a stream call their clusters. A pod has no context, and so no name, of its own.
type clusterNames struct {
	directory *projector.Directory
	// contexts has, by a cluster's identity, the context by which a ledger reached it last.
	contexts map[string]string
}

func readClusterNames(ctx context.Context, m *mirror.Mirror) (clusterNames, error) {
	state, err := fleet.ReadState(ctx, m, replica.Projection())
	if err != nil {
		return clusterNames{}, err
	}
	var stores []projector.Store
	for _, documents := range state.Ledgers {
		stores = append(stores, documents)
	}
	names := clusterNames{contexts: map[string]string{}}
	if names.directory, err = projector.NewDirectory(stores...); err != nil {
		return clusterNames{}, err
	}
	for _, store := range stores {
		known, err := projector.Clusters(store)
		if err != nil {
			return clusterNames{}, err
		}
		for _, c := range known {
			if name := c.Target.ContextName(); name != "" {
				names.contexts[names.directory.Identity(c.ID)] = name
			}
		}
	}
	return names, nil
}

// of returns the name of a cluster, and a context that is known to lead there, if there is one.
func (n clusterNames) of(id string, target events.Target) (name, kubeContext string) {
	if id == events.LocalCluster {
		return id, ""
	}
	if name = n.directory.Name(id); name == id {
		name = cmp.Or(target.Label(), id)
	}
	return name, cmp.Or(target.ContextName(), n.contexts[n.directory.Identity(id)])
}
