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

	"github.com/decklog/decklog/daemon/timescale"
)

var (
	leaseDuration = timescale.Of(15 * time.Second)
	renewInterval = leaseDuration / 5
	renewTimeout  = 2 * renewInterval
	// renewRetry is the pause after a renewal that failed.
	renewRetry = renewInterval / 6
	// leaseMargin is how long before others may take the Lease its holder stops
	// writing, so that the last write lands in time.
	leaseMargin = timescale.Of(2 * time.Second)
)

// releaseTimeout bounds the deletion of a Lease.
const releaseTimeout = 2 * time.Second

// RenewalLimit is how long renewals may fail before the holder gives the Lease up.
var RenewalLimit = timescale.Of(time.Minute)

// ErrLeaseLost is wrapped by the error for a Lease that ran out or was taken.
var ErrLeaseLost = errors.New("lost the package's Lease")

// ErrTakenBySameHome is wrapped too if it was another process of the holder's home that took it.
var ErrTakenBySameHome = errors.New("another process of this home took it")

var errExpired = fmt.Errorf("%w: it could not be renewed in time", ErrLeaseLost)

// Lease is a held Lease. It renews itself until it is lost or released. An expired
// Lease is not yet lost: a renewal is a compare-and-swap, so one that succeeds late
// proves that nobody took the Lease meanwhile.
type Lease struct {
	leases typed.LeaseInterface
	claim  Claim
	// alive ends with the reason that the Lease is no longer held.
	alive   context.Context
	lose    context.CancelCauseFunc
	stopped chan struct{}
	// due asks for a renewal before its time.
	due chan struct{}

	mu     sync.Mutex
	object *coordinationv1.Lease
	until  time.Time
	// operation is what the next renewal writes.
	operation string
	// extended is closed, and replaced, whenever until moves.
	extended chan struct{}
}

// hold starts to renew a Lease that was written at or after the given time.
func hold(leases typed.LeaseInterface, object *coordinationv1.Lease, written time.Time, claim Claim) *Lease {
	l := &Lease{leases: leases, claim: claim, operation: claim.Operation, stopped: make(chan struct{}), due: make(chan struct{}, 1), extended: make(chan struct{})}
	l.alive, l.lose = context.WithCancelCause(context.Background())
	l.extend(object, written)
	go l.renewLoop()
	return l
}

// Check returns an error unless the Lease is certain to be held.
func (l *Lease) Check() error {
	if l.alive.Err() != nil {
		return context.Cause(l.alive)
	}
	if expired, _ := l.expired(); expired {
		return errExpired
	}
	return nil
}

