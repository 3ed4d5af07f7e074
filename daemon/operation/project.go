package operation

import (
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// DefaultStateNamespace is where Zarf keeps package secrets.
const DefaultStateNamespace = "zarf"

// foreignError refuses to overwrite a secret that another writer has changed.
type foreignError struct{ writer string }

func (e foreignError) Error() string { return e.writer + " has written the package secret meanwhile" }

// project makes the package secret and the Package resource match a fresh
// fold, which it returns. Each write is a compare-and-swap.
func (s *session) project() (*projector.Package, error) {
	p, err := s.state()
	if err != nil {
		return nil, err
	}
	raced := func(err error) bool {
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	}
	err = cluster.Persist(s.ctx, func() error {
		return retry.OnError(retry.DefaultRetry, raced, func() error { return s.writeSecret(p) })
	})
	if err != nil {
		return nil, fmt.Errorf("write the package secret %s/%s: %w", s.key.StateNamespace, secret.Name(s.key), err)
	}
	if err := s.show(p); err != nil && !p.Live() {
		return nil, err // its finalizer must not be left behind
	} else if err != nil {
		s.warn(err.Error())
	}
	return p, nil
}

func (s *session) writeSecret(p *projector.Package) (err error) {
	current := s.written
	if s.written = nil; current == nil {
		if current, err = s.readSecret(); err != nil {
			return err
		}
		if stored, err := s.foreign(p, current); err != nil {
			return err
		} else if stored != nil {
			return foreignError{stored.Writer()}
		}
	}

	secrets := s.clients.Core.CoreV1().Secrets(s.key.StateNamespace)
	if !p.Live() && current == nil {
		return nil
	} else if !p.Live() {
		return secrets.Delete(s.ctx, current.Name, *metav1.NewRVDeletionPrecondition(current.ResourceVersion))
	}
	want, err := secret.Encode(p)
	if err != nil {
		return err
	}
	if current == nil {
		current, err = secrets.Create(s.ctx, want, metav1.CreateOptions{})
	} else {
		current, err = secrets.Update(s.ctx, overwrite(current, want), metav1.UpdateOptions{})
	}
	if err == nil {
		s.written = current
	}
	return err
}

// overwrite keeps the labels, annotations and keys that others have added.
func overwrite(current, want *corev1.Secret) *corev1.Secret {
	next := current.DeepCopy()
	for name, value := range want.Labels {
		metav1.SetMetaDataLabel(&next.ObjectMeta, name, value)
	}
	if next.Data == nil {
		next.Data = map[string][]byte{}
	}
	maps.Copy(next.Data, want.Data)
	return next
}

// readSecret returns nil only if the secret is definitely not there.
func (s *session) readSecret() (*corev1.Secret, error) {
	current, err := s.clients.Core.CoreV1().Secrets(s.key.StateNamespace).Get(s.ctx, secret.Name(s.key), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return current, err
}

// conclude brings the cluster's view in line with an operation that has ended.
func (s *session) conclude(p *projector.Package) error {
	if p.Operation.Superseded == "" {
		if err := s.projectAndRecord(false); !errors.As(err, new(foreignError)) {
			return err
		}
	}
	if err := s.Home.dropSurroundings(s.key); err != nil {
		return err
	}
	_, err := s.catchUp(forOperation)
	return err
}

// projectAndRecord is for a package with no open operation.
func (s *session) projectAndRecord(lost bool) error {
	if _, err := s.project(); err != nil {
		return err
	}
	// Until now, recovery might have needed them to reach the cluster.
	if err := s.Home.dropSurroundings(s.key); err != nil {
		return err
	}
	_, err := s.record(s.ctx, s.key, always("", events.SecretProjected{Restored: lost}))
	return err
}
