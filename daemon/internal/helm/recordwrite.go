package helm

import (
	"context"
	"fmt"
	"maps"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

// A write that was sent can land at any later time, even after its process has died and been recovered. An update
// names the version of the record that it replaces, so the server refuses it once recovery has written there. A create
// can have no such condition. A record is therefore created as failed, which blocks no tool, and then made pending.

// create stores a new revision, and adds it to the history. It may be called again after an error.
func (h *history) create(ctx context.Context, rel *release.Release, more extras) error {
	delete(rel.Labels, "modifiedAt")
	delete(rel.Labels, labelInherits)
	if len(more.Inherited.Values) > 0 {
		rel.Labels[labelInherits] = "true"
	}
	record, err := h.reserve(ctx, payload{rel, more})
	if err == nil {
		record, err = h.replace(ctx, record, payload{rel, more}, "createdAt")
	}
	if err != nil {
		return fmt.Errorf("store revision %d: %w", rel.Version, err)
	}
	rel.Labels = maps.Clone(record.Labels)
	h.revisions, h.records[rel.Version], h.extras[rel.Version] = append(h.revisions, rel), record, more
	return nil
}

// reserve creates a new revision's record as one that never started. It has the whole
// content, since Helm may roll back to a failed revision, or uninstall by its manifest.
func (h *history) reserve(ctx context.Context, p payload) (*corev1.Secret, error) {
	p.Release = new(*p.Release)
	p.Info = new(*p.Info)
	p.SetStatus(release.StatusFailed, "Not started by decklog")
	record, err := newRecord(p, "createdAt")
	if err != nil {
		return nil, err
	}
	record.Labels[labelUnstarted] = "true"
	created, err := h.secrets.Create(ctx, record, metav1.CreateOptions{FieldManager: helmManager})
	if !apierrors.IsAlreadyExists(err) {
		return created, err
	}
	existing, readErr := currentRecord(ctx, h.secrets, record.Name)
	switch {
	case readErr != nil:
		return nil, readErr
	case !mayTakeOver(existing.Labels, record.Labels):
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

// update stores a revision of the history as it now is.
func (h *history) update(ctx context.Context, rel *release.Release) error {
	record, err := h.replace(ctx, h.records[rel.Version], payload{rel, h.extras[rel.Version]}, "modifiedAt")
	if err == nil {
		h.records[rel.Version] = record
	}
	return err
}

// replace gives a record other content. As in Helm the last writer wins, but only one who is there to try again.
func (h *history) replace(ctx context.Context, seen *corev1.Secret, p payload, timeLabel string) (stored *corev1.Secret, err error) {
	record, err := newRecord(p, timeLabel)
	if err != nil {
		return nil, err
	}
	record.ResourceVersion = seen.ResourceVersion
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		stored, err = h.secrets.Update(ctx, record, metav1.UpdateOptions{FieldManager: helmManager})
		if !apierrors.IsConflict(err) {
			return err
		}
		current, readErr := currentRecord(ctx, h.secrets, record.Name)
		switch {
		case readErr != nil:
			return readErr
		case current.UID != seen.UID:
			return fmt.Errorf("another writer has replaced the record %s/%s", current.Namespace, current.Name)
		}
		record.ResourceVersion = current.ResourceVersion
		return err
	})
	return stored, err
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
