package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typed "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

const (
	leaseDuration = 15 * time.Second
	renewInterval = 3 * time.Second
	// leaseMargin is how long before others may take the Lease its holder stops
	// writing, so that the last write lands in time.
	leaseMargin = 2 * time.Second
)

// ErrLeaseLost is wrapped by the error for a Lease that ran out or was taken.
var ErrLeaseLost = errors.New("lost the package's Lease")

// Lease is a held Lease. It renews itself until it is lost or let go.
type Lease struct {
	leases    typed.LeaseInterface
	faltering func(error)
	// alive ends with the reason that the Lease is no longer held.
	alive   context.Context
	lose    context.CancelCauseFunc
	stopped chan struct{}

	mu     sync.Mutex
	object *coordinationv1.Lease
	until  time.Time
}

// hold starts to renew a Lease that was written at or after the given time.
func hold(leases typed.LeaseInterface, object *coordinationv1.Lease, written time.Time, faltering func(error)) *Lease {
	l := &Lease{leases: leases, faltering: faltering, stopped: make(chan struct{})}
	l.alive, l.lose = context.WithCancelCause(context.Background())
	l.extend(object, written)
	go l.keep()
	return l
}

// Check returns an error unless the Lease is certain to be held. It asks both
// clocks, because the monotonic one stands still while a machine is suspended.
func (l *Lease) Check() error {
	_, until := l.state()
	if now := time.Now(); now.After(until) || now.Round(0).After(until.Round(0)) {
		l.lose(fmt.Errorf("%w: it could not be renewed in time", ErrLeaseLost))
	}
	return context.Cause(l.alive)
}

// OnLoss calls fn with the cause once the Lease is no longer held.
func (l *Lease) OnLoss(fn func(error)) {
	context.AfterFunc(l.alive, func() { fn(context.Cause(l.alive)) })
}

// Release deletes the Lease, so that the next in line can start at once. If
// that fails, it runs out by itself.
func (l *Lease) Release(ctx context.Context) {
	held := l.Check() == nil
	l.Leave()
	if !held {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, leaseMargin)
	defer cancel()
	object, _ := l.state()
	remove := func() error {
		return l.leases.Delete(ctx, object.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{ResourceVersion: &object.ResourceVersion},
		})
	}
	// A renewal that Leave cut off may have landed.
	if apierrors.IsConflict(remove()) && l.reread(ctx) == nil {
		object, _ = l.state()
		_ = remove()
	}
}

// Leave stops renewing and lets the Lease run out, which keeps other machines
// away while requests that were cut off may still land.
func (l *Lease) Leave() {
	l.lose(fmt.Errorf("%w: it was given up", ErrLeaseLost))
	<-l.stopped
}

func (l *Lease) keep() {
	defer close(l.stopped)
	timer := time.NewTimer(renewInterval)
	defer timer.Stop()
	for {
		select {
		case <-l.alive.Done():
			return
		case <-timer.C:
		}
		if l.Check() != nil {
			return
		}
		err := l.renew()
		if err == nil {
			timer.Reset(renewInterval)
			continue
		}
		timer.Reset(renewInterval / 6)
		if l.alive.Err() == nil && !apierrors.IsConflict(err) && l.faltering != nil {
			l.faltering(withoutURL(err))
		}
	}
}

func (l *Lease) renew() error {
	ctx, cancel := context.WithTimeout(l.alive, renewInterval)
	defer cancel()
	object, _ := l.state()
	object, now := object.DeepCopy(), time.Now()
	object.Spec.RenewTime = &metav1.MicroTime{Time: now}
	renewed, err := l.leases.Update(ctx, object, metav1.UpdateOptions{})
	switch {
	case err == nil:
		l.extend(renewed, now)
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		if err := l.reread(ctx); errors.Is(err, ErrLeaseLost) {
			l.lose(err)
		}
	}
	return err
}

// reread tells a write of our own whose answer was lost from somebody else's.
func (l *Lease) reread(ctx context.Context) error {
	ours, until := l.state()
	current, err := l.leases.Get(ctx, ours.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%w: it was deleted", ErrLeaseLost)
	case err != nil:
		return err
	case holderOf(current) != holderOf(ours):
		return fmt.Errorf("%w: %s took it", ErrLeaseLost, holderOf(current))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.object, l.until = current, until
	return nil
}

func (l *Lease) extend(object *coordinationv1.Lease, written time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.object, l.until = object, written.Add(leaseDuration-leaseMargin)
}

func (l *Lease) state() (*coordinationv1.Lease, time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.object, l.until
}
