package session

import (
	"context"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/airgap/zarfcluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/daemon/internal/finalizer"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/inventory"
	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/step"
)

// host is what a package is deployed to: a cluster, or only this machine. [Do] chooses it, together with the
// [clusterstate.Projection], so that nothing later has to ask whether there is a cluster.
type host interface {
	// acquire waits until waiting ends for the right to change the package.
	acquire(waiting context.Context, claim cluster.Claim) (lease, error)
	// user returns the name by which the host knows the caller, or "".
	user(context.Context) string
	zarf(context.Context) (*zarfcluster.Cluster, error)
	sharedSecret(context.Context) (string, error)
	accountSecret(context.Context) (string, error)
}

// lease is the part of a [cluster.Lease] that its holder uses.
type lease interface {
	Await(context.Context) error
	OnLoss(func(error))
	SetOperation(id string)
	CancelRequest() cluster.CancelRequest
	Release(context.Context)
	Leave()
}

// noLease stands in for a Lease where there is none. It answers each write with its refusal, which may be nil.
type noLease struct{ refusal error }

func (l noLease) Await(context.Context) error        { return l.refusal }
func (noLease) OnLoss(func(error))                   {}
func (noLease) SetOperation(string)                  {}
func (noLease) CancelRequest() cluster.CancelRequest { return cluster.CancelRequest{} }
func (noLease) Release(context.Context)              {}
func (noLease) Leave()                               {}

// localHost is the host of a package that needs no cluster. No other home knows the package, so its file lock is enough.
type localHost struct{}

func (s *Session) useLocalHost() {
	s.host = localHost{}
	s.Helm = helm.New(helm.Config{Clients: s.Clients, Watches: s.watches, Key: s.Key, Redactor: s.Redactor, Closed: s.closed})
	s.Tracker.Projection = clusterstate.Local{Key: s.Key, Home: s.Caller.Home}
}

func (localHost) acquire(context.Context, cluster.Claim) (lease, error) { return noLease{}, nil }
func (localHost) user(context.Context) string                           { return "" }
func (localHost) zarf(context.Context) (*zarfcluster.Cluster, error)    { return nil, nil }
func (localHost) sharedSecret(context.Context) (string, error)          { return "", nil }
func (localHost) accountSecret(context.Context) (string, error)         { return "", nil }

type clusterHost struct {
	clients *cluster.Clients
	// leaseClients are not fenced by the Lease, do not queue behind the session's requests, and outlast the session.
	leaseClients func() (*cluster.Clients, error)
	// steps reads Zarf's state, and remembers it.
	steps *step.Env
}

func (s *Session) useCluster() (err error) {
	s.Clients, err = s.Site.Connect(s.Ctx, cluster.Options{Hold: s.awaitLease, Warnings: s, Waiting: s.sayWaiting})
	if err != nil {
		return err
	}
	s.Redactor.AddSecrets(s.Site.Credentials()...)
	s.watches = health.NewWatches(s.Ctx, s.Clients.Dynamic)
	s.Helm = helm.New(helm.Config{Clients: s.Clients, Watches: s.watches, Key: s.Key, Redactor: s.Redactor, Closed: s.closed})
	s.Store = &clusterstate.Store{Key: s.Key, Target: s.Site.Target, Home: s.Caller.Home, Clients: s.Clients, Helm: s.Helm, Warn: s.Warn}
	s.Tracker.Projection = s.Store
	s.host = clusterHost{clients: s.Clients, steps: s.NewSteps(step.Deploy{}), leaseClients: func() (*cluster.Clients, error) {
		return s.Site.Connect(context.WithoutCancel(s.Ctx), cluster.Options{Waiting: s.sayWaiting})
	}}
	return nil
}

func (h clusterHost) acquire(waiting context.Context, claim cluster.Claim) (lease, error) {
	clients, err := h.leaseClients()
	if err != nil {
		return nil, err
	}
	claim.Unblock = func() { _ = finalizer.RemoveAll(waiting, clients, claim.Key.StateNamespace) }
	held, err := clients.Acquire(waiting, claim)
	if err != nil {
		return nil, inventory.ExplainForbidden(err, claim.Key.StateNamespace)
	}
	return held, nil
}

func (h clusterHost) user(ctx context.Context) string { return h.clients.WhoAmI(ctx) }

func (h clusterHost) zarf(ctx context.Context) (*zarfcluster.Cluster, error) {
	return h.steps.Zarf(ctx)
}

// sharedSecret returns the UID of the namespace default, which no event and no saved plan holds.
func (h clusterHost) sharedSecret(ctx context.Context) (string, error) {
	namespace, err := h.clients.Core.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return string(namespace.UID), nil
}

// accountSecret returns the UID of the caller's ServiceAccount, which no event holds. Other users' UIDs may be easy to guess.
func (h clusterHost) accountSecret(ctx context.Context) (string, error) {
	clients, err := h.leaseClients() // a preview has no Lease, and a review counts as a write
	if err != nil {
		return "", err
	}
	review, err := clients.Core.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil || !strings.HasPrefix(review.Status.UserInfo.Username, "system:serviceaccount:") {
		return "", err
	}
	return review.Status.UserInfo.UID, nil
}
