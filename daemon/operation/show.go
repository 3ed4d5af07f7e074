package operation

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/resource"
)

// show makes the Package resource match the state, wherever its CRD exists.
func (s *session) show(p *projector.Package) error {
	if s.noCRD && p.Open() {
		return nil
	}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := s.readResource()
		switch {
		case err != nil, current == nil && !p.Live():
			return err
		case !p.Live():
			if err := lift(s.ctx, s.resources(), current.Name); err != nil {
				return err
			}
			return s.resources().Delete(s.ctx, current.Name, metav1.DeleteOptions{})
		}
		return s.writeResource(p, current)
	})
	// Not found means that there is no CRD, and the others that it is going or not for this user.
	if s.noCRD = apierrors.IsNotFound(err); err == nil || s.noCRD || apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
		return nil
	}
	return fmt.Errorf("write the Package %s/%s: %w", s.key.StateNamespace, s.key.Slug(), err)
}

func (s *session) writeResource(p *projector.Package, current *resource.Package) error {
	send := func(want resource.Package, verb func(*unstructured.Unstructured) (*unstructured.Unstructured, error)) error {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&want)
		if err != nil {
			return err
		}
		stored, err := decodeResource(verb(&unstructured.Unstructured{Object: content}))
		if err == nil {
			current, s.shown = stored, stored
		}
		return err
	}

	var err error
	if current == nil {
		err = send(resource.Describe(p, resource.Package{}), func(u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
			return s.resources().Create(s.ctx, u, metav1.CreateOptions{})
		})
	} else if want := resource.Describe(p, *current); !equality.Semantic.DeepEqual(want, *current) {
		err = send(want, func(u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
			return s.resources().Update(s.ctx, u, metav1.UpdateOptions{})
		})
	}
	if err != nil {
		return err
	}
	want := *current
	if want.Status = resource.StatusOf(p, want); equality.Semantic.DeepEqual(want.Status, current.Status) {
		return nil
	}
	return send(want, func(u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return s.resources().UpdateStatus(s.ctx, u, metav1.UpdateOptions{})
	})
}

func (s *session) resources() dynamic.ResourceInterface {
	return s.clients.Dynamic.Resource(resource.Packages()).Namespace(s.key.StateNamespace)
}

// readResource returns nil if there is no Package, or none that the user may see.
func (s *session) readResource() (*resource.Package, error) {
	current, err := decodeResource(s.resources().Get(s.ctx, s.key.Slug(), metav1.GetOptions{}))
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil
	}
	s.shown = current
	return current, err
}

func decodeResource(u *unstructured.Unstructured, err error) (*resource.Package, error) {
	if err != nil {
		return nil, err
	}
	decoded := &resource.Package{}
	return decoded, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, decoded)
}

// showOpening puts an operation that has just started or resumed in the
// cluster's view. If that fails, the first step will say so.
func (l *loop) showOpening(appended []events.Event) {
	if p, err := l.state(); err == nil && p.Operation.Superseded == "" {
		_ = l.cover(p.Head.Seq)
		l.herald.announce(p.Operation, appended...)
	}
}
