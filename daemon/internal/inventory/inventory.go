// Package inventory reads the package secrets of a cluster: which packages it has on record, whoever wrote
// them, and whether a ledger knows all that they say. It writes nothing.
package inventory

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/projector/secret"
)

// Selection says which package secrets of a namespace to read.
type Selection struct {
	Namespace string
	// Package, if set, keeps only those of the packages with that name.
	Package string
	// Except, if set, is the name of a secret to leave out.
	Except string
}

func (s Selection) options() metav1.ListOptions {
	options := metav1.ListOptions{LabelSelector: secret.Label}
	if s.Package != "" && len(validation.IsValidLabelValue(s.Package)) == 0 {
		options.LabelSelector += "=" + s.Package
	}
	if s.Except != "" {
		options.FieldSelector = fields.OneTermNotEqualSelector("metadata.name", s.Except).String()
	}
	return options
}

// List returns what the selected secrets say, less those that are mangled. It reports as unread one that a newer decklog wrote.
func List(ctx context.Context, clients *cluster.Clients, selected Selection) (all []*secret.Stored, unread, err error) {
	unread, err = Each(ctx, clients, selected, func(stored *secret.Stored, _ *corev1.Secret) { all = append(all, stored) })
	return all, unread, err
}

// Versions returns the resource version of each selected secret by its name, and downloads no content.
func Versions(ctx context.Context, clients *cluster.Clients, selected Selection) (map[string]string, error) {
	versions := map[string]string{}
	return versions, cluster.Retry(ctx, func() error {
		list, err := clients.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(selected.Namespace).List(ctx, selected.options())
		if err != nil {
			return selected.explain(err)
		}
		for _, item := range list.Items {
			versions[item.Name] = item.ResourceVersion
		}
		return nil
	})
}

func (s Selection) explain(err error) error {
	return fmt.Errorf("list the package secrets in %s: %w", s.Namespace, ExplainForbidden(err, s.Namespace))
}

// Each is like [List], and hands visit each secret beside what it says.
func Each(ctx context.Context, clients *cluster.Clients, selected Selection, visit func(*secret.Stored, *corev1.Secret)) (unread, err error) {
	err = cluster.Retry(ctx, func() error {
		list, err := clients.Core.CoreV1().Secrets(selected.Namespace).List(ctx, selected.options())
		if err != nil {
			return selected.explain(err)
		}
		for _, item := range list.Items {
			if stored, err := secret.Decode(&item); err == nil {
				visit(stored, &item)
			} else if !errors.Is(err, secret.ErrMangled) {
				unread = err
			}
		}
		return nil
	})
	return unread, err
}

// ExplainForbidden adds the ways out to a request that the user may not make in
// the state namespace. It returns other errors unchanged.
func ExplainForbidden(err error, namespace string) error {
	if !apierrors.IsForbidden(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return err
	}
	return fmt.Errorf("%w; decklog keeps its records in namespace %s, so get access to that, or pass --state-namespace with one that you may use",
		err, namespace)
}
