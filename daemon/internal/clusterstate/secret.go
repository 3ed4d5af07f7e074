package clusterstate

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/engine"
	"github.com/decklog/decklog/daemon/internal/inventory"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/secret"
)

// Project makes the package secret and the Package resource match the current state,
// and returns what they show. Each write is a compare-and-swap.
func (s *Store) Project(ctx context.Context) (projector.Shown, error) {
	return s.project(ctx, func(*projector.Package) projector.Outlook { return projector.Outlook{} })
}

// ProjectAhead implements [Projection].
func (s *Store) ProjectAhead(ctx context.Context) (projector.Shown, error) {
	return s.project(ctx, (*projector.Package).Outlook)
}

func (s *Store) project(ctx context.Context, outlookOf func(*projector.Package) projector.Outlook) (projector.Shown, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := s.Home.Package(ctx, s.Key)
	if err != nil {
		return projector.Shown{}, err
	}
	p = s.Home.Unsealed(p)
	raced := func(err error) bool {
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	}
	shown := projector.Shown{State: p}
	var want *corev1.Secret
	if p.Live() {
		want, shown.Outlook, err = secret.EncodeAhead(p, outlookOf(p))
	}
	if err == nil {
		err = cluster.Retry(ctx, func() error {
			return retry.OnError(retry.DefaultRetry, raced, func() error { return s.writeSecret(ctx, p, want) })
		})
	}
	if err != nil {
		err = inventory.ExplainForbidden(err, s.Key.StateNamespace)
		return projector.Shown{}, fmt.Errorf("write the package secret %s/%s: %w", s.Key.StateNamespace, secret.Name(s.Key), err)
	}
	if err := s.SyncResource(ctx, p); err != nil && !p.Live() {
		return projector.Shown{}, err // its finalizer must not be left behind
	} else if err != nil {
		s.Warn(err.Error())
	}
	return shown, nil
}

// writeSecret stores a package's encoded secret with its generations, or deletes the secret if want is nil.
func (s *Store) writeSecret(ctx context.Context, p *projector.Package, want *corev1.Secret) (err error) {
	current, written := s.secret, s.secret != nil
	s.secret = nil // after a failure, the next try reads it again
	if current == nil {
		current, err = s.readSecret(ctx)
		if err != nil {
			return err
		}
		if stored, err := s.foreign(ctx, p, current); err != nil {
			return err
		} else if stored != nil {
			return engine.SupersededError{Writer: stored.Writer()}
		}
	}

	secrets := s.Clients.Core.CoreV1().Secrets(s.Key.StateNamespace)
	if want == nil && current == nil {
		return nil
	} else if want == nil {
		return secrets.Delete(ctx, current.Name, *metav1.NewRVDeletionPrecondition(current.ResourceVersion))
	}
	if err := s.addGenerations(ctx, want, current, p, written); err != nil {
		return err
	}
	if current == nil {
		current, err = secrets.Create(ctx, want, metav1.CreateOptions{})
	} else {
		current, err = secrets.Update(ctx, overwrite(current, want), metav1.UpdateOptions{})
	}
	if err == nil {
		s.secret = current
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
func (s *Store) readSecret(ctx context.Context) (*corev1.Secret, error) {
	current, err := s.Clients.Core.CoreV1().Secrets(s.Key.StateNamespace).Get(ctx, secret.Name(s.Key), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return current, err
}
