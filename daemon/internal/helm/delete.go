package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/decklog/decklog/daemon/internal/health"
	"github.com/decklog/decklog/events"
)

const (
	// slowDeletion is how long a workload may take to go before its dependents are looked at.
	slowDeletion = time.Second
	// dependentsPoll is how often they are looked at again.
	dependentsPoll = 2 * time.Second
)

// delete asks for the deletion of exactly the object that was seen. A workload
// goes only after its pods. Other kinds are left to the background, as the
// garbage collector is slow to learn of new ones.
func (w *work) delete(s health.Subject) error {
	if isWorkload(s) {
		return deleteObject(w.ctx, s, metav1.DeletePropagationForeground)
	}
	return deleteObject(w.ctx, s, metav1.DeletePropagationBackground)
}

// deleteByKind deletes objects in their order, but as in Helm those of one kind side by side.
func (w *work) deleteByKind(subjects []health.Subject) error {
	for len(subjects) > 0 {
		count := 1
		for count < len(subjects) && kindOf(subjects[count].Object) == kindOf(subjects[0].Object) {
			count++
		}
		errs := make([]error, count)
		sideBySide(count, func(i int) { errs[i] = w.delete(subjects[i]) })
		if err := cmp.Or(errs...); err != nil {
			return err
		}
		subjects = subjects[count:]
	}
	return nil
}

func isWorkload(s health.Subject) bool { return s.Group == "apps" || s.Group == "batch" }

func deleteObject(ctx context.Context, s health.Subject, propagation metav1.DeletionPropagation) error {
	err := s.Client.Delete(ctx, s.Name, metav1.DeleteOptions{PropagationPolicy: &propagation, Preconditions: &metav1.Preconditions{UID: &s.UID}})
	if err == nil || apierrors.IsNotFound(err) || mayPass(err) && isDeleted(ctx, s) {
		return nil
	}
	return fmt.Errorf("delete %s: %w", s.Object, err)
}

// isDeleted reports whether the object that was seen is certain to be gone or going,
// as it is if a deletion has landed whose answer was an error.
func isDeleted(ctx context.Context, s health.Subject) bool {
	live, err := s.Client.Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return isAbsence(err)
	}
	return live.GetUID() != s.UID || live.GetDeletionTimestamp() != nil
}

// deleteAtOnce deletes objects, and waits for them but not for their dependents.
func (w *work) deleteAtOnce(subjects ...health.Subject) error {
	for _, s := range subjects {
		if s.Seen != nil && s.Seen.GetDeletionTimestamp() != nil {
			continue
		}
		if err := w.persist(func() error { return deleteObject(w.ctx, s, metav1.DeletePropagationBackground) }); err != nil {
			return err
		}
	}
	return w.waiter().Wait(w.ctx, subjects, health.Gone)
}

// awaitGone waits until deleted objects no longer exist. If a workload is slow to
// go, the wait also names its pods that a finalizer holds, and lets it go once
// it has no pods: a dead webhook would keep the garbage collector from doing so.
func (w *work) awaitGone(subjects []health.Subject) error {
	if !slices.ContainsFunc(subjects, isWorkload) {
		return w.waiter().Wait(w.ctx, subjects, health.Gone)
	}
	briefly, cancel := context.WithTimeout(w.ctx, slowDeletion)
	defer cancel()
	err := w.waiter().Wait(briefly, subjects, health.Gone)
	if !errors.As(err, new(*health.UnfinishedError)) || w.ctx.Err() != nil {
		return err
	}

	workloads := slices.DeleteFunc(slices.Clone(subjects), func(s health.Subject) bool { return !isWorkload(s) })
	var releasing sync.WaitGroup
	defer releasing.Wait()
	ctx, stop := context.WithCancel(w.ctx)
	defer stop()
	releasing.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) { w.releaseEmptyWorkloads(ctx, workloads) }, dependentsPoll)
	})
	return w.waiter().Wait(w.ctx, slices.Concat(subjects, w.heldPods(workloads)), health.Gone)
}

// deleteCommand spells the deletion of an object for a person.
func deleteCommand(o events.Object) string { return "kubectl delete " + kubectlArguments(o) }

func kubectlArguments(o events.Object) string {
	if o.Namespace == "" {
		return o.Resource()
	}
	return o.Resource() + " -n " + o.Namespace
}
