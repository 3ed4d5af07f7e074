package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/events"
)

var (
	// errNoRelease is wrapped for a release of which Helm has no record.
	errNoRelease = errors.New("there is no release")
	// errMoved is wrapped for a record that has changed since it was read.
	errMoved = errors.New("it has changed since it was shown, so its writer may be alive")
)

// Newest is a release's newest revision, as it was read at one time.
type Newest struct {
	Record
	// Chart is the name and the version of its chart.
	Chart string

	secret *corev1.Secret
}

// Newest reads a release's newest revision, whoever wrote it.
func (c *Client) Newest(ctx context.Context, name events.Release) (Newest, error) {
	h, err := c.history(ctx, name)
	if err != nil {
		return Newest{}, err
	}
	if err := h.readable(); err != nil {
		return Newest{}, err
	}
	latest := h.latest()
	if latest == nil || h.records[latest.Version] == nil {
		return Newest{}, fmt.Errorf("%w %s", errNoRelease, name)
	}
	n := Newest{secret: h.records[latest.Version]}
	n.Record, _ = ReadRecord(n.secret.ObjectMeta)
	n.Status = latest.Info.Status.String()
	if latest.Chart != nil && latest.Chart.Metadata != nil {
		n.Chart = latest.Chart.Metadata.Name + " " + latest.Chart.Metadata.Version
	}
	return n, nil
}

// MarkFailed changes the status and the description of a revision, provided that
// nobody else has written to it. It keeps the fields that a later Helm has given the record.
func (c *Client) MarkFailed(ctx context.Context, n Newest, description string) error {
	secret := n.secret.DeepCopy()
	payload, err := amend(secret, release.StatusFailed, description)
	if err != nil {
		return fmt.Errorf("rewrite the record %s/%s: %w", secret.Namespace, secret.Name, err)
	}
	secret.Data[payloadKey] = payload
	secret.Labels["status"], secret.Labels["modifiedAt"] = release.StatusFailed.String(), strconv.FormatInt(time.Now().Unix(), 10)
	secrets := c.secrets(n.Release)
	err = cluster.Retry(ctx, func() error {
		_, err := secrets.Update(ctx, secret, metav1.UpdateOptions{})
		if !apierrors.IsConflict(err) {
			return err
		}
		// The change may be this very write, from a try that got no answer.
		current, err := currentRecord(ctx, secrets, secret.Name)
		if err == nil && !bytes.Equal(current.Data[payloadKey], payload) {
			return errMoved
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return errMoved
	}
	return err
}

// amend returns a record's payload with another status and description, and all else as it is.
func amend(secret *corev1.Secret, status release.Status, description string) ([]byte, error) {
	record, err := decodePayload[map[string]json.RawMessage](secret)
	if err != nil {
		return nil, err
	}
	var info map[string]json.RawMessage
	if err := json.Unmarshal(record["info"], &info); err != nil {
		return nil, err
	}
	// Strings, and what was just decoded, always encode.
	info["status"], _ = json.Marshal(status)
	info["description"], _ = json.Marshal(description)
	record["info"], _ = json.Marshal(info)
	return encodePayload(record)
}
