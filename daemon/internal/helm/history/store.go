package history

import (
	"context"
	"fmt"
	"sync"

	"helm.sh/helm/v3/pkg/chart"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/pager"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/helm/manifest"
	"github.com/decklog/decklog/daemon/internal/redact"
	"github.com/decklog/decklog/events"
)

// recordsPerPage bounds the memory that reading the records of many releases takes, as each can have a megabyte.
const recordsPerPage = 25

// Store reads and writes the records of one package's releases. It decodes each record once, for as long as that stays
// the same, and tells the redactor the secrets in it. It is safe for concurrent use on different releases.
type Store struct {
	clients  *cluster.Clients
	key      events.Key
	redactor *redact.Redactor
	parser   *manifest.Parser
	closed   func(operation string) bool

	mu      sync.Mutex
	decoded map[types.UID]*Revision
	// lastCharts holds the chart that was decoded last for each release.
	lastCharts map[events.Release]*chart.Chart
	// taught says of each release that has been read whether the redactor knows all its revisions.
	taught map[events.Release]bool
	// retained holds the deleted records that it does not know.
	retained []corev1.Secret
	// teaching holds a token while it learns the rest.
	teaching chan struct{}
}

// NewStore returns a store for a package. closed reports whether an operation is known to have ended.
func NewStore(clients *cluster.Clients, key events.Key, redactor *redact.Redactor, parser *manifest.Parser, closed func(operation string) bool) *Store {
	return &Store{
		clients: clients, key: key, redactor: redactor, parser: parser, closed: closed,
		decoded: map[types.UID]*Revision{}, lastCharts: map[events.Release]*chart.Chart{}, taught: map[events.Release]bool{},
		teaching: make(chan struct{}, 1),
	}
}

func (s *Store) secrets(namespace string) typedcorev1.SecretInterface {
	return s.clients.Core.CoreV1().Secrets(namespace)
}

// EachInUse calls fn with each revision in a namespace, or in all, whose hooks may be in use. It remembers none of them.
func (s *Store) EachInUse(ctx context.Context, namespace string, fn func(events.Release, *Revision)) error {
	records := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return s.secrets(namespace).List(cluster.Uncompressed(ctx), opts)
	})
	records.PageSize, records.PageBufferSize = recordsPerPage, 1
	inUse := metav1.ListOptions{LabelSelector: Selector + ",status notin (superseded,uninstalling,uninstalled)"}
	visit := func(item runtime.Object) error {
		secret, ok := item.(*corev1.Secret)
		if !ok {
			return fmt.Errorf("a list of Secrets holds a %T", item)
		}
		if r := decodeSecret(secret, nil); r != nil {
			fn(events.Release{Namespace: secret.Namespace, Name: secret.Labels["name"]}, r)
		}
		return nil
	}
	return cluster.Retry(ctx, func() error { return records.EachListItem(ctx, inUse, visit) })
}
