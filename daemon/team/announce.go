package team

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/decklog/decklog/daemon/cluster"
	"github.com/decklog/decklog/ledger/mirror"
)

// announceInterval is how soon a Secret that has been replaced gets its token back.
const announceInterval = 5 * time.Second

// Announcer is the daemon's side: it completes the Secrets that the chart has made, and never creates one.
type Announcer struct {
	Host *mirror.Host
	// MovedTo is the address of the system to which the daemon forwards the stream, if it does.
	MovedTo string
	Log     *slog.Logger

	announced atomic.Bool
}

// Ready returns nil once others have been told how to reach the stream.
func (a *Announcer) Ready() error {
	if !a.announced.Load() {
		return errors.New("the team's stream has not been announced yet")
	}
	return nil
}

// Run keeps the Secrets at a place up to date until ctx ends. It logs each new reason for which it cannot.
func (a *Announcer) Run(ctx context.Context, at Place) {
	var logged string
	ticker := time.NewTicker(announceInterval)
	defer ticker.Stop()
	for {
		switch err := a.announce(ctx, at); {
		case ctx.Err() != nil:
			return
		case err == nil:
			logged = ""
			if !a.announced.Swap(true) {
				a.Log.Info("the team's stream is announced", "secret", at.StateNamespace+"/"+PublisherSecret)
			}
		case err.Error() != logged:
			logged = err.Error()
			a.Log.Warn("the team's stream is not announced", "error", err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (a *Announcer) announce(ctx context.Context, at Place) error {
	invitation, err := a.Host.Invitation(ctx)
	if err != nil {
		return err
	}
	return at.Cluster.Within(ctx, Patiently, func(ctx context.Context, clients *cluster.Clients) error {
		secrets := clients.Core.CoreV1().Secrets(at.StateNamespace)
		complete := func(name, token string) error {
			return retry.RetryOnConflict(retry.DefaultRetry, func() error {
				secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
				if err != nil {
					return fmt.Errorf("read the Secret that the daemon's chart makes: %w", err)
				}
				if next := completed(secret, invitation.Port, token, a.MovedTo); !equality.Semantic.DeepEqual(secret, next) {
					_, err = secrets.Update(ctx, next, metav1.UpdateOptions{FieldManager: "decklog-stream"})
				}
				return err
			})
		}
		return errors.Join(complete(ReaderSecret, invitation.ReaderToken), complete(PublisherSecret, invitation.PublisherToken))
	})
}

// completed returns a copy of one of the chart's Secrets, with what the daemon adds.
func completed(secret *corev1.Secret, port int, token, movedTo string) *corev1.Secret {
	next := secret.DeepCopy()
	next.Data = map[string][]byte{tokenKey: []byte(token)}
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, portAnnotation, strconv.Itoa(port))
	delete(next.Annotations, movedAnnotation)
	if movedTo != "" {
		next.Annotations[movedAnnotation] = movedTo
	}
	return next
}
