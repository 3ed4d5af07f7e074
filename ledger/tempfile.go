package ledger

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/events"
)

// tempFile is a ledger file that is being written. It has a temporary name until it is
// complete, since bbolt cannot open a file whose first write was torn.
type tempFile struct {
	db      *bolt.DB
	path    string
	pending []events.Event
	// stateName is set if the file is to get derived data.
	stateName []byte
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }

// newTempFile starts a file that is to become path. The caller must discard it.
func newTempFile(path string) (*tempFile, error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new-")
	if err != nil {
		return nil, err
	}
	f := &tempFile{path: file.Name()}
	f.db, err = bolt.Open(f.path, 0o600, &bolt.Options{
		NoSync: true, NoGrowSync: true, // until it is finished
		OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil },
	})
	if err != nil {
		return nil, errors.Join(err, os.Remove(f.path))
	}
	return f, nil
}

func (f *tempFile) add(e events.Event) error {
	f.pending = append(f.pending, e)
	if len(f.pending) < pageEvents {
		return nil
	}
	return f.write(func(*View) error { return nil })
}

// write stores the pending events, and then calls fn in the same transaction.
func (f *tempFile) write(fn func(*View) error) error {
	return f.db.Update(func(tx *bolt.Tx) error {
		for _, name := range [][]byte{bucketMeta, bucketEvents} {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		v := &View{tx: tx, stateName: f.stateName}
		pending := f.pending
		f.pending = nil
		if err := v.putEvents(pending); err != nil {
			return err
		}
		return fn(v)
	})
}

// finish names the ledger, adds the derived data if there is any, and puts the file on disk.
func (f *tempFile) finish(id string, derived *derivation) error {
	err := f.write(func(v *View) error {
		return errors.Join(v.meta().Put(keyFormat, []byte(strconv.Itoa(Format))), v.meta().Put(keyID, []byte(id)))
	})
	if err == nil && derived != nil {
		f.stateName = derived.projection.stateName()
		err = derived.store(f.write)
	}
	if err != nil {
		return err
	}
	return errors.Join(f.db.Sync(), f.db.Close())
}

// rename moves the finished file to path, and syncs the folder.
func (f *tempFile) rename(path string) error {
	if err := os.Rename(f.path, path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// discard removes the file, unless it has been renamed.
func (f *tempFile) discard() {
	_ = f.db.Close()
	_ = os.Remove(f.path)
}
