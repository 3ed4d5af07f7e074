// Package clusterstate keeps what a cluster shows of a package in line with the
// ledger: the package secret, the Package resource and Kubernetes Events. It also
// reads what others wrote there, and records that.
package clusterstate

import (
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/helm"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/resource"
	"github.com/decklog/decklog/projector/secret"
)

// Store is one package's state in a cluster. Only the methods that project, and those about other
// packages, may be called while steps run.
type Store struct {
	Key     events.Key
	Target  events.Target
	Home    *home.Home
	Clients *cluster.Clients
	Helm    *helm.Client
	// Warn is told of failures that stop nothing.
	Warn func(string)

	sharing atomic.Pointer[sharing]

	// mu guards the fields below while steps run.
	mu sync.Mutex
	// secret and resource are the package secret and the Package, as last written or seen.
	secret   *corev1.Secret
	resource *resource.Package
	// good is the generations that secret was written with.
	good []projector.Generation
	// noCRD is set while an operation need not ask again whether there is a Package resource.
	noCRD bool
}

func (s *Store) forget() { s.secret = nil }

func (s *Store) projected(restored bool) events.Payload {
	return events.SecretProjected{Restored: restored, Instance: secret.Instance(s.secret)}
}