// Await is like [Lease.Check], but waits while a Lease that has run out may yet be renewed.
func (l *Lease) Await(ctx context.Context) error {
	for {
		expired, extended := l.expired()
		if !expired {
			return context.Cause(l.alive)
		}
		select {
		case <-extended:
		case <-l.alive.Done():
			return context.Cause(l.alive)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// expired asks both clocks, because the monotonic one stands still while a
// machine is suspended. The channel is closed when the answer may have changed.
func (l *Lease) expired() (bool, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	return now.After(l.until) || now.Round(0).After(l.until.Round(0)), l.extended
}

// SetOperation tells others, in the background, which operation the holder is at.
func (l *Lease) SetOperation(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.operation == id {
		return
	}
	l.operation = id
	select {
	case l.due <- struct{}{}:
	default:
	}
}

// OnLoss calls fn with the cause once the Lease is no longer held.
func (l *Lease) OnLoss(fn func(error)) {
	context.AfterFunc(l.alive, func() { fn(context.Cause(l.alive)) })
}

// Release deletes the Lease, so that the next in line can start at once. If
// that fails, it runs out by itself.
func (l *Lease) Release(ctx context.Context) {
	held := l.alive.Err() == nil
	l.Leave()
	if !held {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	remove := func() error {
		object := l.stored()
		return l.leases.Delete(ctx, object.Name, metav1.DeleteOptions{
			Preconditions: &metav1.Preconditions{ResourceVersion: &object.ResourceVersion},
		})
	}
	// A renewal that Leave cut off may have landed.
	err := remove()
	if !apierrors.IsConflict(err) {
		return
	}
	if err := l.reread(ctx); err == nil {
		_ = remove()
	}
}

// Leave stops renewing and lets the Lease run out, which keeps other machines
// away while requests that were cut off may still land.
func (l *Lease) Leave() {
	l.lose(fmt.Errorf("%w: it was given up", ErrLeaseLost))
	<-l.stopped
}

func (l *Lease) renewLoop() {
	defer close(l.stopped)
	for l.wait(renewInterval) {
		known := l.CancelRequest()
		if err := l.renewWithRetries(); err != nil {
			l.lose(err)
		} else if request := l.CancelRequest(); request != known && l.claim.CancelRequested != nil {
			l.claim.CancelRequested(request)
		}
	}
}

// renewWithRetries tries until the Lease is renewed or lost.
func (l *Lease) renewWithRetries() error {
	// The limit counts from a failure, so that time spent suspended uses none of it.
	var failingSince time.Time
	for {
		err := l.renew()
		switch {
		case err == nil:
			if !failingSince.IsZero() && l.claim.Renewed != nil {
				l.claim.Renewed()
			}
			return nil
		case errors.Is(err, ErrLeaseLost), l.alive.Err() != nil:
			return err
		case failingSince.IsZero():
			failingSince = time.Now()
			if l.claim.Faltering != nil {
				l.claim.Faltering(withoutAddresses(err))
			}
		case time.Since(failingSince) > RenewalLimit:
			return fmt.Errorf("%w: it could not be renewed for %s: %w", ErrLeaseLost, RenewalLimit, withoutAddresses(err))
		}
		l.wait(renewRetry)
	}
}

// wait pauses, and reports whether the Lease is still alive.
func (l *Lease) wait(pause time.Duration) bool {
	select {
	case <-time.After(pause):
	case <-l.due:
	case <-l.alive.Done():
	}
	return l.alive.Err() == nil
}

func (l *Lease) renew() error {
	ctx, cancel := context.WithTimeoutCause(l.alive, renewTimeout, fmt.Errorf("no answer within %s", renewTimeout))
	defer cancel()
	// One that has run out is read first, so that a holder who has lost it sends no write at all.
	if expired, _ := l.expired(); !expired {
		err := l.update(ctx)
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}
	}
	if err := l.reread(ctx); err != nil {
		return err
	}
	return l.update(ctx)
}

func (l *Lease) update(ctx context.Context) error {
	l.mu.Lock()
	object, now := l.object.DeepCopy(), time.Now()
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, operationAnnotation, l.operation)
	l.mu.Unlock()
	object.Spec.RenewTime = &metav1.MicroTime{Time: now}
	renewed, err := l.leases.Update(ctx, object, metav1.UpdateOptions{})
	if err == nil {
		l.extend(renewed, now)
	}
	return err
}

// reread fetches the Lease, and fails if somebody else has taken it. It compares the
// acquire time too, since a process that recovers this operation may use the same
// holder name.
func (l *Lease) reread(ctx context.Context) error {
	ours := l.stored()
	current, err := l.leases.Get(ctx, ours.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%w: it was deleted", ErrLeaseLost)
	case err != nil:
		return err
	case holderOf(current) == holderOf(ours) && current.Spec.AcquireTime.Equal(ours.Spec.AcquireTime):
		l.mu.Lock()
		defer l.mu.Unlock()
		l.object = current
		return nil
	case current.Annotations[homeAnnotation] == l.claim.Home && !current.Spec.AcquireTime.Equal(ours.Spec.AcquireTime):
		return fmt.Errorf("%w: %w", ErrLeaseLost, ErrTakenBySameHome)
	}
	return fmt.Errorf("%w: %s took it", ErrLeaseLost, holderOf(current))
}

func (l *Lease) extend(object *coordinationv1.Lease, written time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.object = object
	l.until = written.Add(leaseDuration - leaseMargin)
	close(l.extended)
	l.extended = make(chan struct{})
}

// stored returns the Lease as the server last had it.
func (l *Lease) stored() *coordinationv1.Lease {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.object
}
