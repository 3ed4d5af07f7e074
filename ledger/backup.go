package ledger

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"time"

	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger/filelock"
)

var (
	// ErrOccupied is wrapped when a backup would overwrite what it does not contain.
	ErrOccupied = errors.New("the file is in the way")
	// ErrEmpty is returned for a restore from a source without events.
	ErrEmpty = errors.New("there are no events to restore")
)

// Backup verifies the events and copies them to a ledger file at path. It holds
// up no writer for longer than a page. It replaces a file only if that is an
// earlier backup, all of whose events the new one has.
func (l *Ledger) Backup(ctx context.Context, path string) (events.Mark, error) {
	file, err := newTempFile(path)
	if err != nil {
		return events.Mark{}, err
	}
	defer file.discard()
	chain := &Chain{}
	if err := chain.consume(l.stored(ctx, l.transact), file.add); err != nil {
		return events.Mark{}, err
	}
	if err := l.mayReplace(ctx, path, chain); err != nil {
		return events.Mark{}, err
	}
	// The index and the state follow from the events, so a backup goes without.
	if err := file.finish(l.id, nil); err != nil {
		return events.Mark{}, err
	}
	return events.Mark{Ledger: l.id, Head: chain.Last().Head}, file.rename(path)
}

func (l *Ledger) mayReplace(ctx context.Context, path string, chain *Chain) error {
	old, err := os.Stat(path)
	if err != nil || old.Mode().IsRegular() && old.Size() == 0 {
		return nil //nolint:nilerr // whatever keeps it from being seen keeps it from being replaced
	}
	if live, err := os.Stat(l.path); err != nil || os.SameFile(old, live) {
		return fmt.Errorf("%w: %s is the ledger itself", ErrOccupied, path)
	}
	contained := false
	if old.Mode().IsRegular() {
		err := (&Ledger{path: path}).transactLocked(ctx, filelock.Shared, func(v *View) error {
			contained = chain.Hash(v.Head().Seq) == v.Head().Hash
			return nil
		})
		if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewerFormat) {
			return err
		}
	}
	if !contained {
		return fmt.Errorf("%w: %s is not an earlier backup of this ledger", ErrOccupied, path)
	}
	return nil
}

// Restoration is what [Restore] did.
type Restoration struct {
	// Ledger is the new id, and Parent the last event that was taken.
	Ledger string      `json:"ledger"`
	Parent events.Mark `json:"parent"`
	// Replaced is where the file that was there has been kept, if there was one.
	Replaced string `json:"replaced,omitempty"`
}

// Restore verifies some events and makes them the ledger in dir. It goes on
// under a new id, since the ledger that wrote them may still be in use
// elsewhere. From names their source, for the record.
func Restore(ctx context.Context, dir string, projection Projection, log iter.Seq2[events.Event, error], actor events.Actor, from string) (Restoration, error) {
	l := &Ledger{path: File(dir), id: newID(), projection: projection}
	file, err := newTempFile(l.path)
	if err != nil {
		return Restoration{}, err
	}
	defer file.discard()
	chain, derived := &Chain{}, l.newDerivation()
	take := func(e events.Event) error {
		derived.add(e)
		return file.add(e)
	}
	if err := chain.consume(log, take); err != nil {
		return Restoration{}, err
	}
	r := Restoration{Ledger: l.id, Parent: chain.Last()}
	if r.Parent.Head.Seq == 0 {
		return r, ErrEmpty
	}

	first, err := events.New(events.Key{}, "", actor, events.LedgerRestored{Parent: r.Parent, From: from})
	if err == nil {
		first.Link = events.LinkPrev
		first, err = first.Seal(l.id, r.Parent.Head, time.Now())
	}
	if err != nil {
		return r, err
	}
	if err := errors.Join(take(first), file.finish(l.id, derived)); err != nil {
		return r, err
	}

	lock, err := l.lock(ctx, filelock.Exclusive)
	if err != nil {
		return r, err
	}
	defer lock.Release()
	r.Replaced, err = preserve(l.path)
	if err != nil {
		return r, err
	}
	return r, file.rename(l.path)
}

// preserve keeps a file under another name, which it returns. It uses a hard link
// where it can, so that a crash never leaves path without a file.
func preserve(path string) (string, error) {
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	aside := path + ".replaced-" + time.Now().UTC().Format("20060102T150405.000000Z")
	err := os.Link(path, aside)
	if err != nil && !errors.Is(err, os.ErrExist) {
		err = os.Rename(path, aside)
	}
	return aside, err
}
