package operation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/clusterstate"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// Stale is a package that has changed in its cluster since a ledger last saw it, or that the ledger has never seen.
type Stale struct {
	Key events.Key
	// The rest is as the package secret says, and zero if that has gone.
	Phase      events.Phase
	Reason     events.Reason
	Changed    time.Time
	Generation int
	Writer     string
}

func (s Stale) String() string {
	if s.Writer == "" {
		return "its package secret is gone or unreadable"
	}
	return fmt.Sprintf("it is %s at generation %d, written by %s", s.Phase, s.Generation, s.Writer)
}

// Stale compares the ledger with the package secrets that a filter selects in its cluster, which
// c must lead to. It asks once, until ctx ends, and records nothing. It does not look at the releases.
func (h *Home) Stale(ctx context.Context, c *cluster.Cluster, f projector.Filter) ([]Stale, error) {
	known, err := h.Keys(ctx, f)
	if err != nil {
		return nil, err
	}
	var namespaces []string
	for _, key := range known {
		if !key.Local() && !slices.Contains(namespaces, key.StateNamespace) {
			namespaces = append(namespaces, key.StateNamespace)
		}
	}
	if len(namespaces) == 0 {
		namespaces = []string{cmp.Or(f.StateNamespace, DefaultStateNamespace)}
	}
	clients, err := c.Connect(ctx, cluster.Options{})
	if err != nil {
		return nil, err
	}
	secrets, err := clusterstate.ReadSecrets(ctx, clients, namespaces, f.Package)
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	newer, err := secrets.Newer(context.WithoutCancel(ctx), h.internal(), f)
	var all []Stale
	for key, stored := range newer {
		stale := Stale{Key: key}
		if stored != nil {
			stale.Phase, stale.Generation, stale.Writer = stored.Phase(), stored.Package.Generation, stored.Writer()
			stale.Reason, stale.Changed = cmp.Or(stored.Package.Reason, events.ReasonAdopted), stored.Package.Changed
		}
		all = append(all, stale)
	}
	slices.SortFunc(all, func(a, b Stale) int { return cmp.Compare(a.Key.Slug(), b.Key.Slug()) })
	return all, err
}

// CheckSecrets returns an error if a package secret in a state namespace cannot be read.
// [Runner.Keys] and [Home.Stale] pass over such a package, so nothing is known of it.
func (s *Site) CheckSecrets(ctx context.Context, stateNamespace string) error {
	clients, err := s.Connect(ctx, cluster.Options{})
	if err != nil {
		return err
	}
	secrets, err := clusterstate.ReadSecrets(ctx, clients, []string{cmp.Or(stateNamespace, DefaultStateNamespace)}, "")
	if err != nil {
		return err
	}
	return secrets.Unreadable()
}

// StateNamespaces returns the namespaces that have a package secret, or none if the user may not look in all.
func (s *Site) StateNamespaces(ctx context.Context) ([]string, error) {
	clients, err := s.Connect(ctx, cluster.Options{})
	if err != nil {
		return nil, err
	}
	list, err := clients.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).List(ctx, metav1.ListOptions{LabelSelector: secret.Label})
	if apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var names []string
	for _, item := range list.Items {
		names = append(names, item.Namespace)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
