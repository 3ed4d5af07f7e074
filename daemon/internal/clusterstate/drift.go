package clusterstate

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/retry"

	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/reconcile"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/resource"
)

// RecordDrift appends what decide makes of a comparison of the cluster with p, without the Lease. Zarf and every
// ledger write the package secret before they touch a release. So it records nothing, and reports false, if
// the secret or the ledger has moved on by now: the difference may then be somebody's deploy.
func (s *Store) RecordDrift(ctx context.Context, w home.Writer, p *projector.Package, decide func(*projector.Package) []events.Payload) (current bool, err error) {
	found, err := s.Inspect(ctx, p)
	if err != nil || found.State != InSync && found.State != Behind {
		return false, err
	}
	_, err = w.Record(ctx, s.Key, func(now *projector.Package) (string, []events.Payload) {
		current = now.Head == p.Head && reconcile.Comparable(now)
		if !current {
			return "", nil
		}
		return "", decide(now)
	})
	return current, err
}

// ShowDrift sets the condition of the Package resource, if there is one, that tells of the drift on record.
func (s *Store) ShowDrift(ctx context.Context, p *projector.Package) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := s.readResource(ctx)
		if current == nil || !meta.SetStatusCondition(&current.Status.Conditions, resource.DriftCondition(p, *current)) {
			return err
		}
		return s.updateStatus(ctx, *current)
	})
}
