package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/daemon/internal/kube/object"
	"github.com/decklog/decklog/daemon/internal/retry"
	"github.com/decklog/decklog/events"
)

// A write that was sent can land at any later time, even after its process has died and been recovered. An update
// names the version of the record that it replaces, so the server refuses it once recovery has written there. A create
// can have no such condition. A record is therefore created as failed, which blocks no tool, and then made pending.

// recordManager is the field manager of Helm's records, whichever tool writes them.
const recordManager = "helm"

// Create stores a new revision, and adds it to the history. It may be called again after an error.
func (s *Store) Create(ctx context.Context, h *History, r *Revision) error {
	delete(r.Labels, "modifiedAt")
	delete(r.Labels, labelInherits)
	if len(r.Inherited.Values) > 0 {
		r.Labels[labelInherits] = "true"
	}
	reserved, err := s.reserve(ctx, h.Name, r)
	if err == nil {
		err = s.replace(ctx, &reserved.ObjectMeta, r, "createdAt")
	}
	if err != nil {
		return fmt.Errorf("store revision %d: %w", r.Version, err)
	}
	r.Labels = maps.Clone(r.record.Labels)
	h.Revisions = append(h.Revisions, r)
	return nil
}

// reserve creates a new revision's record as one that never started. It has the whole
// content, since Helm may roll back to a failed revision, or uninstall by its manifest.
func (s *Store) reserve(ctx context.Context, name events.Release, r *Revision) (*corev1.Secret, error) {
	r = r.Clone()
	r.SetStatus(release.StatusFailed, "Not started by decklog")
	secret, err := newSecret(r, "createdAt")
	if err != nil {
		return nil, err
	}
	secret.Labels[labelUnstarted] = "true"
	secrets := s.secrets(name.Namespace)
	created, err := secrets.Create(cluster.Uncompressed(ctx), secret, metav1.CreateOptions{FieldManager: recordManager})
	if !apierrors.IsAlreadyExists(err) {
		return created, err
	}
	existing, readErr := currentRecord(ctx, secrets, secret.Name)
	switch {
	case readErr != nil:
		return nil, readErr
	case !mayTakeOver(existing.Labels, secret.Labels):
		return nil, err
	}
	return existing, nil
}

// mayTakeOver reports whether a record that has the name of a new one may become that one, given the labels of both.
// It may if the same step wrote it and got no answer, or if an earlier owner of the package's Lease never started it.
func mayTakeOver(existing, wanted map[string]string) bool {
	same := func(label string) bool { return existing[label] == wanted[label] }
	if !same(labelRevision) || !same(labelPackage) {
		return false
	}
	return isUnstarted(existing) || same(labelOperation) && same(labelStep)
}

// Update stores a revision of the history as it now is.
func (s *Store) Update(ctx context.Context, r *Revision) error {
	return s.replace(ctx, r.record, r, "modifiedAt")
}

// SetStatus stores another status of a revision.
func (s *Store) SetStatus(ctx context.Context, r *Revision, status release.Status, description string) error {
	r.SetStatus(status, description)
	delete(r.Labels, labelUnstarted)
	if status == release.StatusSuperseded {
		r.Earlier, r.Receipts = nil, nil // only those of the deployed revision are read
	}
	if err := cluster.Retry(ctx, func() error { return s.Update(ctx, r) }); err != nil {
		return fmt.Errorf("mark revision %d of release %s/%s %s: %w", r.Version, r.record.Namespace, r.Name, status, err)
	}
	return nil
}

// Fence has the server refuse an update of a revision that a dead owner has sent, and that is still on its way: one
// that would mark it superseded or uninstalling. It leaves alone a revision that is nil, or is not the package's own.
func (s *Store) Fence(ctx context.Context, r *Revision) error {
	if !r.Is(release.StatusDeployed, release.StatusFailed) || !r.IsOf(s.key) {
		return nil
	}
	r.Labels[labelFenced] = labelValue(r.record.ResourceVersion)
	if err := cluster.Retry(ctx, func() error { return s.Update(ctx, r) }); err != nil {
		return fmt.Errorf("update revision %d of release %s: %w", r.Version, r.Name, err)
	}
	return nil
}

// replace gives a record a revision's content. As in Helm the last writer wins, but only one who is there to try again.
func (s *Store) replace(ctx context.Context, seen *metav1.ObjectMeta, r *Revision, timeLabel string) error {
	secret, err := newSecret(r, timeLabel)
	if err != nil {
		return err
	}
	secret.ResourceVersion = seen.ResourceVersion
	secrets := s.secrets(seen.Namespace)
	return retry.Policy{Retryable: apierrors.IsConflict, First: 10 * time.Millisecond, Attempts: 5}.Do(ctx, func() error {
		stored, err := secrets.Update(cluster.Uncompressed(ctx), secret, metav1.UpdateOptions{FieldManager: recordManager})
		if err == nil {
			r.record = new(stored.ObjectMeta)
			s.rewritten(r)
		}
		if !apierrors.IsConflict(err) {
			return err
		}
		current, readErr := currentRecord(ctx, secrets, secret.Name)
		switch {
		case readErr != nil:
			return readErr
		case current.UID != seen.UID:
			return fmt.Errorf("another writer has replaced the record %s/%s", current.Namespace, current.Name)
		}
		secret.ResourceVersion = current.ResourceVersion
		return err
	})
}

// currentRecord reads one record. It lists, because that is all the reading that Helm's records need a permission for.
func currentRecord(ctx context.Context, secrets typedcorev1.SecretInterface, name string) (*corev1.Secret, error) {
	list, err := secrets.List(ctx, metav1.SingleObject(metav1.ObjectMeta{Name: name}))
	switch {
	case err != nil:
		return nil, err
	case len(list.Items) == 0:
		return nil, apierrors.NewNotFound(corev1.Resource("secrets"), name)
	}
	return &list.Items[0], nil
}

// Delete deletes some records, which are given oldest first. The last goes after the others, so that the newest tells what is going on until the end.
func (s *Store) Delete(ctx context.Context, records []metav1.ObjectMeta) error {
	if len(records) == 0 {
		return nil
	}
	remove := func(record metav1.ObjectMeta) error {
		err := s.secrets(record.Namespace).Delete(ctx, record.Name, *metav1.NewPreconditionDeleteOptions(string(record.UID)))
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete the record %s/%s: %w", record.Namespace, record.Name, err)
		}
		return nil
	}
	last := len(records) - 1
	if err := cmp.Or(object.Each(records[:last], remove)...); err != nil {
		return err
	}
	return remove(records[last])
}
