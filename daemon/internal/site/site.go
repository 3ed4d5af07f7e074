// Package site relates a home to clusters. It reaches a cluster under the id that the ledger has for it, keeps
// the way there for recovery, and finds where a cluster has moved on. It changes no package, and knows no Helm.
package site

import (
	"context"
	"fmt"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/finalizer"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
)

// Site is a cluster that has answered, under the id that the ledger has for it, or else what [Local] returns.
type Site struct {
	ID string
	*cluster.Cluster
	tracer *tracer
}

// Reach contacts the cluster that access leads to.
func Reach(ctx context.Context, h *home.Home, access cluster.Access) (*Site, error) {
	s, err := locate(access)
	if err == nil {
		err = s.Identify(ctx)
	}
	if err != nil {
		return nil, badinput.Mark(err)
	}
	known, err := home.Read(ctx, h, projector.Clusters)
	s.ID = chooseID(h, known, s.Cluster)
	return s, err
}

// Revisit contacts a cluster that is on record, and fails unless access leads to it. It does not so much
// as contact a server at another address.
func Revisit(ctx context.Context, id string, known events.Target, access cluster.Access) (*Site, error) {
	if id == events.LocalCluster {
		return local(known, access), nil
	}
	s, err := locate(access)
	if err == nil && s.Target.MayBeSameCluster(known) {
		err = s.Identify(ctx)
	}
	if err != nil {
		return nil, err
	}
	if !s.Target.SameCluster(known) {
		return nil, fmt.Errorf("context %q now leads to another cluster (at %s) than the one on record (at %s)",
			s.Target.Context, s.Target.Server, known.Server)
	}
	s.ID = id
	return s, nil
}

// LastAccess returns the way by which a cluster on record was last reached.
func LastAccess(known events.Target) cluster.Access {
	return cluster.Access{Kubeconfig: known.Kubeconfig, Context: known.Context}
}

// locate returns a site that has not been contacted, and has no id yet.
func locate(access cluster.Access) (*Site, error) {
	t := &tracer{out: access.Trace}
	access.Trace = t.trace
	c, err := cluster.Locate(access)
	return &Site{Cluster: c, tracer: t}, err
}

// YieldToCRDDeletion removes the finalizer of every Package in every namespace if
// the CRD is being deleted. Any one of them would hold that up.
func (s *Site) YieldToCRDDeletion(ctx context.Context) error {
	clients, err := s.Connect(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	return finalizer.YieldToCRDDeletion(ctx, clients)
}
