package health

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/decklog/decklog/events"
)

const (
	rewatchDelay = 250 * time.Millisecond
	// named is how many objects a summary names.
	named = 5
)

// Subject is an object to wait for.
type Subject struct {
	events.Object
	Client dynamic.ResourceInterface
	// Seen is the object as the server last returned it, if known. One that
	// already satisfies the judge costs no request.
	Seen *unstructured.Unstructured
	// UID, if set, makes another object of the same name count as absent.
	UID types.UID
}

// Pending is an object that a wait is not done with.
type Pending struct {
	events.Object
	Missing    string
	Finalizers []string
}

// UnfinishedError is returned when the context ends before the wait does.
type UnfinishedError struct {
	Pending []Pending
	// Cause is that of the context.
	Cause error
}

func (e *UnfinishedError) Error() string {
	return fmt.Sprintf("%v while waiting for %s", e.Cause, summary(e.Pending))
}

func (e *UnfinishedError) Unwrap() error { return e.Cause }

// Wait returns once the judge is content with every subject. It tells progress
// what is missing whenever that changes, and outlasts an API server's outage.
func Wait(ctx context.Context, subjects []Subject, judge Judge, progress func(string)) error {
	b := &board{entries: make([]Pending, len(subjects)), progress: progress}
	group, watching := errgroup.WithContext(ctx)
	for i, subject := range subjects {
		if subject.Seen != nil {
			if missing, err := judge(subject.Seen); missing == "" && err == nil {
				continue
			}
		}
		group.Go(func() error {
			return subject.follow(watching, judge, func(p Pending) { b.set(i, p) })
		})
	}
	err := group.Wait()
	if err != nil && ctx.Err() != nil {
		return &UnfinishedError{Pending: b.pending(), Cause: context.Cause(ctx)}
	}
	return err
}

// follow lists and watches one object until the judge has a verdict.
func (s Subject) follow(ctx context.Context, judge Judge, report func(Pending)) error {
	var verdict error
	settled := func(obj *unstructured.Unstructured) bool {
		if obj != nil && s.UID != "" && obj.GetUID() != s.UID {
			obj = nil
		}
		pending := Pending{Object: s.Object}
		if pending.Missing, verdict = judge(obj); obj != nil {
			pending.Finalizers = obj.GetFinalizers()
		}
		report(pending)
		return pending.Missing == ""
	}
	for {
		done, err := s.watch(ctx, settled)
		switch {
		case done && verdict != nil:
			return fmt.Errorf("%s: %w", s.Object, verdict)
		case done:
			return nil
		case apierrors.IsForbidden(err):
			return err
		case err != nil && ctx.Err() == nil:
			report(Pending{Object: s.Object, Missing: "cannot be read: " + err.Error()})
		}
		select {
		case <-time.After(rewatchDelay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// watch feeds settled until it returns true or the watch ends.
func (s Subject) watch(ctx context.Context, settled func(*unstructured.Unstructured) bool) (bool, error) {
	opts := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", s.Name).String()}
	list, err := s.Client.List(ctx, opts)
	switch {
	case apierrors.IsNotFound(err): // the kind itself has gone
		return settled(nil), nil
	case err != nil:
		return false, err
	case len(list.Items) == 0 && settled(nil), len(list.Items) > 0 && settled(&list.Items[0]):
		return true, nil
	}
	opts.ResourceVersion = list.GetResourceVersion()
	watcher, err := s.Client.Watch(ctx, opts)
	if err != nil {
		return false, err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		obj, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error {
			break
		}
		if event.Type == watch.Deleted {
			obj = nil
		}
		if settled(obj) {
			return true, nil
		}
	}
	return false, nil
}

// board gathers what the watches of one wait have seen.
type board struct {
	mu       sync.Mutex
	entries  []Pending
	shown    string
	progress func(string)
}

func (b *board) set(i int, p Pending) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.entries[i] = p
	if pending := b.pending(); len(pending) > 0 && summary(pending) != b.shown {
		b.shown = summary(pending)
		b.progress(b.shown)
	}
}

func (b *board) pending() []Pending {
	var pending []Pending
	for _, entry := range b.entries {
		if entry.Missing != "" {
			pending = append(pending, entry)
		}
	}
	return pending
}

func summary(pending []Pending) string {
	if len(pending) == 0 {
		return "the API server"
	}
	var parts []string
	for _, p := range pending[:min(len(pending), named)] {
		parts = append(parts, fmt.Sprintf("%s (%s)", p.Object, p.Missing))
	}
	if len(pending) > named {
		parts = append(parts, fmt.Sprintf("and %d more", len(pending)-named))
	}
	return strings.Join(parts, ", ")
}
