package object

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/decklog/decklog/daemon/internal/kube/health"
	"github.com/decklog/decklog/daemon/internal/kube/merge"
	"github.com/decklog/decklog/daemon/internal/parallel"
	"github.com/decklog/decklog/daemon/internal/retry"
)

const (
	// slowDeletion is how long a workload may take to go before its dependents are looked at.
	slowDeletion = time.Second
	// dependentsPoll is how often they are looked at again.
	dependentsPoll = 2 * time.Second
)

// Delete asks for the deletion of exactly the object that was seen. A workload goes only after its
// pods. Other kinds are left to the background, as the garbage collector is slow to learn of new ones.
func (c *Client) Delete(ctx context.Context, s health.Subject) error {
	if isWorkload(s) {
		return deleteObject(ctx, s, metav1.DeletePropagationForeground)
	}
	return deleteObject(ctx, s, metav1.DeletePropagationBackground)
}

// DeleteByKind deletes objects in their order, but as in Helm those of one kind in parallel. Aggregated roles count as a kind of their own.
func (c *Client) DeleteByKind(ctx context.Context, subjects []health.Subject) error {
	type batch struct {
		kind       schema.GroupKind
		aggregated bool
	}
	for ofKind := range runsOf(subjects, func(s health.Subject) batch { return batch{KindOf(s.Object), merge.IsAggregatedRole(s.Seen)} }) {
		if err := cmp.Or(Each(ofKind, func(s health.Subject) error { return c.Delete(ctx, s) })...); err != nil {
			return err
		}
	}
	return nil
}

// MayLinger reports whether an object, as it was seen, can still be there once the server has taken its deletion.
func MayLinger(s health.Subject) bool {
	return isWorkload(s) || s.Kind == "Pod" || IsCRD(s.Object) || IsCustom(s.Object) || len(s.Seen.GetFinalizers()) > 0
}

func isWorkload(s health.Subject) bool { return s.Group == "apps" || s.Group == "batch" }

func deleteObject(ctx context.Context, s health.Subject, propagation metav1.DeletionPropagation) error {
	err := s.Client.Delete(ctx, s.Name, metav1.DeleteOptions{PropagationPolicy: &propagation, Preconditions: &metav1.Preconditions{UID: &s.UID}})
	if err == nil || apierrors.IsNotFound(err) || IsRetryable(err) && isDeleted(ctx, s) {
		return nil
	}
	return fmt.Errorf("delete %s: %w", s.Object, err)
}

// isDeleted reports whether the object that was seen is certain to be gone or going,
// as it is if a deletion has landed whose answer was an error.
func isDeleted(ctx context.Context, s health.Subject) bool {
	live, err := s.Client.Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return isAbsent(err)
	}
	return live.GetUID() != s.UID || live.GetDeletionTimestamp() != nil
}

// DeleteAndWait deletes objects, and waits for them but not for their dependents.
func (c *Client) DeleteAndWait(ctx context.Context, subjects ...health.Subject) error {
	for _, s := range subjects {
		if s.Seen != nil && s.Seen.GetDeletionTimestamp() != nil {
			continue
		}
		if err := c.Retry(ctx, func() error { return deleteObject(ctx, s, metav1.DeletePropagationBackground) }); err != nil {
			return err
		}
	}
	return c.Await(ctx, subjects, health.Gone, nil, 0)
}

// AwaitGone waits until deleted objects no longer exist. If a workload is slow to
// go, the wait also names its pods that a finalizer holds, and lets it go once
// it has no pods: a dead webhook would keep the garbage collector from doing so.
func (c *Client) AwaitGone(ctx context.Context, subjects []health.Subject) error {
	if !slices.ContainsFunc(subjects, isWorkload) {
		return c.Await(ctx, subjects, health.Gone, nil, 0)
	}
	briefly, cancel := context.WithTimeout(ctx, slowDeletion)
	defer cancel()
	err := c.Await(briefly, subjects, health.Gone, nil, 0)
	if !errors.As(err, new(*health.UnfinishedError)) || ctx.Err() != nil {
		return err
	}

	workloads := slices.DeleteFunc(slices.Clone(subjects), func(s health.Subject) bool { return !isWorkload(s) })
	meanwhile, stop := context.WithCancel(ctx)
	releasing := parallel.NewGroup(1)
	releasing.Go(func() error {
		for ; meanwhile.Err() == nil; _ = retry.Pause(meanwhile, dependentsPoll) {
			c.releaseEmptyWorkloads(meanwhile, workloads)
		}
		return nil
	})
	err = c.Await(ctx, slices.Concat(subjects, c.heldPods(ctx, workloads)), health.Gone, nil, 0)
	stop()
	return cmp.Or(releasing.Wait(), err)
}
