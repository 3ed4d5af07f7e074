// Package audit verifies a ledger, and keeps it from being lost.
//
// A [Verifier] checks that no event was changed, dropped or reordered: in a
// home, in a backup or an export, or in every ledger of a NATS stream. [Backup]
// and [Flush] put the events somewhere else, and [RestoreFile] and
// [RestoreMirror] bring them back.
//
// Errors that the caller's input causes match operation.ErrInput, and damage
// matches [ledger.ErrDamaged].
package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"time"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/daemon/internal/replica"
	"github.com/decklog/decklog/daemon/internal/site"
	"github.com/decklog/decklog/events"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
)

var (
	// ErrUnproven is wrapped when no damage was found, but the evidence is not enough to rule it out.
	ErrUnproven = errors.New("not proven")
	// ErrDamagedCopy is matched, beside [ledger.ErrDamaged], when the damage is in
	// a backup, an export or the stream, and not in the home's own ledger.
	ErrDamagedCopy = replica.ErrDamaged
	// ErrNoLedger is wrapped when a stream has no events to verify.
	ErrNoLedger = replica.ErrNoLedger
)

type eventLog = iter.Seq2[events.Event, error]

// Head returns the mark of a home's newest event, for [Verifier.Heads] to check
// later. An empty ledger is an error, since it usually means the wrong home.
func Head(ctx context.Context, h *site.Home) (events.Mark, error) {
	last, err := h.Ledger.Last(ctx)
	if err == nil && last.Head.Seq == 0 {
		err = badinput.Errorf("the ledger in %s has no events; unless every command so far was refused, check --home and DECKLOG_HOME", h.Dir)
	}
	return last, err
}

// Backup verifies a home's events, copies them to a file and returns the mark of
// the last. Deploys may run meanwhile. It replaces a file only if that is an
// earlier backup of the same ledger.
func Backup(ctx context.Context, h *site.Home, file string) (events.Mark, error) {
	if !h.Ledger.Exists() {
		return Head(ctx, h) // a read-only home may have no ledger
	}
	last, err := h.Ledger.Backup(ctx, file)
	switch {
	case errors.Is(err, ledger.ErrOccupied):
		return events.Mark{}, badinput.Errorf("%w; choose another name", err)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return events.Mark{}, badinput.Errorf("cannot write %s: %w", file, errors.Unwrap(err))
	}
	return last, err
}

// Flush publishes the events that the stream lacks, and returns nil only if it
// then holds them all. It gives up after timeout without progress. If nats has
// no URL, it uses the home's embedded server.
func Flush(ctx context.Context, h *site.Home, nats mirror.Config, timeout time.Duration) error {
	connecting, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()
	m, err := mirror.Open(connecting, nats, home.NATSDir(h.Dir))
	if err == nil {
		defer m.Close()
		err = m.Publisher(h.Ledger).FlushUnlessStalled(ctx, timeout)
	}
	if err != nil {
		return fmt.Errorf("not every event is mirrored: %w", err)
	}
	return nil
}

// notify calls notice, unless that is nil.
func notify(notice func(string), text string) {
	if notice != nil {
		notice(text)
	}
}
