package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"strconv"
	"syscall"

	bolt "go.etcd.io/bbolt"

	"github.com/decklog/decklog/ledger/filelock"
)

// transact runs fn in one transaction: a writable one if mode is exclusive.
func (l *Ledger) transact(ctx context.Context, mode filelock.Mode, fn func(*View) error) error {
	if l.absent != nil {
		return l.absent
	}
	lock, err := l.lock(ctx, mode)
	if mode == filelock.Shared && isUnwritable(err) {
		return l.transactLocked(ctx, mode, fn) // a read-only folder may lack the side file
	} else if err != nil {
		return err
	}
	defer lock.Release()
	return l.transactLocked(ctx, mode, fn)
}

// exclusively runs fn under the exclusive lock. fn may call transactLocked any number of times.
func (l *Ledger) exclusively(ctx context.Context, fn func() error) error {
	lock, err := l.lock(ctx, filelock.Exclusive)
	if err != nil {
		return err
	}
	defer lock.Release()
	return fn()
}

// transactLocked is transact for a caller that holds the lock. It is safe without the
// lock too, but bbolt then waits for other processes by polling.
func (l *Ledger) transactLocked(ctx context.Context, mode filelock.Mode, fn func(*View) error) (err error) {
	// bbolt answers a bad page with a panic and a truncated file with a fault,
	// even in Open, which then leaves its file locked.
	var file *os.File
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
			_ = file.Close()
			err = l.panicError(cause)
		}
	}()
	db, err := l.openBolt(ctx, bolt.Options{
		ReadOnly: mode == filelock.Shared,
		OpenFile: func(name string, flag int, perm os.FileMode) (*os.File, error) {
			opened, err := l.openExisting(name, flag, perm)
			file = opened
			return opened, err
		},
	})
	if err != nil {
		return err
	}
	tx, err := begin(db, mode == filelock.Exclusive)
	if err != nil {
		return errors.Join(err, db.Close())
	}
	v := &View{tx: tx, stateName: l.projection.stateName()}
	err = l.checkSize(file, tx)
	if err == nil {
		err = l.checkFormat(v)
	}
	if err == nil {
		err = fn(v)
	}
	return errors.Join(end(tx, err), db.Close())
}

// openExisting keeps bbolt from starting a new database in place of a lost or
// emptied one.
func (l *Ledger) openExisting(name string, flag int, perm os.FileMode) (*os.File, error) {
	if info, err := os.Stat(name); err == nil && info.Size() == 0 {
		return nil, l.damaged("the file is empty")
	}
	return os.OpenFile(name, flag&^os.O_CREATE, perm)
}

func (l *Ledger) explainOpen(err error) error {
	var pathErr *fs.PathError
	var errno syscall.Errno
	switch {
	case errors.Is(err, ErrDamaged):
		return err
	case errors.As(err, &pathErr), errors.As(err, &errno):
		return fmt.Errorf("open the ledger: %w", err)
	}
	return l.damaged("%v", err)
}

// checkSize finds a truncation at once. bbolt would go on, and write, until it
// happened to read a lost page.
func (l *Ledger) checkSize(file *os.File, tx *bolt.Tx) error {
	info, err := file.Stat()
	if err == nil && info.Size() < tx.Size() {
		return l.damaged("the file was cut from at least %d bytes to %d", tx.Size(), info.Size())
	}
	return err
}

func (l *Ledger) checkFormat(v *View) error {
	if v.meta() == nil {
		return l.damaged("the file is not a decklog ledger")
	}
	format, err := strconv.Atoi(string(v.meta().Get(keyFormat)))
	switch {
	case err != nil || format < 1:
		return l.damaged("the file has no format version")
	case format > Format:
		return fmt.Errorf("%w: %s has format %d and this version reads format %d; upgrade decklog",
			ErrNewerFormat, l.path, format, Format)
	case v.events() == nil:
		return l.damaged("the file has no events bucket")
	case l.id != "" && l.id != string(v.meta().Get(keyID)):
		return fmt.Errorf("%s was %w; run the command again", l.path, ErrReplaced)
	}
	return nil
}

func (l *Ledger) damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s: %s", ErrDamaged, l.path, fmt.Sprintf(format, args...))
}
