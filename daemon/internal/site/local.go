package site

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Local returns the site [events.LocalCluster], which cannot be connected to. Its target keeps the kubeconfig of access.
func Local(ctx context.Context, h *home.Home, access cluster.Access) (*Site, error) {
	files := filepath.SplitList(access.Kubeconfig)
	if len(files) == 0 {
		files = clientcmd.NewDefaultClientConfigLoadingRules().Precedence
	}
	for i, file := range files {
		if abs, err := filepath.Abs(file); err == nil && file != "" {
			files[i] = abs
		}
	}
	known, err := home.Read(ctx, h, projector.Clusters)
	if err != nil {
		return nil, err
	}
	// The endpoint tells one home's local packages from another's in a fleet, and outlasts a restore.
	endpoint := events.Hash([]byte(events.LocalCluster + "\n" + h.Ledger.ID()))
	if i := slices.IndexFunc(known, func(c *projector.Cluster) bool { return c.ID == events.LocalCluster }); i >= 0 {
		endpoint = cmp.Or(known[i].Target.Endpoint, endpoint)
	}
	return local(events.Target{Kubeconfig: strings.Join(files, string(filepath.ListSeparator)), Endpoint: endpoint}, access), nil
}

func local(target events.Target, access cluster.Access) *Site {
	return &Site{ID: events.LocalCluster, Cluster: &cluster.Cluster{Target: target}, tracer: &tracer{out: access.Trace}}
}

// IsLocal reports whether the site is what [Local] returns.
func (s *Site) IsLocal() bool { return s.ID == events.LocalCluster }
