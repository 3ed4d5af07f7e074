// Package home is the folder that holds a ledger: the state that the ledger
// folds to, appending to it, and the locks and files of those who share it.
package home

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/projector"
)

// Home is an open home.
type Home struct {
	Dir    string
	Ledger *ledger.Ledger
	memo   projector.Memo
	// incomplete says why the home's folders could not be made.
	incomplete error
}

// create makes the folders of a home if need be, and returns its absolute path.
func create(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", badinput.Mark(err)
	}
	if err := os.MkdirAll(runDir(dir), 0o700); err != nil {
		return "", badinput.Errorf("cannot use %s as decklog's home: %w; choose another with --home or DECKLOG_HOME", dir, err)
	}
	return dir, nil
}

// NATSDir returns the folder of the embedded NATS server of the home in dir.
func NATSDir(dir string) string { return filepath.Join(dir, "nats") }

// Open opens the home in dir, and creates it if need be. One that may not be written can still be read, even if it has no ledger.
func Open(ctx context.Context, dir string) (*Home, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, badinput.Mark(err)
	}
	h := &Home{Dir: dir}
	_, h.incomplete = create(dir)
	if h.Ledger, err = ledger.Open(ctx, dir, h.projection()); err != nil {
		return nil, cmp.Or(h.incomplete, err)
	}
	return h, nil
}

// Writable returns nil if this process may change the home, and otherwise why not.
func (h *Home) Writable() error {
	if err := h.Ledger.Writable(); err != nil {
		return badinput.Errorf("%w; make it writable, or choose another home with --home or DECKLOG_HOME", err)
	}
	return h.incomplete
}

var _ ledger.StagedFold = (*projector.Fold)(nil)

func (h *Home) projection() ledger.Projection {
	return ledger.Projection{
		Version: projector.Version,
		New:     func(get func(string) []byte) ledger.Fold { return h.memo.NewFold(get) },
	}
}

// Package returns the current state of a package.
func (h *Home) Package(ctx context.Context, key events.Key) (p *projector.Package, err error) {
	err = h.Ledger.View(ctx, func(v *ledger.View) (err error) {
		p, err = h.Load(v, key)
		return err
	})
	return p, err
}

// Read answers a query of the projector's from a home's current state.
func Read[T any](ctx context.Context, h *Home, query func(projector.Store) (T, error)) (T, error) {
	var answer T
	err := h.Ledger.View(ctx, func(v *ledger.View) (err error) {
		answer, err = query(v)
		return err
	})
	return answer, err
}

// Packages returns the current state of the packages that a filter selects.
func (h *Home) Packages(ctx context.Context, f projector.Filter) ([]*projector.Package, error) {
	return Read(ctx, h, func(s projector.Store) ([]*projector.Package, error) { return projector.List(s, f) })
}

// Summaries is like [Home.Packages], and far cheaper for many.
func (h *Home) Summaries(ctx context.Context, f projector.Filter) ([]*projector.Summary, error) {
	return Read(ctx, h, func(s projector.Store) ([]*projector.Summary, error) { return projector.Summaries(s, f) })
}

// Keys lists the packages that a filter selects, less those whose removal is complete.
func (h *Home) Keys(ctx context.Context, f projector.Filter) ([]events.Key, error) {
	known, err := h.Summaries(ctx, f)
	var keys []events.Key
	for _, p := range known {
		if p.Live || p.Unfinished {
			keys = append(keys, p.Key)
		}
	}
	return keys, err
}

// Load returns the state of a package in a view of the ledger.
func (h *Home) Load(v *ledger.View, key events.Key) (*projector.Package, error) {
	return h.memo.Load(v, key)
}

// Peek is like Load, and copies nothing. The state is shared, so the caller must not change it.
func (h *Home) Peek(v *ledger.View, key events.Key) (*projector.Package, error) {
	return h.memo.Peek(v, key)
}

// Generations returns the content of some of a package's good generations.
func (h *Home) Generations(ctx context.Context, key events.Key, wanted ...projector.Generation) ([]events.Generation, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	return projector.ReplayGenerations(h.Ledger.Events(ctx, ledger.Query{Package: key.Package}), key, h.Ledger.ID(), wanted)
}

// Closed reports whether the ledger holds an operation's final event.
func (h *Home) Closed(ctx context.Context, operation string) (bool, error) {
	_, found, err := h.eventOf(ctx, operation, events.TypeOperationFinished)
	return found, err
}

// PackageOf returns the package of an operation, and whether that is in the ledger.
func (h *Home) PackageOf(ctx context.Context, operation string) (events.Key, bool, error) {
	start, found, err := h.eventOf(ctx, operation, events.TypeOperationStarted)
	return start.Key, found, err
}

// eventOf returns an operation's first event of a type, and whether it has one.
func (h *Home) eventOf(ctx context.Context, operation string, kind events.Type) (events.Event, bool, error) {
	if operation == "" {
		return events.Event{}, false, nil
	}
	for e, err := range h.Ledger.Events(ctx, ledger.Query{Operation: operation, Type: kind}) {
		if err != nil {
			return events.Event{}, false, fmt.Errorf("look up operation %s: %w", operation, err)
		}
		return e, true, nil
	}
	return events.Event{}, false, nil
}
