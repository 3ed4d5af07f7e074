package history

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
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

	seen *metav1.ObjectMeta
}

// Newest reads a release's newest revision, whoever wrote it.
func (s *Store) Newest(ctx context.Context, name events.Release) (Newest, error) {
	h, err := s.Read(ctx, name)
	if err == nil {
		err = h.CheckLatest()
	}
	if err != nil {
		return Newest{}, err
	}
	latest := h.Latest()
	if latest == nil {
		return Newest{}, fmt.Errorf("%w %s", errNoRelease, name)
	}
	n := Newest{seen: latest.record, Chart: strings.TrimSpace(latest.Metadata().Name + " " + latest.Metadata().Version)}
	n.Record, _ = ReadRecord(*latest.record)
	n.Status = latest.Info.Status.String()
	return n, nil
}

// MarkFailed changes the status and the description of a revision, provided that
// nobody else has written to it. It keeps the fields that a later Helm has given the record.
func (s *Store) MarkFailed(ctx context.Context, n Newest, description string) error {
	secrets := s.secrets(n.seen.Namespace)
	var payload []byte
	err := cluster.Retry(ctx, func() error {
		secret, err := currentRecord(ctx, secrets, n.seen.Name)
		switch {
		case err != nil:
			return err
		case payload != nil && bytes.Equal(secret.Data[payloadKey], payload):
			return nil // an earlier attempt has landed, and got no answer
		case secret.ResourceVersion != n.seen.ResourceVersion:
			return errMoved
		}
		if payload, err = amend(secret, release.StatusFailed, description); err != nil {
			return fmt.Errorf("rewrite the record %s/%s: %w", secret.Namespace, secret.Name, err)
		}
		secret.Data[payloadKey] = payload
		secret.Labels["status"] = release.StatusFailed.String()
		secret.Labels["modifiedAt"] = strconv.FormatInt(time.Now().Unix(), 10)
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		return err
	})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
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
	text, _ := json.Marshal(record)
	return fitting(func(how compression) ([]byte, error) { return gzipStream{}.payload(text, how), nil })
}
