// Package replica reaches the copies of a ledger that queries and audits read,
// and says in their errors which copy is at fault.
package replica

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"

	"github.com/decklog/decklog/daemon/internal/badinput"
	"github.com/decklog/decklog/daemon/internal/home"
	"github.com/decklog/decklog/ledger"
	"github.com/decklog/decklog/ledger/mirror"
	"github.com/decklog/decklog/ledger/mirror/fleet"
	"github.com/decklog/decklog/projector"
)

var (
	// ErrNoMirror is returned when no server is named and the home has never run one.
	ErrNoMirror = errors.New("this home has no embedded mirror; name a NATS server with --nats")
	// ErrNoLedger is wrapped by the error for a stream without events.
	ErrNoLedger = errors.New("holds no ledger")
	// ErrDamaged is matched, beside [ledger.ErrDamaged], by damage in a copy.
	ErrDamaged = errors.New("a copy of the ledger is damaged")
)

// Connect connects to the server that config names, or else to the embedded
// server of the home in homeDir. It never creates a store.
func Connect(ctx context.Context, config mirror.Config, homeDir string) (*mirror.Mirror, error) {
	if config.URL != "" {
		return mirror.Open(ctx, config, "")
	}
	if homeDir == "" {
		return nil, ErrNoMirror
	}
	store := home.NATSDir(homeDir)
	if _, err := os.Stat(store); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoMirror
	} else if err != nil {
		return nil, err
	}
	return mirror.Open(ctx, config, store)
}

// Read connects to the stream, and has read answer from it. An empty stream is
// an error, so that it cannot be mistaken for a fleet without failures.
func Read[T any](ctx context.Context, config mirror.Config, homeDir string, read func(*mirror.Mirror, mirror.Snapshot) (T, error)) (answer T, err error) {
	m, err := Connect(ctx, config, homeDir)
	if err != nil {
		return answer, badinput.Mark(err)
	}
	defer m.Close()
	stream, err := m.Snapshot(ctx)
	if err == nil && stream.Empty() {
		err = NoLedger(m)
	}
	if err == nil {
		answer, err = read(m, stream)
	}
	return answer, badinput.Mark(err)
}

// NoLedger returns the error for a stream without events.
func NoLedger(m *mirror.Mirror) error { return fmt.Errorf("NATS at %s %w", m.Server(), ErrNoLedger) }

// ReadFleet reads every ledger in the stream.
func ReadFleet(ctx context.Context, config mirror.Config, homeDir string) (*fleet.Fleet, error) {
	return Read(ctx, config, homeDir, func(m *mirror.Mirror, _ mirror.Snapshot) (*fleet.Fleet, error) {
		mirrored, err := fleet.Read(ctx, m)
		if err == nil && len(mirrored.Ledgers()) == 0 {
			return nil, NoLedger(m)
		}
		return mirrored, err
	})
}

// Projection returns the fold whose state is kept beside the stream.
func Projection() fleet.Projection {
	return fleet.Projection{
		Projection: ledger.Projection{Version: projector.Version, New: func(get func(string) []byte) ledger.Fold { return projector.NewFold(get) }},
		Brief:      projector.IsBrief,
	}
}

// KeepState keeps that state up to date until ctx ends.
func KeepState(ctx context.Context, config mirror.Config, log *slog.Logger) {
	m, err := mirror.Connect(config)
	if err != nil {
		return // the publisher logs the same error
	}
	defer m.Close()
	fleet.KeepState(ctx, m, Projection(), log)
}

type damageError struct{ error }

func (damageError) Is(target error) bool { return target == ErrDamaged }
func (e damageError) Unwrap() error      { return e.error }

// Damaged marks an error as [ErrDamaged] without changing its text.
func Damaged(err error) error { return damageError{err} }

// Blame adds a copy's name to an error from reading it, and marks the error as
// [ErrDamaged] or operation.ErrInput. It returns other errors, and nil, unchanged.
func Blame(name string, err error) error {
	pathErr, _ := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, ledger.ErrDamaged):
		return Damaged(fmt.Errorf("%s: %w", name, err))
	case errors.Is(err, ledger.ErrNoCopy), errors.Is(err, ledger.ErrEmpty):
		return badinput.Mark(fmt.Errorf("%s: %w", name, err))
	case pathErr != nil && pathErr.Path == name:
		return badinput.Mark(fmt.Errorf("cannot read %s: %w", name, pathErr.Err))
	}
	return err
}

// BlameMirrored is [Blame] for a ledger in the stream.
func BlameMirrored(id string, err error) error { return Blame("ledger "+id+" in the stream", err) }
