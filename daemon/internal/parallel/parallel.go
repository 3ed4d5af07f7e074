// Package parallel runs work in goroutines, and turns a panic in any of them into an error. One package's trouble
// then fails its own step, and not the process that serves the others.
package parallel

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Safely calls work, and returns its panic as an error.
func Safely(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug in decklog: panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// Group is an [errgroup.Group] whose goroutines run [Safely].
type Group struct{ group *errgroup.Group }

// NoLimit lets a group run any number of goroutines at once.
const NoLimit = -1

// NewGroup returns a group that runs at most limit goroutines at once.
func NewGroup(limit int) Group {
	group := new(errgroup.Group)
	group.SetLimit(limit)
	return Group{group}
}

// WithContext is [NewGroup] with a context that ends at the group's first error, or when Wait returns.
func WithContext(ctx context.Context, limit int) (Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	return Group{group}, ctx
}

// Go runs work in a new goroutine. It blocks while the group is at its limit.
func (g Group) Go(work func() error) {
	g.group.Go(func() error { return Safely(work) })
}

// Wait returns the first error, once all goroutines have ended.
func (g Group) Wait() error { return g.group.Wait() }

// Each calls work for every item, at most limit at once, whatever the other calls return.
// It returns the error of the earliest item that has one, so that the result does not depend on timing.
func Each[T any](limit int, items []T, work func(i int, item T) error) error {
	if len(items) == 1 {
		return Safely(func() error { return work(0, items[0]) })
	}
	errs := make([]error, len(items))
	group := NewGroup(limit)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = Safely(func() error { return work(i, item) })
			return nil
		})
	}
	return cmp.Or(group.Wait(), cmp.Or(errs...))
}
