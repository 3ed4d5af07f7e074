package history

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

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
}

// NewStore returns a store for a package. closed reports whether an operation is known to have ended.
func NewStore(clients *cluster.Clients, key events.Key, redactor *redact.Redactor, parser *manifest.Parser, closed func(operation string) bool) *Store {
	return &Store{clients: clients, key: key, redactor: redactor, parser: parser, closed: closed, decoded: map[types.UID]*Revision{}}
}

func (s *Store) secrets(namespace string) typedcorev1.SecretInterface {
	return s.clients.Core.CoreV1().Secrets(namespace)
}

// Read reads a release's records. Unlike Helm, it takes no error for an
// empty history, and does not pass over a record that it cannot decode.
func (s *Store) Read(ctx context.Context, name events.Release) (*History, error) {
	var list *corev1.SecretList
	err := cluster.Retry(ctx, func() (err error) {
		list, err = s.secrets(name.Namespace).List(ctx, metav1.ListOptions{LabelSelector: Selector + ",name=" + name.Name})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the history of release %s: %w", name, err)
	}
	slices.SortStableFunc(list.Items, func(a, b corev1.Secret) int { return cmp.Compare(versionOf(a.Labels), versionOf(b.Labels)) })
	h := &History{Name: name}
	for i := range list.Items {
		if r := s.decode(&list.Items[i], h.Latest()); r != nil {
			h.Revisions = append(h.Revisions, r.Clone())
		} else {
			h.Corrupt = append(h.Corrupt, list.Items[i].ObjectMeta)
		}
	}
	h.Corrupt = slices.DeleteFunc(h.Corrupt, func(record metav1.ObjectMeta) bool { return h.Numbered(versionOf(record.Labels)) != nil })
	return h, nil
}

// decode returns a record's revision, which nobody may change, or nil. The previous revision may be nil.
func (s *Store) decode(secret *corev1.Secret, previous *Revision) *Revision {
	s.mu.Lock()
	r := s.decoded[secret.UID]
	s.mu.Unlock()
	if r != nil && r.record.ResourceVersion == secret.ResourceVersion {
		return r
	}
	if r = decodeSecret(secret, s.parser); r == nil {
		return nil
	}
	// Most revisions have their predecessor's chart, which is the bulk of a record.
	if previous != nil && reflect.DeepEqual(r.Chart, previous.Chart) {
		r.Chart = previous.Chart
	}
	r.teach(s.redactor)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.decoded[secret.UID] = r
	return r
}

// EachInUse calls fn with each revision in a namespace, or in all, whose hooks may be in use. It remembers none of them.
func (s *Store) EachInUse(ctx context.Context, namespace string, fn func(events.Release, *Revision)) error {
	records := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return s.secrets(namespace).List(ctx, opts)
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
