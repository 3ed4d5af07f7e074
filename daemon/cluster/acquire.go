package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typed "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/events"
)

const (
	homeAnnotation      = "decklog.dev/home"
	turnAnnotation      = "decklog.dev/turn"
	operationAnnotation = "decklog.dev/operation"
	recheckInterval     = 250 * time.Millisecond
)

// ErrNoNamespace is returned for a Lease whose namespace is gone or going, if
// the claim may not create it.
var ErrNoNamespace = errors.New("the state namespace is gone")

// ErrRenewed is wrapped if the Lease that a claim took to have run out has changed since.
var ErrRenewed = errors.New("another process has it")

// Claim asks for a package's Lease.
type Claim struct {
	Key events.Key
	// Holder names the user, the host and the operation.
	Holder string
	// Operation is the one that others may ask to cancel, until [Lease.SetOperation].
	Operation string
	// CancelRequested, if set, is called when the Lease has been found with a new [Lease.CancelRequest].
	CancelRequested func(CancelRequest)
	// RunOut, if set, is what [Clients.AwaitLeaseEnd] returned. The claim then waits for nobody.
	RunOut *LeaseState
	// Home identifies the claimant's home, and Turn the claimant among the package's owners there.
	Home, Turn string
	// EndedTurns lists the owners in that home who are certain to write no more. Their Lease is taken at once.
	EndedTurns []string
	// CreateNamespace allows the state namespace to be created.
	CreateNamespace bool
	// Waiting is told whom or what the claim waits for, whenever that changes.
	Waiting func(what string)
	// Faltering, if set, is told why the Lease, once held, cannot be renewed.
	Faltering func(error)
	// Renewed, if set, is called when a Lease that was faltering has been renewed.
	Renewed func()
	// Unblock is called while the claim waits for the namespace's deletion to end.
	Unblock func()
}

// Acquire waits for a package's Lease until ctx ends, and then returns its
// cause, or the server's error if that is what it was waiting out. Clocks differ
// between machines, so a Lease counts as run out only once it has been seen
// unchanged for its whole duration.
func (c *Clients) Acquire(ctx context.Context, claim Claim) (*Lease, error) {
	a := &attempt{Claim: claim, clients: c, leases: c.Core.CoordinationV1().Leases(claim.Key.StateNamespace)}
	for {
		var lease *Lease
		var failure error
		_ = Retry(ctx, func() (err error) {
			lease, err = a.try(ctx)
			if err == nil || ctx.Err() == nil {
				failure = err
			}
			return err
		})
		switch {
		case lease != nil:
			return lease, nil
		case failure != nil:
			return nil, fmt.Errorf("take the Lease %s/%s: %w", claim.Key.StateNamespace, a.name(), failure)
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
	}
}

type attempt struct {
	Claim
	clients  *Clients
	leases   typed.LeaseInterface
	reported string
	seen     unchanged
}

func (a *attempt) name() string { return leaseName(a.Key) }

func leaseName(key events.Key) string { return "decklog-package-" + key.Slug() }

// LooksExpired reports whether a package's Lease was not renewed just now by this
// machine's clock, as one that is dated in the future was not. That is no
// proof, only a reason to wait for it to run out.
func (c *Clients) LooksExpired(ctx context.Context, key events.Key) bool {
	lease, err := c.Core.CoordinationV1().Leases(key.StateNamespace).Get(ctx, leaseName(key), metav1.GetOptions{})
	if err != nil {
		return false
	}
	renewed := lease.Spec.RenewTime
	return renewed == nil || time.Since(renewed.Time).Abs() > 2*renewInterval
}

// try returns the Lease, or two nils once it is worth trying again.
func (a *attempt) try(ctx context.Context) (*Lease, error) {
	current, err := getLease(ctx, a.leases, a.Key)
	if err != nil {
		return nil, err
	}
	if left := a.timeLeft(current); left > 0 && a.RunOut != nil {
		return nil, ErrRenewed
	} else if left > 0 {
		a.reportWaiting(holderOf(current))
		awaitChange(ctx, a.leases, current, left)
		return nil, nil
	}

	now := time.Now()
	want := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name: a.name(), Annotations: map[string]string{homeAnnotation: a.Home, turnAnnotation: a.Turn, operationAnnotation: a.Operation},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &a.Holder, LeaseDurationSeconds: new(int32(max(leaseDuration/time.Second, 1))),
			AcquireTime: &metav1.MicroTime{Time: now}, RenewTime: &metav1.MicroTime{Time: now},
		},
	}
	if current == nil {
		current, err = a.leases.Create(ctx, want, metav1.CreateOptions{})
	} else {
		want.UID, want.ResourceVersion = current.UID, current.ResourceVersion
		if cancelRequestOn(current).Operation != "" { // whoever recovers or finishes that operation has to hear of it
			want.Annotations[cancelAnnotation] = current.Annotations[cancelAnnotation]
		}
		current, err = a.leases.Update(ctx, want, metav1.UpdateOptions{})
	}
	switch {
	case err == nil:
		return hold(a.leases, current, now, a.Claim), nil
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return nil, nil
	case apierrors.IsNotFound(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return nil, a.awaitNamespace(ctx, err)
	}
	return nil, err
}

func (a *attempt) timeLeft(lease *coordinationv1.Lease) time.Duration {
	state := stateOf(lease)
	if !state.Held() || a.RunOut != nil && state == *a.RunOut || a.inherits(lease) {
		return 0
	}
	return a.seen.timeLeft(state)
}

// inherits reports whether a Lease is that of an owner who has ended, or the claimant's own, from a write whose answer was lost.
func (c Claim) inherits(lease *coordinationv1.Lease) bool {
	turn := lease.Annotations[turnAnnotation]
	return lease.Annotations[homeAnnotation] == c.Home && (turn == c.Turn || slices.Contains(c.EndedTurns, turn))
}

func (a *attempt) awaitNamespace(ctx context.Context, refusal error) error {
	name := a.Key.StateNamespace
	switch {
	case !a.CreateNamespace:
		return ErrNoNamespace
	case apierrors.IsNotFound(refusal):
		return a.clients.EnsureNamespace(ctx, &corev1.Namespace{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app.kubernetes.io/managed-by": "zarf"}},
		})
	}
	a.reportWaiting("the deletion of namespace " + name)
	a.Unblock()
	pause(ctx)
	return nil
}

func (a *attempt) reportWaiting(what string) {
	if what != a.reported {
		a.reported = what
		a.Waiting(what)
	}
}

func pause(ctx context.Context) { _ = retry.Pause(ctx, recheckInterval) }

func holderOf(lease *coordinationv1.Lease) string {
	if lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}
