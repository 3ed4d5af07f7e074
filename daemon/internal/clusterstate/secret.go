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
	err = cluster.Retry(ctx, func() error {
		return retry.OnError(retry.DefaultRetry, raced, func() (err error) {
			shown.Outlook, err = s.writeSecret(ctx, p)
			return err
		})
	})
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

// writeSecret stores a package's secret with its generations, or deletes it if the package is gone. It returns the outlook that the secret has.
func (s *Store) writeSecret(ctx context.Context, p *projector.Package) (none projector.Outlook, err error) {
	current, written := s.secret, s.secret != nil
	s.secret = nil // after a failure, the next try reads it again
	if current == nil {
		current, err = s.readSecret(ctx)
		if err != nil {
			return none, err
		}
		if stored, err := s.foreign(ctx, p, current); err != nil {
			return none, err
		} else if stored != nil {
			return none, engine.SupersededError{Writer: stored.Writer()}
		}
	}

	secrets := s.Clients.Core.CoreV1().Secrets(s.Key.StateNamespace)
	if !p.Live() && current == nil {
		return none, nil
	} else if !p.Live() {
		return none, secrets.Delete(ctx, current.Name, *metav1.NewRVDeletionPrecondition(current.ResourceVersion))
	}
	want, outlook, err := secret.EncodeOver(p, current)
	if err != nil {
		return none, err
	}
	if err := s.addGenerations(ctx, want, current, p, written); err != nil {
		return none, err
	}
	if current == nil {
		current, err = secrets.Create(ctx, want, metav1.CreateOptions{})
	} else {
		current, err = secrets.Update(ctx, overwrite(current, want), metav1.UpdateOptions{})
	}
	if err != nil {
		return none, err
	}
	s.secret = current
	return outlook, nil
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
