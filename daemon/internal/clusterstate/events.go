package clusterstate

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/projector"
	"github.com/decklog/decklog/projector/resource"
	"github.com/decklog/decklog/projector/secret"
)

const (
	// maxQueuedEvents is how far the Kubernetes Events may fall behind before some are dropped.
	maxQueuedEvents = 1024
	// flushTimeout is how long the end of an operation waits for them.
	flushTimeout = 4 * time.Second
)

// eventRecorder posts an operation's Kubernetes Events, in order. The work never
// waits for one, and a failure is only a warning.
//
// client-go's recorder would not do: it cannot be flushed before the process
// exits, and it merges and drops the Events of a long removal.
type eventRecorder struct {
	store  *Store
	queue  chan *corev1.Event
	posted chan struct{}
	stop   context.CancelFunc
}

// Notifier implements [Projection].
func (s *Store) Notifier(ctx context.Context) (notify func(*projector.Operation, ...events.Event), flush func()) {
	ctx, stop := context.WithCancel(ctx)
	r := &eventRecorder{store: s, queue: make(chan *corev1.Event, maxQueuedEvents), posted: make(chan struct{}), stop: stop}
	go func() {
		defer close(r.posted)
		for event := range r.queue {
			err := parallel.Safely(func() error {
				event.InvolvedObject = s.involvedObject()
				_, err := s.Clients.Core.CoreV1().Events(event.Namespace).Create(ctx, event, metav1.CreateOptions{})
				return err
			})
			if err != nil && !apierrors.IsForbidden(err) && ctx.Err() == nil {
				r.warn(err.Error())
			}
		}
	}()
	return r.record, r.close
}

// record queues the Kubernetes Events that some of an operation's events call for.
func (r *eventRecorder) record(op *projector.Operation, appended ...events.Event) {
	for _, e := range appended {
		for _, event := range resource.Events(e, op) {
			select {
			case r.queue <- &event:
			default:
				r.warn("they have fallen too far behind")
			}
		}
	}
}

// close returns once all that was queued has been posted, or given up on.
func (r *eventRecorder) close() {
	close(r.queue)
	select {
	case <-r.posted:
	case <-time.After(flushTimeout):
		r.warn("the API server has not taken them within " + flushTimeout.String())
	}
	r.stop()
	<-r.posted
}

func (r *eventRecorder) warn(why string) { r.store.Warn("cannot post Kubernetes Events: " + why) }

// involvedObject is what the Events are about: the Package resource, or the secret where there is none.
func (s *Store) involvedObject() corev1.ObjectReference {
	s.mu.Lock()
	defer s.mu.Unlock()
	about := corev1.ObjectReference{APIVersion: "v1", Kind: "Secret", Namespace: s.Key.StateNamespace, Name: secret.Name(s.Key)}
	if r := s.resource; r != nil {
		about.APIVersion, about.Kind, about.Name, about.UID = r.APIVersion, r.Kind, r.Name, r.UID
	} else if s.secret != nil {
		about.UID = s.secret.UID
	}
	return about
}
