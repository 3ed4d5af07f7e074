package cluster

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	typed "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/decklog/decklog/events"
)

// LeaseState is a package's Lease as others see it. It changes with each renewal, and is zero if nobody holds the Lease.
type LeaseState struct {
	Holder string
	// Operation is the one that the holder is at, or about to start. It is empty if the holder takes no request to cancel.
	Operation string
	// renewed is the time of the last renewal by the holder's clock, in microseconds.
	renewed int64
}

// Held reports whether the Lease has a holder, who may be dead.
func (s LeaseState) Held() bool { return s.Holder != "" }

func stateOf(lease *coordinationv1.Lease) (state LeaseState) {
	if lease == nil || holderOf(lease) == "" {
		return state
	}
	state.Holder, state.Operation = holderOf(lease), lease.Annotations[operationAnnotation]
	if renewed := lease.Spec.RenewTime; renewed != nil {
		state.renewed = renewed.UnixMicro()
	}
	return state
}

// LeaseState reads a package's Lease.
func (c *Clients) LeaseState(ctx context.Context, key events.Key) (state LeaseState, err error) {
	err = Retry(ctx, func() error {
		lease, err := getLease(ctx, c.Core.CoordinationV1().Leases(key.StateNamespace), key)
		state = stateOf(lease)
		return err
	})
	if err != nil {
		return state, fmt.Errorf("read the Lease %s/%s: %w", key.StateNamespace, leaseName(key), err)
	}
	return state, nil
}

// AwaitLeaseEnd waits, without competing for it, for as long as a package's Lease is held and kept accepts
// it. It returns the state in which the Lease has run out, for [Claim.RunOut], and otherwise the zero state.
//
// Only time in which the server answers is counted. In an outage, a living holder cannot renew.
func (c *Clients) AwaitLeaseEnd(ctx context.Context, key events.Key, kept func(LeaseState) bool) (LeaseState, error) {
	leases := c.Core.CoordinationV1().Leases(key.StateNamespace)
	var seen unchanged
	for ctx.Err() == nil {
		limited, cancel := context.WithTimeout(ctx, renewInterval)
		lease, err := getLease(limited, leases, key)
		unanswered := err != nil && (limited.Err() != nil || Transient(err))
		cancel()
		switch state := stateOf(lease); {
		case unanswered:
			seen = unchanged{}
			pause(ctx)
		case err != nil:
			return LeaseState{}, fmt.Errorf("read the Lease %s/%s: %w", key.StateNamespace, leaseName(key), err)
		case !state.Held() || !kept(state):
			return LeaseState{}, nil
		case seen.timeLeft(state) <= 0:
			return state, nil
		default:
			awaitChange(ctx, leases, lease, min(seen.timeLeft(state), renewInterval))
		}
	}
	return LeaseState{}, context.Cause(ctx)
}

// unchanged times a Lease by this machine's clock alone.
type unchanged struct {
	state LeaseState
	since time.Time
}

// timeLeft takes the Lease's latest state, and returns how long that may last until the Lease has run out.
func (u *unchanged) timeLeft(state LeaseState) time.Duration {
	if state != u.state {
		u.state, u.since = state, time.Now()
	}
	return leaseDuration - time.Since(u.since)
}

// getLease returns nil if there is none.
func getLease(ctx context.Context, leases typed.LeaseInterface, key events.Key) (*coordinationv1.Lease, error) {
	lease, err := leases.Get(ctx, leaseName(key), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return lease, nil
}

// awaitChange returns when a Lease may have changed, or after a time.
func awaitChange(ctx context.Context, leases typed.LeaseInterface, lease *coordinationv1.Lease, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	watcher, err := leases.Watch(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("metadata.name", lease.Name).String(), ResourceVersion: lease.ResourceVersion,
	})
	if err == nil {
		defer watcher.Stop()
		if _, changed := (<-watcher.ResultChan()).Object.(*coordinationv1.Lease); changed {
			return
		}
	}
	pause(ctx)
}
