package team

import (
	"context"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/ledger/mirror"
)

// The Secrets in the state namespace that lead to a stream. They differ only in their tokens.
const (
	// PublisherSecret has the token with which to publish and read.
	PublisherSecret = "decklog-stream"
	// ReaderSecret has the token with which only to read.
	ReaderSecret = "decklog-stream-reader"
)

// The chart sets these annotations.
const (
	namespaceAnnotation = "decklog.dev/namespace"
	podAnnotation       = "decklog.dev/pod"
	volatileAnnotation  = "decklog.dev/volatile"
)

// The daemon sets these. Since they are in no manifest, no upgrade resets them and no tool takes them for drift.
const (
	portAnnotation  = "decklog.dev/port"
	movedAnnotation = "decklog.dev/moved-to"
	tokenKey        = "token"
)

// entry is what one of the Secrets says.
type entry struct {
	read           time.Time
	namespace, pod string
	volatile       bool
	// readOnly is set if the user may get only the [ReaderSecret].
	readOnly bool
	// port and token are zero until the daemon has run.
	port    int32
	token   string
	movedTo string
}

func parseEntry(secret *corev1.Secret) (*entry, error) {
	notes := secret.Annotations
	e := &entry{
		read: time.Now(), namespace: notes[namespaceAnnotation], pod: notes[podAnnotation], volatile: notes[volatileAnnotation] == "true",
		readOnly: secret.Name == ReaderSecret, token: string(secret.Data[tokenKey]), movedTo: notes[movedAnnotation],
	}
	if len(validation.IsDNS1123Label(e.namespace)) > 0 || len(validation.IsDNS1123Subdomain(e.pod)) > 0 {
		return nil, fmt.Errorf("the Secret %s/%s names no pod; install the daemon's chart again", secret.Namespace, secret.Name)
	}
	if port, err := strconv.ParseUint(notes[portAnnotation], 10, 16); err == nil {
		e.port = int32(port)
	}
	return e, nil
}

// name says where the stream is, for messages.
func (e *entry) name(at Place) string {
	return fmt.Sprintf("pod %s/%s of %s", e.namespace, e.pod, at.Cluster.Target.Server)
}

// readEntry returns nil if the place has no stream.
func (at Place) readEntry(ctx context.Context, limit time.Duration) (*entry, error) {
	var secret *corev1.Secret
	err := at.Cluster.Within(ctx, limit, func(ctx context.Context, clients *cluster.Clients) (err error) {
		secrets := clients.Core.CoreV1().Secrets(at.StateNamespace)
		secret, err = secrets.Get(ctx, PublisherSecret, metav1.GetOptions{})
		if apierrors.IsForbidden(err) {
			secret, err = secrets.Get(ctx, ReaderSecret, metav1.GetOptions{})
		}
		return err
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsForbidden(err):
		return nil, forbidden(fmt.Sprintf("get on the Secret %s, or on %s to read only,", PublisherSecret, ReaderSecret), at.StateNamespace)
	case err != nil:
		return nil, fmt.Errorf("read the Secret %s/%s at %s: %w", at.StateNamespace, PublisherSecret, at.Cluster.Target.Server, err)
	}
	return parseEntry(secret)
}

// forbidden returns the error for a permission that the user lacks.
func forbidden(grant, namespace string) error {
	return fmt.Errorf("%w: you need %s in the namespace %s; the daemon's chart grants that to the subjects in team.publishers and team.readers",
		mirror.ErrForbidden, grant, namespace)
}
