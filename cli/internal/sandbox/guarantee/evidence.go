package guarantee

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/decklog/decklog/cli/internal/sandbox"
	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/operation"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector/secret"
)

// Evidence is the whole input of [Check].
type Evidence struct {
	Ledger string
	Events []events.Event
	// Damage is what verifying the ledger found.
	Damage error
	// Unseal, if set, gives a definition the whole text that the home has the key to.
	Unseal func(events.Definition) events.Definition

	// Cluster is the UID of its kube-system namespace.
	Cluster string
	// Writes are the ledger's own, and all others to the same namespaces.
	Writes []sandbox.Write
	// Live holds the objects that the ledger has written to and that still exist, except those being deleted.
	Live map[sandbox.Subject]metav1.ObjectMeta
	// Secrets are the package secrets in the ledger's state namespaces.
	Secrets []corev1.Secret

	// Runs counts how often the commands of some steps really ran, by step id.
	Runs map[string]int
	// Sensitive lists what must not be on record, besides the data of the Secrets that were deployed.
	Sensitive []string
}

// Gather reads a home and an audited sandbox.
func Gather(ctx context.Context, dir string, box *sandbox.Sandbox) (*Evidence, error) {
	e := &Evidence{Live: map[sandbox.Subject]metav1.ObjectMeta{}, Sensitive: []string{box.Config.BearerToken}}
	if err := e.readHome(ctx, dir); errors.Is(err, ledger.ErrDamaged) {
		e.Damage = err
	} else if err != nil {
		return nil, err
	}
	if err := e.readWrites(box); err != nil {
		return nil, err
	}
	return e, errors.Join(e.readLive(ctx, metadata.NewForConfigOrDie(box.Config)), e.readCluster(ctx, kubernetes.NewForConfigOrDie(box.Config)))
}

func (e *Evidence) readHome(ctx context.Context, dir string) error {
	home, err := operation.OpenHome(ctx, dir)
	if err != nil {
		return err
	}
	e.Ledger, e.Unseal = home.Ledger.ID(), home.Unseal
	_, damage := home.Ledger.Verify(ctx)
	for event, err := range home.Ledger.Events(ctx, ledger.Query{}) {
		if err != nil {
			return errors.Join(damage, err)
		}
		e.Events = append(e.Events, event)
	}
	return damage
}

func (e *Evidence) own(w sandbox.Write) bool { return w.Agent == cluster.UserAgent(e.Ledger) }

func (e *Evidence) readWrites(box *sandbox.Sandbox) error {
	own, err := box.Writes(e.own)
	if err != nil {
		return err
	}
	namespaces, subjects := map[string]bool{}, map[sandbox.Subject]bool{}
	for _, w := range own {
		namespaces[w.Namespace], subjects[w.Subject] = w.Namespace != "", true
	}
	e.Writes, err = box.Writes(func(w sandbox.Write) bool { return namespaces[w.Namespace] || subjects[w.Subject] })
	return err
}

func (e *Evidence) readLive(ctx context.Context, client metadata.Interface) error {
	asked := map[sandbox.Subject]bool{}
	for _, w := range e.Writes {
		if !e.own(w) || asked[w.Subject] {
			continue
		}
		asked[w.Subject] = true
		live, err := client.Resource(w.Resource).Namespace(w.Namespace).Get(ctx, w.Name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		} else if err == nil && live.DeletionTimestamp == nil {
			e.Live[w.Subject] = live.ObjectMeta
		}
	}
	return nil
}

func (e *Evidence) readCluster(ctx context.Context, client kubernetes.Interface) error {
	system, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return err
	}
	e.Cluster = string(system.UID)
	var namespaces []string
	for _, event := range e.Events {
		if event.StateNamespace == "" || slices.Contains(namespaces, event.StateNamespace) {
			continue
		}
		namespaces = append(namespaces, event.StateNamespace)
		list, err := client.CoreV1().Secrets(event.StateNamespace).List(ctx, metav1.ListOptions{LabelSelector: secret.Label})
		if err != nil {
			return err
		}
		e.Secrets = append(e.Secrets, list.Items...)
	}
	return nil
}
