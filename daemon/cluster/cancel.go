package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/decklog/decklog/events"
)

const cancelAnnotation = "decklog.dev/cancel"

// CancelRequest asks the holder of a Lease to cancel one operation, and no other.
type CancelRequest struct {
	Operation string        `json:"operation"`
	Actor     events.Actor  `json:"actor"`
	Origin    events.Origin `json:"origin,omitzero"`
}

// RequestCancel leaves a request on a package's Lease, where its holder finds it at
// the next renewal. It does nothing if the Lease is no longer for that operation.
func (c *Clients) RequestCancel(ctx context.Context, key events.Key, request CancelRequest) error {
	text, err := json.Marshal(request)
	if err != nil {
		return err
	}
	leases := c.Core.CoordinationV1().Leases(key.StateNamespace)
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		return Retry(ctx, func() error {
			lease, err := getLease(ctx, leases, key)
			if err != nil || stateOf(lease).Operation != request.Operation {
				return err
			}
			metav1.SetMetaDataAnnotation(&lease.ObjectMeta, cancelAnnotation, string(text))
			_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("write the request to the Lease %s/%s: %w", key.StateNamespace, leaseName(key), err)
	}
	return nil
}

// CancelRequest returns the request that the Lease had when it was last read. It is zero if there was none.
func (l *Lease) CancelRequest() CancelRequest { return cancelRequestOn(l.stored()) }

func cancelRequestOn(lease *coordinationv1.Lease) (request CancelRequest) {
	_ = json.Unmarshal([]byte(lease.Annotations[cancelAnnotation]), &request) // most have none
	return request
}
