// Package ledger is decklog's append-only, hash-chained log, kept in a bbolt
// file that any number of processes share.
//
// bbolt locks its file from Open to Close, so nothing here keeps it open: each
// read and each commit takes a lock on a side file, opens, works and closes.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// Format is the version of the file that this package writes. It reads each earlier one, and raises it with
// the first append. In format 2 events hold masked commands, which a reader of format 1 would run.
const Format = 2

// File returns the path of the ledger in a folder.
func File(dir string) string { return filepath.Join(dir, "ledger.db") }

var (
	// ErrDamaged is wrapped by every error that means the file cannot be trusted.
	ErrDamaged = errors.New("the ledger is damaged")
	// ErrNewerFormat is returned for a file from a later decklog, which is left untouched.
	ErrNewerFormat = errors.New("the ledger was written by a newer decklog")
	// ErrReplaced is wrapped once another file has taken the ledger's place.
	ErrReplaced = errors.New("replaced by another ledger while in use")
	// ErrBusy is returned when another process keeps the file locked.
	ErrBusy = errors.New("the ledger is locked")
)

// Fold derives documents from events. It reads the documents as they stood
// through the function that it was made with.
type Fold interface {
	Apply(events.Event) error
	// Changes returns the documents that Apply changed. Nil deletes one.
	Changes() (map[string][]byte, error)
}

// StagedFold is a [Fold] that can use several cores on a long run of events.
type StagedFold interface {
	Fold
	// Stage does the part of Apply that depends on the event alone, and returns
	// the rest. It may be called at any time, from any goroutine.
	Stage(events.Event) (apply func() error)
}

// Projection is the state that a ledger keeps beside its events, updated in
// the transaction of each append.
type Projection struct {
	// Version changes whenever the fold does. The state is then derived again.
	Version string
	New     func(get func(key string) []byte) Fold
}

func (p Projection) stateName() []byte { return []byte(statePrefix + "/" + p.Version) }

// Ledger is a handle on the file. It holds no resources, and is safe for
// concurrent use.
type Ledger struct {
	path       string
	id         string
	projection Projection
	appends    appendQueue
	memory     atomic.Pointer[memoryState]
	// absent is set if there is no file, and says why none could be created.
	absent error
}

// Open returns the ledger in dir, and creates an empty one if there is none. Where
// that is not allowed, the ledger reads as empty, has no id, and is not [Ledger.Writable].
// Derived data that is missing or outdated is derived again on first use.
func Open(ctx context.Context, dir string, projection Projection) (*Ledger, error) {
	l := &Ledger{path: File(dir), projection: projection}
	if _, err := os.Stat(l.path); errors.Is(err, fs.ErrNotExist) {
		if err := l.create(ctx); isUnwritable(err) {
			l.absent = fmt.Errorf("cannot write to %s: %w", dir, err)
			return l, nil
		} else if err != nil {
			return nil, fmt.Errorf("create the ledger in %s: %w", dir, err)
		}
	}
	err := l.transact(ctx, filelock.Shared, func(v *View) error {
		l.id = string(v.meta().Get(keyID))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// ID returns the name that tells this ledger from all others.
func (l *Ledger) ID() string { return l.id }

// Path returns the path of the file.
func (l *Ledger) Path() string { return l.path }

// Exists reports whether the ledger has a file. It lacks one only where none may be created.
func (l *Ledger) Exists() bool { return l.absent == nil }

// Writable returns nil if this process may append, and otherwise why not.
func (l *Ledger) Writable() error {
	if l.absent != nil {
		return l.absent
	}
	if err := unix.Access(l.path, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write to %s: %w", l.path, err)
	}
	return nil
}

// Last returns the mark of the newest event. Its head is zero if there is none.
func (l *Ledger) Last(ctx context.Context) (events.Mark, error) {
	last := events.Mark{Ledger: l.id}
	err := l.View(ctx, func(v *View) error {
		last.Head = v.Head()
		return nil
	})
	return last, err
}

// Holds reports whether the ledger has an event with that number and hash.
func (l *Ledger) Holds(ctx context.Context, head events.Head) (holds bool, err error) {
	err = l.View(ctx, func(v *View) error {
		holds = v.holds(head)
		return nil
	})
	return holds, err
}

func (l *Ledger) create(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	lock, err := l.lock(ctx, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Release()
	if _, err := os.Stat(l.path); err == nil {
		return nil
	}
	file, err := newTempFile(l.path)
	if err != nil {
		return err
	}
	defer file.discard()
	if err := file.finish(newID(), l.newDerivation()); err != nil {
		return err
	}
	return file.rename(l.path)
}
