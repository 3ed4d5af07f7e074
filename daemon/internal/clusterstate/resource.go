package clusterstate

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/decklog/decklog/daemon/internal/finalizer"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/resource"
)

// SyncResource makes the Package resource match the state, wherever its CRD exists.
func (s *Store) SyncResource(ctx context.Context, p *projector.Package) error {
	if s.noCRD && p.Open() {
		return nil
	}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := s.readResource(ctx)
		switch {
		case err != nil, current == nil && !p.Live():
			return err
		case !p.Live():
			if err := finalizer.Remove(ctx, s.resources(), current.Name); err != nil {
				return err
			}
			return s.resources().Delete(ctx, current.Name, metav1.DeleteOptions{})
		}
		return s.writeResource(ctx, p, current)
	})
	// Not found means that there is no CRD, and the others that it is going or not for this user.
	s.noCRD = apierrors.IsNotFound(err)
	if err == nil || s.noCRD || apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
		return nil
	}
	return fmt.Errorf("write the Package %s/%s: %w", s.Key.StateNamespace, s.Key.Slug(), err)
}

func (s *Store) writeResource(ctx context.Context, p *projector.Package, current *resource.Package) (err error) {
	if current == nil {
		current, err = s.send(resource.Describe(p, resource.Package{}), func(u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
			return s.resources().Create(ctx, u, metav1.CreateOptions{})
		})
	} else if want := resource.Describe(p, *current); !equality.Semantic.DeepEqual(want, *current) {
		current, err = s.send(want, func(u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
			return s.resources().Update(ctx, u, metav1.UpdateOptions{})
		})
	}
	if err != nil {
		return err
	}
	want := *current
	want.Status = resource.StatusOf(p, want)
	if equality.Semantic.DeepEqual(want.Status, current.Status) {
		return nil
	}
	return s.updateStatus(ctx, want)
}

func (s *Store) updateStatus(ctx context.Context, want resource.Package) error {
	_, err := s.send(want, func(u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		// An older CRD drops the fields that it lacks, and a warning for each would tell the user nothing.
		return s.resources().UpdateStatus(ctx, u, metav1.UpdateOptions{FieldValidation: metav1.FieldValidationIgnore})
	})
	return err
}

// send writes a Package by a verb, and returns it as stored.
func (s *Store) send(want resource.Package, verb func(*unstructured.Unstructured) (*unstructured.Unstructured, error)) (*resource.Package, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&want)
	if err != nil {
		return nil, err
	}
	stored, err := decodeResource(verb(&unstructured.Unstructured{Object: content}))
	if err == nil {
		s.resource = stored
	}
	return stored, err
}

// HasCRD reports whether the Package resource may exist in the cluster.
func (s *Store) HasCRD(ctx context.Context) bool {
	_, err := s.resources().List(ctx, metav1.ListOptions{Limit: 1})
	return !apierrors.IsNotFound(err)
}

// Deletion returns the UID of the Package resource if it has been deleted, or "".
func (s *Store) Deletion(ctx context.Context) (string, error) {
	current, err := s.readResource(ctx)
	if err != nil || current == nil || current.DeletionTimestamp == nil || !slices.Contains(current.Finalizers, resource.Finalizer) {
		return "", err
	}
	return string(current.UID), nil
}

func (s *Store) resources() dynamic.ResourceInterface {
	return s.Clients.Dynamic.Resource(resource.Packages()).Namespace(s.Key.StateNamespace)
}

// readResource returns nil if there is no Package, or none that the user may see.
func (s *Store) readResource(ctx context.Context) (*resource.Package, error) {
	current, err := decodeResource(s.resources().Get(ctx, s.Key.Slug(), metav1.GetOptions{}))
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	s.resource = current
	return current, err
}

func decodeResource(u *unstructured.Unstructured, err error) (*resource.Package, error) {
	if err != nil {
		return nil, err
	}
	decoded := &resource.Package{}
	return decoded, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, decoded)
}
