// Package ledger is decklog's append-only, hash-chained log, kept in a bbolt
// file that any number of processes share.
//
// bbolt locks its file from Open to Close, so nothing here keeps it open: each
// read and each commit takes a lock on a side file, opens, works and closes.
package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

// Format is the version of the file layout that this package reads and writes.
const Format = 1

var (
	// ErrDamaged is wrapped by every error that means the file cannot be trusted.
	ErrDamaged = errors.New("the ledger is damaged")
	// ErrNewerFormat is returned for a file from a later decklog, which is left untouched.
	ErrNewerFormat = errors.New("the ledger was written by a newer decklog")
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

// Projection is the state that a ledger keeps beside its events, updated in
// the transaction of each append.
type Projection struct {
	// Version changes whenever the fold does. State of another version is rebuilt.
	Version string
	New     func(get func(key string) []byte) Fold
}

// Ledger is a handle on the file. It holds no resources, and is safe for
// concurrent use.
type Ledger struct {
	path       string
	id         string
	projection Projection
	appends    appendQueue
}

// Open returns the ledger in dir, and creates an empty one if there is none.
func Open(ctx context.Context, dir string, projection Projection) (*Ledger, error) {
	l := &Ledger{path: filepath.Join(dir, "ledger.db"), projection: projection}
	if _, err := os.Stat(l.path); errors.Is(err, fs.ErrNotExist) {
		if err := l.create(ctx); err != nil {
			return nil, fmt.Errorf("create the ledger in %s: %w", dir, err)
		}
	}
	err := l.View(ctx, func(v *View) error {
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

// create makes the file under another name and renames it, since bbolt cannot
// open a file whose first write was torn.
func (l *Ledger) create(ctx context.Context) error {
	dir := filepath.Dir(l.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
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

	draft := l.path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	db, err := bolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(l.initialize), db.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, l.path); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (l *Ledger) initialize(tx *bolt.Tx) error {
	for _, name := range [][]byte{bucketMeta, bucketEvents, bucketIndex, bucketState} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	meta := tx.Bucket(bucketMeta)
	return errors.Join(
		meta.Put(keyFormat, []byte(strconv.Itoa(Format))),
		meta.Put(keyID, []byte(strings.ToLower(rand.Text()[:16]))),
		meta.Put(keyProjection, []byte(l.projection.Version)),
	)
}
